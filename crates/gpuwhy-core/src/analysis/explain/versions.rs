//! The versions in a text, judged by the rules of `check` on the machine that the text describes.

use crate::analysis::check::judge::judge;
use crate::analysis::explain::candidate::Candidate;
use crate::analysis::explain::context::{Context, Described};
use crate::analysis::explain::log_facts;
use crate::causes::{cpu_only_build, library_version_mismatch};
use crate::packages::{programs, tensorflow};
use crate::registry::PACKAGES;
use crate::report::CauseId::*;
use crate::report::{CauseId, Finding};
use crate::vendors::amd;
use crate::vendors::nvidia::causes::{arch_unsupported, driver_too_old};
use crate::vendors::nvidia::libraries::soname;
use crate::vendors::nvidia::library_names::LibraryName;

/// The rules that need nothing but versions.
const BY_VERSION: [CauseId; 3] = [CpuOnlyBuild, DriverTooOld, ArchUnsupported];

pub fn candidates<'a>(context: &Context<'a>) -> Vec<Candidate<'a>> {
    let judgeable = |one: &Described| {
        (one.cuda.is_some() || one.cpu_only.is_some()) && !context.on_mac() && !context.has(amd::ROCM)
    };
    PACKAGES
        .engines()
        .filter_map(|name| context.described(name))
        .filter(judgeable)
        .flat_map(|one| judged(context, &one))
        .collect()
}

fn judged<'a>(context: &Context<'a>, described: &Described<'a>) -> Vec<Candidate<'a>> {
    let report =
        judge(&log_facts::facts(context, vec![log_facts::install(context, described)]), &log_facts::options(context));
    let symptom = context.no_gpu_line(described.name).or(context.log.any(&[
        driver_too_old::INSUFFICIENT,
        driver_too_old::TOO_OLD,
        arch_unsupported::NO_KERNEL_IMAGE,
        arch_unsupported::WARNING,
        cpu_only_build::OF_TORCH,
    ]));
    let asked_about = context.main().map_or(!context.has(programs::OTHER_ENGINE), |main| main == described.name);
    let findings = report.findings.into_iter().filter(|one| one.is_error() && BY_VERSION.contains(&one.id));
    let candidate = |finding: Finding| {
        let supporting = match finding.id {
            DriverTooOld => context.driver().map(|(_, line)| line),
            ArchUnsupported => context.gpu().map(|(_, line)| line),
            _ => described.cpu_only,
        };
        let fits = match finding.id {
            // A build without code for a GPU still lists it.
            ArchUnsupported => {
                context.log.any(&[arch_unsupported::NO_KERNEL_IMAGE, arch_unsupported::WARNING]).is_some()
            }
            DriverTooOld => symptom.is_some(),
            _ => symptom.is_some() || asked_about,
        };
        let guessed = described.guessed && described.cpu_only.is_none();
        if context.has_gpu(described.name) && finding.id != ArchUnsupported || !fits && !asked_about {
            return None;
        }
        let reasons = if finding.id == CpuOnlyBuild { Vec::new() } else { finding.evidence };
        let found = Candidate::new(&[finding.id], finding.summary)
            .show(symptom)
            .show([described.version.1])
            .show(supporting)
            .because(
                guessed
                    .then_some("this takes it to be the release's usual wheel, since the text does not name its CUDA"),
            )
            .because(reasons)
            .of(described.name);
        let found = Candidate { crashes: finding.id == ArchUnsupported, ..found };
        Some(if fits || !guessed && finding.id == DriverTooOld { found } else { found.warning() })
    };
    findings.filter_map(candidate).collect()
}

/// TensorFlow before 2.14 has no wheels of CUDA's libraries, and takes them from the toolkit.
pub fn toolkit_differs<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let described =
        context.described(tensorflow::ID).filter(|one| !context.has_gpu(one.name) && context.other_gpu.is_none())?;
    let (needed, (toolkit, line)) = (described.cuda.as_ref()?, context.toolkit()?);
    let runtime = soname("cudart", needed.pair());
    let differs = LibraryName::named(&runtime)?.belongs_to(toolkit.pair()) == Some(false);
    let summary = format!(
        "the GPU build of {} needs CUDA {}, and the toolkit is {}",
        described.title(),
        needed.short(),
        toolkit.short()
    );

    (differs && described.release()?.pair() < (2, 14)).then(|| {
        Candidate::new(&[LibraryVersionMismatch], summary)
            .show([described.version.1, line])
            .of(described.name)
            .fix([library_version_mismatch::install_toolkit(needed)])
    })
}

//! The frightening lines of a text that are not its fault.

use super::candidate::Candidate;
use super::context::Context;
use crate::causes::harmless::{HARMLESS, Harmless};
use crate::logs::Match;
use crate::packages::{jax, tensorflow, torch};
use crate::registry::PACKAGES;
use crate::report::CauseId::{self, *};
use crate::report::Severity;
use crate::text::unique;
use crate::vendors::nvidia::messages as nvidia_messages;

pub fn notes<'a>(context: &Context<'a>, faults: &[Candidate<'a>]) -> Vec<Candidate<'a>> {
    let blames = |ids: &[CauseId]| faults.iter().any(|fault| fault.causes.iter().any(|id| ids.contains(id)));
    let excused = |name| context.is_bystander(name) || context.has_gpu(name);
    let version_at_fault = blames(&[DriverTooOld, LibraryVersionMismatch, CompilerMismatch]);
    let note = |harmless: &'static Harmless| {
        let lines = match harmless.message.key {
            "smi-vs-nvcc-version" if version_at_fault => return None,
            "smi-vs-nvcc-version" => differing_versions(context)?,
            "cudart-ignore" | "no-cuda-drivers" if !excused(tensorflow::ID) => return None,
            "jax-side-import" if !excused(jax::ID) => return None,
            "dataloader-few-workers" if blames(&[InputStarved]) => return None,
            "small-gpu-ignored" if context.no_gpu_line(tensorflow::ID).is_some() => return None,
            _ if context.has_any(harmless.unless) => return None,
            _ => vec![context.log.first(&harmless.message)?],
        };
        let matters = (!harmless.matters.is_empty()).then(|| format!("it matters only if {}", harmless.matters));
        let note = Candidate::new(&[CauseId::Harmless(harmless.message.key)], harmless.title);
        Some(Candidate { severity: Severity::Note, ..note.show(lines).because(matters) })
    };
    HARMLESS.iter().filter_map(note).collect()
}

/// The lines that give the driver's, the toolkit's and the build's CUDA, if those are not all the same.
fn differing_versions<'a>(context: &Context<'a>) -> Option<Vec<&'a Match>> {
    let mut described = PACKAGES.engines().filter_map(|name| context.described(name));
    let build = described.find_map(|build| Some((build.cuda?.0, build.version.1)));
    let stated = context.cuda_version(tensorflow::BUILT_WITH_CUDA).or(context.cuda_version(torch::BUILT_WITH_CUDA));
    let of_machine = [nvidia_messages::DRIVER_CUDA, nvidia_messages::TOOLKIT].map(|said| context.cuda_version(said));
    let (versions, lines): (Vec<_>, Vec<_>) = of_machine.into_iter().flatten().chain(stated.or(build)).unzip();
    (unique(versions.iter().map(|version| version.pair())).len() > 1).then_some(lines)
}

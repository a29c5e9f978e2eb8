//! The frightening lines of a text that are not its fault.

use crate::analysis::explain::candidate::Candidate;
use crate::analysis::explain::context::Context;
use crate::causes::harmless;
use crate::causes::harmless::HARMLESS;
use crate::logs::Match;
use crate::packages::{jax, tensorflow, torch};
use crate::registry::PACKAGES;
use crate::report::CauseId::*;
use crate::report::{CauseId, Severity};
use crate::text::unique;
use crate::vendors::nvidia::messages as nvidia_messages;

pub fn notes<'a>(context: &Context<'a>, faults: &[Candidate<'a>]) -> Vec<Candidate<'a>> {
    let blames = |ids: &[CauseId]| faults.iter().any(|fault| fault.causes.iter().any(|id| ids.contains(id)));
    let excused = |name| context.is_bystander(name) || context.has_gpu(name);
    let note = |harmless: &'static harmless::Harmless| {
        let lines = match harmless.message.key {
            "smi-vs-nvcc-version" if blames(&[DriverTooOld, LibraryVersionMismatch, CompilerMismatch]) => {
                return None;
            }
            "smi-vs-nvcc-version" => differing_versions(context)?,
            "cudart-ignore" | "no-cuda-drivers" if !excused(tensorflow::ID) => return None,
            "jax-side-import" if !excused(jax::ID) => return None,
            "dataloader-few-workers" if blames(&[InputStarved]) => return None,
            "small-gpu-ignored" if context.no_gpu_line(tensorflow::ID).is_some() => return None,
            _ if context.log.any(harmless.unless).is_some() => return None,
            _ => vec![context.log.first(&harmless.message)?],
        };
        let matters = (!harmless.matters.is_empty()).then(|| format!("it matters only if {}", harmless.matters));
        Some(Candidate {
            severity: Severity::Note,
            ..Candidate::new(&[CauseId::Harmless(harmless.message.key)], harmless.title).show(lines).because(matters)
        })
    };
    HARMLESS.iter().filter_map(note).collect()
}

/// The lines that give the driver's, the toolkit's and the build's CUDA, if those are not all the same.
fn differing_versions<'a>(context: &Context<'a>) -> Option<Vec<&'a Match>> {
    let build = PACKAGES
        .engines()
        .filter_map(|name| context.described(name))
        .find_map(|one| Some((one.cuda?.0, one.version.1)));
    let stated = context.cuda_version(tensorflow::BUILT_WITH_CUDA).or(context.cuda_version(torch::BUILT_WITH_CUDA));
    let all = [
        context.cuda_version(nvidia_messages::DRIVER_CUDA),
        context.cuda_version(nvidia_messages::TOOLKIT),
        stated.or(build),
    ];
    let all: Vec<_> = all.into_iter().flatten().collect();
    (unique(all.iter().map(|(version, _)| version.pair())).len() > 1)
        .then(|| all.into_iter().map(|(_, line)| line).collect())
}

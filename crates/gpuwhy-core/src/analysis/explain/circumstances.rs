//! No message says what is wrong, and the way in which the program failed, or when, still suggests a step.

use super::candidate::Candidate;
use super::context::Context;
use super::gpu_vendor::OtherGpu;
use super::{on_cpu, silent, speaker, verdict};
use crate::logs::{Match, setting};
use crate::packages::{programs, torch};
use crate::pattern::pattern;
use crate::report::CauseId::*;
use crate::report::Step;

/// A warning at most, so that the verdict stays open.
pub fn candidate<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let uses_gpus = speaker::of_text(context).is_some()
        || context.any_gpu()
        || context.other().is_some()
        || context.gpu().is_some();
    if !uses_gpus {
        return None;
    }
    [crash, killed, kernel_died, wrong_results, without_nvml, works_as_root, after_suspend, after_update, ends, slow]
        .iter()
        .find_map(|rule| rule(context))
        .map(Candidate::warning)
}

/// A signal or a failed check in compiled code, as opposed to an exception.
fn crash<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = verdict::failure(context, &[])?;
    let text = line.excerpt.raw();
    let bad_access = pattern!(r"(?i)segmentation fault|segv|access violation|0xc0000005|\bcode:? 139\b").is_match(text);
    let abort = pattern!(
        r"(?i)^aborted|core dumped|^Exception 0x|signal arrived|abort trap|abrt|abort \(|GGML_ASSERT|0xc0000(?:374|409)|\bcode:? 134\b"
    );
    if !bad_access && !abort.is_match(text) {
        return None;
    }
    let found = if bad_access && context.other() == Some(OtherGpu::Amd) {
        let summary = "the program has crashed, as one often does whose ROCm has no code for the GPU";
        Candidate::new(&[ArchUnsupported, CauseUnseen], summary)
    } else if context.main().is_none() && context.gpu().is_some_and(|((_, gpu), _)| gpu.major < 6) {
        let summary = "the program has crashed, on a card so old that many builds have no code for it";
        Candidate::new(&[ArchUnsupported, CauseUnseen], summary)
    } else {
        Candidate::new(&[CauseUnseen], "the program has crashed in compiled code, and gpuwhy does not see why")
    };
    Some(found.show([line]))
}

/// The kernel ends a process that way when the machine has no memory left.
pub fn was_killed(line: &Match) -> bool {
    pattern!(r"(?i)\bkilled\b|SIGKILL|code ?:? (?:-9|137)\b").is_match(line.excerpt.raw())
}

fn killed<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = verdict::failure(context, &[]).filter(|line| was_killed(line))?;
    let summary = "the program was killed, and the text does not show by whom. The system does so when memory runs out";
    Some(Candidate::new(&[CauseUnseen], summary).show([line]))
}

fn kernel_died<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = verdict::failure(context, &[])?;
    let found = Candidate::new(&[CauseUnseen], "the notebook's kernel has ended, and gpuwhy does not see why");
    pattern!(r"(?i)kernel.* (?:crashed|died)").is_match(line.excerpt.raw()).then(|| found.show([line]))
}

/// CTranslate2 opens NVIDIA's libraries at the first transcription, and aborts where it misses one.
pub fn speech_ends<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let by = speaker::of_text(context).filter(|by| by.module() == "ctranslate2");
    let line = ends_unseen(context).filter(|_| by.is_some() && context.other().is_none())?;
    let summary = "the text says that the program ends, as CTranslate2 does where it misses cuBLAS or cuDNN";
    let step = Step::manual(
        "Put cuBLAS for CUDA 12 and cuDNN 9 beside the program, or on the search path: they are in the wheels \
         `nvidia-cublas-cu12` and `nvidia-cudnn-cu12`. A CTranslate2 before 4.5 takes cuDNN 8",
    );
    Some(Candidate { by, ..Candidate::new(&[LibraryMissing, CauseUnseen], summary).show([line]).fix([step]).warning() })
}

/// The user's word of an end, where the text has no exception or crash that would say more.
fn ends_unseen<'a>(context: &Context<'a>) -> Option<&'a Match> {
    context.log.first(programs::ENDS).filter(|_| verdict::failure(context, &[]).is_none())
}

fn ends<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let summary = "the text says that the program ends or does not start, and does not show why";
    Some(Candidate::new(&[CauseUnseen], summary).show([ends_unseen(context)?]))
}

fn wrong_results<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.first(programs::WRONG_RESULTS)?;
    let summary = "the text speaks of wrong results, which float16 often gives, above all on a GTX 10 or 16 card";
    let step = Step::manual(
        "Compute in float32: `--no-half --no-half-vae` for a web UI, `--force-fp32` for ComfyUI, `compute_type=\"float32\"` for \
         faster-whisper, and no `half` or `fp16` elsewhere",
    );
    Some(Candidate::new(&[DtypeUnsupported, CauseUnseen], summary).show([line]).fix([step]))
}

/// CUDA cannot run on a processor's graphics, so for a framework those only draw the screen.
pub fn on_integrated<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.first(programs::ON_INTEGRATED).filter(|_| context.main().is_none() && !context.any_gpu())?;
    let step = Step::manual(
        "Choose the card in the program's own setting for its device. On Windows, also give the program, or its browser, \
         \"High performance\" under Settings, Display, Graphics",
    );
    let summary = "the text says that the processor's graphics do the work in place of the card";
    Some(Candidate::new(&[IntegratedGpuFirst, CpuOnlyBuild], summary).show([line]).fix([step]).warning())
}

/// PyTorch for ROCm warns of that on any machine.
fn without_nvml<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.first(torch::NO_NVML).filter(|_| context.other().is_none() && !context.any_gpu())?;
    let summary = "PyTorch cannot start NVML, and then mostly cannot start CUDA either";
    Some(Candidate::new(&silent::likely(context), summary).show([line]))
}

fn works_as_root<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.first(setting::WORKS_AS_ROOT).filter(|_| !context.any_gpu())?;
    let summary = "the text speaks of running it as root, who has other rights and may have another Python";
    Some(Candidate::new(&[DevicePermission, WrongEnvironment], summary).show([line]))
}

fn after_suspend<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.first(setting::SUSPENDED)?;
    let may_be_stuck = context.other().is_none() && !context.on_windows() && !context.any_gpu();
    let summary = "the text speaks of a suspend, after which CUDA often does not start";
    may_be_stuck.then(|| Candidate::new(&[DriverStuck, CauseUnseen], summary).show([line]))
}

fn slow<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let shows_nothing =
        !context.any_gpu() && !context.has_any(&[setting::CRASH, programs::SOME_LOAD]) && !on_cpu::shows_work(context);
    let line = context.log.first(programs::SLOW).filter(|_| shows_nothing)?;
    let summary = "the text says that the program is slow, and does not show whether it uses the GPU";
    Some(Candidate::new(&[CauseUnseen], summary).show([line]).fix([on_cpu::measure_the_work()]))
}

fn after_update<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let lines = [verdict::failure(context, &[])?, context.log.first(setting::UPDATED)?];
    let summary = "the text speaks of an update, and gpuwhy does not see why the program fails";
    Some(Candidate::new(&[CauseUnseen], summary).show(lines))
}

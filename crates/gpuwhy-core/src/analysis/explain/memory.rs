//! Who has the GPU's memory: this program's work, its own reservation, or somebody else.

use crate::analysis::explain::candidate::{Candidate, Causes, from_message};
use crate::analysis::explain::context::Context;
use crate::causes::memory_held_by_others::is_mostly_taken;
use crate::causes::{memory_held_by_others, memory_preallocated, out_of_memory};
use crate::logs::{Match, setting};
use crate::packages::{jax, tensorflow, torch};
use crate::report::CauseId::*;
use crate::text::size;
use crate::vendors::nvidia::messages as nvidia_messages;

/// What a process's CUDA context can take, which PyTorch's figures leave out.
const CONTEXT: u64 = 1 << 30;

pub fn candidates<'a>(context: &Context<'a>) -> Vec<Candidate<'a>> {
    let rules = [torch, tensor, no_context, no_handle, reservation];
    Vec::from_iter(rules.iter().find_map(|rule| rule(context)))
}

/// The card's size, what is free, and what PyTorch has.
fn torch_figures<'a>(context: &Context<'a>) -> Option<([u64; 3], &'a Match)> {
    let log = context.log;
    if let Some(line) = log.all(out_of_memory::TORCH_MEMORY_OLD).iter().max_by_key(|line| line.values.len()) {
        return Some(([line.bytes(0)?, line.bytes(2)?, line.bytes(3).or(line.bytes(1))?], line));
    }
    let line = log.first(out_of_memory::TORCH_MEMORY)?;
    let allocated =
        log.first(out_of_memory::TORCH_ALLOCATED).and_then(|own| Some(own.bytes(0)?.saturating_add(own.bytes(1)?)));
    Some((
        [line.bytes(0)?, line.bytes(1)?, allocated.or_else(|| log.first(out_of_memory::TORCH_HOLDS)?.bytes(0))?],
        line,
    ))
}

fn torch<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.first(out_of_memory::TORCH_OOM)?;
    let too_large = "the program needs more memory than the GPU has";
    let Some(([total, free, own], figures)) = torch_figures(context) else {
        let causes: Causes = if line.says(&["MPS"]) { &[OutOfMemory] } else { &[OutOfMemory, MemoryHeldByOthers] };
        return Some(Candidate::new(causes, too_large).show([line]).of(torch::ID).crash());
    };
    let elsewhere = total.saturating_sub(free).saturating_sub(own);
    let sums = format!(
        "of {}, PyTorch has {} and {} is free, which leaves {}",
        size(total),
        size(own),
        size(free),
        size(elsewhere)
    );
    let reserver = context.log.any(&[tensorflow::DEVICE_MEMORY, jax::HAS_GPU]);
    let found = match elsewhere.saturating_sub(CONTEXT) {
        taken if taken < total / 5 => Candidate::new(&[OutOfMemory], too_large),
        _ if reserver.is_some() => Candidate::new(
            &[MemoryPreallocated],
            "another framework in this program has reserved the memory that PyTorch needs",
        ),
        taken if taken < own => Candidate::new(&[OutOfMemory, MemoryHeldByOthers], too_large),
        _ if context.mentions(tensorflow::ID) || context.mentions(jax::ID) => Candidate::new(
            &[MemoryPreallocated, MemoryHeldByOthers],
            "something other than PyTorch holds most of the GPU's memory",
        ),
        _ => Candidate::new(&[MemoryHeldByOthers], "other processes hold most of the GPU's memory"),
    };
    Some(found.show([line, figures]).show(reserver).because([sums]).of(torch::ID).crash())
}

/// A line that shows most of the memory gone before this program took any.
fn taken_before<'a>(context: &Context<'a>) -> Option<&'a Match> {
    let log = context.log;
    let little = |line: &&Match| {
        line.bytes(0).zip(line.bytes(1)).is_some_and(|(total, free)| is_mostly_taken(total.saturating_sub(free), total))
    };
    let card = log.first(nvidia_messages::SMI_LOAD).and_then(|load| load.number(2)).unwrap_or(0.0);
    let small =
        |line: &&Match| line.number(0).is_some_and(|taken| taken > 0.0 && (taken < 700.0 || taken < card / 5.0));
    log.all(memory_held_by_others::TOTAL_AND_FREE)
        .iter()
        .find(little)
        .or(log.all(tensorflow::DEVICE_MEMORY).iter().find(small))
}

fn crowded<'a>(context: &Context<'a>, symptom: &'a Match) -> Option<Candidate<'a>> {
    let causes: Causes = if context.has(setting::WORKERS) {
        &[MemoryPreallocated, MemoryHeldByOthers]
    } else {
        &[MemoryHeldByOthers, MemoryPreallocated]
    };
    let found = Candidate::new(causes, "most of the GPU's memory was taken before this program started");
    Some(found.show([symptom, taken_before(context)?]).crash())
}

fn tensor<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let line = log.first(out_of_memory::TENSOR_OOM).filter(|_| !context.has(out_of_memory::OOM_ON_CPU));
    let line = line.or(log
        .first(out_of_memory::ALLOCATOR_SHORT)
        .filter(|_| !context.has(out_of_memory::NOT_A_FAILURE) && !context.has(out_of_memory::OOM_ON_CPU)))?;
    crowded(context, line).or_else(|| {
        Some(Candidate::new(&[OutOfMemory], "the program needs more memory than the GPU has").show([line]).crash())
    })
}

fn reserves(context: &Context) -> bool {
    matches!(context.main(), Some(tensorflow::ID | jax::ID))
}

fn reserved<'a>(context: &Context<'a>, symptom: &'a Match, otherwise: Causes) -> Candidate<'a> {
    let title = if reserves(context) { context.title() } else { "the framework" };
    let found = match context.log.first(setting::WORKERS) {
        Some(workers) => {
            let summary =
                format!("several processes run on one GPU, and {title} reserves nearly all of its memory in the first");
            Candidate::new(&[MemoryPreallocated], summary).show([symptom, workers])
        }
        None => Candidate::new(
            otherwise,
            format!("CUDA's libraries find no free memory, as when {title} has reserved nearly all of it"),
        )
        .show([symptom]),
    };
    found.show_first(context.log, &[memory_preallocated::FREE_OF_TOTAL]).crash()
}

/// The driver itself had no memory to give.
fn no_context<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let at_start = from_message(
        log,
        memory_held_by_others::TAKEN_AT_START,
        &[MemoryHeldByOthers],
        "part of the GPU's memory was taken before this program started",
    );
    let Some(line) = log.first(out_of_memory::DRIVER_OOM) else { return at_start.map(Candidate::crash) };
    let full = log.all(nvidia_messages::SMI_LOAD).iter().find(|load| {
        load.number(1).zip(load.number(2)).is_some_and(|(used, total)| is_mostly_taken(used as u64, total as u64))
    });
    let starting = line.says(&["PrimaryCtx", "initialization", "cudaGetDeviceCount"]);
    let causes: Causes = match full {
        Some(_) => &[MemoryHeldByOthers],
        None if reserves(context) && (!starting || context.has(setting::WORKERS)) => {
            return Some(reserved(context, line, &[MemoryPreallocated, MemoryHeldByOthers]));
        }
        None if starting || line.says(&["CUDA error"]) => &[MemoryHeldByOthers, OutOfMemory],
        None => &[OutOfMemory, MemoryHeldByOthers],
    };
    Some(Candidate::new(causes, "the GPU has no free memory left").show([line]).show(full).crash())
}

/// cuBLAS or cuDNN did not start. Their messages blame the driver or the installation, and mostly it is memory.
fn no_handle<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let line = log.any(&[
        memory_preallocated::NO_HANDLE,
        memory_preallocated::CUDNN_NOT_STARTED,
        memory_preallocated::BLAS_FAILS,
    ])?;
    if let Some(found) = crowded(context, line) {
        return Some(found);
    }
    let free = log.first(memory_preallocated::FREE_OF_TOTAL).and_then(|line| line.bytes(0));
    let too_new = context.gpu().is_some_and(|((_, gpu), _)| {
        let runtime = log
            .all(tensorflow::LIBRARY_OPENED)
            .iter()
            .find_map(|line| line.value(0).strip_prefix("libcudart.so.").or(line.value(0).strip_prefix("cudart64_")));
        gpu.major >= 8 && runtime.is_some_and(|suffix| suffix.starts_with("10") || suffix.starts_with('9'))
    });
    let cudnn = "cuDNN or cuBLAS does not start, and the message does not say why";
    let causes: Causes = match free {
        _ if too_new => &[ArchUnsupported, MemoryPreallocated],
        Some(free) if free < 1 << 29 => {
            return Some(reserved(context, line, &[MemoryPreallocated, MemoryHeldByOthers]));
        }
        Some(_) => &[DriverTooOld, LibraryVersionMismatch, LibraryShadowed],
        None if context.main() == Some(torch::ID) && line.says(&["EXECUTION_FAILED"]) => {
            &[ArchUnsupported, BadIndexInKernel, OutOfMemory, LibraryShadowed]
        }
        None if context.main() == Some(torch::ID) => {
            &[OutOfMemory, BadIndexInKernel, MemoryHeldByOthers, LibraryShadowed]
        }
        None if line.says(&["ALLOC_FAILED"]) => {
            return Some(reserved(context, line, &[MemoryPreallocated, MemoryHeldByOthers]));
        }
        None if context.has(memory_preallocated::NO_HANDLE) || context.has(memory_preallocated::BLAS_FAILS) => {
            return Some(reserved(context, line, &[MemoryPreallocated, MemoryHeldByOthers, LibraryVersionMismatch]));
        }
        None => &[MemoryPreallocated, LibraryVersionMismatch, LibraryMissing, MemoryHeldByOthers, DriverTooOld],
    };
    Some(Candidate::new(causes, cudnn).show([line]).show_first(log, &[memory_preallocated::FREE_OF_TOTAL]).crash())
}

/// TensorFlow and JAX ask for less and less until they get it.
fn reservation<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.first(memory_preallocated::RESERVATION_SHRINKS)?;
    let summary = "the framework tried to reserve nearly all of the GPU's memory, and part of it is taken";
    crowded(context, line)
        .or_else(|| Some(Candidate::new(&[MemoryPreallocated, MemoryHeldByOthers], summary).show([line]).warning()))
}

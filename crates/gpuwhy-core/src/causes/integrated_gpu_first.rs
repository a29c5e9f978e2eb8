use crate::facts::{Build, Maker};
use crate::model::{Case, Cause, Fault};
use crate::report::{Area, CauseId};
use crate::text::size;
use crate::vendors::amd::{code_faults, targets};
use crate::vendors::{choice, intel};

pub const CAUSE: Cause = Cause {
    id: CauseId::IntegratedGpuFirst,
    title: "The processor's own graphics are taken in place of the card",
    meaning: "ROCm lists GPUs in the kernel's order, in which a processor's graphics often come first, and a program \
        takes the first. Most builds have no code for those, and the rest run slowly on them. In a laptop with an NVIDIA \
        card, a ROCm or XPU build can reach only the processor's graphics, and a program on Vulkan, DirectML or WebGPU \
        gets the one that the system prefers.",
    advice: "Name the card in `HIP_VISIBLE_DEVICES`, or install the build for the card's maker.",
    area: Area::Gpu,
    check: |case| Vec::from_iter(check(case)),
    ..Cause::BLANK
};

/// The processor's graphics, if those are all that the build can reach.
fn integrated_in_use(case: &Case) -> Option<String> {
    match case.install?.build {
        Build::Rocm(_) => code_faults::integrated_in_use(case),
        Build::Xpu if !intel::diagnosis::has_card(&case.facts.host) => Some(case.machine.gpus.first()?.name.clone()),
        _ => None,
    }
}

/// Another maker's GPU, where that is plainly better than the one that the build is for.
fn check(case: &Case) -> Option<Fault> {
    let install = case.gpu_install().filter(|install| install.host().is_none() && case.machine.fault.is_none())?;
    let makers =
        choice::present(case.facts, &case.options.assumption).into_iter().filter(|maker| *maker != case.machine.maker);
    let (integrated, own) = (integrated_in_use(case), case.machine.gpus.first()?.memory);
    makers.map(|maker| choice::moved_to(case, maker)).find_map(|there| {
        let maker = there.machine.maker;
        let is_card = |target: Option<&str>| match maker {
            Maker::Intel => intel::diagnosis::has_card(&case.facts.host),
            _ => !target.is_some_and(targets::is_integrated),
        };
        let card = there.machine.gpus.iter().filter(|gpu| is_card(gpu.target.as_deref())).max_by_key(|gpu| gpu.memory);
        let fix = there.replace(install.name);
        if let Some(integrated) = &integrated {
            let name =
                card.map(|card| card.name.clone()).or((maker == Maker::Nvidia).then(|| "an NVIDIA card".into()))?;
            let summary =
                format!("this {} is for the processor's own graphics, and the machine has {name}", case.title());
            let why = format!("a {} build reaches only {integrated}", case.machine.maker.platform());
            return Some(Fault::warning(CAUSE.id, summary).evidence([why]).with_fix(fix));
        }
        let (card, own) = (card?, own?);
        let larger = card.memory.filter(|memory| *memory / 2 >= own)?;
        let summary = format!("{} has {}, and this {} cannot use it", card.name, size(larger), case.title());
        let why = format!("that takes a {} build, and this one gets {}", maker.platform(), size(own));
        Some(Fault::note(CauseId::GpusLeftIdle, summary).evidence([why]).with_fix(fix))
    })
}

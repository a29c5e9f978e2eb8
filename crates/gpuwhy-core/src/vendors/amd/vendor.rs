//! AMD as a vendor, with what shows it in a text. Source: AMD's guide to installing ROCm.

use super::{builds, code_faults, diagnosis, library_faults, machine_faults};
use crate::facts::{Facts, Install, Os};
use crate::logs::{Message, messages};
use crate::model::{Assumption, Case, Cause, Fault, Machine, Vendor};
use crate::package_id::PackageId;
use crate::report::CauseId::*;
use crate::report::{CauseId, Fix, Step, command};
use crate::vendors::other;

pub const NAME: &str = "AMD";

messages! {
    GPU [
        "^AMD {GPU$|card|graphics|video card|RX}", "^{card|GPU} from AMD$", "^RX {5|6|7|9}{v}", "^Radeon", "directml", "ZLUDA",
        "^Radeon {RX|VII|Pro|Instinct}", "GPU models and configuration: AMD", "AMD Radeon", "AMD Instinct",
        "gfx{8|9|10|11|12}", "[AMD/ATI]", "^{6|7|9}{v} {XT|XTX}$", "^MI{210|250|300|325|350|355}{|X|A}$", "Strix Halo",
        "^AMD {v}{S|M}$", "^AMD {iGPU|APU|integrated}$",
        "Kernel driver in use: amdgpu", "amdgpu {is not supported|devices detected but}",
        "{card|GPU|graphics}{| and driver| and its driver} {is|are} {|an }AMD$",
    ].names_hardware();
    ROCM [
        "+rocm", "HIP error", "hipError", "/opt/rocm", "rocBLAS", "ROCM used to build PyTorch: {v}", "tensorflow-rocm",
        "rocminfo", "rocm-smi", "ROCm devices:", "^ROCm {v}", "{the|with|on|for} ROCm$", "HIPAllocator", "/whl/rocm", "HSA_OVERRIDE_GFX_VERSION={v}",
        "MIOpen(HIP)", "libbitsandbytes_rocm", "hipStreamCreate", "hipGetDeviceCount", "amdhip64",
        "stream_executor/rocm/", "with AMDGPU {version|ISA}",
    ];
    HIP_FAILS [
        "{HIP|ROCm|rocBLAS} error:", "hipError", "HIP out of memory", "No HIP GPUs are", "no ROCm-capable device",
        "HIPBLAS_STATUS_", "miopenStatus", "HSA_STATUS_ERROR", "/dev/kfd~{Permission denied|not permitted}",
        "{Memory access fault|HW Exception} by GPU node",
    ];
    /// What follows `gfx` in the GPU's own target, and in any.
    OWN_TARGET ["{gpu_type=|arch :|arch:|gcnArchName=|Name:|compute=|gpu=|(}gfx{w}"];
    ANY_TARGET ["^gfx{w}"];
    /// A card, as opposed to a processor's graphics.
    CARD ["^RX {5|6|7|9}{v}", "^{6|7|9}{v} {XT|XTX}$"];
    /// ggml lists more than one GPU.
    SECOND_DEVICE ["Device 1: {AMD|Radeon}"];
    RUNTIME_STARTS ["HSA System Attributes"];
    KFD_GIVEN ["--device{|=}/dev/kfd", "adding custom device /dev/kfd"];
    NO_KFD ["/dev/kfd~No such file", "kfd driver not loaded", "ROCk module is NOT loaded"];
}

pub struct Amd;

impl Vendor for Amd {
    fn name(&self) -> &'static str {
        NAME
    }

    fn messages(&self) -> &'static [&'static Message] {
        MESSAGES
    }

    fn has_gpu(&self, facts: &Facts) -> bool {
        diagnosis::has_gpu(&facts.host)
    }

    fn machine<'a>(&self, facts: &'a Facts, install: Option<&'a Install>, assumption: &Assumption) -> Machine<'a> {
        diagnosis::machine(facts, install, assumption)
    }

    fn takes_rule(&self, cause: CauseId) -> bool {
        other::is_general(cause)
    }

    fn faults(&self, case: &Case) -> Vec<Fault> {
        [machine_faults::faults(case), code_faults::faults(case), library_faults::faults(case)].concat()
    }

    fn replace(&self, case: &Case, name: PackageId) -> Fix {
        builds::replace(case, name)
    }

    /// For a text. The facts of a machine give a fix that is more exact.
    fn remedy(&self, cause: &Cause, case: &Case) -> Option<Fix> {
        case.log?;
        let advice = match cause.id {
            PlatformUnsupported if case.shows(NO_KFD) => {
                "Use native Linux. Windows has no `/dev/kfd`; for an RX 7000 or later, AMD's guide for WSL gives a container \
                 `--device /dev/dxg` in its place"
            }
            GpuNotRequested => return Some(other::choose_device("`cuda`, also under ROCm")),
            id if other::needs_own_build(id) => return other::own_build(NAME, case).or_else(|| Some(rocm_build(case))),
            id if other::is_container_cause(id) => "Start the container with `--device /dev/kfd --device /dev/dri`",
            DevicePermission if case.os() == Os::Linux => return Some(other::join_render_group()),
            DevicesHidden => {
                "Unset or correct `HIP_VISIBLE_DEVICES`, `ROCR_VISIBLE_DEVICES` and `CUDA_VISIBLE_DEVICES`; ROCm obeys each"
            }
            DriverNotLoaded => {
                "Load the module with `sudo modprobe amdgpu`. If `/dev/kfd` is still missing, the kernel lacks \
                 `CONFIG_HSA_AMD`: install one that has it. Give a container `--device /dev/kfd --device /dev/dri`. WSL has \
                 `/dev/dxg` in their place, with AMD's ROCm for WSL"
            }
            _ => return other::remedy(cause, case, monitor(), ", and the release of ROCm that it was built for"),
        };
        Some(Fix::manual(advice))
    }

    fn tell_apart(&self, causes: &[CauseId], case: &Case) -> Option<Step> {
        other::tell_apart(causes, case, monitor())
    }
}

pub fn rocm_build(case: &Case) -> Fix {
    let build = match case.install {
        Some(_) => format!("{}'s ROCm build as AMD's guide describes", case.title()),
        None => "a ROCm build of the package".into(),
    };
    let system = if case.os() == Os::Windows { " on Windows or in WSL" } else { "" };
    let condition = format!("provided that AMD lists this GPU for ROCm{system}");
    Fix::manual(&format!("Install {build}, {condition}. Otherwise run it on the CPU"))
}

fn monitor() -> Step {
    let line = command(["rocm-smi", "--showuse", "--showpids"]);
    Step::inspect("While it runs, see the GPU's load and who holds its memory", line)
}

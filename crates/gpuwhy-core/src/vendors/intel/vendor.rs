//! Intel as a vendor, with what shows it in a text.

use super::{builds, diagnosis, faults, products};
use crate::facts::{Facts, Install, Os};
use crate::logs::{Message, messages};
use crate::model::{Assumption, Case, Cause, Fault, Machine, Vendor};
use crate::package_id::PackageId;
use crate::report::CauseId::*;
use crate::report::{CauseId, Fix, Step};
use crate::vendors::other;

pub const NAME: &str = "Intel";

messages! {
    GPU [
        "Intel{|(R)} {Arc|Data Center GPU}$", "^Arc{|(TM)} {|Pro }{A|B}{v}", "^Arc{|(TM)} {130|140}{V|T}$", "[Arc ", "^{A380|A580|A750|A770|B570|B580}$", "+xpu",
        "intel-extension-for", "import intel_extension_for", "dpcpp devices", "ggml_sycl", "preferred GPU platform", "torch.xpu.",
    ].names_hardware();
    /// The program is at work on an Intel GPU, or wants to be.
    XPU_ASKED ["Torch not compiled with XPU", "PyTorch was compiled without XPU", "Failed to initialize XPU devices", "XPU out of memory", "{c10|torch}_xpu.{dll|so}", "No XPU devices are available",
        "No GPU device found in OpenVINO", "OpenVINO Backend: device GPU is not available",
        "XPU device count is zero", "-packages/intel_extension_for_pytorch/"];
    /// Graphics in Intel's processors that no framework has a build for.
    GRAPHICS ["^Intel{|(R)} {UHD|HD|Iris}", "^UHD {v} graphics", "Intel Corporation~{UHD|HD|Iris Xe|Iris Plus} Graphics"];
    NO_DEVICE ["No XPU devices are available", "XPU device count is zero", "Failed to initialize XPU devices", "No device of requested type available",
        "xpu.is_available(){|:|=|->|#|returns|is} False", "dpcpp devices should be greater than zero",
        "can not find preferred GPU platform"];
    TORCH_NO_XPU ["Torch not compiled with XPU enabled", "PyTorch was compiled without XPU support"];
}

pub struct Intel;

impl Vendor for Intel {
    fn name(&self) -> &'static str {
        NAME
    }

    fn messages(&self) -> &'static [&'static Message] {
        MESSAGES
    }

    fn has_gpu(&self, facts: &Facts) -> bool {
        diagnosis::cards(&facts.host).any(|card| products::family(card).is_some())
    }

    fn machine<'a>(&self, facts: &'a Facts, _: Option<&'a Install>, _: &Assumption) -> Machine<'a> {
        diagnosis::machine(facts)
    }

    fn takes_rule(&self, cause: CauseId) -> bool {
        other::is_general(cause)
    }

    fn faults(&self, case: &Case) -> Vec<Fault> {
        faults::faults(case)
    }

    fn replace(&self, case: &Case, name: PackageId) -> Fix {
        builds::replace(case, name)
    }

    /// For a text. The facts of a machine give a fix that is more exact.
    fn remedy(&self, cause: &Cause, case: &Case) -> Option<Fix> {
        case.log?;
        let runtime = ", and Intel's GPU driver and the oneAPI runtime that it was built for";
        Some(match cause.id {
            GpuNotRequested => other::choose_device("`xpu`"),
            id if other::needs_own_build(id) => other::own_build(NAME, case).unwrap_or_else(|| {
                Fix::manual("Install a build for Intel's GPUs if the package has one, and otherwise run it on the CPU")
            }),
            id if other::is_container_cause(id) => Fix::manual("Start the container with `--device /dev/dri`"),
            DevicePermission if case.os() == Os::Linux => other::join_render_group(),
            _ => return other::remedy(cause, case, other::system_monitor(), runtime),
        })
    }

    fn tell_apart(&self, causes: &[CauseId], case: &Case) -> Option<Step> {
        other::tell_apart(causes, case, other::system_monitor())
    }
}

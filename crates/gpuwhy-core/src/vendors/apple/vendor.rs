//! Apple as a vendor, with what shows it in a text.

use super::{builds, diagnosis, faults};
use crate::facts::{Facts, Install};
use crate::logs::{Message, messages};
use crate::model::{Assumption, Case, Cause, Fault, Machine, Vendor};
use crate::package_id::PackageId;
use crate::report::CauseId::*;
use crate::report::{CauseId, Fix, Step, command};
use crate::vendors::nvidia::causes::container_toolkit_missing;
use crate::vendors::other;

pub const NAME: &str = "Apple";

messages! {
    MAC [
        "on darwin", "^macOS", ".dylib", "/opt/homebrew", "MacBook", "macosx_", "/Library/Frameworks/",
        "Apple {M1|M2|M3|M4|M5|silicon}$", "^{M1|M2|M3|M4|M5} {Mac|Pro|Max|Ultra}$", "^Mac {mini|Studio}$",
        "^{on|have|using|with} {a|my} Mac$", "^Mac OS$", "^OSX$", "^osx-{arm64|64}", "Darwin Kernel", "^Mac {|-|,|(}{M1|M2|M3|M4|M5}$",
        "Available providers: CoreMLExecutionProvider",
        "Mac Version (", "/Applications/~.app/", "MPS backend out of memory", "Metal device set to", "ggml_metal_",
        "=/Users/", "File /Users/", "^{on|using} {a|an|my} {M1|M2|M3|M4}$",
    ].names_hardware();
    /// The program itself says that it runs on macOS, whatever other machines the text mentions.
    MAC_RUNS ["on darwin", "OS: macOS {v}", "Python platform: macOS", "Mac Version (", "Metal device set to"];
    SILICON [
        "Apple {M1|M2|M3|M4|M5|silicon}$", "^{M1|M2|M3|M4|M5} {Mac|MacBook|Pro|Max|Ultra|chip}$", "macOS~arm64", "RELEASE_ARM64",
    ].names_hardware();
    MAC_TOO_OLD ["The MPS backend is supported on MacOS {v}"];
}

pub struct Apple;

impl Vendor for Apple {
    fn name(&self) -> &'static str {
        NAME
    }

    fn messages(&self) -> &'static [&'static Message] {
        MESSAGES
    }

    fn has_gpu(&self, facts: &Facts) -> bool {
        facts.host.mac.is_some()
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
        Some(match cause.id {
            OsTooOld => Fix::manual(
                "Upgrade macOS, or install an older PyTorch: `torch<2.9` for macOS 13. The message can name an older macOS \
                 than the release needs",
            ),
            PlatformUnsupported if case.install.is_none() => Fix::manual(other::ON_THE_CPU),
            id if other::needs_own_build(id) => own_build(case),
            _ => return other::remedy(cause, case, other::system_monitor(), ""),
        })
    }

    fn tell_apart(&self, causes: &[CauseId], case: &Case) -> Option<Step> {
        if causes.contains(&PythonEmulated) {
            return Some(python_platform());
        }
        other::tell_apart(causes, case, other::system_monitor())
    }
}

fn own_build(case: &Case) -> Fix {
    if case.facts.host.container || case.shows(container_toolkit_missing::NO_TOOLKIT) {
        let advice = "A container on a Mac has no GPU. Run the program on macOS itself, or in the container on the CPU";
        return Fix::manual(advice);
    }
    let general = "Choose Apple's GPU in the program (`mps` or Metal) if it offers that, and otherwise the CPU";
    other::own_build(NAME, case).unwrap_or_else(|| Fix::manual(general))
}

pub fn python_platform() -> Step {
    let line = command(["python", "-c", "import platform; print(platform.platform())"]);
    Step::inspect("See whether this Python is for arm64, and which macOS it runs on", line)
}

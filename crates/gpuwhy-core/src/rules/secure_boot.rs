use super::Cause;
use crate::advice::system;
use crate::fix::Step;
use crate::judge::{Case, Fault, Trouble};
use crate::report::Area;

pub const CAUSE: Cause = Cause {
    id: "secure-boot",
    title: "Secure Boot keeps the driver's kernel module out",
    meaning: "The module is installed for the running kernel but is not loaded, and Secure Boot is on. Such a kernel \
        refuses a module whose signing key it does not know, with \"Key was rejected by service\".",
    remedy: "Enrol the key that signed the module and confirm it on the blue screen at the next start, or install your \
        distribution's signed packages. Turning Secure Boot off also works.",
    area: Area::Driver,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    let Some(fault) =
        case.trouble(Trouble::SecureBoot, "NVIDIA's kernel module is installed but not loaded, and Secure Boot is on")
    else {
        return Vec::new();
    };
    let host = &case.facts.host;
    let key = host.distribution.iter().find_map(|id| match id.as_str() {
        "ubuntu" => Some("/var/lib/shim-signed/mok/MOK.der"),
        "fedora" => Some("/etc/pki/akmods/certs/public_key.der"),
        _ => None,
    });
    let fault = fault
        .evidence(host.module_file.value().map(|file| format!("the module is {file}")))
        .alternatives(&["driver-not-loaded"])
        .fix([
            Step::system("Try to load it; \"Key was rejected by service\" confirms the cause", "sudo modprobe nvidia"),
            Step::system(
                "If so, enrol the key that signed it",
                format!("sudo mokutil --import {}", key.unwrap_or("/var/lib/dkms/mok.pub")),
            ),
            system::reboot("Restart, and choose \"Enroll MOK\" on the blue screen"),
        ]);
    vec![fault]
}

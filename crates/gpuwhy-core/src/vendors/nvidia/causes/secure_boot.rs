use crate::advice::system;
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Fault, MachineFault};
use crate::report::{Area, CauseId, Fix, Step, command};
use crate::vendors::nvidia::tools;

pub const CAUSE: Cause = Cause {
    id: CauseId::SecureBoot,
    title: "Secure Boot keeps the driver's kernel module out",
    meaning: "The module is installed for the running kernel but is not loaded, and Secure Boot is on. Such a kernel \
        refuses a module whose signing key it does not know, with \"Key was rejected by service\".",
    advice: "Enrol the key that signed the module and confirm it on the blue screen at the next start, or install your \
        distribution's signed packages. Turning Secure Boot off also works.",
    area: Area::Driver,
    check,
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    KEY_REJECTED [
        "Key was rejected by service", "Required key not available",
        "Loading of {unsigned module|module with unavailable key} is rejected", "unsigned module loading is restricted",
        "PKCS#7 signature not signed with a trusted key",
    ].means("the kernel refuses NVIDIA's module, because Secure Boot does not know its signature");
    MODULE_REFUSED [
        "could not insert nvidia~Operation not permitted", "Kernel module load error: Operation not permitted",
    ].means("the kernel refuses to load NVIDIA's module, as it does with one that is not signed")
        .or_else(&[CauseId::DriverNotLoaded]);
    TURNED_ON ["SecureBoot enabled", "Secure Boot is {enabled|on}", "Secure Boot {enabled|on}$"];
    TURNED_OFF ["SecureBoot disabled", "Secure Boot is {disabled|off}"];
}

fn check(case: &Case) -> Vec<Fault> {
    let summary = "NVIDIA's kernel module is installed but not loaded, and Secure Boot is on";
    let Some(fault) = case.machine_fault(MachineFault::SecureBoot, summary) else { return Vec::new() };
    let file = case.facts.host.module_file.value().map(|file| format!("the module is {file}"));
    vec![fault.evidence(file).alternatives(&[CauseId::DriverNotLoaded])]
}

/// Where a distribution keeps the key that it signs modules with, and where DKMS does on any other.
const KEYS: [(&str, &str); 2] =
    [("ubuntu", "/var/lib/shim-signed/mok/MOK.der"), ("fedora", "/etc/pki/akmods/certs/public_key.der")];
const DKMS_KEY: &str = "/var/lib/dkms/mok.pub";

fn enrol(distro: &[String]) -> Step {
    let description = "If so, enrol the key that signed it";
    if distro.is_empty() {
        let keys = KEYS.map(|(id, key)| format!("{key} ({id})")).join(", ");
        return Step::manual(&format!("{description}, with `sudo mokutil --import` and {keys} or {DKMS_KEY}"));
    }
    let own = distro.iter().find_map(|id| KEYS.iter().find(|(known, _)| known == id));
    Step::system(description, command(["mokutil", "--import", own.map_or(DKMS_KEY, |(_, key)| key)]).as_root_on_host())
}

fn remedy(case: &Case) -> Option<Fix> {
    let load = "Try to load it; \"Key was rejected by service\" confirms the cause";
    let restart = system::reboot(case, "Restart, and choose \"Enroll MOK\" on the blue screen");
    Some(Fix::new([Step::system(load, tools::load_module("nvidia")), enrol(&case.facts.host.distro), restart]))
}

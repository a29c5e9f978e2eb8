//! The kernel's side, from fake trees of `/sys`, `/proc` and `/dev`, with no driver library installed.

use std::os::unix::fs::symlink;

use gpuwhy::collect::host;
use gpuwhy_core::analysis::check::judge;
use gpuwhy_core::facts::{Driver, Fact, Shell};
use gpuwhy_core::model::Options;
use gpuwhy_core::report::{CauseId, Finding};

use crate::binary::write;
use crate::snapshots::fixture;

type Files = &'static [(&'static str, &'static str)];

const BRIDGE: Files = &[("sys/bus/pci/devices/0/class", "0x060000"), ("proc/sys/kernel/osrelease", "6.8.0\n")];
const NVIDIA: Files = &[("sys/bus/pci/devices/1/class", "0x030200"), ("sys/bus/pci/devices/1/vendor", "0x10de")];
const AMD: Files = &[("sys/bus/pci/devices/2/class", "0x030000"), ("sys/bus/pci/devices/2/vendor", "0x1002")];
const BUILT: Files = &[("lib/modules/6.8.0/modules.dep", "updates/dkms/nvidia.ko.zst: kernel/drm.ko\n")];
const LOADED: Files = &[("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module  570.86.15  x")];
/// What `cuInit` leaves behind on any machine.
const CONTROL: Files = &[("dev/nvidiactl", "")];
const SECURE: Files = &[("sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", "\x06\0\0\0\x01")];

fn root_cause(trees: &[Files], holder: Option<&str>) -> Finding {
    let root = tempfile::tempdir().unwrap();
    trees.concat().iter().for_each(|(path, text)| write(&root.path().join(path), text));
    if let Some(driver) = holder {
        symlink(format!("../../drivers/{driver}"), root.path().join("sys/bus/pci/devices/1/driver")).unwrap();
    }
    let mut facts = fixture("simulated/torch2.16-plain.json");
    facts.host = host::collect(root.path().to_str().unwrap());
    facts.driver = Driver { nvml: Fact::Absent, ..Driver::default() };
    facts.copies.retain(|copy| copy.name != "libcuda.so.1");
    judge(&facts, &Options::default()).findings.remove(0)
}

fn commands(finding: &Finding) -> String {
    finding.fix.steps.iter().filter_map(|step| step.line(Shell::Posix)).collect::<Vec<_>>().join("; ")
}

#[test]
fn each_state_of_the_kernel_has_its_cause() {
    let cases: [(&[Files], &str); 12] = [
        (&[BRIDGE, CONTROL], "no-gpu"),
        (&[CONTROL], "no-gpu"),
        (&[BRIDGE, CONTROL, &[("dev/nvidia0", ""), ("dev/nvidia-uvm", "")]], "no-gpu"),
        (&[BRIDGE, NVIDIA, LOADED, CONTROL, &[(".dockerenv", "")]], "container-no-gpu"),
        (&[BRIDGE], "no-gpu"),
        (&[BRIDGE, AMD], "gpu-vendor-mismatch"),
        (&[BRIDGE, AMD, NVIDIA], "driver-not-loaded"),
        (&[BRIDGE, NVIDIA, SECURE], "driver-not-loaded"),
        (&[BRIDGE, NVIDIA, BUILT], "driver-not-loaded"),
        (&[BRIDGE, NVIDIA, BUILT, SECURE], "secure-boot"),
        (&[BRIDGE, NVIDIA, LOADED, &[("dev/nvidiactl", "")]], "library-missing"),
        (&[BRIDGE, NVIDIA, LOADED, &[(".dockerenv", "")]], "container-no-gpu"),
    ];
    for (trees, cause) in cases {
        assert_eq!(root_cause(trees, None).id.as_str(), cause, "{trees:?}");
    }
}

#[test]
fn the_fix_fits_the_machine() {
    let mint: Files = &[("etc/os-release", "ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n")];
    assert_eq!(commands(&root_cause(&[BRIDGE, NVIDIA, mint], None)), "sudo ubuntu-drivers install; sudo reboot");
    assert!(commands(&root_cause(&[BRIDGE, NVIDIA, BUILT], None)).starts_with("sudo modprobe nvidia"));
    assert!(commands(&root_cause(&[BRIDGE, NVIDIA, BUILT], Some("nouveau"))).contains("blacklist nouveau"));
}

#[test]
fn the_driver_is_one_that_supports_the_card() {
    let advice = |release: Files, card: Files| {
        let step = root_cause(&[BRIDGE, NVIDIA, release, card], None).fix.steps.remove(0);
        format!("{}: {}", step.description, step.line(Shell::Posix).unwrap_or("nothing to type".into()))
    };
    let k80: Files = &[("sys/bus/pci/devices/1/device", "0x102d")];
    let gtx1080: Files = &[("sys/bus/pci/devices/1/device", "0x1b80")];
    let v100: Files = &[("sys/bus/pci/devices/1/device", "0x1db4")];
    let t4: Files = &[("sys/bus/pci/devices/1/device", "0x1eb8")];
    let rtx5090: Files = &[("sys/bus/pci/devices/1/device", "0x2b85")];
    let arch: Files = &[("etc/os-release", "ID=arch\n")];
    let fedora: Files = &[("etc/os-release", "ID=fedora\n")];
    let debian: Files = &[("etc/os-release", "ID=debian\n")];
    let rocky: Files = &[("etc/os-release", "ID=rocky\nID_LIKE=\"rhel centos fedora\"\n")];
    for (release, card, words) in [
        (arch, gtx1080, "`nvidia-580xx-dkms` from the AUR"),
        (arch, k80, "`nvidia-470xx-dkms` from the AUR"),
        (arch, t4, "pacman -S linux-headers nvidia-open-dkms"),
        (fedora, v100, "dnf install akmod-nvidia-580xx xorg-x11-drv-nvidia-580xx-cuda"),
        (fedora, rtx5090, "dnf install akmod-nvidia xorg-x11-drv-nvidia-cuda"),
        (debian, gtx1080, "nvidia-driver libcuda1"),
        (debian, k80, "after 470 supports this card, and neither do the open kernel modules: nothing to type"),
        (debian, rtx5090, "needs the open kernel modules, of 570 or later: nothing to type"),
        (rocky, v100, "No branch after 580"),
    ] {
        assert!(advice(release, card).contains(words), "{}", advice(release, card));
    }
}

#[test]
fn each_runtime_is_advised_in_its_own_words() {
    let advice = |marks: Files| {
        let finding = root_cause(&[BRIDGE, NVIDIA, LOADED, CONTROL, &[("dev/nvidia0", "")], marks], None);
        finding.fix.steps.iter().map(|step| step.description.clone()).collect::<String>()
    };
    let cases: [(Files, &str); 5] = [
        (&[(".dockerenv", "")], "`docker run --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility`"),
        (&[("run/.containerenv", "")], "`podman run --device nvidia.com/gpu=all"),
        (&[(".singularity.d/env", ""), (".dockerenv", "")], "`apptainer exec --nv`"),
        (&[("run/.containerenv", "engine=\"buildah-1.43.1\"")], "To check the image"),
        (&[(".singularity.d/env", ""), (".post.script", "")], "To check the image"),
    ];
    for (marks, words) in cases {
        assert!(advice(marks).contains(words), "{marks:?}: {}", advice(marks));
    }
}

#[test]
fn a_bus_that_cannot_be_read_leaves_the_question_open() {
    assert_eq!(root_cause(&[], None).alternatives, [CauseId::DriverNotLoaded]);
    assert!(root_cause(&[BRIDGE], None).alternatives.is_empty());
}

#[test]
fn a_card_that_does_not_answer_is_told_from_one_that_sleeps() {
    let is_silent = |state: &str| {
        let root = tempfile::tempdir().unwrap();
        NVIDIA.iter().for_each(|(path, text)| write(&root.path().join(path), text));
        write(&root.path().join("sys/bus/pci/devices/1/config"), [0xff; 64]);
        write(&root.path().join("sys/bus/pci/devices/1/power/runtime_status"), state);
        host::collect(root.path().to_str().unwrap()).cards.value().unwrap()[0].silent
    };
    assert_eq!(["active\n", "suspended\n"].map(is_silent), [true, false]);
}

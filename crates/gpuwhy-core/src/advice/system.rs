//! Steps outside the environment that suit any GPU. gpuwhy never runs them.

use crate::model::Case;
use crate::package_id::PackageId;
use crate::report::{Step, command};

pub fn reboot(case: &Case, description: &str) -> Step {
    if case.facts.host.has_windows_driver() {
        return Step::manual("Restart Windows");
    }
    Step::system(description, command(["reboot"]).as_root_on_host())
}

pub fn move_to_wsl(name: PackageId) -> Vec<Step> {
    let install = format!("Inside it, make an environment and run `gpuwhy fix --install {}`", name.module());
    let set_up = "Set up WSL2, in which the Linux build uses the Windows driver";
    vec![Step::system(set_up, command(["wsl", "--install"])), Step::manual(&install)]
}

/// Installs `what` from the distribution. `names` are its packages on Debian, on Fedora and on Arch.
pub fn install_package(case: &Case, what: &str, [debian, fedora, arch]: [&str; 3]) -> Step {
    let words = case.facts.host.distro.iter().find_map(|id| match id.as_str() {
        "debian" | "ubuntu" => Some(format!("apt install {debian}")),
        "fedora" | "rhel" => Some(format!("dnf install {fedora}")),
        "arch" => Some(format!("pacman -S {arch}")),
        _ => None,
    });
    match words {
        Some(words) => Step::system(&format!("Install {what}"), command(words.split(' ')).as_root_here()),
        None => Step::manual(&format!("Install {what} from your distribution")),
    }
}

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

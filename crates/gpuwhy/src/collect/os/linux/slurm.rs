//! Where this process stands with Slurm, from the variables that Slurm sets.

use gpuwhy_core::facts::Slurm;
use gpuwhy_core::text::parent;

use crate::collect::disk::{self, variable};

pub fn detect() -> Option<Slurm> {
    if variable("SLURM_JOB_ID").is_none() {
        // A distribution's package may be installed with no cluster behind it. A site's own build has its settings elsewhere.
        let settings = ["/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf/slurm.conf"];
        let is_set_up = |program: &String| {
            variable("SLURM_CONF").is_some()
                || settings.iter().any(|file| disk::exists(file))
                || parent(&disk::real(program)) != "/usr/bin"
        };
        return disk::on_path("sbatch").chain(disk::on_path("srun")).next().filter(is_set_up).map(|_| Slurm::Outside);
    }
    let mut lists = ["SLURM_STEP_GPUS", "SLURM_JOB_GPUS"].into_iter().filter_map(variable);
    let listed = lists.find(|list| !list.is_empty() && list != "NoDevFiles");
    let counted = variable("SLURM_GPUS_ON_NODE").and_then(|count| count.parse().ok());
    let gpus = counted.or(listed.map(|list| list.split(',').count() as u32));
    // Only a node's daemon sets these, and `salloc` none of them.
    let on_node =
        gpus.is_some() || ["SLURMD_NODENAME", "SLURM_PROCID"].into_iter().any(|name| variable(name).is_some());
    Some(if on_node { Slurm::Job { gpus: gpus.unwrap_or(0) } } else { Slurm::Allocation })
}

//! Which of a launcher's processes on one node this is. Sources: the manuals of `srun` and `torchrun`.

/// One of several copies of a command that a launcher has started.
#[derive(Clone, Debug)]
pub struct Rank {
    /// The same for all of this launch, and for no other.
    pub launch: String,
    /// Its number on this node, and how many there are here.
    pub local: u32,
    pub count: u32,
    pub nodes: u32,
}

/// From Slurm's list of the tasks on each node, such as `2(x3),1`.
fn tasks_on(node: u32, list: &str) -> Option<u32> {
    let mut before = 0u32;
    list.split(',').find_map(|item| {
        let (tasks, times) = item.trim_end_matches(')').split_once("(x").unwrap_or((item, "1"));
        before = before.saturating_add(times.parse().ok()?);
        (node < before).then(|| tasks.parse().ok())?
    })
}

/// `torchrun` comes first, since it is what runs inside a step.
pub fn rank(variable: impl Fn(&str) -> Option<String>) -> Option<Rank> {
    let number = |name: &str| variable(name)?.parse::<u32>().ok();
    let by_torch = || {
        // The id is `none` unless the user gives one. The port and the folder for errors tell two launches apart.
        let errors = variable("TORCHELASTIC_ERROR_FILE").and_then(|file| Some(file.rsplitn(3, '/').nth(2)?.to_owned()));
        let parts =
            [variable("TORCHELASTIC_RUN_ID")?, variable("MASTER_PORT")?, variable("TORCHELASTIC_RESTART_COUNT")?];
        Some(Rank {
            launch: format!("{parts:?} {}", errors.unwrap_or_default()),
            local: number("LOCAL_RANK")?,
            count: number("LOCAL_WORLD_SIZE")?,
            nodes: number("GROUP_WORLD_SIZE").unwrap_or(1),
        })
    };
    // A batch script has a negative step, or none.
    let by_slurm = || {
        Some(Rank {
            launch: format!("{}.{}", variable("SLURM_JOB_ID")?, number("SLURM_STEP_ID")?),
            local: number("SLURM_LOCALID")?,
            count: tasks_on(number("SLURM_NODEID")?, &variable("SLURM_STEP_TASKS_PER_NODE")?)?,
            nodes: number("SLURM_STEP_NUM_NODES").unwrap_or(1),
        })
    };
    by_torch().or_else(by_slurm)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slurms_list_of_tasks() {
        let counts = [0, 2, 3, 4].map(|node| tasks_on(node, "2(x3),1"));
        assert_eq!(counts, [Some(2), Some(2), Some(1), None]);
    }
}

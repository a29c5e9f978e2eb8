//! Which processes are the job's, and whether a process that NVML names is one of them.

use std::collections::{HashMap, HashSet};

use gpuwhy_core::facts::{Ownership, Record, Sample};

use crate::collect::os::processes::{self, has_driver, ids_are_the_hosts, parent, process_of, program};

/// A first sample that comes later than this many seconds no longer shows who was there before the job.
const LATEST_BASELINE: f64 = 1.0;
const MPS_SERVER: &str = "nvidia-cuda-mps";

#[derive(Clone, Default)]
pub struct Tree {
    /// `None` for every process.
    pub root: Option<u32>,
    /// A variable that the job's processes inherit and a part of its value, by which one is known without its parent.
    pub mark: Option<(&'static str, String)>,
}

impl Tree {
    fn is_marked(&self, pid: u32) -> bool {
        let Some((name, part)) = &self.mark else { return false };
        processes::variable(pid, name).is_some_and(|value| value.contains(part))
    }

    /// `known` are processes that were found to be the job's before.
    pub fn has(&self, pid: u32, known: impl Fn(u32) -> bool) -> bool {
        let mut ancestors = std::iter::successors(Some(pid), |pid| parent(*pid)).take(100);
        self.root.is_none_or(|root| ancestors.any(|ancestor| ancestor == root || known(ancestor)))
            || self.is_marked(pid)
    }

    /// All of the job's processes, found the slow way.
    pub fn members(&self, known: &[u32]) -> Vec<u32> {
        processes::all().into_iter().filter(|pid| self.has(*pid, |ancestor| known.contains(&ancestor))).collect()
    }

    pub fn has_marked_process(&self) -> bool {
        processes::all().into_iter().any(|pid| self.is_marked(pid))
    }
}

/// Tells whose each of NVML's ids is.
pub struct Owners {
    tree: Tree,
    /// Whether the job started under our eyes.
    from_start: bool,
    same_ids: bool,
    /// The ids that were on a GPU before the job, if that is known.
    before: Option<HashSet<u32>>,
    /// For each id in the last sample, its process and whose that is.
    known: HashMap<u32, (u32, Ownership)>,
}

impl Owners {
    pub fn new(tree: Tree, from_start: bool) -> Self {
        Self { tree, from_start, same_ids: ids_are_the_hosts(), before: None, known: HashMap::new() }
    }

    fn identify(&self, id: u32, members: &[u32]) -> (u32, Ownership) {
        let pid = process_of(id);
        let is_old = self.before.as_ref().is_some_and(|before| before.contains(&id));
        let is_new = self.before.is_some() && !is_old;
        // In a PID namespace NVML can give the host's ids, and one of those can be a number of ours by chance.
        let is_here = self.same_ids || has_driver(pid);
        if self.tree.has(pid, |ancestor| members.contains(&ancestor)) && (is_here || is_new || self.tree.root.is_none())
        {
            return (if is_here { pid } else { id }, Ownership::Job { program: program(pid) });
        }
        let owner = if processes::name(pid).is_some_and(|name| name.starts_with(MPS_SERVER)) {
            Ownership::MpsServer
        } else if is_old && (is_here || self.from_start) {
            Ownership::Other
        } else if is_here {
            Ownership::Newcomer
        } else {
            Ownership::Unclear
        };
        (if is_here { pid } else { id }, owner)
    }

    /// Whether the job cannot yet have been on a GPU when this first sample was taken.
    fn is_baseline(&self, sample: &Sample, members: &[u32]) -> bool {
        !self.from_start
            || (sample.seconds < LATEST_BASELINE && !self.tree.members(members).into_iter().any(has_driver))
    }

    /// `members` are the job's processes as last seen. `before_job` is for a sample that came before the job's start.
    pub fn add(&mut self, mut sample: Sample, before_job: bool, members: &[u32], record: &mut Record) {
        let listed: HashSet<u32> =
            sample.gpus.iter().flat_map(|gpu| gpu.held.iter().flatten()).map(|held| held.pid).collect();
        if record.samples == 0 && (before_job || listed.is_empty() || self.is_baseline(&sample, members)) {
            self.before = Some(listed.clone());
        }
        self.known.retain(|id, (_, owner)| listed.contains(id) && *owner != Ownership::Unclear);
        for id in listed {
            if !self.known.contains_key(&id) {
                self.known.insert(id, self.identify(id, members));
            }
        }
        let owners: HashMap<u32, Ownership> = self.known.values().cloned().collect();
        let process = |id: u32| match self.known.get(&id) {
            Some((pid, _)) => *pid,
            None if self.same_ids => process_of(id),
            None => id,
        };
        for gpu in &mut sample.gpus {
            gpu.held.iter_mut().flatten().for_each(|held| held.pid = process(held.pid));
            gpu.activity.iter_mut().flatten().for_each(|activity| activity.pid = process(activity.pid));
        }
        record.add(&sample, self.same_ids, |pid| owners[&pid].clone());
    }
}

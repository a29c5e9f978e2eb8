//! How much of a GPU's activity in one sample is the job's.
//!
//! NVML gives a figure for the whole GPU, and one for each process that worked. The second can be missing, carry ids of
//! another PID namespace, or go to an MPS server in place of its client, so its absence alone never means "idle".

use crate::facts::job::sample::{GpuSample, Held, Ownership};

/// No context is this small, and a desktop's memory varies by less.
pub const UNEXPLAINED_MEMORY: u64 = 64 << 20;

/// One GPU in one sample, with whose each process is.
pub struct Shared<'a> {
    pub gpu: &'a GpuSample,
    pub owners: Vec<(&'a Held, Ownership)>,
    /// Whether NVML lists every process of the machine, as it does outside a PID namespace.
    pub lists_all: bool,
}

impl Shared<'_> {
    pub fn own(&self) -> impl Iterator<Item = &Held> {
        self.owners.iter().filter(|(_, owner)| matches!(owner, Ownership::Job { .. })).map(|(held, _)| *held)
    }

    fn others(&self) -> impl Iterator<Item = &Held> {
        self.owners.iter().filter(|(_, owner)| !matches!(owner, Ownership::Job { .. })).map(|(held, _)| *held)
    }

    pub fn has_mps(&self) -> bool {
        self.owners.iter().any(|(held, owner)| held.mps_client || *owner == Ownership::MpsServer)
    }

    /// The memory in use that no listed process accounts for.
    pub fn unaccounted_memory(&self) -> Option<u64> {
        let listed: u64 = self.owners.iter().map(|(held, _)| held.memory).sum::<Option<u64>>()?;
        Some(self.gpu.used?.saturating_sub(listed))
    }

    /// What NVML booked to this process.
    pub fn booked_to(&self, held: &Held) -> u32 {
        let samples = self.gpu.activity.iter().flatten();
        samples.filter(|worker| worker.pid == held.pid).map(|worker| worker.busy).max().unwrap_or(0)
    }

    pub fn booked_to_job(&self) -> u32 {
        self.own().map(|held| self.booked_to(held)).sum::<u32>().min(100)
    }

    /// Whether too little memory is in use for any context, listed or not.
    pub fn is_vacant(&self) -> bool {
        self.owners.is_empty() && self.gpu.used.is_some_and(|used| used <= UNEXPLAINED_MEMORY)
    }

    /// Whether nobody but the job, and an MPS server that works for it alone, is on the GPU.
    fn is_alone(&self) -> bool {
        let is_server = |held: &Held| !held.mps_client && self.own().any(|own| own.mps_client);
        let others: Vec<&Held> = self.others().collect();
        let only_server = matches!(others[..], [other] if is_server(other));
        if self.gpu.draws || !(others.is_empty() || only_server) {
            return false;
        }
        // In a PID namespace the neighbours are not listed. Their memory and their samples still give them away.
        let workers = self.gpu.activity.as_ref().map_or(0, Vec::len);
        let no_other_memory = self.unaccounted_memory().is_some_and(|rest| rest <= UNEXPLAINED_MEMORY);
        self.lists_all || (no_other_memory && workers <= self.owners.len())
    }

    /// Whether the samples name who is working, in ids that would have named the job too.
    fn names_the_workers(&self) -> bool {
        let Some(activity) = self.gpu.activity.as_ref().filter(|activity| !activity.is_empty()) else { return false };
        let is_listed = |pid: u32| self.owners.iter().any(|(held, _)| held.pid == pid);
        !self.has_mps() && (self.lists_all || activity.iter().all(|worker| is_listed(worker.pid)))
    }

    /// Per cent. `None` if it cannot be told. `had_neighbour` is for a GPU that worked while nobody was listed on it.
    pub fn job_busy(&self, had_neighbour: bool) -> Option<u32> {
        let booked = self.booked_to_job();
        let alone = self.is_alone() && (self.lists_all || !had_neighbour);
        match self.gpu.busy {
            Some(whole) if whole == 0 || alone => Some(whole.clamp(booked, 100)),
            _ if booked > 0 || self.names_the_workers() => Some(booked),
            _ => None,
        }
    }
}

//! One report for all the ranks that `srun` or `torchrun` has started on a node.
//!
//! Each rank's gpuwhy counts the processes of all of them as the job, so the last to end has seen everything, and
//! speaks for the node. They meet in a folder, in which each holds a lock on a file of its own while it lives.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fs_err::{self as fs, File};
use gpuwhy_core::analysis::job::ranks::Rank;
use serde::{Deserialize, Serialize};

use crate::collect::{cluster, disk, os};

/// The variable by which the ranks know each other's processes.
pub const MARK: &str = "GPUWHY_NODE";
/// How long to wait for a rank that has not started, and after a failure for those that are being stopped.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub output: Vec<u8>,
}

/// What a rank is to do with its report.
pub struct Role {
    pub prints: bool,
    pub saves: bool,
    /// The first failure of any rank.
    pub failure: Option<Failure>,
    /// How many ranks have not ended, or never started.
    pub absent: u32,
}

pub struct Node {
    pub rank: Rank,
    folder: PathBuf,
    /// A script can run one job after another. Each is a round, with a folder of its own.
    round: PathBuf,
    own: File,
}

fn lock_folder(folder: &Path) -> io::Result<File> {
    let lock = File::options().append(true).create(true).read(true).open(folder.join("lock"))?;
    lock.lock().map(|()| lock)
}

/// How many ranks have come to a round, and how many of those still run.
fn count_ranks(round: &Path) -> (u32, u32) {
    let entries = fs::read_dir(round).into_iter().flatten().flatten();
    let ranks = entries.filter(|entry| disk::text_of(entry.file_name()).starts_with("rank-"));
    let lives = ranks.map(|entry| File::open(entry.path()).is_ok_and(|file| file.try_lock_shared().is_err()));
    lives.fold((0, 0), |(arrived, running), lives| (arrived + 1, running + u32::from(lives)))
}

impl Node {
    pub fn join(rank: Rank) -> io::Result<Self> {
        let mut hasher = DefaultHasher::new();
        (&rank.launch, cluster::node_name(), disk::home()).hash(&mut hasher);
        let folder = std::env::temp_dir().join(format!("gpuwhy-node-{:x}", hasher.finish()));
        let named = |error| io::Error::other(format!("{}: {error}", disk::text_of(&folder)));
        os::private_folder(&folder).map_err(named)?;
        let _lock = lock_folder(&folder)?;
        let name = format!("rank-{}", rank.local);
        let mut rounds = (0u32..).map(|number| folder.join(number.to_string()));
        let round = rounds.find(|round| !round.join(&name).exists()).ok_or(io::ErrorKind::StorageFull)?;
        fs::create_dir_all(&round)?;
        let own = File::create_new(round.join(name))?;
        own.lock().map(|()| Self { rank, folder, round, own })
    }

    pub fn mark(&self) -> String {
        disk::text_of(&self.round)
    }

    /// Marks this rank as ended. One that has failed reports at once, since the launcher may kill the rest outright.
    pub fn leave(&self, failure: Option<&Failure>) -> io::Result<Role> {
        let (file, deadline) = (self.round.join("failure"), Instant::now() + PATIENCE);
        let mut lock = lock_folder(&self.folder)?;
        if let Some(failure) = failure
            && !file.exists()
        {
            fs::write(&file, serde_json::to_vec(failure)?)?;
        }
        self.own.unlock()?;
        let (arrived, running) = loop {
            let (arrived, running) = count_ranks(&self.round);
            let waits = if running > 0 { failure.is_some() } else { arrived < self.rank.count };
            if !waits || Instant::now() > deadline || !self.round.exists() || self.round.join("printed").exists() {
                break (arrived, running);
            }
            lock.unlock()?;
            std::thread::sleep(Duration::from_millis(20));
            lock = lock_folder(&self.folder).unwrap_or(lock);
        };
        let first = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let claims = |name: &str| File::create_new(self.round.join(name)).is_ok();
        let prints = (running == 0 || failure.is_some()) && claims("printed");
        let last = running == 0 && claims(if arrived < self.rank.count { "early" } else { "last" });
        let mut rounds =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
        if rounds.all(|round| matches!(count_ranks(&round.path()), (arrived, 0) if arrived >= self.rank.count)) {
            let _ = fs::remove_dir_all(&self.folder);
        }
        let absent = running + self.rank.count.saturating_sub(arrived);
        Ok(Role { prints, saves: prints || last, failure: first, absent })
    }
}

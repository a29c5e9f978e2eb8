//! The file `.gpuwhy/N/record.json`, from which `--undo` works. Beside it, `kept` has the files that the fix removed.
//!
//! Format 1 is released. Every field but `version` and `state` is optional.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::claims::Claims;
use super::files::{FOLDER, replace_file, with_folder};
use super::tree::{Changes, Tree};
use crate::collect::disk::{self, path_of};

/// An empty file beside the record, for as long as the fix is being taken back.
pub const UNDOING: &str = "undoing";
const VERSION: u32 = 1;

/// The mode of each folder before a fix, and after it if the folder was still there.
pub type Modes = BTreeMap<String, (u32, Option<u32>)>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// The whole environment, saved before a step runs.
    Begun(Tree),
    /// Only what the steps changed.
    Finished(Changes),
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u32,
    pub state: State,
    #[serde(default)]
    pub details: Details,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// What the steps of an unfinished fix were about to change.
    pub claims: Option<Claims>,
    /// The metadata of every package that was installed before the fix.
    pub packages: Option<BTreeSet<String>>,
    pub modes: Modes,
    /// Of the small files that the fix wrote.
    pub checksums: BTreeMap<String, u32>,
    /// Files that may hold somebody else's work, and so are set aside and never deleted.
    pub doubtful: BTreeSet<String>,
}

impl Record {
    pub fn new(state: State, details: Details) -> Self {
        Self { version: VERSION, state, details }
    }

    pub fn save(&self, folder: &str) -> io::Result<()> {
        replace_file(&with_folder(&format!("{folder}/record.json"))?, &serde_json::to_vec(self)?)
    }

    pub fn load(folder: &str) -> io::Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let file = format!("{folder}/record.json");
        let bytes = fs::read(path_of(&file))?;
        let unusable = |why: String| io::Error::other(format!("{file} cannot be used: {why}"));
        let header: Header = serde_json::from_slice(&bytes).map_err(|error| unusable(error.to_string()))?;
        if header.version != VERSION {
            return Err(unusable("a later gpuwhy wrote it; upgrade gpuwhy".into()));
        }
        serde_json::from_slice(&bytes).map_err(|error| unusable(error.to_string()))
    }
}

/// The number and the folder of an environment's latest fix.
pub fn last(prefix: &str) -> Option<(u32, String)> {
    let numbers = disk::list(&format!("{prefix}/{FOLDER}")).into_iter().filter_map(|name| name.parse::<u32>().ok());
    let folders = numbers.map(|number| (number, format!("{prefix}/{FOLDER}/{number}")));
    folders.filter(|(_, folder)| disk::exists(&format!("{folder}/record.json"))).max()
}

/// Whether the latest fix, or its undoing, has begun and not ended. Only the start of the record is read, which can
/// have megabytes.
pub fn is_unfinished(prefix: &str) -> bool {
    let Some((_, folder)) = last(prefix) else { return false };
    let start = disk::bytes(&format!("{folder}/record.json"), 40).unwrap_or_default();
    String::from_utf8_lossy(&start).contains("\"begun\"") || disk::exists(&format!("{folder}/{UNDOING}"))
}

//! Facts saved as a file. Every released format has to stay readable: `tests/fixtures` keeps samples of each.

use serde::{Deserialize, Serialize};

use crate::facts::Facts;
use crate::privacy::Identity;

const FORMAT: &str = "gpuwhy-snapshot";
pub const VERSION: u64 = 1;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not a gpuwhy snapshot; `gpuwhy snapshot -o FILE` makes one")]
    Foreign,
    #[error("it is a snapshot of format {0}, and this gpuwhy reads formats up to {VERSION}; upgrade gpuwhy")]
    Later(u64),
    #[error("it is not a whole, valid snapshot: {0}")]
    Damaged(#[from] serde_json::Error),
}

#[derive(Serialize)]
struct Saved {
    format: &'static str,
    version: u64,
    written_by: &'static str,
    facts: serde_json::Value,
}

#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    version: Option<u64>,
}

#[derive(Deserialize)]
struct Whole {
    format: String,
    version: u64,
    facts: Facts,
}

/// The text of a snapshot, with the user's identity masked.
pub fn write(facts: &Facts, identity: &Identity) -> Result<String, serde_json::Error> {
    let mut facts = serde_json::to_value(facts)?;
    identity.mask(&mut facts);
    let saved = Saved { format: FORMAT, version: VERSION, written_by: env!("CARGO_PKG_VERSION"), facts };
    Ok(serde_json::to_string_pretty(&saved)? + "\n")
}

pub fn read(bytes: &[u8]) -> Result<Facts, Error> {
    // PowerShell and Notepad save with a byte order mark, or as UTF-16.
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if !text.trim_start().starts_with('{') {
        return Err(Error::Foreign);
    }
    let why = match serde_json::from_str::<Whole>(&text) {
        Ok(whole) if whole.format == FORMAT && whole.version == VERSION => return Ok(whole.facts),
        other => other.err(),
    };
    let header: Header = serde_json::from_str(&text)?;
    match (header.format.as_deref(), header.version) {
        (Some(FORMAT), Some(VERSION)) => Err(why.map_or(Error::Foreign, Error::Damaged)),
        (Some(FORMAT), Some(version)) if version > VERSION => Err(Error::Later(version)),
        _ => Err(Error::Foreign),
    }
}

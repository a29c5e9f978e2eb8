//! `/etc/ld.so.cache`, which is what the loader reads; `ld.so.conf` only tells `ldconfig` what to put in it.

use gpuwhy_core::text::{encode, file_name, parent};

const OLD_MAGIC: &[u8] = b"ld.so-1.7.0";
const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
/// An entry's flags for a glibc library of this processor.
const OURS: u32 = if cfg!(target_arch = "aarch64") { 0x0a03 } else { 0x0303 };
const LONGEST_PATH: usize = 4096;
/// How many times its own size a cache's names and paths may add up to. A real one stays below two, because a name is
/// at most the end of its own path. Entries that all point at one long text would otherwise fill the memory.
const MOST_SHARING: usize = 4;

#[derive(Default)]
pub struct Cache {
    /// Names and paths, the preferred one first.
    entries: Vec<(String, String)>,
}

fn number(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

impl Cache {
    /// A file that is not a cache gives an empty one, as it does for the loader.
    /// `subfolders` are those for processor features that this machine has, the best first.
    pub fn parse(bytes: &[u8], subfolders: &[String]) -> Self {
        Self { entries: Self::read(bytes, subfolders).unwrap_or_default() }
    }

    fn read(bytes: &[u8], subfolders: &[String]) -> Option<Vec<(String, String)>> {
        // Before glibc 2.32, a table in the old format comes first.
        let skip =
            if bytes.starts_with(OLD_MAGIC) { (16 + number(bytes, 12)? as usize * 12).next_multiple_of(8) } else { 0 };
        let cache = bytes.get(skip..).filter(|cache| cache.starts_with(MAGIC))?;
        let text = |at: u32| {
            let rest = cache.get(at as usize..)?;
            let length = memchr::memchr(0, &rest[..rest.len().min(LONGEST_PATH)]).unwrap_or(rest.len());
            (length < LONGEST_PATH).then(|| &rest[..length])
        };
        let (mut entries, mut budget) = (Vec::new(), cache.len().saturating_mul(MOST_SHARING));
        for entry in cache.get(48..)?.chunks_exact(24).take(number(cache, 20)? as usize) {
            let (Some(name), Some(path)) = (text(number(entry, 4)?), text(number(entry, 8)?)) else { continue };
            budget = budget.checked_sub(name.len() + path.len())?;
            let (name, path) = (encode(name), encode(path));
            if number(entry, 0) != Some(OURS) || file_name(&path).is_empty() {
                continue;
            }
            let for_features = entry[16..].iter().any(|&byte| byte != 0);
            let holds_it = |subfolder: &String| !subfolder.is_empty() && parent(&path).ends_with(subfolder);
            let rank = if for_features { subfolders.iter().position(holds_it) } else { Some(subfolders.len()) };
            entries.extend(rank.map(|rank| (rank, name, path)));
        }
        entries.sort_by_key(|(rank, ..)| *rank);
        Some(entries.into_iter().map(|(_, name, path)| (name, path)).collect())
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(name, path)| (name.as_str(), path.as_str()))
    }

    /// The loader tries only the first entry for a name.
    pub fn find(&self, name: &str) -> Option<&str> {
        self.entries().find(|(entry, _)| *entry == name).map(|(_, path)| path)
    }
}

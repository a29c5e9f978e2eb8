//! Seeded damage and extreme sizes, for the parsers that `fuzz/run` searches at length.

use std::fs;

use fastrand::Rng;
use gpuwhy::collect::nvidia::fatbin;
use gpuwhy_core::analysis::explain::read_log;
use gpuwhy_core::causes::library_missing;
use gpuwhy_core::facts::Code;
use gpuwhy_core::snapshot;

const MAGIC: u32 = 0xba55_ed50;

fn words(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn damage(whole: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len() - 8);
        bytes[at..at + random.usize(1..9)].fill([0, 0xff, random.u8(..)][random.usize(..3)]);
    }
    if random.u8(..8) == 0 {
        bytes.truncate(random.usize(..bytes.len()));
    }
    bytes
}

/// Entries are (kind, architecture).
fn container(entries: impl Iterator<Item = (u32, u32)>) -> Vec<u8> {
    let body: Vec<u8> = entries.flat_map(|(kind, sm)| words(&[kind, 48, 0, 0, 0, 0, 0, sm, 0, 0, 0, 0])).collect();
    [words(&[MAGIC, 0x10_0001, body.len() as u32, 0]), body].concat()
}

fn code(section: &[u8]) -> Option<Code> {
    fatbin::parse(section.len() as u64, |at, buffer| {
        section.get(usize::try_from(at).ok()?..)?.get(..buffer.len()).map(|bytes| buffer.copy_from_slice(bytes))
    })
}

#[test]
fn damage_to_a_few_containers_never_changes_the_architectures() {
    let whole = container([(2, 80), (2, 90), (1, 90)].into_iter()).repeat(20);
    let (expected, mut random) = (code(&whole).unwrap(), Rng::with_seed(1));
    let mut answered = 0;
    for _ in 0..2000 {
        let bytes = damage(&whole, &mut random);
        if let Some(found) = code(&bytes).filter(|_| bytes.len() == whole.len()) {
            assert_eq!(found, expected);
            answered += 1;
        }
    }
    assert!((200..1800).contains(&answered), "{answered}");
}

#[test]
fn a_container_with_an_absurd_number_of_entries_gives_no_answer() {
    assert_eq!(code(&container((0..256).map(|sm| (2, sm)))).unwrap().machine.len(), 256);
    assert_eq!(code(&container((0..257).map(|sm| (2, sm)))), None);
    assert_eq!(code(&container((0..65_536).map(|kind| (kind, 80)))), None);
}

#[test]
fn a_container_at_the_last_offset_does_not_overflow() {
    let last = u64::MAX - 16;
    let found = fatbin::parse(u64::MAX, |at, buffer| {
        let header = match at {
            0 => [words(&[MAGIC, 0x10_0001]), (last - 16).to_le_bytes().to_vec()].concat(),
            _ => words(&[MAGIC, 0xffff_0001, 0, 0]),
        };
        (buffer.len() == header.len()).then(|| buffer.copy_from_slice(&header))
    });
    assert_eq!(found, None);
}

#[test]
fn a_snapshot_that_is_cut_short_is_refused() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/simulated/tf2.1-plain.json");
    let (text, mut random) = (fs::read_to_string(path).unwrap(), Rng::with_seed(2));
    let text = text.trim_end();
    let wide: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for whole in [text.as_bytes(), &wide] {
        assert!(snapshot::read(whole).is_ok());
        for _ in 0..50 {
            assert!(snapshot::read(&whole[..random.usize(..whole.len())]).is_err());
        }
    }
}

/// A line is read if it has a word of trouble and names a GPU's part. Most of these lines have only one of the two.
#[test]
fn a_message_is_found_among_lines_that_nearly_look_like_trouble() {
    let filler = ["it is not so", "a step on the GPU", "plain words", "the GPU is not busy", &"not ".repeat(300)];
    let (blank, mut random) = (format!("{}\n", " ".repeat(600 << 10)), Rng::with_seed(4));
    for _ in 0..25 {
        let kinds = random.usize(1..=filler.len());
        let mut lines: Vec<&str> = (0..3000).map(|_| filler[random.usize(..kinds)]).collect();
        let at = random.usize(..lines.len());
        lines.insert(at, "W dso_loader.cc:64] libcudnn.so.8: cannot open shared object file");
        let log = read_log(format!("{blank}{}\n{blank}", lines.join("\n")).as_bytes());
        assert_eq!(log.first(library_missing::NOT_FOUND).map(|seen| seen.line), Some(at as u64 + 2));
    }
}

#[cfg(target_os = "linux")]
mod cache {
    use gpuwhy::collect::loader::Cache;

    use super::*;

    /// Every entry has `text` as its path, and from the second byte on as its name.
    fn cache(entries: u32, text: &[u8]) -> Vec<u8> {
        let flags = if cfg!(target_arch = "aarch64") { 0x0a03 } else { 0x0303 };
        let at = 48 + entries * 24;
        let table = words(&[flags, at + 1, at, 0, 0, 0]).repeat(entries as usize);
        [b"glibc-ld.so.cache1.1", &*words(&[entries, 0, 0, 0, 0, 0, 0]), &table, text, b"\0"].concat()
    }

    fn count(bytes: &[u8]) -> usize {
        Cache::parse(bytes, &[]).entries().count()
    }

    #[test]
    fn damage_never_makes_more_entries_or_a_path_without_a_file() {
        let new = cache(5, b"/libcuda.so.1");
        let old = [b"ld.so-1.7.0\0", &*words(&[2, 0, 0, 0, 0, 0, 0]), &new].concat();
        let mut random = Rng::with_seed(3);
        for whole in [new, old] {
            assert_eq!(Cache::parse(&whole, &[]).find("libcuda.so.1"), Some("/libcuda.so.1"));
            for _ in 0..3000 {
                let cache = Cache::parse(&damage(&whole, &mut random), &[]);
                assert!(cache.entries().count() <= 5);
                assert!(cache.entries().all(|(_, path)| !path.is_empty() && !path.contains('\0')));
            }
        }
    }

    #[test]
    fn entries_cannot_multiply_one_long_text() {
        assert_eq!(count(&cache(2, &[b'a'; 4095])), 2);
        assert_eq!(count(&cache(10_000, &[b'a'; 4095])), 0);
    }

    /// A search to the end of the text for each entry would take hours.
    #[test]
    fn a_path_is_followed_only_as_far_as_one_can_be_long() {
        assert_eq!(count(&cache(1, &[b'a'; 4096])), 0);
        assert_eq!(count(&cache(20_000, &vec![b'a'; 15 << 20])), 0);
    }
}

//! Reading a text for the messages of every package, vendor and cause.

use std::sync::LazyLock;

use super::{cpu_work, frames, offers, package_list, prose, remarks, terminal, timings};
use crate::causes::harmless::HARMLESS;
use crate::causes::symptoms;
use crate::logs::{LineReader, Log, Message, Reader, Shown, Subjects, Vocabulary, setting};
use crate::package_id::PackageId;
use crate::packages::{installers, programs};
use crate::registry::{CAUSES, PACKAGES, VENDORS};
use crate::vendors::nvidia::{smi, visibility};

static MESSAGES: LazyLock<Vec<&Message>> = LazyLock::new(|| {
    let of_packages = PACKAGES.abouts().flat_map(|about| about.messages).chain(programs::MESSAGES);
    let of_packages = of_packages.chain(installers::MESSAGES);
    let of_vendors = VENDORS.iter().flat_map(|vendor| vendor.messages());
    let of_causes = CAUSES.iter().flat_map(|cause| cause.messages);
    let all = setting::MESSAGES.iter().chain(of_packages).chain(of_vendors).chain(of_causes).copied();
    all.chain(programs::MARKS)
        .chain(programs::NAMES)
        .chain(symptoms::messages())
        .chain(HARMLESS.iter().map(|harmless| &harmless.message))
        .collect()
});

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let readers: &[LineReader] = &[
        terminal::read,
        visibility::read,
        smi::read,
        package_list::read,
        offers::read,
        timings::read,
        frames::read,
        remarks::read,
        cpu_work::read,
        prose::read,
    ];
    let of_lists = [
        "1MiB / 1MiB",
        "--query-gpu",
        visibility::VARIABLE,
        "pip install",
        "Successfully installed",
        "already satisfied",
    ];
    let matters = |line: &[u8]| remarks::says_no_gpu(line) || cpu_work::is_said(line);
    let subjects = Subjects { words: &["cuda", "gpu", "cpu", "nvidia"], matters };
    Vocabulary::new(&MESSAGES, readers, terminal::cues().chain(of_lists).chain(offers::CUES).collect(), subjects)
});

/// The messages that say this of a package.
pub fn messages_showing(package: PackageId, what: Shown) -> impl Iterator<Item = &'static Message> {
    MESSAGES.iter().copied().filter(move |message| message.shows == Some((package, what)))
}

pub fn log_reader() -> Reader {
    Reader::new(&VOCABULARY)
}

pub fn read_log(bytes: &[u8]) -> Log {
    let mut reader = log_reader();
    reader.feed(bytes);
    reader.finish()
}

/// For output that gpuwhy captured, whose line numbers the user has never seen.
pub fn read_output(bytes: &[u8]) -> Log {
    let mut reader = log_reader();
    reader.start(None, false);
    reader.feed(bytes);
    reader.finish()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::causes::library_missing;
    use crate::vendors::nvidia::messages as nvidia_messages;

    fn values(text: &str, message: &Message) -> Vec<Vec<String>> {
        read_log(text.as_bytes()).all(message).iter().map(|found| found.values.clone()).collect()
    }

    #[test]
    fn a_number_ends_with_its_line() {
        assert_eq!(values("Driver Version: 535.104\n2024-01-15 go", nvidia_messages::DRIVER_VERSION), [["535.104"]]);
    }

    #[test]
    fn a_leading_blank_takes_one_word_and_keeps_its_case() {
        let text = "while opening libcublasLt.so.11: cannot open\n  shared object file";
        assert_eq!(values(text, library_missing::NOT_FOUND), [["libcublasLt.so.11"]]);
    }

    /// Each wording with its blanks filled in, and its message.
    fn examples() -> impl Iterator<Item = (String, &'static Message)> {
        let blanks = [
            ("{v}", "12 "),
            ("{size}", "3 GiB "),
            ("{w}", " a.so "),
            ("…", " and "),
            ("~", " a "),
            ("^", " "),
            ("$", " "),
        ];
        MESSAGES.iter().flat_map(move |&message| {
            let all = message.wordings.iter().flat_map(|source| crate::logs::template::wordings(source));
            all.map(move |wording| {
                (blanks.iter().fold(wording, |text, (blank, value)| text.replace(blank, value)), message)
            })
        })
    }

    #[test]
    fn every_wording_finds_its_own_message() {
        for (text, message) in examples() {
            assert!(read_log(format!("Seen, {text}").as_bytes()).has(message), "{text}");
        }
    }

    #[test]
    fn no_wordings_own_tag_is_taken_for_a_prefix() {
        let lost =
            examples().filter(|(text, message)| text.starts_with('[') && !read_log(text.as_bytes()).has(message));
        assert_eq!(Vec::from_iter(lost.map(|(text, _)| text)), [""; 0]);
    }

    /// Each stands alone, far from the others, after 500 different warnings that use the same words.
    #[test]
    #[cfg(unix)]
    fn every_wording_is_found_in_the_middle_of_a_long_log() {
        let name = |number: usize| {
            String::from_iter([number / 400, number / 20 % 20, number % 20].map(|at| char::from(b'g' + at as u8)))
        };
        let warning = |number| {
            format!("UserWarning: CUDA option {} failed, and is not available on this GPU device\n", name(number))
        };
        let blank = format!("{}\n", " ".repeat(399));
        let warnings: String = (0..500).map(|number| warning(number) + &blank.repeat(15)).collect();
        // The wordings of one message go into different logs, so that none is found by another.
        let mut logs: Vec<Vec<(String, &Message)>> = Vec::new();
        for (_, wordings) in &examples().chunk_by(|(_, message)| message.key) {
            for (index, wording) in wordings.enumerate() {
                logs.resize(logs.len().max(index + 1), Vec::new());
                logs[index].push(wording);
            }
        }
        for (index, wordings) in logs.into_iter().enumerate() {
            // The first log has a wording of every message, and the warnings take long to read.
            let start = blank.repeat(1500) + if index == 0 { &warnings } else { "" };
            let middle: String =
                wordings.iter().map(|(text, _)| format!("Seen, {text}\n{}", blank.repeat(15))).collect();
            let log = read_log([&start[..], &middle, &blank.repeat(1500)].concat().as_bytes());
            assert!(!log.passed_over);
            for (text, message) in wordings {
                assert!(log.has(message), "{text}");
            }
        }
    }

    #[test]
    fn no_two_messages_share_a_key() {
        assert_eq!(Vec::from_iter(MESSAGES.iter().map(|message| message.key).duplicates()), [""; 0]);
    }
}

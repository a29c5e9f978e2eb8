//! Reading a text for the messages of every package, vendor and cause.

use std::sync::LazyLock;

use super::{package_list, terminal, timings};
use crate::causes::harmless::HARMLESS;
use crate::logs::{Log, Message, Reader, Shown, Vocabulary, setting};
use crate::package_id::PackageId;
use crate::packages::programs;
use crate::registry::{CAUSES, PACKAGES, VENDORS};
use crate::vendors::nvidia::{smi, visibility};

static MESSAGES: LazyLock<Vec<&Message>> = LazyLock::new(|| {
    let of_packages = PACKAGES.abouts().flat_map(|about| about.messages).chain(programs::MESSAGES);
    let of_vendors = VENDORS.iter().flat_map(|vendor| vendor.messages());
    let of_causes = CAUSES.iter().flat_map(|cause| cause.messages);
    let all = setting::MESSAGES.iter().chain(of_packages).chain(of_vendors).chain(of_causes).copied();
    all.chain(HARMLESS.iter().map(|harmless| &harmless.message)).collect()
});

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    Vocabulary::new(&MESSAGES, &[terminal::read, visibility::read, smi::read, package_list::read, timings::read])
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
    let mut log = read_log(bytes);
    log.unnumbered = true;
    log
}

#[cfg(test)]
mod tests {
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

    #[test]
    fn every_wording_finds_its_own_message() {
        for &message in MESSAGES.iter() {
            for wording in message.wordings.iter().flat_map(|source| crate::logs::template::wordings(source)) {
                let filled = [("{v}", "12 "), ("{size}", "3 GiB "), ("{w}", " a.so "), ("…", " and "), ("~", " a ")];
                let text = filled.iter().fold(wording.replace(['^', '$'], " "), |text, (a, b)| text.replace(a, b));
                assert!(read_log(format!("Seen, {text}").as_bytes()).has(message), "{wording}");
            }
        }
    }
}

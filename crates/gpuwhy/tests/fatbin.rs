//! The reader of GPU code, on sections built here. The lab compares it with PyTorch's own list.

use gpuwhy::collect::nvidia::fatbin::parse;

/// Entries are (kind, architecture, flags).
fn container(entries: &[(u16, u32, u64)]) -> Vec<u8> {
    let mut bytes = vec![0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];
    bytes.extend((entries.len() as u64 * 72).to_le_bytes());
    for (kind, architecture, flags) in entries {
        let mut entry = [0; 72];
        entry[..2].copy_from_slice(&kind.to_le_bytes());
        (entry[4], entry[8]) = (64, 8);
        entry[28..32].copy_from_slice(&architecture.to_le_bytes());
        entry[40..48].copy_from_slice(&flags.to_le_bytes());
        bytes.extend(entry);
    }
    bytes
}

fn read(section: &[u8]) -> Option<String> {
    let code = parse(section.len() as u64, |at, buffer| {
        section.get(usize::try_from(at).ok()?..)?.get(..buffer.len()).map(|bytes| buffer.copy_from_slice(bytes))
    })?;
    let list = |archs: &[gpuwhy_core::facts::Arch]| archs.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
    Some(format!("{}; {}", list(&code.machine), list(&code.ptx)))
}

#[test]
fn only_what_most_containers_have_counts() {
    let usual = [container(&[(2, 80, 0), (2, 90, 0x10_0000), (1, 120, 0x20_0000)]), vec![0; 24]].concat();
    let rare = container(&[(2, 80, 0), (2, 89, 0)]);
    for count in [3, 500] {
        assert_eq!(read(&[rare.clone(), usual.repeat(count)].concat()).as_deref(), Some("8.0 9.0a; 12.0f"));
    }
}

#[test]
fn a_layout_that_is_not_understood_gives_no_answer() {
    let whole = container(&[(2, 80, 0), (1, 80, 0)]);
    assert_eq!(read(&whole).as_deref(), Some("8.0; 8.0"));
    assert_eq!(read(&[0xab; 64]), None);
    for length in 0..whole.len() {
        assert_eq!(read(&whole[..length]), None);
    }
    for at in [12, 20, 28] {
        let mut bytes = whole.clone();
        bytes[at..at + 4].fill(if at == 20 { 0 } else { 0xff });
        assert_ne!(read(&bytes), read(&whole));
    }
}

#[test]
fn kernels_for_one_architecture_do_not_outvote_the_ordinary_ones() {
    let (special, ordinary) = (container(&[(2, 90, 0x10_0000)]), container(&[(2, 75, 0), (2, 80, 0)]));
    assert_eq!(read(&[special.repeat(300), ordinary.repeat(200)].concat()).as_deref(), Some("7.5 8.0; "));
    assert_eq!(read(&[special.repeat(300), ordinary].concat()).as_deref(), Some("9.0a; "));
}

use std::fs;
use std::path::{Path, PathBuf};

use gpuwhy_core::analysis::check::judge;
use gpuwhy_core::facts::{Facts, Shell};
use gpuwhy_core::model::Options;
use gpuwhy_core::snapshot;
use serde_json::Value;

#[cfg(unix)]
use crate::binary::write;
use crate::binary::{Run, gpuwhy};
#[cfg(unix)]
use crate::world::World;

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

pub fn fixture(name: &str) -> Facts {
    snapshot::read(&fs::read(Path::new(FIXTURES).join(name)).unwrap()).unwrap()
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Each snapshot that the hardware check saved, with what the frameworks themselves said at the time.
fn recordings() -> Vec<(PathBuf, Value)> {
    let folders = fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path());
    let files = folders.flat_map(|folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    let answers = files.filter(|path| path.extension().is_some_and(|extension| extension == "answers"));
    let found: Vec<_> = answers.map(|path| (path.with_extension("json"), read_json(&path))).collect();
    assert!(!found.is_empty());
    found
}

#[test]
fn recorded_machines_get_their_frameworks_own_answers() {
    for (path, answers) in recordings() {
        for (name, answer) in answers.as_object().unwrap() {
            let report = Run::of(gpuwhy().args(["--json", "--framework", name, "--from"]).arg(&path)).json();
            let ours = report["frameworks"].as_array().unwrap().iter().find(|one| one["name"] == *name).unwrap();
            for field in ["lists_gpu", "verdict"] {
                assert_eq!(ours[field], answer[field], "{field} of {name} in {}", path.display());
            }
        }
    }
}

/// Whether everything in `old` is in `new`, which may have gained fields.
pub fn keeps(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            old.iter().all(|(key, value)| new.get(key).is_some_and(|kept| keeps(value, kept)))
        }
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| keeps(a, b))
        }
        _ => old == new,
    }
}

#[test]
fn stored_snapshots_open_whole() {
    for (path, _) in recordings() {
        let facts = snapshot::read(&fs::read(&path).unwrap()).unwrap();
        assert!(keeps(&read_json(&path)["facts"], &serde_json::to_value(facts).unwrap()), "{}", path.display());
    }
}

#[test]
#[cfg(unix)]
fn a_snapshot_is_judged_the_same_anywhere_and_holds_no_secrets() {
    let world = World::named("account17".as_ref());
    world.tensorflow(&["cuda_runtime"]);
    let variables = [
        ("USER", "account17"),
        ("HOSTNAME", "node-a7.cluster.example"),
        ("API_TOKEN", "hunter2"),
        ("XLA_FLAGS", "--xla_dump_to=https://me:hunter2@store.example/node-a7?token=hunter2"),
        ("PYTHONPATH", "/scratch/account17/code"),
    ];
    assert_eq!(Run::of(world.command(&["snapshot", "-o", "saved.json"]).envs(variables)).code, 0);
    let path = world.home.join("saved.json");
    let text = fs::read_to_string(&path).unwrap();
    for secret in ["account17", "node-a7", "hunter2", "API_TOKEN"] {
        assert!(!text.contains(secret), "{secret} in {text}");
    }
    let live = world.check(&variables).gist();
    fs::remove_dir_all(&world.site).unwrap();
    assert_eq!(live, "1 cpu library-not-on-path");
    assert_eq!(
        Run::of(gpuwhy().args(["check", "--json", "--from"]).arg(path).env("JAX_PLATFORMS", "cpu")).gist(),
        live
    );
}

#[test]
#[cfg(unix)]
fn saving_replaces_only_a_snapshot() {
    let world = World::without_framework("home".as_ref());
    write(&world.home.join("train.py"), "precious");
    world.run(&["snapshot", "-o", "train.py"]).assert_refused("is not a snapshot");
    assert_eq!(fs::read_to_string(world.home.join("train.py")).unwrap(), "precious");
    world.run(&["snapshot", "-o", "absent/saved.json"]).assert_refused("its folder does not exist");
    assert_eq!([0, 0].map(|_| world.run(&["snapshot", "-o", "saved.json"]).code), [0, 0]);
}

#[test]
fn other_files_are_refused_and_other_encodings_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let from = |bytes: &[u8]| {
        fs::write(folder.path().join("file"), bytes).unwrap();
        Run::of(gpuwhy().args(["--json", "--from", "file"]).current_dir(&folder))
    };
    let text = fs::read_to_string(format!("{FIXTURES}/simulated/tf2.21-plain.json")).unwrap();
    from(b"").assert_refused("not a gpuwhy snapshot");
    from(b"{\"verdict\": \"gpu\"}").assert_refused("not a gpuwhy snapshot");
    from(&text.as_bytes()[..text.len() / 2]).assert_refused("not a whole, valid snapshot");
    from(text.replacen("\"version\": 1,", "\"version\": 9,", 1).as_bytes()).assert_refused("upgrade gpuwhy");
    let renamed = text.replace("\"name\": \"tensorflow\"", "\"name\": \"a; b\"");
    from(renamed.as_bytes()).assert_refused("is not the name of a package");
    Run::of(gpuwhy().args(["--from", "/dev/zero"])).assert_refused("larger than");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), windows.as_bytes(), &wide] {
        assert_eq!(from(bytes).gist(), "1 cpu library-not-on-path");
    }
}

fn scramble(value: &mut Value, random: &mut fastrand::Rng) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| scramble(field, random)),
        Value::Array(items) if random.u8(..40) == 0 => items.clear(),
        Value::Array(items) => items.iter_mut().for_each(|item| scramble(item, random)),
        Value::Number(_) if random.u8(..8) == 0 => *value = [0, 1, u32::MAX][random.usize(..3)].into(),
        Value::Bool(flag) if random.u8(..10) == 0 => *flag ^= true,
        Value::String(text) if text.starts_with(char::is_numeric) && random.u8(..10) == 0 => {
            *text = ["0", "4294967295.4294967295", "1.2.3.4.5"][random.usize(..3)].into();
        }
        Value::String(text) if text.contains('/') && random.u8(..20) == 0 => {
            *text = ["", "/", "é\x1b[2J"][random.usize(..3)].into();
        }
        _ => {}
    }
}

#[test]
fn edited_snapshots_are_judged_without_a_panic_or_a_control_character() {
    let (mut random, mut judged) = (fastrand::Rng::with_seed(3), 0);
    for (path, _) in recordings() {
        let original = read_json(&path);
        for _ in 0..40 {
            let mut facts = original["facts"].clone();
            scramble(&mut facts, &mut random);
            let Ok(facts) = serde_json::from_value::<Facts>(facts) else { continue };
            let report = judge(&facts, &Options::default());
            let commands =
                report.findings.iter().flat_map(|one| &one.fix.steps).filter_map(|step| step.line(Shell::Posix));
            let prose = report.findings.iter().flat_map(|one| [one.summary.clone(), one.evidence.concat()]);
            assert!(!commands.chain(prose).any(|text| text.contains('\x1b')));
            gpuwhy_core::analysis::libs::libs(&facts, &[]);
            gpuwhy_core::analysis::devices::devices(&facts);
            judged += 1;
        }
    }
    assert!(judged > 100, "{judged}");
}

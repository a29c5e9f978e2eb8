//! `compare` and `check --machine`, on snapshots that are made from the recorded ones.

use std::fs;
use std::path::Path;

use gpuwhy_core::facts::{Fact, Facts, Libcuda, Reply, Slurm};
use gpuwhy_core::privacy::Identity;
use gpuwhy_core::snapshot;
use gpuwhy_core::version::{DriverCuda, DriverVersion, Version};
use serde_json::json;

use crate::binary::{Run, gpuwhy, write};
use crate::snapshots::fixture;

fn save(folder: &Path, name: &str, change: impl FnOnce(&mut Facts)) {
    let mut facts = fixture("simulated/torch2.16-plain.json");
    change(&mut facts);
    write(&folder.join(name), snapshot::write(&facts, &Identity::default()).unwrap());
}

fn answer(facts: &mut Facts) -> &mut gpuwhy_core::facts::CudaAnswer {
    let Libcuda::Found(library) = &mut facts.driver.libcuda else { panic!("the recording has a driver") };
    let Reply::Answered(answer) = &mut library.reply else { panic!("the recorded driver answered") };
    answer
}

fn mismatch(facts: &mut Facts) {
    facts.host.module = Fact::known(DriverVersion(Version::of(&[575, 57])), "a test");
    (answer(facts).init, answer(facts).gpus) = (803, Vec::new());
}

fn login_node(facts: &mut Facts) {
    (facts.host, facts.driver) = Default::default();
    (facts.host.slurm, facts.host.cards) = (Some(Slurm::Outside), Fact::known(Vec::new(), "a test"));
    facts.copies.retain(|copy| copy.name != "libcuda.so.1");
}

fn run(folder: &Path, arguments: &[&str]) -> Run {
    Run::of(gpuwhy().current_dir(folder).args(arguments))
}

#[test]
fn like_nodes_are_one_group_and_the_odd_ones_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let nodes = folder.path().join("nodes");
    for number in 0..12 {
        save(&nodes, &format!("n{number:02}.json"), |facts| {
            answer(facts).gpus[0].uuid = Some(format!("GPU-{number}"));
            facts.host.kernel = format!("6.8.{number}");
            facts.variables.insert("CUDA_VISIBLE_DEVICES".into(), number.to_string());
            match number {
                3 | 7 => mismatch(facts),
                9 => facts.frameworks[0].version = Some("2.16.1".into()),
                _ => {}
            }
        });
    }
    let result = run(folder.path(), &["compare", "nodes", "--json"]);
    let bad = |file| json!({ "file": file, "verdict": "cpu", "causes": ["driver-library-mismatch"] });
    let newer = json!({ "file": "nodes/n09.json", "verdict": "gpu", "causes": [] });
    assert_eq!(
        (result.code, &result.json()["odd"]),
        (1, &json!([bad("nodes/n03.json"), bad("nodes/n07.json"), newer]))
    );
    let difference = json!({ "what": "PyTorch", "usual": "2.16.0 for CUDA 13.2", "here": "2.16.1 for CUDA 13.2" });
    assert_eq!(result.json()["groups"][2]["differences"], json!([difference]));

    let alike = run(&nodes, &["compare", "n00.json", "n01.json", "./n01.json"]);
    assert!(
        alike.code == 0 && alike.out.starts_with("The 2 snapshots differ in nothing that matters"),
        "{}",
        alike.out
    );
}

#[test]
fn two_show_why_it_works_there_and_not_here() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "there.json", |_| {});
    save(folder.path(), "here.json", mismatch);
    let text = run(folder.path(), &["compare", "here.json", "there.json"]).out;
    assert_eq!(text, run(folder.path(), &["compare", "there.json", "here.json"]).out);
    assert!(text.starts_with("there.json gets the GPU, and here.json does not"), "{text}");
    assert!(
        text.contains("kernel module: 575.57 (there.json: 580.65.06)")
            && text.contains("error[driver-library-mismatch]")
    );
}

#[test]
fn no_kind_is_called_usual_unless_it_is_the_commonest() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "all/a.json", |_| {});
    save(folder.path(), "all/b.json", mismatch);
    save(folder.path(), "all/c.json", login_node);
    let text = run(folder.path(), &["compare", "all"]).out;
    assert!(text.starts_with("The 3 snapshots are of 3 kinds") && !text.contains("usual"), "{text}");
    assert!(text.contains("575.57 (a.json: 580.65.06)"), "{text}");

    save(folder.path(), "other/a.json", mismatch);
    let text = run(folder.path(), &["compare", "all/a.json", "other/a.json"]).out.replace('\\', "/");
    assert!(text.contains("575.57 (all/a.json: 580.65.06)"), "{text}");

    save(folder.path(), "all/d.json", |_| {});
    let text = run(folder.path(), &["compare", "all"]).out;
    assert!(text.contains("from the usual kind") && text.contains("575.57 (usually: 580.65.06)"), "{text}");
}

#[test]
fn what_cannot_be_read_is_named_and_skipped() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), &["compare", "."]).assert_refused("no snapshot to compare");
    write(&folder.path().join("later.json"), r#"{"format": "gpuwhy-snapshot", "version": 99, "facts": []}"#);
    run(folder.path(), &["compare", "."]).assert_refused("upgrade gpuwhy");

    ["a.json", "b.json"].into_iter().for_each(|name| save(folder.path(), name, |_| {}));
    write(&folder.path().join("cut.json"), &fs::read(folder.path().join("a.json")).unwrap()[..5000]);
    write(&folder.path().join("notes.txt"), "not JSON");
    write(&folder.path().join(".tmp1234"), "{");
    let result = run(folder.path(), &["compare", ".", "absent.json", "--json"]);
    let report = result.json();
    let skipped = report["skipped"].as_array().unwrap();
    let names: Vec<_> = skipped.iter().map(|one| one["file"].as_str().unwrap()).collect();
    assert_eq!(names, ["./cut.json", "./later.json", "./notes.txt", "absent.json"]);
    assert!(skipped[1]["why"].as_str().unwrap().contains("upgrade gpuwhy"));
    assert_eq!((result.code, &report["groups"][0]["files"]), (0, &json!(["./a.json", "./b.json"])));
}

#[test]
fn the_machine_comes_only_from_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let hide = |facts: &mut Facts| drop(facts.variables.insert("CUDA_VISIBLE_DEVICES".into(), "-1".into()));
    save(folder.path(), "login.json", |facts| {
        login_node(facts);
        hide(facts);
    });
    // The environment that the node's snapshot was taken in is not the one that is judged.
    save(folder.path(), "good.json", |facts| facts.frameworks.clear());
    save(folder.path(), "old.json", |facts| answer(facts).cuda = Some(DriverCuda::from_number(12_020)));
    save(folder.path(), "arm.json", |facts| facts.host.processor = "aarch64".into());
    save(folder.path(), "intel.json", |facts| facts.host.processor = "x86_64".into());
    save(folder.path(), "hidden.json", |facts| *facts = fixture("simulated/tf2.21-hidden.json"));
    let on = |here, there| run(folder.path(), &["--from", here, "--machine", there, "--json"]);
    assert_eq!(run(folder.path(), &["--from", "login.json", "--json"]).gist(), "1 cpu gpu-not-allocated");
    assert_eq!(on("login.json", "good.json").gist(), "0 gpu");
    assert_eq!(on("login.json", "old.json").gist(), "1 cpu driver-too-old");
    assert_eq!(on("login.json", "hidden.json").gist(), "1 cpu devices-hidden");
    assert_eq!(on("old.json", "login.json").gist(), "1 cpu gpu-not-allocated");
    on("intel.json", "arm.json").assert_refused("aarch64");
    on("old.json", "absent.json").assert_refused("absent.json");
}

#[test]
fn nodes_that_write_at_once_each_get_a_whole_file() {
    let folder = tempfile::tempdir().unwrap();
    let start = |name: &str| {
        let mut command = gpuwhy();
        command.current_dir(folder.path()).env("SLURMD_NODENAME", name).args(["snapshot", "-o", "new/nodes/"]);
        command.stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    let writers: Vec<_> = ["a", "b", "../c"].repeat(3).into_iter().map(start).collect();
    writers.into_iter().for_each(|mut writer| assert!(writer.wait().unwrap().success()));
    assert_eq!(fs::read_dir(folder.path().join("new/nodes")).unwrap().count(), 3);
    let report = run(&folder.path().join("new"), &["compare", "nodes", "--json"]).json();
    assert_eq!(report["groups"][0]["files"], json!(["nodes/_c.json", "nodes/a.json", "nodes/b.json"]));
}

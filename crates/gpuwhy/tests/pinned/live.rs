//! `fix --dry-run` and `test`, which read no snapshot, on a stand-in driver and a TensorFlow made of tiny libraries.

use regex_lite::Regex;

use crate::binary::{Run, write};
use crate::pin::{self, TESTS};
use crate::transcript;
use crate::world::World;

const HEALTHY: &str = r#"
say(gpus=1)
say(attempt=dict(device="GPU:0", what="product", right=True, detail=""))
for size, cpu, gpu in [(16, 2e-5, 1e-5), (64, 3e-5, 9e-5), (256, 1e-3, 1e-4), (1024, 0.06, 4e-4)]:
    say(time=dict(size=size, gpu=False, seconds=cpu))
    say(time=dict(size=size, gpu=True, seconds=gpu))
say(done=True)
os._exit(0)
"#;

fn redacted(world: &World, arguments: &[&str], variable: (&str, &str)) -> String {
    let run = Run::of(world.command(arguments).env(variable.0, variable.1));
    let command = format!("{}={} gpuwhy {}", variable.0, variable.1, arguments.join(" "));
    let text = transcript::written(&command, &run).replace(world.home.parent().unwrap().to_str().unwrap(), "[TMP]");
    Regex::new(r"python( ?)3\.\d+[.\w]*").unwrap().replace_all(&text, "python$1[VERSION]").into_owned()
}

/// For the machine of a stored snapshot, so that this one has no say.
fn plan(world: &World, snapshot: &str, flags: &[&str]) -> String {
    let machine = std::fs::read(format!("{TESTS}/fixtures/simulated/{snapshot}.json")).unwrap();
    write(&world.home.join("machine.json"), machine);
    let arguments = [&["fix", "--dry-run", "--machine", "machine.json"], flags].concat();
    let mut output = redacted(world, &[&arguments[..], &["--json"]].concat(), ("SHELL", "sh"));
    for shell in ["sh", "fish", "tcsh"] {
        output += &redacted(world, &arguments, ("SHELL", shell));
    }
    output
}

#[test]
fn plans() {
    let world = World::named("it's home!".as_ref());
    let mut outputs = Vec::new();
    outputs.push(("nothing-to-do".to_owned(), plan(&world, "tf2.21-plain", &[])));
    outputs.push(("hidden".to_owned(), plan(&world, "tf2.21-hidden", &[])));
    world.package("keras", "3.5.0");
    write(&world.home.join(".keras/keras.json"), r#"{"backend": "jax"}"#);
    outputs.push(("keras-hook".to_owned(), plan(&world, "tf2.21-plain", &["--framework", "keras"])));
    pin::all("plans", outputs);
}

#[test]
fn trials() {
    let world = World::new();
    let wrong = HEALTHY.replace("right=True", "right=False");
    let mut outputs = Vec::new();
    for (name, framework, kernel) in [
        ("healthy", HEALTHY, "0"),
        ("wrong-kernel", HEALTHY, "wrong"),
        ("failing-kernel", HEALTHY, "700"),
        ("wrong-framework", &wrong, "0"),
        ("failing-framework", "raise ValueError('odd')", "0"),
    ] {
        let source = format!("import os\nfrom __main__ import say\n{framework}");
        world.file("tensorflow/__init__.py", &source);
        world.file("tensorflow-2.17.0.dist-info/RECORD", &format!("tensorflow/__init__.py,,{}\n", source.len()));
        let run = |arguments: &[&str]| redacted(&world, arguments, ("TEST_KERNEL", kernel));
        outputs.push((name.to_owned(), run(&["test"]) + &run(&["test", "--json"])));
    }
    pin::all("trials", outputs);
}

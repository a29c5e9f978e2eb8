//! `fix --dry-run` and `test`, which read no snapshot, on a stand-in driver and a TensorFlow made of tiny libraries.

use regex_lite::Regex;

use crate::binary::{Run, write};
use crate::pin::{self, TESTS};
use crate::transcript;
use crate::world::{HEALTHY_TRIAL, World};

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
    let wrong = HEALTHY_TRIAL.replace("right=True", "right=False");
    let mut outputs = Vec::new();
    for (name, framework, kernel) in [
        ("healthy", HEALTHY_TRIAL, "0"),
        ("wrong-kernel", HEALTHY_TRIAL, "wrong"),
        ("failing-kernel", HEALTHY_TRIAL, "700"),
        ("wrong-framework", &wrong, "0"),
        ("failing-framework", "raise ValueError('odd')", "0"),
    ] {
        world.tensorflow_for_trial(framework);
        let run = |arguments: &[&str]| redacted(&world, arguments, ("TEST_KERNEL", kernel));
        outputs.push((name.to_owned(), run(&["test"]) + &run(&["test", "--json"])));
    }
    pin::all("trials", outputs);
}

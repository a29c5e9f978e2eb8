//! The shell that commands are printed for. CI installs tcsh and fish; where one is absent, it is left out.

use std::process::Command;

use gpuwhy_core::facts::{Os, Shell};
use gpuwhy_core::report::{self, Word};

use crate::binary::{Run, write};
use crate::world::World;

fn installed(name: &str) -> Option<String> {
    Some(format!("/usr/bin/{name}")).filter(|path| std::path::Path::new(path).exists())
}

#[test]
fn each_command_speaks_the_shell_that_started_it_whatever_the_login_shell_is() {
    let world = World::new();
    write(&world.home.join("log"), "CUDA_VISIBLE_DEVICES=-1\nRuntimeError: No CUDA GPUs are available\n");
    for (name, words) in [("tcsh", "unsetenv CUDA_VISIBLE_DEVICES"), ("fish", "set -e CUDA_VISIBLE_DEVICES")] {
        let Some(program) = installed(name) else { continue };
        for arguments in ["check", "fix --dry-run", "explain log", "run -- .venv/bin/python -c 'import tensorflow'"] {
            let mut shell = Command::new(&program);
            shell.args(["-c", &format!("$GPUWHY {arguments}; true")]).current_dir(&world.home).env_clear();
            shell.envs([("SHELL", "/bin/bash"), ("LD_LIBRARY_PATH", "driver"), ("CUDA_VISIBLE_DEVICES", "-1")]);
            let run = Run::of(shell.env("HOME", &world.home).env("GPUWHY", env!("CARGO_BIN_EXE_gpuwhy")));
            let said = run.out + &run.err;
            assert!(said.contains(words), "{name}, {arguments}: {said}");
        }
    }
}

#[test]
fn what_is_more_than_text_means_the_same_in_each_shell() {
    let home = tempfile::tempdir().unwrap();
    let release = format!("headers-{}", Run::of(Command::new("uname").arg("-r")).out);
    let echo = report::Command::Run(vec![Word::text("echo"), Word::WithKernelRelease("headers-")]);
    for (command, then, expected) in [
        (report::Command::PrependPath(Os::Linux, vec!["/a b".into()]), "printenv PATH", "/a b:/usr/bin:/bin\n"),
        (echo, "true", &release),
        (
            report::Command::SetVariable { name: "VALUE".into(), value: "two\nlines".into() },
            "printenv VALUE",
            "two\nlines\n",
        ),
    ] {
        for program in ["bash", "tcsh", "fish"].into_iter().filter_map(installed) {
            let typed = format!("{}; {then}", command.print(Shell::of(&program)).unwrap());
            let mut shell = Command::new(&program);
            shell.args(["-c", &typed]).env_clear().env("PATH", "/usr/bin:/bin").env("HOME", home.path());
            assert_eq!(Run::of(&mut shell).out, expected, "{program}: {typed}");
        }
    }
}

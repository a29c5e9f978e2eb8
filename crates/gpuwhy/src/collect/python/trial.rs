//! Runs `trial.py` or `verify.py` for one framework, and reads its lines as they come.

use std::process::Command;
use std::time::Duration;

use gpuwhy_core::analysis::trial::verify::Task;
use gpuwhy_core::analysis::trial::{ChildOutput, Event};

use crate::collect::child::{self, End};
use crate::collect::disk;

fn events(output: &[u8]) -> Vec<Event> {
    let text = String::from_utf8_lossy(output);
    text.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("gpuwhy-trial: ")?).ok()).collect()
}

/// `progress` is told what the framework is doing.
pub fn trial(python: &str, task: Task, limit: Duration, mut progress: impl FnMut(&str)) -> ChildOutput {
    let mut command = Command::new(disk::path_of(python));
    match task {
        Task::Compute(name) => command.args(["-B", "-c", include_str!("trial.py"), name.module()]),
        Task::Verify(question) => {
            let depth = if question.expects_gpu { "gpu" } else { "import" };
            command.args(["-B", "-c", include_str!("verify.py"), question.name.module(), depth]);
            for (name, value) in &question.variables {
                match value {
                    Some(value) => command.env(name, disk::path_of(value)),
                    None => command.env_remove(name),
                };
            }
            command.args(&question.imports).arg("--").args(&question.libraries)
        }
    };
    // Somebody's job may be on the same GPU, and the test needs little.
    command.env("TF_FORCE_GPU_ALLOW_GROWTH", "true").env("XLA_PYTHON_CLIENT_PREALLOCATE", "false");
    let mut told = 0;
    let mut tell = |output: &[u8]| {
        let all = events(output);
        for events in &all[std::mem::replace(&mut told, all.len()).min(all.len())..] {
            if let Event::Doing(what) = events {
                progress(what);
            }
        }
    };
    match child::follow(command, limit, None, &mut tell) {
        Ok(output) => ChildOutput {
            events: events(&output.stdout),
            // ONNX Runtime prints its fallbacks.
            errors: [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes)).join("\n"),
            end: output.end.describe(limit).replace("--timeout", "--time-limit"),
            timed_out: matches!(output.end, End::TimedOut),
        },
        Err(error) => ChildOutput {
            events: Vec::new(),
            errors: error.to_string(),
            end: "could not be started".into(),
            timed_out: false,
        },
    }
}

//! Asking the driver. A wedged driver hangs its caller for good, so it is only ever called in a child process:
//! this same program, started with `HELPER` as its first argument.

mod cuda;
mod kernel;
pub mod nvml;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Write;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use gpuwhy_core::analysis::trial::Attempt;
use gpuwhy_core::facts::{DriverLibrary, Fact, Library, Nvml, Reply, Variables, suffix};
use gpuwhy_core::text::file_name;
use gpuwhy_core::version::DriverVersion;
use log::debug;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::collect::child::{self, End};
use crate::collect::os::accounts;
use crate::collect::os::daemon::Account;
use crate::collect::waiting::Waiting;
use crate::collect::{disk, os};

const HELPER: &str = "--ask-driver-in-this-process";
const AWAITED: &str = "NVIDIA's driver to start";
const START: &[u8] = b"\0gpuwhy-start\0";
const END: &[u8] = b"\0gpuwhy-end\0";

/// Does not return if this process is the helper.
pub fn serve_if_helper() {
    fn answer(value: impl Serialize) -> ! {
        let json = serde_json::to_vec(&value).unwrap_or_default();
        let mut out = std::io::stdout();
        let _ = out.write_all(&[START, &json, END].concat()).and_then(|()| out.flush());
        std::process::exit(0)
    }
    let mut args = std::env::args_os().skip(1);
    if args.next().is_some_and(|first| first == HELPER) {
        match (args.next(), args.next().and_then(|device| device.to_str()?.parse().ok())) {
            (Some(libcuda), Some(device)) => answer(kernel::run(&libcuda, device)),
            (Some(libcuda), None) => answer(cuda::ask(&libcuda)),
            (None, _) => answer(nvml::ask()),
        }
    }
}

/// The account and the variables with which the driver is asked, where they are not gpuwhy's own.
#[derive(Default)]
pub struct Caller {
    pub account: Option<Account>,
    pub variables: Option<Vec<(OsString, OsString)>>,
}

fn helper(caller: &Caller) -> Command {
    let own = || Command::new(disk::path_of(&disk::own_program()));
    let mut command = caller.account.as_ref().map_or_else(own, accounts::own_program_as);
    if let Some(variables) = &caller.variables {
        command.env_clear().envs(variables.iter().cloned());
    }
    // Without this the driver creates its cache folder in the user's home.
    command.arg(HELPER).env("CUDA_CACHE_DISABLE", "1");
    command
}

/// The error is the reply that stands for the lack of one.
fn ask<T: DeserializeOwned>(command: Command, timeout: Duration) -> Result<T, Reply> {
    let output = child::run(command, timeout, Some(END)).map_err(|error| Reply::NotAsked { why: error.to_string() })?;
    let json = child::after(&output.stdout, START).and_then(|rest| rest.strip_suffix(END));
    json.and_then(|json| serde_json::from_slice(json).ok()).ok_or_else(|| match output.end {
        End::TimedOut => Reply::Hung { seconds: timeout.as_secs_f64() },
        end => Reply::Crashed { how: end.describe(timeout) },
    })
}

fn silence(reply: Reply) -> String {
    match reply {
        Reply::Hung { seconds } => format!("it did not answer within {seconds} seconds"),
        Reply::Crashed { how } => format!("its caller {how}"),
        _ => "it could not be asked".into(),
    }
}

pub(in crate::collect) fn nvml(waiting: &Waiting) -> Fact<Nvml> {
    debug!("asking NVML");
    let answer = waiting.wait_for(AWAITED, |limit| ask(helper(&Caller::default()), limit));
    let answer = answer.unwrap_or_else(|reply| Fact::unknown(silence(reply)));
    debug!("NVML's answer: {}", as_json(&answer));
    answer
}

fn as_json(answer: &impl Serialize) -> String {
    serde_json::to_string(answer).unwrap_or_default()
}

/// Runs our kernel on the GPU that has this number in CUDA's order. The error is an attempt that ran out of time.
pub fn kernel(libcuda: &str, device: usize, timeout: Duration) -> Result<Attempt, Attempt> {
    let mut command = helper(&Caller::default());
    command.arg(disk::path_of(libcuda)).arg(device.to_string());
    let without_result = |reply| kernel::attempt(device as i32, None, silence(reply));
    let answer = ask(command, timeout);
    debug!("the kernel's result on GPU:{device}: {}", as_json(&answer));
    match answer {
        Ok(attempt) => Ok(attempt),
        Err(reply @ Reply::Hung { .. }) => Err(without_result(reply)),
        Err(reply) => Ok(without_result(reply)),
    }
}

const MASK: &str = "CUDA_VISIBLE_DEVICES";
const SETTINGS: [&str; 3] = [MASK, "CUDA_DEVICE_ORDER", "LD_LIBRARY_PATH"];

/// A copy of `libcuda`, and the values of `SETTINGS`.
type Question = (String, [Option<String>; 3]);

/// The driver's answers so far.
#[derive(Default)]
pub struct Answers {
    known: Mutex<HashMap<Question, DriverLibrary>>,
    caller: Caller,
}

impl Answers {
    pub fn asked_by(caller: Caller) -> Self {
        Self { caller, ..Self::default() }
    }

    pub(in crate::collect) fn of(&self, library: &Library, variables: &Variables, waiting: &Waiting) -> DriverLibrary {
        let question = (library.file.real.clone(), SETTINGS.map(|name| variables.get(name).cloned()));
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        // A library that has hung is not waited for again with other variables, as for each environment of `envs`.
        let has_hung =
            |answer: &&DriverLibrary| answer.file == question.0 && matches!(answer.reply, Reply::Hung { .. });
        let hung = known.values().find(has_hung).cloned();
        let ask =
            || hung.unwrap_or_else(|| waiting.wait_for(AWAITED, |limit| cuda(library, variables, &self.caller, limit)));
        let answer = known.entry(question).or_insert_with(ask).clone();
        DriverLibrary { path: library.file.path.clone(), found_by: library.found_by.clone(), ..answer }
    }
}

/// Starts CUDA through this copy of `libcuda`, with the interpreter's variables.
fn cuda(library: &Library, variables: &Variables, caller: &Caller, timeout: Duration) -> DriverLibrary {
    let file = &library.file;
    let reply = |masked: bool| {
        let mut command = helper(caller);
        command.arg(disk::path_of(&file.path));
        for name in SETTINGS {
            match variables.get(name) {
                Some(value) if masked || name != MASK => command.env(name, disk::path_of(value)),
                _ => command.env_remove(name),
            };
        }
        debug!("asking CUDA through {}{}", file.path, if masked { "" } else { ", without CUDA_VISIBLE_DEVICES" });
        let reply = ask(command, timeout).unwrap_or_else(|reply| reply);
        debug!("CUDA's answer: {}", as_json(&reply));
        reply
    };
    let first = reply(true);
    let refused = first.answer().is_some_and(|answer| answer.gpus.is_empty());
    DriverLibrary {
        path: file.path.clone(),
        file: file.real.clone(),
        found_by: library.found_by.clone(),
        version: suffix(file_name(&file.real)).filter(|version| version.major() > 100).map(DriverVersion),
        compat: os::is_compat(&file.real),
        unmasked: (refused && variables.contains_key(MASK)).then(|| reply(false)),
        reply: first,
    }
}

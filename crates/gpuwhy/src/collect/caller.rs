//! The Python that has called `gpuwhy.check()`. It tells what cannot be seen from outside, and has handed us the
//! variables that it has now, or tells them too if we were started earlier. `python/gpuwhy/_process.py` is the other side.

use std::ffi::OsString;
use std::io::{self, BufRead, Read};

use gpuwhy_core::facts::Facts;
use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::registry::READ_AT_START;
use gpuwhy_core::text::encode;
use gpuwhy_core::vendors::nvidia::visibility;

use super::collector::Collector;
use super::error::Error;
use super::python::Choice;
use super::{disk, running};

/// Items of `name=value`, each ending in a zero.
struct Account(String);

impl Account {
    /// A worker that the caller has forked may keep the pipe open, so the last item is the word `end`.
    fn read() -> io::Result<Self> {
        let mut text = String::new();
        for item in io::stdin().lock().take(16 << 20).split(0) {
            match encode(&item?) {
                last if last == "end" => break,
                item => text += &format!("{item}\0"),
            }
        }
        Ok(Self(text))
    }

    fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.split('\0').filter_map(move |item| item.strip_prefix(name)?.strip_prefix('='))
    }
}

fn offered(facts: &Facts) -> Vec<String> {
    let answer = facts.driver.libcuda.found().and_then(|library| library.reply.answer());
    answer.iter().flat_map(|answer| &answer.gpus).map(|gpu| gpu.uuid.clone().unwrap_or_default()).collect()
}

fn with(choice: &Choice, name: &'static str, value: Option<&str>) -> Choice {
    let mut choice = choice.clone();
    match value {
        Some(value) => drop(choice.variables.insert(name.into(), value.into())),
        None => choice.without.push(name),
    }
    choice
}

impl Collector {
    /// The Python that has started us through its package.
    pub fn caller(&self, pid: u32, asked: &[PackageId]) -> Result<Facts, Error> {
        let account = Account::read().map_err(Error::Caller)?;
        let pair = |item: &str| item.split_once('=').map(|(name, value)| (name.into(), disk::path_of(value).into()));
        let variables: Vec<(OsString, OsString)> = account.all("variable").filter_map(pair).collect();
        if !variables.is_empty() {
            running::take_variables(&variables);
        }
        let python =
            account.all("python").next().filter(|path| !path.is_empty()).map(|path| disk::text_of(disk::path_of(path)));
        let (process, at_start) = running::beside(pid, python)?;
        let start = |name: &str| at_start.iter().find(|(own, _)| own == name).map(|(_, value)| disk::text_of(value));
        // The caller tells its `sys.path` as it is now.
        let of_loader = READ_AT_START.into_iter().filter(|name| *name != "PYTHONPATH");
        let mut late: Vec<&str> = of_loader.filter(|name| start(name) != disk::variable(name)).collect();
        let choice = Choice { path: Some(account.all("path").map(str::to_owned).collect()), ..process.choice.clone() };
        let choice = late.iter().fold(choice, |choice, name| with(&choice, name, start(name).as_deref()));
        let mut facts = self.gather(Some(&choice));

        // Once CUDA has started, the process keeps the GPUs that it got then. Which setting gave those is found by trying.
        let got: Vec<String> = account.all("gpu").map(str::to_owned).collect();
        let is_settled = |facts: &Facts| account.all("cuda").next().is_none() || offered(facts) == got;
        if !is_settled(&facts) {
            let earlier =
                [start(visibility::VARIABLE)].into_iter().chain((!got.is_empty()).then(|| Some(got.join(","))));
            if let Some(found) = earlier
                .map(|value| self.gather(Some(&with(&choice, visibility::VARIABLE, value.as_deref()))))
                .find(is_settled)
            {
                facts = found;
                late.push(visibility::VARIABLE);
            }
        }
        let failed_earlier = !is_settled(&facts) && got.is_empty();
        process.complete(&mut facts, asked, &account.all("module").collect::<Vec<_>>());
        if let Some(running) = &mut facts.running {
            (running.from_outside, running.failed_earlier) = (false, failed_earlier);
            running.late = late.into_iter().map(|name| (name.to_owned(), disk::variable(name))).collect();
        }
        Ok(facts)
    }
}

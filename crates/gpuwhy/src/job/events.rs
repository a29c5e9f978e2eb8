//! What the Python hook has told, from all of a job's processes.

use std::collections::{BTreeMap, VecDeque};

use gpuwhy_core::facts::{Placed, VariableChange, Variables};
use gpuwhy_core::registry::PACKAGES;
use gpuwhy_core::text::{encode, unique};
use itertools::Itertools;

const MOST_ROWS: usize = 10_000;
const MOST_OTHERS: usize = 100;
const MOST_IMPORTS: usize = 5;

/// A process that imported a package.
#[derive(Default)]
pub struct Importer {
    pub pid: u32,
    pub python: String,
    /// What tells its root folder from ours.
    pub root: String,
    /// The top-level modules, in its order.
    pub modules: Vec<String>,
    pub variables: Variables,
    /// Its `sys.path` at its last such import.
    pub path: Vec<String>,
    /// The libraries that it had at its end.
    pub loaded: Option<Vec<String>>,
}

impl Importer {
    pub fn has_framework(&self) -> bool {
        self.modules.iter().any(|module| PACKAGES.find(module).is_some())
    }
}

#[derive(Default)]
pub struct Events {
    /// The latest processes in which the hook ran.
    pub started: VecDeque<u32>,
    pub importers: Vec<Importer>,
    pub other_imports: Vec<String>,
    pub settings: Vec<VariableChange>,
    pub notices: Vec<String>,
    operations: BTreeMap<(String, String), u64>,
}

fn owned(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| (*item).to_owned()).collect()
}

impl Events {
    /// A record's fields have a zero between them.
    pub fn add(&mut self, record: &[u8]) {
        let text = encode(record);
        match text.split('\0').collect::<Vec<_>>()[..] {
            ["start", pid] => {
                self.started.truncate(MOST_ROWS);
                self.started.push_front(pid.parse().unwrap_or(0));
            }
            ["import", pid, name, python, root, ref pairs @ ..] => self.import(pid, name, python, root, pairs),
            ["path", pid, ref entries @ ..] if let Some(importer) = self.importer(pid) => {
                importer.path = owned(entries)
            }
            ["loaded", pid, ref paths @ ..] if let Some(importer) = self.importer(pid) => {
                importer.loaded = Some(owned(paths))
            }
            ["other", pid, name] => {
                self.other_imports = unique(self.other_imports.drain(..).chain([name.to_owned()]));
                self.other_imports.truncate(MOST_IMPORTS);
                self.add_module(pid, name);
            }
            [kind @ ("set" | "reset"), pid, name, place, late, ref value @ ..] => {
                let value = value.first().map(|value| (*value).to_owned());
                self.set(pid, VariableChange { name: name.into(), value, place: place.into(), late: late == "1" });
                // The variable is back at the value that the program started with.
                if kind == "reset" {
                    self.settings.retain(|known| known.name != name);
                }
            }
            ["notice", message] if self.notices.len() < MOST_OTHERS => {
                self.notices = unique(self.notices.drain(..).chain([message.to_owned()]));
            }
            ["op", name, device, count] => {
                let is_known = || self.operations.contains_key(&(name.into(), device.into()));
                let name = if self.operations.len() < MOST_ROWS || is_known() { name } else { "others" };
                let sum = self.operations.entry((name.into(), device.into())).or_default();
                *sum = sum.saturating_add(count.parse().unwrap_or(0));
            }
            _ => {}
        }
    }

    fn importer(&mut self, pid: &str) -> Option<&mut Importer> {
        self.importers.iter_mut().rfind(|importer| pid.parse() == Ok(importer.pid))
    }

    fn import(&mut self, pid: &str, name: &str, python: &str, root: &str, pairs: &[&str]) {
        if self.importer(pid).is_none()
            && self.importers.len() == MOST_OTHERS
            && let Some(plainest) = self.importers.iter().position(|importer| !importer.has_framework())
        {
            self.importers.remove(plainest);
        }
        if self.importer(pid).is_none() && self.importers.len() < MOST_OTHERS {
            let variables = pairs.iter().filter_map(|pair| pair.split_once('='));
            self.importers.push(Importer {
                pid: pid.parse().unwrap_or(0),
                python: python.into(),
                root: root.into(),
                variables: variables.map(|(name, value)| (name.into(), value.into())).collect(),
                ..Importer::default()
            });
        }
        self.add_module(pid, name);
    }

    fn add_module(&mut self, pid: &str, name: &str) {
        if let Some(Importer { modules, .. }) = self.importer(pid)
            && !name.is_empty()
            && modules.len() < MOST_ROWS
            && modules.iter().all(|known| known != name)
        {
            modules.push(name.to_owned());
        }
    }

    fn set(&mut self, pid: &str, setting: VariableChange) {
        if !setting.late
            && let Some(importer) = self.importer(pid)
        {
            match &setting.value {
                Some(value) => importer.variables.insert(setting.name.clone(), value.clone()),
                None => importer.variables.remove(&setting.name),
            };
        }
        self.settings.retain(|known| (&known.name, &known.place) != (&setting.name, &setting.place));
        self.settings.truncate(MOST_OTHERS - 1);
        self.settings.push(setting);
    }

    /// The operations on each device, the most frequent first.
    pub fn placement(&self) -> Vec<Placed> {
        let sorted = self.operations.clone().into_iter().sorted_by_key(|(_, count)| std::cmp::Reverse(*count));
        sorted.map(|((op, device), count)| Placed { op, device, count }).collect()
    }
}

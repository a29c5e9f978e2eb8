//! Ollama's server as it runs, or as it would be started: its program, its user and its variables.

use std::net::SocketAddr;

use gpuwhy_core::facts::{Launch, Os, VariableSource, Variables};
use gpuwhy_core::packages::ollama::LIBRARY;
use gpuwhy_core::registry::variable_names;
use gpuwhy_core::text::file_name;
use itertools::Itertools;

use super::api::{self, HOST};
use super::start_log::StartLog;
use super::unit::Unit;
use crate::collect::disk;
use crate::collect::os::daemon::{Account, Daemon};
use crate::collect::os::{OS, accounts, daemons, processes};

const NAME: &str = "ollama";
const UNIT: &str = "ollama.service";
/// Of the variables that the server logs, those that it prints as they were set.
const LOGGED: [&str; 3] = ["CUDA_VISIBLE_DEVICES", LIBRARY, HOST];

pub struct Server {
    pub daemon: Option<Daemon>,
    pub unit: Option<Unit>,
    pub log: Option<StartLog>,
    pub program: Option<String>,
    pub account: Option<Account>,
    /// Those that a verdict depends on, and `OLLAMA_HOST`.
    pub variables: Variables,
    pub source: VariableSource,
}

pub fn is_ollama(path: &str) -> bool {
    file_name(path).to_lowercase().trim_end_matches(".exe") == NAME
}

fn on_path() -> Option<String> {
    let installed = disk::variable("LOCALAPPDATA").map(|folder| format!("{folder}/Programs/Ollama/ollama.exe"));
    disk::on_path(NAME).next().or(installed.filter(|path| OS == Os::Windows && disk::exists(path)))
}

fn usual_unit() -> Option<Unit> {
    (OS == Os::Linux).then(|| Unit::read(UNIT, false).or_else(|| Unit::read(UNIT, true)))?
}

fn account_of(unit: &Unit) -> Option<Account> {
    let user = unit.last("User").or((!unit.is_users && unit.last("DynamicUser").is_none()).then_some("root"))?;
    accounts::named(user, unit.last("Group"), &unit.list("SupplementaryGroups"))
}

fn unit_of(daemon: &Daemon) -> Option<Unit> {
    match &daemon.launch {
        Some(Launch::Service { unit, is_users }) => Unit::read(unit, *is_users).filter(|unit| unit.starts(NAME)),
        Some(_) => None,
        // Where control groups do not tell, it is the service if it has the service's user.
        None => usual_unit().filter(|unit| {
            let user = |account: &Account| account.user;
            let is_same = account_of(unit).is_some_and(|own| daemon.account.as_ref().map(user) == Some(own.user));
            is_same && !daemon.is_in_session
        }),
    }
}

fn with_values(value: impl Fn(&str) -> Option<String>) -> Variables {
    variable_names(OS).chain([HOST]).filter_map(|name| Some((name.to_owned(), value(name)?))).collect()
}

fn variables_of_process(daemon: &Daemon) -> Option<Variables> {
    let all = daemon.variables.as_ref()?;
    let is_named =
        |own: &std::ffi::OsString, name: &str| own == name || (OS == Os::Windows && own.eq_ignore_ascii_case(name));
    let text = |value: &std::ffi::OsString| disk::text_of(value);
    Some(with_values(|name| all.iter().find(|(own, _)| is_named(own, name)).map(|(_, value)| text(value))))
}

fn variables_of_unit(unit: &Unit, log: Option<&StartLog>) -> Variables {
    let all = unit.variables();
    with_values(|name| {
        let own = all.get(name).map(|(value, _)| value.as_str());
        match log.and_then(|log| log.value(name)).filter(|_| LOGGED.contains(&name)) {
            Some("") => own.filter(|value| value.is_empty()),
            logged => logged.or(own),
        }
        .map(str::to_owned)
    })
}

impl Server {
    /// `program` is the file that the user has named, if any.
    fn of(daemon: Option<Daemon>, program: Option<&str>) -> Self {
        let is_for_program =
            |unit: &Unit| program.is_none_or(|own| unit.program().is_some_and(|other| disk::real(&other) == own));
        let unit = daemon.as_ref().map_or_else(|| usual_unit().filter(is_for_program), unit_of);
        let log = daemon.as_ref().and_then(|daemon| StartLog::of(daemon, unit.as_ref()));
        let (variables, source) = match (daemon.as_ref().and_then(variables_of_process), &unit) {
            (Some(own), _) => (own, VariableSource::Process),
            (None, Some(unit)) if log.is_some() => {
                (variables_of_unit(unit, log.as_ref()), VariableSource::UnitAndJournal)
            }
            (None, Some(unit))
                if unit.environment_files().all(|file| !disk::exists(file) || disk::read(file).is_some()) =>
            {
                (variables_of_unit(unit, None), VariableSource::Unit)
            }
            (None, None) if daemon.is_none() => (with_values(disk::variable), VariableSource::Shell),
            _ => (Variables::new(), VariableSource::Unseen),
        };
        let of_unit = unit.as_ref().and_then(Unit::program).filter(|path| is_ollama(path) && disk::exists(path));
        let running = daemon.as_ref().and_then(|daemon| daemon.program.clone());
        let is_apart = |daemon: &Daemon| daemon.has_own_root || matches!(daemon.launch, Some(Launch::Container { .. }));
        let program = running.or(program.map(str::to_owned)).or(of_unit).or_else(on_path).map(|path| disk::real(&path));
        let program = program.filter(|_| !daemon.as_ref().is_some_and(is_apart));
        let account =
            daemon.as_ref().map_or_else(|| unit.as_ref().and_then(account_of), |daemon| daemon.account.clone());
        Self { daemon, unit, log, program, account, variables, source }
    }

    /// Of several servers, the one that `ollama` would talk to from this shell.
    pub fn find(program: Option<&str>) -> Self {
        let all = running().into_iter().map(|daemon| Self::of(Some(daemon), None));
        let all = all.filter(|server| program.is_none() || server.program.as_deref() == program);
        let port = |address: Option<SocketAddr>| address.map(|address| address.port());
        let wanted = port(shells_address());
        all.min_by_key(|server| (port(server.address()) != wanted, server.program.is_none()))
            .unwrap_or_else(|| Self::of(None, program))
    }

    /// `None` if it does not listen on loopback.
    pub fn address(&self) -> Option<SocketAddr> {
        let is_apart =
            self.daemon.as_ref().is_none_or(|daemon| matches!(daemon.launch, Some(Launch::Container { .. })));
        if is_apart || self.source == VariableSource::Unseen {
            return shells_address();
        }
        api::address(self.variables.get(HOST).map(String::as_str))
    }

    pub fn launch(&self) -> Launch {
        match (&self.unit, self.daemon.as_ref().and_then(|daemon| daemon.launch.as_ref())) {
            (Some(unit), _) => Launch::Service { unit: unit.name.clone(), is_users: unit.is_users },
            (None, Some(container @ Launch::Container { .. })) => container.clone(),
            _ => Launch::ByHand,
        }
    }

    /// Its own process, and then those that it has started.
    pub fn processes(&self) -> Vec<u32> {
        let Some(server) = self.daemon.as_ref().map(|daemon| daemon.pid) else { return Vec::new() };
        let is_runner = |pid: &u32| processes::parent(*pid) == Some(server);
        [server].into_iter().chain(processes::all().into_iter().filter(is_runner)).collect_vec()
    }
}

fn running() -> Vec<Daemon> {
    daemons::find(NAME, &["serve", "start"])
}

pub fn shells_address() -> Option<SocketAddr> {
    api::address(disk::variable(HOST).as_deref())
}

/// The process of the server that `ollama` would talk to.
pub fn running_server() -> Option<u32> {
    Server::find(None).daemon.map(|daemon| daemon.pid)
}

/// Whether it is installed or running. No server is asked.
pub fn is_here() -> bool {
    on_path().is_some() || usual_unit().is_some() || !running().is_empty()
}

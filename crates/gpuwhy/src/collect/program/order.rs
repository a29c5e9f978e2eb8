//! Loads a program's packages into one process, in its order.

use gpuwhy_core::facts::{Clash, Import, Install, Need, Problem, Program};
use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::registry::PACKAGES;
use gpuwhy_core::text::{file_name, unique};
use gpuwhy_core::vendors::nvidia::libraries::is_driver;
use itertools::Itertools;

use super::imports::{self, Doing, Move};
use super::walk::Event;
use crate::collect::framework::Context;
use crate::collect::installed::Installed;
use crate::collect::session::Session;
use crate::collect::threads;

/// The packages of these moves, once all have begun their work.
fn run(context: &Context, installed: &Installed, moves: &[Move]) -> Vec<Install> {
    let mut session = Session::new(context, installed);
    for Move { package, doing, .. } in moves {
        match doing {
            Doing::Import => session.import(*package),
            Doing::Preload => session.preload(*package),
            Doing::Start => session.start(*package),
        }
    }
    unique(moves.iter().map(|next| next.package)).into_iter().filter_map(|id| session.finish(id)).collect()
}

fn find(installs: &[Install], id: PackageId) -> Option<&Install> {
    installs.iter().find(|install| install.name == id)
}

fn loads(install: &Install) -> bool {
    install.loading.failures.iter().all(|failure| failure.need >= Need::Feature || is_driver(&failure.name))
}

/// The earlier package that makes this one fail, by having loaded a library that lacks what it needs.
fn clash(context: &Context, installed: &Installed, install: &Install, moves: &[Move]) -> Option<Clash> {
    let (path, what, asker) = install.loading.failures.iter().find_map(|failure| match &failure.problem {
        Problem::Lacks { what, path, .. } if failure.need < Need::Feature => Some((path, what, &failure.wanted_by)),
        _ => None,
    })?;
    let all_load = |order: &[PackageId]| {
        let moves = order.iter().map(|id| Move { package: *id, doing: Doing::Import, is_certain: true }).collect_vec();
        let installs = run(context, installed, &moves);
        (find(&installs, install.name).is_some_and(loads), installs.iter().all(loads))
    };
    if !all_load(&[install.name]).0 {
        return None;
    }
    let earlier = moves.iter().map(|next| next.package).filter(|id| *id != install.name);
    let after = unique(earlier).into_iter().find(|other| !all_load(&[*other, install.name]).0)?;
    let why = format!("{} loads {path}, which lacks {what} that {} needs", PACKAGES.title(after), file_name(asker));
    Some(Clash::After { other: after, why, works_before: all_load(&[install.name, after]).1 })
}

/// A compiled module that is imported before the framework whose libraries it needs.
fn too_early(context: &Context, installed: &Installed, import: &Import, moves: &[Move]) -> Option<Clash> {
    let (file, host) = (installed.bare_module(import.package)?, installed.backend(import.package)?);
    let first = moves.iter().find(|next| [import.package, host].contains(&next.package))?;
    // An installed package that imports it is taken to know better.
    let is_early = first.package == import.package && import.through.is_none() && import.place.is_some();
    (is_early && !Session::new(context, installed).can_load(file)).then_some(Clash::Before { host })
}

/// Fills in the program's imports, and gives each of those packages as the program would have it.
pub fn load<'a>(
    context: &Context,
    installed: &'a Installed<'a>,
    events: &[Event],
    program: &mut Program,
) -> Vec<Install> {
    let all = imports::read(events, installed, program);
    let certain = all.iter().copied().filter(|next| next.is_certain).collect_vec();
    let orders = if certain.len() == all.len() { vec![&certain] } else { vec![&certain, &all] };
    let results = threads::map(&orders, orders.len(), |moves| run(context, installed, moves));
    let (surely, possibly) = (&results[0], &results[results.len() - 1]);
    let mut installs = Vec::new();
    for import in &mut program.imports {
        let (Some(install), moves) = (
            find(surely, import.package).or(find(possibly, import.package)),
            if import.is_certain { &certain } else { &all },
        ) else {
            continue;
        };
        if !loads(install) {
            import.clash = clash(context, installed, install, moves);
            if find(possibly, import.package).is_some_and(loads) {
                import.doubt =
                    Some("it gets its libraries if the imports and calls that are only possible do happen".into());
            }
        }
        if loads(install) {
            import.clash = too_early(context, installed, import, &all);
        }
        installs.push(install.clone());
    }
    installs
}

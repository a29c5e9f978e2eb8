//! Changing an environment: the only part of gpuwhy that does, and only inside that environment.

mod claims;
mod downloads;
mod files;
mod installed;
mod installer;
pub mod interrupt;
mod journal;
mod record;
mod restore;
mod since;
mod tree;

use std::io;

use fs_err as fs;
use gpuwhy_core::facts::Python;
use gpuwhy_core::report::{Action, Installer, Step};
use gpuwhy_core::text::{file_name, is_inside, parent, relative};
pub use journal::Journal;
pub use record::is_unfinished;
pub use restore::Undone;

use self::claims::Claims;
use self::installed::Package;
use self::installer::{Forecast, Installers};
use self::tree::Relative;
use crate::collect::disk;
use crate::collect::metadata::name_in;
use crate::collect::os::symlink;

pub enum Outcome {
    Applied,
    /// Nothing was done, because the installer would bring only what is installed. These are the requirements.
    AlreadyThere(Vec<String>),
}

/// Downloads all that the steps need, keeps what they will remove, and only then takes them.
/// After an error, the journal is to be rolled back.
pub fn apply(python: &Python, steps: &[&Step], journal: &mut Journal) -> io::Result<Outcome> {
    let downloads = journal.downloads()?;
    let installers = Installers::new(python, &downloads);
    let actions: Vec<&Action> = steps.iter().map(|step| &step.action).collect();
    let forecast = installers.download(&actions)?;
    let before = tree::scan(journal.prefix())?;
    let packages = installed::packages(&before);
    if let Some(requirements) = already_there(&actions, &forecast, &packages, journal.prefix()) {
        return Ok(Outcome::AlreadyThere(requirements));
    }
    journal.begin(before)?;
    let is_unlisted = forecast.claims.unlisted;
    journal.claim(&Claims { unlisted: false, ..with_removals(forecast, &packages, journal.prefix()) })?;
    for (index, action) in actions.into_iter().enumerate() {
        interrupt::check()?;
        match action {
            Action::Link { targets, folder } => link(python, targets, folder, journal)?,
            Action::Write { path, text, module, .. } => {
                // The module comes first, so that no Python finds the `.pth` file without it.
                for (path, text) in module.iter().map(|file| (&file.path, &file.text)).chain([(path, text)]) {
                    claim_files(python, std::slice::from_ref(path), journal)?;
                    files::replace_file(&disk::path_of(path), text.as_bytes())?;
                }
            }
            Action::Delete { paths } => {
                let mut paths = paths.clone();
                paths.retain(|path| disk::path_of(path).symlink_metadata().is_ok());
                claim_files(python, &paths, journal)?;
                paths.iter().try_for_each(|path| fs::remove_file(disk::path_of(path)))?;
            }
            Action::Install { installer, .. } => {
                let mut forecast = if index == 0 { Forecast::default() } else { installers.ask_again(action)? };
                forecast.claims.unlisted = is_unlisted || matches!(installer, Installer::Conda { .. });
                if forecast.claims.unlisted || !forecast.touched.is_empty() {
                    journal.claim(&with_removals(forecast, &packages, journal.prefix()))?;
                }
                installers.run(action)?;
                journal.trust_records();
            }
            _ => installers.run(action)?,
        }
    }
    journal.end().map(|()| Outcome::Applied)
}

/// The plan's requirements, if its installers would leave the same releases as there are now.
fn already_there(actions: &[&Action], forecast: &Forecast, packages: &[Package], prefix: &str) -> Option<Vec<String>> {
    let releases = &forecast.claims.releases;
    let is_installed = |release| packages.iter().any(|package| &package.release == release);
    if forecast.is_partial || !releases.iter().all(is_installed) {
        return None;
    }
    let comes_back = |name: &String| releases.iter().any(|release| release.name == name_in(name));
    // Removing a damaged package and installing the same release again is a change.
    let is_damaged = |name: &String| {
        packages.iter().any(|package| package.release.name == name_in(name) && !package.is_whole(prefix))
    };
    let mut wanted = Vec::new();
    for action in actions {
        match action {
            Action::Install { reinstall: true, .. } => return None,
            Action::Uninstall { packages, .. } if !packages.iter().all(comes_back) => return None,
            Action::Uninstall { packages, .. } if packages.iter().any(is_damaged) => return None,
            Action::Install { requirements, .. } => wanted.extend(requirements.iter().cloned()),
            _ => {}
        }
    }
    (!wanted.is_empty()).then_some(wanted)
}

/// The forecast's claims, with the files of the packages that it touches.
fn with_removals(forecast: Forecast, packages: &[Package], prefix: &str) -> Claims {
    let touched = packages.iter().filter(|package| forecast.touched.contains(&package.release.name));
    Claims { removes: installed::files_of(touched, prefix).into_keys().collect(), ..forecast.claims }
}

/// Claims files that gpuwhy itself is about to write or delete.
fn claim_files(python: &Python, paths: &[String], journal: &mut Journal) -> io::Result<()> {
    paths.iter().try_for_each(|path| must_be_inside(python, parent(path)))?;
    let mut relative = Relative::to(&python.prefix);
    let writes = paths.iter().filter_map(|path| Some((relative.of(path)?, None))).collect();
    journal.claim(&Claims { writes, ..Claims::default() })
}

fn must_be_inside(python: &Python, folder: &str) -> io::Result<()> {
    let inside = disk::is_folder(folder) && is_inside(&disk::real(folder), &disk::real(&python.prefix));
    if inside { Ok(()) } else { Err(io::Error::other(format!("{folder} is not a folder of this environment"))) }
}

fn link(python: &Python, targets: &[String], folder: &str, journal: &mut Journal) -> io::Result<()> {
    must_be_inside(python, folder)?;
    let files = |target: &String| match target.strip_suffix('/') {
        Some(all) => disk::children(all).into_iter().filter(|file| file_name(file).contains(".so.")).collect(),
        None => vec![target.clone()],
    };
    let link_to = |target: &String| format!("{folder}/{}", file_name(target));
    let mut targets: Vec<String> = targets.iter().flat_map(files).collect();
    // The record has the target of every link, so one can be replaced. A file is left as it is.
    targets.retain(|target| disk::path_of(&link_to(target)).is_symlink() || !disk::exists(&link_to(target)));
    claim_files(python, &targets.iter().map(link_to).collect::<Vec<_>>(), journal)?;
    for target in &targets {
        let path = disk::path_of(&link_to(target));
        if path.is_symlink() {
            fs::remove_file(&path)?;
        }
        symlink(disk::path_of(&relative(target, folder)), &path)?;
    }
    Ok(())
}

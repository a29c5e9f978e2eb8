//! Keeping the record of a fix, so that it can be taken back with no installer and no network.
//!
//! A fix applies one plan or several. Before a step runs, the record has the whole tree and what the step claims.
//! After each plan it has only the changes that the steps made.

use std::io;
use std::path::Component;

use fs_err as fs;

use super::claims::Claims;
use super::files::{FOLDER, checksum, link_or_copy, remove_all, with_folder};
use super::installed;
use super::record::{self, Details, Modes, Record, State, UNDOING};
use super::restore::{Restore, Undone};
use super::since::Since;
use super::tree::{self, Changes, Entry, Tree, folders_of, is_bytecode};
use crate::collect::disk::{self, path_of};
use crate::collect::os;

pub struct Journal {
    prefix: String,
    fix: Option<Fix>,
    _lock: os::Lock,
}

/// The fix that this process is making.
#[derive(Default)]
struct Fix {
    folder: String,
    /// Those of the plans that have ended.
    changes: Changes,
    details: Details,
    /// The files that somebody else has changed meanwhile.
    theirs: Vec<String>,
    plan: Option<Plan>,
}

/// The plan that is being applied.
struct Plan {
    before: Tree,
    modes: Modes,
    claims: Claims,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Count,
    Undo,
    /// It cannot be refused, so what has been edited is set aside.
    RollBack,
}

impl Fix {
    /// Saves what `--undo` needs if the process is killed from here on.
    fn save_begun(&self, plan: &Plan) -> io::Result<()> {
        let (mut tree, mut claims) = (plan.before.clone(), plan.claims.clone());
        for (path, (before, _)) in &self.changes {
            claims.writes.entry(path.clone()).or_default();
            match before {
                Some(entry) => tree.insert(path.clone(), entry.clone()),
                None => tree.remove(path),
            };
        }
        let modes = plan.modes.clone().into_iter().chain(self.details.modes.clone()).collect();
        let details = Details { claims: Some(claims), modes, ..self.details.clone() };
        Record::new(State::Begun(tree), details).save(&self.folder)
    }

    /// Adds what a plan has changed.
    fn add(&mut self, prefix: &str, plan: &Plan, now: &Tree) {
        let found = plan.claims.attribute(prefix, &plan.before, now);
        for folder in folders_of(found.ours.keys()) {
            let Some((before, _)) = plan.modes.get(&folder) else { continue };
            // An installer changes a folder's mode only by making it anew, and then none of its files is left.
            let inside = plan.before.range(format!("{folder}/")..format!("{folder}0"));
            let mut files = inside.filter(|(_, entry)| **entry != Entry::Folder);
            if files.all(|(path, _)| found.ours.contains_key(path) || !now.contains_key(path)) {
                let after = os::mode_of(&format!("{prefix}/{folder}"));
                self.details.modes.entry(folder).or_insert((*before, None)).1 = after;
            }
        }
        for (path, (before, after)) in found.ours {
            self.details.checksums.remove(&path);
            if let Some(Entry::File(size, ..)) = after
                && !is_bytecode(&path)
                && let Some(sum) = checksum(&format!("{prefix}/{path}"), size)
            {
                self.details.checksums.insert(path.clone(), sum);
            }
            self.changes.entry(path).or_insert((before, None)).1 = after;
        }
        self.changes.retain(|_, (before, after)| before != after);
        self.details.doubtful.extend(found.doubtful);
        self.theirs.extend(found.theirs.iter().map(|path| format!("{prefix}/{path}")));
    }

    fn save_finished(&self) -> io::Result<()> {
        Record::new(State::Finished(self.changes.clone()), self.details.clone()).save(&self.folder)
    }

    fn mark_undoing(&self) -> io::Result<()> {
        fs::write(with_folder(&format!("{}/{UNDOING}", self.folder))?, "")
    }
}

impl Journal {
    /// Takes the environment's lock, which lasts as long as this process or any installer that it starts.
    pub fn open(prefix: &str) -> io::Result<Self> {
        let lock = os::lock(prefix)?.ok_or(io::Error::other("another `gpuwhy fix` is at work on it"))?;
        Ok(Self { prefix: disk::real(prefix), fix: None, _lock: lock })
    }

    pub(super) fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn folder(&self) -> String {
        format!("{}/{FOLDER}", self.prefix)
    }

    /// An error if the last record cannot be read.
    pub fn was_cut_off(&self) -> io::Result<bool> {
        record::last(&self.prefix).map(|(_, folder)| Record::load(&folder)).transpose()?;
        Ok(record::is_unfinished(&self.prefix))
    }

    /// An empty folder on the environment's own disk.
    pub(super) fn downloads(&self) -> io::Result<String> {
        let folder = format!("{}/downloads", self.folder());
        remove_all(&folder)?;
        let unwritable = |error| io::Error::other(format!("cannot write to {}: {error}", self.prefix));
        std::fs::create_dir_all(path_of(&folder)).map_err(unwritable)?;
        Ok(folder)
    }

    /// Begins a plan, in an environment that is now `before`.
    pub(super) fn begin(&mut self, before: Tree) -> io::Result<()> {
        if self.fix.is_none() {
            let (number, last) = record::last(&self.prefix).unwrap_or_default();
            let is_empty =
                matches!(Record::load(&last), Ok(Record { state: State::Finished(changes), .. }) if changes.is_empty());
            let folder = format!("{}/{}", self.folder(), if is_empty { number } else { number.saturating_add(1) });
            remove_all(&folder)?;
            let packages = installed::packages(&before).into_iter().map(|package| package.metadata).collect();
            let details = Details { packages: Some(packages), ..Details::default() };
            self.fix = Some(Fix { folder, details, ..Fix::default() });
        }
        let folders = before.iter().filter(|(_, entry)| **entry == Entry::Folder);
        let mode = |path: &String| Some((path.clone(), (os::mode_of(&format!("{}/{path}", self.prefix))?, None)));
        let modes = folders.filter_map(|(path, _)| mode(path)).collect();
        if let Some(fix) = &mut self.fix {
            fix.plan = Some(Plan { before, modes, claims: Claims::default() });
        }
        Ok(())
    }

    /// Notes what a step is about to change, and keeps those files as they are. Only those: in a container, a link
    /// copies the file.
    pub(super) fn claim(&mut self, claims: &Claims) -> io::Result<()> {
        let Some(fix) = &mut self.fix else { return Ok(()) };
        let Some(plan) = &mut fix.plan else { return Ok(()) };
        plan.claims.add(claims);
        let scratch = path_of(&format!("{}/part", fix.folder));
        for (path, entry) in &plan.before {
            if !matches!(entry, Entry::File(..)) || !claims.covers(path) || fix.changes.contains_key(path) {
                continue;
            }
            let (file, kept) = (format!("{}/{path}", self.prefix), format!("{}/kept/{path}", fix.folder));
            if tree::alike(Some(entry), tree::entry(&file).as_ref()) && !disk::exists(&kept) {
                link_or_copy(&path_of(&file), &with_folder(&kept)?, &scratch)?;
            }
        }
        fix.plan.as_ref().map_or(Ok(()), |plan| fix.save_begun(plan))
    }

    /// An installer has finished, so its records list all that it wrote.
    pub(super) fn trust_records(&mut self) {
        if let Some(plan) = self.fix.as_mut().and_then(|fix| fix.plan.as_mut()) {
            plan.claims.unlisted = false;
        }
    }

    /// Ends the plan, whether or not its steps succeeded.
    pub(super) fn end(&mut self) -> io::Result<()> {
        let Some(fix) = &mut self.fix else { return Ok(()) };
        let Some(plan) = fix.plan.take() else { return Ok(()) };
        fix.add(&self.prefix, &plan, &tree::scan(&self.prefix)?);
        fix.save_finished()
    }

    pub fn has_changes(&self) -> bool {
        self.fix.as_ref().is_some_and(|fix| !fix.changes.is_empty())
    }

    /// Takes back what this process did. An empty record keeps an `--undo` meant for it from taking back an earlier fix.
    pub fn roll_back(&mut self) -> io::Result<Undone> {
        self.fix.as_ref().map(Fix::mark_undoing).transpose()?;
        self.end()?;
        let Some(fix) = self.fix.take() else { return self.tidy().map(|()| Undone::default()) };
        let folder = fix.folder.clone();
        let undone = self.take_back(fix, &tree::scan(&self.prefix)?, Purpose::RollBack)?;
        if record::last(&self.prefix).is_some() {
            Fix { folder, ..Fix::default() }.save_finished()?;
        }
        Ok(undone)
    }

    /// Takes back the last fix, or only counts what that would do. `None` if there is none.
    pub fn undo(&self, count_only: bool) -> io::Result<Option<Undone>> {
        let Some((_, folder)) = record::last(&self.prefix) else {
            return if count_only { Ok(None) } else { self.tidy().map(|()| None) };
        };
        let (Record { state, mut details, .. }, now) = (Record::load(&folder)?, tree::scan(&self.prefix)?);
        let fix = match state {
            State::Finished(changes) => Fix { folder, changes, details, ..Fix::default() },
            State::Begun(before) => {
                let claims = details.claims.take().map_or_else(|| Claims::inferred(&self.prefix, &folder, &now), Ok)?;
                let packages = installed::packages(&before).into_iter().map(|package| package.metadata).collect();
                let details_left = Details { packages: Some(packages), ..Details::default() };
                let mut fix = Fix { folder, details: details_left, ..Fix::default() };
                fix.add(&self.prefix, &Plan { before, modes: details.modes, claims }, &now);
                // Any of the fix's files may have been edited since the kill.
                fix.details.doubtful = fix.changes.keys().cloned().collect();
                fix
            }
        };
        self.take_back(fix, &now, if count_only { Purpose::Count } else { Purpose::Undo }).map(Some)
    }

    fn take_back(&self, mut fix: Fix, now: &Tree, purpose: Purpose) -> io::Result<Undone> {
        let is_inside = |path: &str| path_of(path).components().all(|part| matches!(part, Component::Normal(_)));
        fix.changes.retain(|path, _| is_inside(path));
        fix.details.modes.retain(|path, _| is_inside(path));
        let refusal = |why: String| {
            let way_out = format!("To keep the environment as it is and forget the fix, delete {}", fix.folder);
            io::Error::other(format!("{why}; nothing was undone. {way_out}"))
        };
        let kept = format!("{}/kept", fix.folder);
        let since = Since { prefix: &self.prefix, kept: &kept, now };
        let spared =
            since.spare_packages(&mut fix.changes, &fix.details).map_err(|error| refusal(error.to_string()))?;
        let edited = since.edited(&fix.changes, &mut fix.details);
        if purpose != Purpose::RollBack
            && let Some(path) = edited.first()
        {
            return Err(refusal(format!("{}/{path} has been changed since the fix, and would be lost", self.prefix)));
        }
        fix.details.doubtful.extend(edited);
        let count_only = purpose == Purpose::Count;
        if !count_only {
            fix.mark_undoing()?;
            fix.save_finished()?;
        }
        let mut names = (1..).map(|number| format!("{}/set-aside-{number}", self.folder()));
        let aside = names.find(|name| !disk::exists(name)).unwrap_or_default();
        let (changes, details) = (&fix.changes, &fix.details);
        let undone =
            Restore { prefix: &self.prefix, kept: &kept, aside: &aside, changes, details, count_only }.run()?;
        if !count_only {
            fs::remove_file(path_of(&format!("{}/record.json", fix.folder)))?;
            remove_all(&fix.folder)?;
            self.tidy()?;
        }
        Ok(Undone { spared, left: fix.theirs, ..undone })
    }

    /// Removes the downloads, and gpuwhy's folder if that leaves it empty.
    pub fn tidy(&self) -> io::Result<()> {
        remove_all(&format!("{}/downloads", self.folder()))?;
        let _ = fs::remove_dir(path_of(&self.folder()));
        Ok(())
    }
}

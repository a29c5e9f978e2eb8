//! Running pip, uv and conda: first to download and to learn what they will replace, then for real.

use std::io;
use std::process::{Command, Stdio};

use gpuwhy_core::advice::installer::command_line::{options, words};
use gpuwhy_core::facts::Python;
use gpuwhy_core::report::{Action, Installer, command};
use gpuwhy_core::text::encode;
use itertools::Itertools;
use serde_json::Value;

use super::claims::Claims;
use super::installed::Release;
use super::{downloads, interrupt};
use crate::collect::disk::{self, path_of};
use crate::collect::metadata::name_in;
use crate::collect::os;

pub struct Installers<'a> {
    python: &'a Python,
    downloads: &'a str,
}

/// What installers say that they will do.
#[derive(Default)]
pub struct Forecast {
    pub claims: Claims,
    /// The packages that they remove, replace or add.
    pub touched: Vec<String>,
    /// Whether one of them may do more than `claims.releases` shows: conda's builds of one version differ, and an old
    /// pip tells nothing.
    pub is_partial: bool,
}

fn named(file: &str) -> String {
    Release::of_file(file).name
}

fn strings<'a>(words: &'a [&str]) -> impl Iterator<Item = String> + 'a {
    words.iter().map(|word| (*word).to_owned())
}

impl<'a> Installers<'a> {
    pub fn new(python: &'a Python, downloads: &'a str) -> Self {
        Self { python, downloads }
    }

    /// Runs an installer. Its output goes to our standard error, or is returned if `quiet`.
    fn call(
        &self,
        installer: &Installer,
        verb: &str,
        rest: impl IntoIterator<Item = String>,
        quiet: bool,
    ) -> io::Result<String> {
        let line: Vec<String> =
            words(installer, &self.python.executable, &self.python.prefix, verb).into_iter().chain(rest).collect();
        let mut child = Command::new(os::program_for(path_of(&line[0]).as_os_str()));
        child.args(line[1..].iter().map(|word| path_of(word))).stdin(Stdio::null());
        // A folder of the user's, and settings of theirs, could make it install or remove somewhere else.
        child.current_dir(path_of(self.downloads)).env("PIP_USER", "0").env("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        for name in ["PYTHONPATH", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT"] {
            child.env_remove(name);
        }
        for name in ["PIP_FIND_LINKS", "UV_FIND_LINKS"] {
            let folder = disk::variable(name).filter(|value| disk::is_folder(value));
            child.envs(folder.map(|folder| (name, path_of(&disk::absolute(&folder)))));
        }
        if disk::variable("UV_NO_CACHE").is_some() {
            child.env_remove("UV_NO_CACHE").env("UV_CACHE_DIR", path_of(self.downloads).join("cache"));
        }
        if let Installer::Conda { cuda: Some(cuda), .. } = installer {
            child.env("CONDA_OVERRIDE_CUDA", cuda);
        }
        if quiet {
            child.stdout(Stdio::piped()).stderr(Stdio::piped());
        } else {
            child.stdout(io::stderr()).stderr(Stdio::inherit());
        }
        // The arguments stay out of the log: the address of an index may hold a token.
        log::debug!("starting {} to {verb}", line[0]);
        // An installer must not go on changing files once we are gone.
        interrupt::check()?;
        let output = os::output_while_we_live(&mut child, interrupt::has_come)
            .map_err(|error| io::Error::other(format!("`{}` cannot be run: {error}", line[0])))?;
        interrupt::check()?;
        if !output.status.success() {
            let complaint = encode(&output.stderr).split_whitespace().join(" ");
            return Err(io::Error::other(format!("`{}` failed ({}). {complaint}", command(&line), output.status)));
        }
        Ok(encode(if matches!(installer, Installer::Uv) { &output.stderr } else { &output.stdout }))
    }

    fn wheels(&self) -> String {
        format!("{}/wheels", self.downloads)
    }

    fn unpacked(&self) -> String {
        format!("{}/unpacked", self.downloads)
    }

    fn pip_download(&self, requirements: &[String], index: &[String], dependencies: bool) -> io::Result<()> {
        let flags = ["-d".to_owned(), self.wheels()].into_iter().chain((!dependencies).then(|| "--no-deps".into()));
        let rest = flags.chain(index.iter().chain(requirements).cloned());
        if requirements.is_empty() { Ok(()) } else { self.call(&Installer::Pip, "download", rest, false).map(drop) }
    }

    /// Downloads only what is not installed. What is about to be removed does not count as installed.
    /// Returns whether pip has said what it will install.
    fn for_pip(&self, requirements: &[String], index: &[String], removed: &[String]) -> io::Result<bool> {
        let (again, new): (Vec<String>, Vec<String>) =
            requirements.iter().cloned().partition(|wanted| removed.contains(&name_in(wanted)));
        self.pip_download(&again, index, false)?;
        let wheels = disk::children(&self.wheels());
        let as_file = |requirement: &String| {
            let extras =
                requirement.find('[').zip(requirement.find(']')).map_or("", |(from, to)| &requirement[from..=to]);
            Some(format!("{}{extras}", wheels.iter().find(|wheel| named(wheel) == name_in(requirement))?))
        };
        let trial = strings(&["--dry-run", "--quiet", "--report", "-"]).chain(index.iter().cloned());
        let report =
            self.call(&Installer::Pip, "install", trial.chain(again.iter().filter_map(as_file)).chain(new), true);
        // pip has `--dry-run` from 22.2 on.
        let Some(report) = report.ok().and_then(|text| serde_json::from_str::<Value>(&text).ok()) else {
            return self.pip_download(requirements, index, true).map(|()| false);
        };
        let pin = |item: &Value| {
            Some(format!("{}=={}", item["metadata"]["name"].as_str()?, item["metadata"]["version"].as_str()?))
        };
        let pins = report["install"].as_array().into_iter().flatten().filter_map(pin);
        let pins: Vec<String> = pins.filter(|pin| wheels.iter().all(|wheel| named(wheel) != name_in(pin))).collect();
        self.pip_download(&pins, index, false).map(|()| true)
    }

    /// The pins that uv would install, such as `numpy==2.1.0`.
    fn ask_uv(&self, arguments: Vec<String>, removed: &[String], forecast: &mut Forecast) -> io::Result<Vec<String>> {
        let again = removed.iter().flat_map(|name| ["--reinstall-package".into(), name.clone()]);
        let flags = strings(&["--dry-run", "--color", "never"]).chain(again);
        let trial = self.call(&Installer::Uv, "install", flags.chain(arguments), true)?;
        let marked = |mark: &'static str| {
            trial.lines().filter_map(move |line| line.trim().strip_prefix(mark)?.split(' ').next())
        };
        let pins: Vec<String> = marked("+ ").chain(marked("~ ")).map(str::to_owned).collect();
        let releases = pins.iter().filter_map(|pin| pin.split_once("=="));
        forecast.claims.releases.extend(releases.map(|(name, version)| Release::new(name, version)));
        forecast.touched.extend(pins.iter().map(String::as_str).chain(marked("- ")).map(name_in));
        // A uv that is told to be quiet lists nothing.
        forecast.is_partial |= trial.trim().is_empty();
        Ok(pins)
    }

    /// uv has no command to download. Installing into a folder of ours fills its cache.
    fn uv_download(&self, pins: &[String], index: &[String]) -> io::Result<()> {
        if pins.is_empty() {
            return Ok(());
        }
        let target = ["--no-deps".to_owned(), "--target".into(), self.unpacked()];
        self.call(&Installer::Uv, "install", target.into_iter().chain(index.iter().chain(pins).cloned()), false)
            .map(drop)
    }

    fn ask_conda(&self, conda: &Installer, arguments: Vec<String>, forecast: &mut Forecast) -> io::Result<()> {
        let trial = self.call(conda, "install", strings(&["--dry-run", "--json"]).chain(arguments), true)?;
        let trial: Value = serde_json::from_str(&trial)?;
        let listed = |key: &str| {
            let items = trial["actions"][key].as_array().into_iter().flatten();
            items.filter_map(|item| Some(Release::new(item["name"].as_str()?, item["version"].as_str()?)))
        };
        forecast.claims.releases.extend(listed("LINK"));
        forecast.touched.extend(listed("LINK").chain(listed("UNLINK")).map(|release| release.name));
        forecast.is_partial |= listed("LINK").next().is_some();
        Ok(())
    }

    /// Gets everything that these actions install.
    pub fn download(&self, actions: &[&Action]) -> io::Result<Forecast> {
        let (mut removed, mut forecast) = (Vec::new(), Forecast::default());
        for action in actions {
            match action {
                Action::Uninstall { packages, .. } => removed.extend(packages.iter().map(|name| name_in(name))),
                Action::Install { requirements, reinstall, installer, index } => {
                    let arguments = [options(installer, *reinstall, index.as_deref()), requirements.clone()].concat();
                    let index = options(installer, false, index.as_deref());
                    match installer {
                        Installer::Pip if *reinstall => self.pip_download(requirements, &index, false)?,
                        Installer::Pip => {
                            let has_told = self.for_pip(requirements, &index, &removed)?;
                            forecast.is_partial |= !has_told && disk::list(&self.wheels()).is_empty();
                        }
                        Installer::Uv => self.uv_download(&self.ask_uv(arguments, &removed, &mut forecast)?, &index)?,
                        Installer::Conda { .. } => {
                            let download = strings(&["--download-only"]).chain(arguments.clone());
                            self.call(installer, "install", download, false)?;
                            self.ask_conda(installer, arguments, &mut forecast)?;
                        }
                    }
                }
                _ => {}
            }
        }
        forecast.claims.add(&downloads::claims(self.python, &disk::children(&self.wheels()), &self.unpacked()));
        forecast.touched.extend(forecast.claims.releases.iter().map(|release| release.name.clone()).chain(removed));
        Ok(forecast)
    }

    /// Asks again just before an action, since the steps before it may have changed what uv or conda chooses.
    /// pip has only the downloaded wheels to choose from.
    pub fn ask_again(&self, action: &Action) -> io::Result<Forecast> {
        let mut forecast = Forecast::default();
        let Action::Install { requirements, reinstall, installer, index } = action else { return Ok(forecast) };
        let arguments = [options(installer, *reinstall, index.as_deref()), requirements.clone()].concat();
        match installer {
            Installer::Pip => {}
            Installer::Uv => drop(self.ask_uv(arguments, &[], &mut forecast)?),
            Installer::Conda { .. } => self.ask_conda(installer, arguments, &mut forecast)?,
        }
        Ok(forecast)
    }

    pub fn run(&self, action: &Action) -> io::Result<()> {
        match action {
            Action::Uninstall { packages, installer } => {
                self.call(installer, "uninstall", packages.clone(), false).map(drop)
            }
            Action::Install { requirements, reinstall, installer, index } => {
                let flags = match installer {
                    Installer::Pip => {
                        fs_err::create_dir_all(path_of(&self.wheels()))?;
                        let local = ["--no-index".into(), "--find-links".into(), "wheels".into()];
                        [options(installer, *reinstall, None), local.into()].concat()
                    }
                    _ => options(installer, *reinstall, index.as_deref()),
                };
                self.call(installer, "install", flags.into_iter().chain(requirements.clone()), false).map(drop)
            }
            _ => Ok(()),
        }
    }
}

//! What advice is given from, and the steps that all of it is made of.

use crate::advice::{pip, server};
use crate::analysis::explain::candidate::Candidate;
use crate::analysis::explain::context::Context;
use crate::analysis::explain::speaker;
use crate::causes::symptoms::Advice;
use crate::facts::Os;
use crate::logs::Message;
use crate::model::Case;
use crate::package_id::PackageId;
use crate::packages::{ollama, programs, torch};
use crate::report::{Action, Command, Fix, Step, Word, command};
use crate::text::as_clause;
use crate::vendors::choice::case_for;
use crate::vendors::nvidia::architectures::first_cuda;
use crate::vendors::nvidia::builds::{self, catalogue};
use crate::vendors::nvidia::messages::SOME_CUDA;
use crate::version::{Capability, Version};

pub struct Adviser<'a> {
    pub context: &'a Context<'a>,
    pub candidate: &'a Candidate<'a>,
    /// Its install is the speaker's.
    pub case: &'a Case<'a>,
    pub speaker: Option<PackageId>,
}

impl Adviser<'_> {
    /// The speaker's module. Empty if the text does not show one.
    pub fn module(&self) -> &'static str {
        self.speaker.map_or("", PackageId::module)
    }

    pub fn is_on_ggml(&self) -> bool {
        self.speaker.is_some_and(speaker::is_on_ggml)
    }

    pub fn on_windows(&self) -> bool {
        self.case.os() == Os::Windows
    }

    pub fn has(&self, message: &Message) -> bool {
        self.context.has(message)
    }

    /// Whether the text shows this program, whoever is speaking in it.
    pub fn shows_program(&self, module: &str) -> bool {
        programs::MARKS.iter().any(|mark| mark.key == module && speaker::is_meant(self.context, mark, mark.key))
    }

    /// Whether the line of the symptom has one of these, in any case.
    pub fn line_has(&self, phrases: &[&str]) -> bool {
        let text = self.candidate.shown.first().map(|line| line.excerpt.around().to_lowercase()).unwrap_or_default();
        phrases.iter().any(|phrase| text.contains(&phrase.to_lowercase()))
    }

    pub fn torch_release(&self) -> Option<Version> {
        self.context.described(torch::ID)?.release()
    }

    /// The CUDA that PyTorch is built with.
    pub fn torch_cuda(&self) -> Option<Version> {
        let stated = self.context.cuda_version(torch::BUILT_WITH_CUDA).map(|(cuda, _)| cuda);
        let Some(described) = self.context.described(torch::ID) else { return stated };
        // What a user says of their CUDA is likelier than the release's usual wheel.
        let named = self.context.cuda_version(SOME_CUDA).filter(|_| described.guessed).map(|(cuda, _)| cuda);
        stated.or(named).or(described.cuda.map(|cuda| cuda.0))
    }

    /// PyTorch's index for the card and the driver that the text shows, for steps that are not the planner's.
    pub fn torch_index(&self, usual: (u32, u32)) -> String {
        let (card, driver) = (self.context.gpu().map(|((_, gpu), _)| gpu), self.context.driver_cuda());
        catalogue::torch_index(match card {
            Some(gpu) if first_cuda(gpu) > (12, 8) => (13, 0),
            Some(gpu) if first_cuda(gpu) == (12, 8) => (12, 8),
            _ if driver.is_some_and(|cuda| cuda.major() < 12) => (11, 8),
            Some(gpu) if gpu < Capability::sm(75) => (12, 6),
            _ => usual,
        })
    }

    /// The planner's steps to a PyTorch that suits the machine.
    pub fn replace_torch(&self) -> Fix {
        builds::replace(&case_for(self.case, torch::ID), torch::ID)
    }

    /// The steps to a PyTorch 1, if the text is of that time.
    pub fn early_torch(&self) -> Option<Fix> {
        builds::early_torch::replace(&case_for(self.case, torch::ID), torch::ID)
    }

    /// What `gpuwhy` is to be given to judge the speaker.
    pub fn gpuwhy(&self, subcommand: Option<&str>) -> Command {
        command(["gpuwhy"].into_iter().chain(subcommand).chain(self.speaker.map(speaker::target)))
    }

    pub fn set(&self, description: &str, name: &str, value: &str) -> Step {
        if self.case.knows_shell() || self.speaker == Some(ollama::ID) {
            return Step::set_variable(description, name, value);
        }
        Step::manual(&format!("{description}: `set {name}={value}` in cmd, or `$env:{name}=\"{value}\"` in PowerShell"))
    }

    pub fn unset(&self, description: &str, name: &str) -> Step {
        if self.case.knows_shell() || self.speaker == Some(ollama::ID) {
            return Step::unset_variable(description, name);
        }
        Step::manual(&format!("{description}: `set {name}=` in cmd, or `$env:{name}=$null` in PowerShell"))
    }

    pub fn step(&self, advice: Advice) -> Step {
        match advice {
            Advice::Install(description, arguments) => install(description, arguments),
            Advice::Remove(description, names) => remove(description, names),
            Advice::Set(description, name, value) => self.set(description, name, value),
            Advice::Unset(description, name) => self.unset(description, name),
            Advice::Run(description, line) => run(description, line),
            Advice::Say(description) => Step::manual(description),
        }
    }

    pub fn steps(&self, advice: &[Advice]) -> Vec<Step> {
        advice.iter().map(|advice| self.step(*advice)).collect()
    }

    /// The Python that an application has brought, from the application's folder.
    pub fn own_python(&self) -> Option<&'static str> {
        let has = |folder: &str| self.context.saying(programs::OWN_PYTHON, &[folder]).is_some();
        let has_venv = self.has(programs::WEB_UI) && !self.case.facts.host.container;
        Some(match self.on_windows() {
            true if has("python_embedded") => ".\\python_embedded\\python.exe",
            true if has("python_embeded") || has("windows_portable") => ".\\python_embeded\\python.exe",
            true if has("system/python") || has("sd.webui") => ".\\system\\python\\python.exe",
            true if has("installer_files") => ".\\installer_files\\env\\python.exe",
            false if has("installer_files") => "installer_files/env/bin/python",
            true if has_venv => ".\\venv\\Scripts\\python.exe",
            false if has_venv => "venv/bin/python",
            _ => return None,
        })
    }

    /// Has the steps act on an application's own Python, which is not the one on `PATH`.
    pub fn for_application(&self, fix: &mut Fix) {
        let sets_variable = |step: &Step| matches!(step.action, Action::SetVariable { .. });
        if self.speaker == Some(ollama::ID) && self.on_windows() && fix.steps.iter().any(sets_variable) {
            fix.steps.push(server::restart_on_windows());
        }
        let Some(python) = self.own_python() else { return };
        for steps in [&mut fix.steps, &mut fix.otherwise] {
            let mut is_first = true;
            for step in steps {
                let Some(Command::Run(words)) = &mut step.command else { continue };
                if words.first() == Some(&Word::text("python")) {
                    words[0] = Word::text(python);
                } else if words.first() != Some(&Word::text("gpuwhy")) {
                    continue;
                }
                if std::mem::take(&mut is_first) {
                    step.description += " (in the application's folder)";
                }
            }
        }
    }
}

/// `arguments` are parted by spaces.
pub fn install(description: &str, arguments: &str) -> Step {
    pip::install(description, &Vec::from_iter(arguments.split_whitespace()))
}

pub fn remove(description: &str, names: &str) -> Step {
    pip::uninstall(description, &Vec::from_iter(names.split_whitespace()))
}

/// Replaces PyTorch and its own add-ons with the builds on an index.
pub fn torch_from(description: &str, index: &str) -> Vec<Step> {
    let all = "torch torchvision torchaudio";
    vec![remove("Remove PyTorch", all), install(description, &format!("{all} --index-url {index}"))]
}

/// Puts a condition before the first of some steps.
pub fn lead_with(steps: &mut [Step], words: &str) {
    if let Some(first) = steps.first_mut() {
        first.description = format!("{words}, {}", as_clause(&first.description));
    }
}

pub fn run(description: &str, line: &str) -> Step {
    match line.strip_prefix("sudo ") {
        Some(line) => Step::system(description, command(line.split(' ')).as_root_here()),
        None if line.starts_with("gpuwhy") => Step::inspect(description, command(line.split(' '))),
        None => Step::in_environment(description, command(line.split(' '))),
    }
}

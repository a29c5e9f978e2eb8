//! Something to type, as words. `shell` prints it, and nothing reads it back.

use schemars::JsonSchema;
use serde::Serialize;

use crate::facts::Os;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// A program and its arguments.
    Run(Vec<Word>),
    /// `on_host` is for one that has no effect inside a container.
    AsRoot {
        command: Box<Command>,
        on_host: bool,
    },
    WithVariable {
        name: String,
        value: String,
        command: Box<Command>,
    },
    Joined(Operator, Vec<Command>),
    SetVariable {
        name: String,
        value: String,
    },
    UnsetVariable {
        name: String,
    },
    /// Puts folders of this system first on `PATH`.
    PrependPath(Os, Vec<String>),
    ChangeFolder(String),
    ShowFile(String),
    /// Never replaces a file.
    Rename {
        from: String,
        to: String,
    },
    Delete(Vec<String>),
    /// Writes text files into one folder. cmd needs a Python for that.
    Write {
        python: String,
        files: Vec<File>,
    },
    /// A job's command again, under `gpuwhy run` with one more option.
    Rerun {
        option: &'static str,
        job: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Text(String),
    /// Text, and then wildcards for the shell to expand.
    Glob(String, &'static str),
    UserName,
    /// Text, and then the running kernel's release.
    WithKernelRelease(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    And,
    Or,
    Pipe,
    Then,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct File {
    pub path: String,
    pub text: String,
}

/// A program and its arguments, all of which are text.
pub fn command<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> Command {
    Command::Run(words.into_iter().map(Word::text).collect())
}

impl Word {
    pub fn text(text: impl AsRef<str>) -> Self {
        Self::Text(text.as_ref().to_owned())
    }
}

impl Command {
    /// Each of these in turn, as long as none fails.
    pub fn all(commands: impl IntoIterator<Item = Self>) -> Self {
        Self::Joined(Operator::And, commands.into_iter().collect())
    }

    /// The same for root, on the machine itself and not in a container.
    pub fn as_root_on_host(self) -> Self {
        Self::AsRoot { command: Box::new(self), on_host: true }
    }

    pub fn as_root_here(self) -> Self {
        Self::AsRoot { command: Box::new(self), on_host: false }
    }

    pub fn with_variable(self, name: &str, value: &str) -> Self {
        Self::WithVariable { name: name.into(), value: value.into(), command: Box::new(self) }
    }

    pub fn needs_root(&self) -> bool {
        match self {
            Self::Joined(_, commands) => commands.iter().any(Self::needs_root),
            _ => matches!(self, Self::AsRoot { .. }),
        }
    }

    pub fn needs_host(&self) -> bool {
        match self {
            Self::Joined(_, commands) => commands.iter().any(Self::needs_host),
            _ => matches!(self, Self::AsRoot { on_host: true, .. }),
        }
    }

    /// As root would type it. `user` takes the place of the user's own name.
    pub fn for_root(self, user: &Word) -> Self {
        let named = |word: Word| if word == Word::UserName { user.clone() } else { word };
        match self {
            Self::AsRoot { command, .. } => command.for_root(user),
            Self::Joined(operator, commands) => {
                Self::Joined(operator, commands.into_iter().map(|command| command.for_root(user)).collect())
            }
            Self::Run(words) => Self::Run(words.into_iter().map(named).collect()),
            other => other,
        }
    }
}

impl Operator {
    /// With the spaces around it.
    pub(super) fn sign(self) -> &'static str {
        match self {
            Self::And => " && ",
            Self::Or => " || ",
            Self::Pipe => " | ",
            Self::Then => "; ",
        }
    }
}

pub(super) fn rerun(option: &str, job: &[String]) -> Command {
    command(["gpuwhy", "run", option, "--"].into_iter().chain(job.iter().map(String::as_str)))
}

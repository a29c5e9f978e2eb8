//! Printing a command for a POSIX shell, for fish and for the C shell.

use std::fmt;

use itertools::Itertools;

use crate::facts::{Os, Shell};
use crate::report::command::{Command, File, Word, command, rerun};
use crate::report::windows_shell;
use crate::text::{decode, needs_escape, quote};

impl Command {
    /// `None` if it has a character that this shell cannot be given.
    pub fn print(&self, shell: Shell) -> Option<String> {
        match shell {
            Shell::Cmd | Shell::PowerShell => windows_shell::print(shell, self),
            Shell::Posix | Shell::Fish | Shell::C => Some(line(shell, self)),
        }
    }

    /// For a sentence, which has to show it in any case.
    pub fn text(&self, shell: Shell) -> String {
        self.print(shell).unwrap_or_else(|| self.to_string())
    }
}

/// For a POSIX shell.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&line(Shell::Posix, self))
    }
}

fn line(shell: Shell, whole: &Command) -> String {
    let text = |text: &str| quoted(shell, text);
    let export = |name: &str, value: String| match shell {
        Shell::C => format!("setenv {name} {value}"),
        _ => format!("export {name}={value}"),
    };
    match whole {
        Command::Run(words) => words.iter().map(|each| word(shell, each)).join(" "),
        Command::AsRoot { command, .. } => format!("sudo {}", line(shell, command)),
        Command::WithVariable { name, value, command } => {
            format!("env {name}={} {}", text(value), line(shell, command))
        }
        Command::Joined(operator, commands) => commands.iter().map(|each| line(shell, each)).join(operator.sign()),
        Command::SetVariable { name, value } if shell == Shell::Fish => format!("set -gx {name} {}", text(value)),
        Command::SetVariable { name, value } => export(name, text(value)),
        Command::UnsetVariable { name } => match shell {
            Shell::Fish => format!("set -e {name}"),
            Shell::C => format!("unsetenv {name}"),
            _ => format!("unset {name}"),
        },
        Command::PrependPath(Os::Linux, folders) => export("PATH", format!("{}:\"$PATH\"", text(&folders.join(":")))),
        Command::PrependPath(Os::Windows, folders) => {
            let converted = output_of(shell, &format!("cygpath -p {}", text(&folders.join(";"))));
            export("PATH", format!("\"{converted}:$PATH\""))
        }
        Command::ChangeFolder(folder) => format!("cd {}", text(folder)),
        Command::ShowFile(path) => format!("ls -lL {}", text(path)),
        Command::Rename { from, to } => format!("mv -n {} {}", text(from), text(to)),
        Command::Delete(paths) => format!("rm -f {}", paths.iter().map(|path| text(path)).join(" ")),
        Command::Write { files, .. } => {
            // An old file may be a hard link, and is not written through.
            let remove = Command::Delete(files.iter().rev().map(|file| file.path.clone()).collect());
            let write = |file: &File| {
                let print = command(["printf", "%s\\n"].into_iter().chain(file.text.lines()));
                format!("{} > {}", line(shell, &print), text(&file.path))
            };
            [line(shell, &remove)].into_iter().chain(files.iter().map(write)).join(" && ")
        }
        Command::Rerun { option, job } => line(shell, &rerun(option, job)),
    }
}

fn word(shell: Shell, word: &Word) -> String {
    match word {
        Word::Text(text) => quoted(shell, text),
        Word::Glob(text, wildcards) => quoted(shell, text) + wildcards,
        Word::UserName => "\"$USER\"".into(),
        Word::WithKernelRelease(text) => format!("{text}{}", output_of(shell, "uname -r")),
    }
}

fn output_of(shell: Shell, line: &str) -> String {
    if shell == Shell::C { format!("`{line}`") } else { format!("$({line})") }
}

/// Any text as one argument.
fn quoted(shell: Shell, text: &str) -> String {
    let posix = quote(text);
    if shell == Shell::Posix || posix == text {
        return posix;
    }
    if let Some(rest) = text.strip_prefix("~/").filter(|rest| !rest.is_empty()) {
        return format!("~/{}", quoted(shell, rest));
    }
    let escape = |c: char| match (c, shell) {
        ('\'', _) => r"'\''".to_owned(),
        ('\\', Shell::Fish) => r"\\".to_owned(),
        ('!', Shell::C) => r"'\!'".to_owned(),
        (c, _) if needs_escape(c) => decode(&c.to_string()).into_iter().map(|byte| raw_byte(shell, byte)).collect(),
        (c, _) => c.to_string(),
    };
    format!("'{}'", text.chars().map(escape).collect::<String>())
}

/// A byte that cannot be typed, from inside single quotes.
fn raw_byte(shell: Shell, byte: u8) -> String {
    match (shell, byte) {
        (Shell::Fish, _) => format!("'\\X{byte:02x}'"),
        // The C shell drops a line break from the output of a command.
        (_, b'\n') => "\\\n".into(),
        _ => format!("'\"`printf '\\{byte:03o}'`\"'"),
    }
}

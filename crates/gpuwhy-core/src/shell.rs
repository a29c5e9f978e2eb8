//! Commands are built for a POSIX shell. This rewrites them for the shells that read them differently.

use crate::fix::{Action, Step};
use crate::text::{file_name, quote};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shell {
    #[default]
    Posix,
    Fish,
    C,
}

impl Shell {
    /// From the value of `SHELL`.
    pub fn of(program: &str) -> Self {
        match file_name(program) {
            "fish" => Self::Fish,
            "csh" | "tcsh" => Self::C,
            _ => Self::Posix,
        }
    }

    pub fn command(self, step: &Step) -> Option<String> {
        let line = match (&step.action, self) {
            (_, Self::Posix) => return step.command.clone(),
            (Action::SetVariable { name, value }, Self::Fish) => format!("set -gx {name} {}", quote(value)),
            (Action::SetVariable { name, value }, Self::C) => format!("setenv {name} {}", quote(value)),
            (Action::UnsetVariable { name }, Self::Fish) => format!("set -e {name}"),
            (Action::UnsetVariable { name }, Self::C) => format!("unsetenv {name}"),
            _ => step.command.clone()?,
        };
        Some(self.requote(&line))
    }

    /// Goes through the two kinds of quotes that `quote` writes.
    fn requote(self, line: &str) -> String {
        let (mut out, mut rest) = (String::new(), line.chars().peekable());
        while let Some(c) = rest.next() {
            let escapes = c == '$' && rest.next_if_eq(&'\'').is_some();
            if c == '\\' {
                out.extend([c].into_iter().chain(rest.next()));
            } else if c != '\'' && !escapes {
                out.push(c);
            } else {
                out.push('\'');
                while let Some(c) = rest.next().filter(|&c| c != '\'') {
                    let escaped = if escapes && c == '\\' { rest.next() } else { None };
                    match (escaped.unwrap_or(c), self) {
                        ('x', _) if escaped.is_some() => out += &self.byte(&rest.by_ref().take(2).collect::<String>()),
                        ('\'', _) => out += r"'\''",
                        ('\\', Self::Fish) => out += r"\\",
                        ('!', Self::C) => out += r"'\!'",
                        (c, _) => out.push(c),
                    }
                }
                out.push('\'');
            }
        }
        out
    }

    /// A byte that cannot be typed, from inside single quotes.
    fn byte(self, hex: &str) -> String {
        match self {
            Self::Fish => format!("'\\X{hex}'"),
            _ => format!("'\"`printf '\\{:03o}'`\"'", u8::from_str_radix(hex, 16).unwrap_or(b'?')),
        }
    }
}

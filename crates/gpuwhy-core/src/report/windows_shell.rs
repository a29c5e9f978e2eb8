//! Commands for cmd and for PowerShell, from version 5.1 on.

use itertools::Itertools;

use crate::facts::Shell;
use crate::report::command::{Command, File, Operator, Word, rerun};
use crate::text::{file_name, is_windows_path, parent, printable, with_backslashes};

/// `None` for a command with a character that these shells cannot be given.
pub(super) fn print(shell: Shell, command: &Command) -> Option<String> {
    Some(line(shell, command)).filter(|line| printable(line) == *line)
}

fn line(shell: Shell, command: &Command) -> String {
    let is_cmd = shell == Shell::Cmd;
    let either = |cmd: &'static str, powershell: &'static str| if is_cmd { cmd } else { powershell };
    let text = |text: &String| word(shell, text);
    match command {
        Command::Run(words) => program(shell, words),
        // The driver of a Linux machine can be judged from here, by its snapshot.
        Command::AsRoot { command, .. } => format!("sudo {}", line(shell, command)),
        Command::WithVariable { name, value, command } => {
            format!("{}{} {}", assign(shell, name, value), either(" &&", ";"), line(shell, command))
        }
        Command::Joined(Operator::And, commands) if !is_cmd => {
            let lines = commands.iter().rev().map(|command| line(shell, command));
            lines.reduce(|rest, first| format!("{first}; if ($?) {{ {rest} }}")).unwrap_or_default()
        }
        Command::Joined(operator, commands) => {
            commands.iter().map(|command| line(shell, command)).join(operator.sign())
        }
        Command::SetVariable { name, value } => assign(shell, name, value),
        Command::UnsetVariable { name } if is_cmd => format!("set \"{name}=\""),
        Command::UnsetVariable { name } => format!("$env:{name} = $null"),
        Command::PrependPath(_, folders) => {
            let list: String = folders.iter().map(|folder| format!("{};", with_backslashes(folder))).collect();
            match shell {
                Shell::Cmd => format!("set \"PATH={}%PATH%\"", list.replace('%', "%%cd:~,%")),
                _ => format!("$env:PATH = {} + $env:PATH", literal(&list)),
            }
        }
        Command::ChangeFolder(folder) => format!("{} {}", either("cd /d", "cd -LiteralPath"), text(folder)),
        Command::ShowFile(path) => format!("{} {}", either("dir", "dir -LiteralPath"), text(path)),
        Command::Rename { from, to } => {
            format!("{} {} {}", either("move /-y", "move -LiteralPath"), text(from), text(to))
        }
        Command::Delete(paths) => {
            format!("{} {}", either("del", "Remove-Item -LiteralPath"), paths.iter().map(text).join(either(" ", ", ")))
        }
        Command::Write { python, files } if is_cmd => write_with_python(python, files),
        Command::Write { files, .. } => write_with_powershell(files),
        Command::Rerun { option, job } => line(shell, &rerun(option, job)),
    }
}

/// cmd's own `echo` would need the path again for each line.
fn write_with_python(python: &str, files: &[File]) -> String {
    let write = |File { path, text }: &File| {
        let text = text.replace('\\', r"\\").replace('\n', r"\n").replace('"', r"\x22").replace('\'', r"\x27");
        let code = format!("import sys; file = open(sys.argv[1], 'wb'); file.write(b'{text}'); file.close()");
        format!("{} -c {} {}", word(Shell::Cmd, python), quoted(&code), word(Shell::Cmd, path))
    };
    files.iter().map(write).collect::<Vec<_>>().join(" && ")
}

fn write_with_powershell(files: &[File]) -> String {
    let write = |File { path, text }: &File| {
        let name = literal(&format!("\\{}", file_name(path)));
        let lines = text.lines().map(literal).collect::<Vec<_>>().join(",");
        format!("Set-Content -Encoding ascii -LiteralPath ($_ + {name}) -Value {lines}")
    };
    let folder = word(Shell::PowerShell, files.first().map_or(".", |file| parent(&file.path)));
    let folder = if folder.starts_with(['\'', '(']) { folder } else { literal(&folder) };
    format!("{folder} | ForEach-Object {{ {} }}", files.iter().map(write).collect::<Vec<_>>().join("; "))
}

fn program(shell: Shell, words: &[Word]) -> String {
    let is_python = words.get(1) == Some(&Word::text("-c"));
    let print = |(index, each): (usize, &Word)| match each {
        // PowerShell 5.1 drops the double quotes inside an argument, and Python takes single ones as well.
        Word::Text(code) if is_python && index == 2 && !code.contains('\'') => word(shell, &code.replace('"', "'")),
        Word::Text(text) => word(shell, text),
        Word::Glob(text, wildcards) => word(shell, &format!("{text}{wildcards}")),
        Word::UserName => "\"$USER\"".into(),
        Word::WithKernelRelease(text) => format!("{text}$(uname -r)"),
    };
    let line = words.iter().enumerate().map(print).join(" ");
    if shell == Shell::PowerShell && line.starts_with(['\'', '(']) { format!("& {line}") } else { line }
}

fn assign(shell: Shell, name: &str, value: &str) -> String {
    let value = with_backslashes(value);
    match shell {
        Shell::Cmd if value.contains(['"', '%']) => {
            let escape = |c: char| if "\"%^&|<>()".contains(c) { format!("^{c}") } else { c.to_string() };
            format!("(set {name}={})", value.chars().map(escape).collect::<String>())
        }
        Shell::Cmd => format!("set \"{name}={value}\""),
        _ => format!("$env:{name} = {}", literal(&value)),
    }
}

/// A PowerShell string. It takes curly quotes for straight ones.
fn literal(text: &str) -> String {
    let doubled = text.chars().flat_map(|c| std::iter::repeat_n(c, 1 + usize::from("'‘’‚‛".contains(c))));
    format!("'{}'", doubled.collect::<String>())
}

fn word(shell: Shell, text: &str) -> String {
    // A snapshot has the home folder masked.
    if let Some(rest) = text.strip_prefix("~/").map(|rest| format!("\\{}", rest.replace('/', "\\"))) {
        return match shell {
            Shell::Cmd => format!("\"%USERPROFILE%{}", &quoted(&rest)[1..]),
            _ => format!("($HOME + {})", literal(&rest)),
        };
    }
    let text = if is_windows_path(text) { text.replace('/', "\\") } else { text.to_owned() };
    let marks = if text.starts_with('-') { "-_" } else { "\\/._-+:*" };
    let is_pin = !text.starts_with(['=', '-']) && !text.contains(['\\', '/']);
    match shell {
        _ if !text.is_empty()
            && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c) || is_pin && c == '=') =>
        {
            text
        }
        Shell::Cmd => quoted(&text),
        _ => literal(&text),
    }
}

/// One argument for cmd and for the C runtime behind it. cmd expands `%NAME%` even inside quotes.
fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    let close = |out: &mut String| {
        let backslashes = out.len() - out.trim_end_matches('\\').len();
        out.extend(std::iter::repeat_n('\\', backslashes).chain(['"']));
    };
    for c in text.chars() {
        match c {
            '"' => {
                close(&mut out);
                out.push('"');
            }
            // An empty part of a variable that is always set, which keeps this sign from starting a name.
            '%' => out += "%%cd:~,%",
            c => out.push(c),
        }
    }
    close(&mut out);
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::command::command;

    fn both(command: Command) -> [String; 2] {
        [Shell::Cmd, Shell::PowerShell].map(|shell| print(shell, &command).unwrap_or("none".into()))
    }

    #[test]
    fn commands_are_those_of_each_shell() {
        let install = command(["C:/My Env's/python.exe", "-m", "pip", "install", "tensorflow<2.11", "numpy==1.26"]);
        assert_eq!(
            both(Command::all([Command::ChangeFolder("D:/a&b".into()), install])),
            [
                r#"cd /d "D:\a&b" && "C:\My Env's\python.exe" -m pip install "tensorflow<2.11" numpy==1.26"#,
                r"cd -LiteralPath 'D:\a&b'; if ($?) { & 'C:\My Env''s\python.exe' -m pip install 'tensorflow<2.11' numpy==1.26 }",
            ]
        );
        assert_eq!(
            both(Command::SetVariable { name: "X".into(), value: "0,1".into() }),
            [r#"set "X=0,1""#, "$env:X = '0,1'"]
        );
        assert_eq!(both(command(["dir", "a\nb"])), ["none", "none"]);
    }
}

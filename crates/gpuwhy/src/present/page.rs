//! A page of terminal text: colours, wrapping, tables and short paths.

use std::io::IsTerminal;

use anstyle::{AnsiColor, Style};
use gpuwhy_core::facts::Shell;
use gpuwhy_core::text::{printable, with_backslashes};
use terminal_size::{Height, Width, terminal_size_of};
use textwrap::core::{Word, display_width};

use crate::collect::disk;
use crate::collect::os::processes;

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

const WIDEST_PROSE: usize = 120;

pub fn pad(cell: &str, width: usize) -> String {
    format!("{cell}{}", " ".repeat(width.saturating_sub(display_width(cell))))
}

fn column_widths(head: &[&str], rows: &[Vec<String>]) -> Vec<usize> {
    let widest = |(column, title): (usize, &&str)| {
        rows.iter().map(|row| display_width(&row[column])).fold(title.len(), usize::max)
    };
    head.iter().enumerate().map(widest).collect()
}

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

/// Splits at spaces, but not within a short command in backticks.
fn words(mut rest: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    const LONGEST_COMMAND: usize = 40;
    Box::new(std::iter::from_fn(move || {
        let command = rest.strip_prefix('`').or(rest.strip_prefix("(`")).and_then(|inside| inside.split_once('`'));
        let from = command
            .filter(|(command, _)| command.len() <= LONGEST_COMMAND)
            .map_or(0, |(_, after)| rest.len() - after.len());
        let after = rest[from..].trim_start_matches(|c| c != ' ').trim_start_matches(' ');
        let word = &rest[..rest.len() - after.len()];
        rest = after;
        (!word.is_empty()).then(|| Word::from(word))
    }))
}

/// The shell that commands will be typed into. `SHELL` names only the one of the login, so the caller comes first.
fn users_shell() -> Shell {
    let login = Shell::of(&disk::variable("SHELL").unwrap_or_default());
    // The second is for a launcher in between, such as `uvx` or `python -m gpuwhy`.
    let callers = std::iter::successors(processes::parent(std::process::id()), |pid| processes::parent(*pid));
    for pid in callers.take(2) {
        let name = processes::name(pid).unwrap_or_default();
        if Shell::of(&name) != Shell::Posix {
            return Shell::of(&name);
        } else if ["bash", "zsh", "ksh", "dash", "sh"].contains(&name.as_str()) {
            // A script says nothing of the user's shell, and a `SHELL` that was set for this command is meant.
            let is_prompt = std::io::stdin().is_terminal() && processes::words(pid).len() == 1;
            let inherited = processes::variable(pid, "SHELL") == disk::variable("SHELL");
            return if is_prompt && inherited { Shell::Posix } else { login };
        }
    }
    login
}

pub struct Page {
    pub shell: Shell,
    text: String,
    /// `None` when the output is not a terminal, so that a line can be found with grep.
    columns: Option<usize>,
    /// Folders to leave out of paths, and what to put in their place.
    shortcuts: Vec<(String, &'static str)>,
}

impl Page {
    pub fn for_terminal() -> Self {
        Self::fitting(terminal_size_of(std::io::stdout()))
    }

    pub fn for_errors() -> Self {
        Self::fitting(terminal_size_of(std::io::stderr()))
    }

    /// A page with whole paths and whole lines.
    pub fn for_pasting() -> Self {
        Self { shortcuts: Vec::new(), ..Self::fitting(None) }
    }

    fn fitting(size: Option<(Width, Height)>) -> Self {
        let columns = size.map(|(width, _)| usize::from(width.0).max(40));
        let folders = [(disk::current_folder(), ""), (disk::home(), "~/")];
        let shortcuts =
            folders.into_iter().filter_map(|(folder, short)| Some((folder.filter(|folder| folder.len() > 1)?, short)));
        Self {
            shell: users_shell(),
            text: String::new(),
            columns,
            shortcuts: shortcuts.map(|(folder, short)| (format!(" {}/", printable(&folder)), short)).collect(),
        }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    /// A line as it is. Commands are written this way, so that they can be pasted.
    pub fn line(&mut self, text: &str) {
        self.text += text.trim_end();
        self.text.push('\n');
    }

    /// A text with its paths from the current folder or from home. On Windows they stay whole, and get their backslashes.
    pub fn shorten(&self, text: &str) -> String {
        let shorten = |text: String, (folder, short): &(String, &str)| text.replace(folder, &format!(" {short}"));
        if cfg!(windows) {
            return with_backslashes(text);
        }
        self.shortcuts.iter().fold(format!(" {text}"), shorten)[1..].to_owned()
    }

    /// Prose after `lead`, with later lines hanging below its start.
    pub fn prose(&mut self, lead: &str, text: &str) {
        let text = self.shorten(text);
        let indent = " ".repeat(display_width(lead));
        let options = textwrap::Options::new(self.columns.map_or(usize::MAX, |columns| columns.min(WIDEST_PROSE)))
            .initial_indent(lead)
            .subsequent_indent(&indent)
            .break_words(false)
            .word_separator(textwrap::WordSeparator::Custom(words))
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for line in textwrap::wrap(&text, options) {
            self.line(&line);
        }
    }

    /// Prose after an empty line.
    pub fn paragraph(&mut self, lead: &str, text: &str) {
        self.line("");
        self.prose(lead, text);
    }

    pub fn heading(&mut self, text: &str) {
        self.line("");
        self.line(&paint(BOLD, text));
    }

    /// Whether a table of these rows would keep within the terminal.
    pub fn has_room(&self, head: &[&str], rows: &[Vec<String>]) -> bool {
        self.columns.is_none_or(|most| column_widths(head, rows).iter().map(|width| width + 2).sum::<usize>() <= most)
    }

    /// Columns as wide as their contents. `below` writes whatever belongs under a row.
    pub fn table(&mut self, head: &[&str], rows: &[Vec<String>], mut below: impl FnMut(&mut Self, usize)) {
        let widths = column_widths(head, rows);
        let head: Vec<String> = head.iter().map(|cell| paint(BOLD, cell)).collect();
        for (index, row) in [&head].into_iter().chain(rows).enumerate() {
            let cells = row.iter().zip(&widths).map(|(cell, width)| format!("  {}", pad(cell, *width)));
            self.line(&cells.collect::<String>());
            if let Some(index) = index.checked_sub(1) {
                below(self, index);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(columns: u16) -> Page {
        Page::fitting(Some((Width(columns), Height(24))))
    }

    #[test]
    fn a_short_command_is_not_broken_over_lines() {
        let mut page = page(40);
        page.prose(
            "",
            "Activate it, or else name it: `gpuwhy --python NAME`. A lone ` is only a word like the others.",
        );
        assert_eq!(
            page.into_text(),
            "Activate it, or else name it:\n`gpuwhy --python NAME`. A lone ` is only\na word like the others.\n"
        );
    }

    #[test]
    fn a_table_may_use_all_of_a_wide_terminal() {
        let rows = [vec![paint(RED, &"x".repeat(148))]];
        assert!(page(150).has_room(&["a"], &rows) && !page(149).has_room(&["a"], &rows));
    }
}

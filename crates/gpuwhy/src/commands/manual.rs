//! Completions and the manual page, from the definition of the command line.

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;
use itertools::Itertools;

use crate::cli::Cli;

pub fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "gpuwhy", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// One page, with a section for each command.
pub fn page() -> String {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let whole = Man::new(command.clone());
    let head = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_description_section,
        Man::render_options_section,
    ];
    // Writing to memory cannot fail.
    head.iter().for_each(|section| drop(section(&whole, &mut page)));
    for subcommand in command.get_subcommands() {
        let (part, mut body) = (Man::new(subcommand.clone()), Vec::new());
        let sections = [Man::render_synopsis_section, Man::render_description_section, Man::render_options_section];
        sections.iter().for_each(|section| drop(section(&part, &mut body)));
        let body = String::from_utf8_lossy(&body);
        let body = body.lines().map(|line| if line.starts_with(".SH") { ".PP" } else { line }).join("\n");
        page.extend(format!(".SH \"GPUWHY {}\"\n{body}\n", subcommand.get_name().to_uppercase()).bytes());
    }
    let _ = whole.render_extra_section(&mut page);
    String::from_utf8_lossy(&page).replace(".SH EXTRA", ".SH \"EXIT STATUS\"")
}

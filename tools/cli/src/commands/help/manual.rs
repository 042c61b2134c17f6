//! A manual page for each program and subcommand.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

/// Writes all pages into `folder`, and returns their number.
pub fn write_all(folder: &Path) -> io::Result<u64> {
    fs::create_dir_all(folder)?;
    let commands = super::commands();
    for command in &commands {
        let man = Man::new(command.clone())
            .source(concat!("TAU for Rust ", env!("CARGO_PKG_VERSION")))
            .manual("TAU for Rust");
        let mut page = Vec::new();
        write(command, &man, &mut page)?;
        fs::write(folder.join(man.get_filename()), page)?;
    }
    Ok(commands.len() as u64)
}

fn write(command: &clap::Command, man: &Man, out: &mut dyn Write) -> io::Result<()> {
    man.render_title(out)?;
    man.render_name_section(out)?;
    let usage = command.clone().render_usage().to_string();
    verbatim("SYNOPSIS", usage.trim_start_matches("Usage:"), out)?;
    man.render_description_section(out)?;
    man.render_options_section(out)?;
    if command.has_subcommands() {
        man.render_subcommands_section(out)?;
    }
    let end = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    verbatim("EXAMPLES", end.trim_start_matches("Examples:").trim_start_matches("Example:"), out)
}

/// Writes a section whose lines are not reflowed.
fn verbatim(title: &str, text: &str, out: &mut dyn Write) -> io::Result<()> {
    let mut roff = Roff::new();
    roff.control("SH", [title]).control("nf", []);
    text.trim().lines().for_each(|line| _ = roff.text([roman(line.trim())]));
    roff.control("fi", []).to_writer(out)
}

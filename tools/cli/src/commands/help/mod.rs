//! Shell completions and manual pages, generated from the same definitions as `--help`.

mod completions;
#[cfg(test)]
mod examples;
mod manual;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a shell's completions for tau, cargo tau and pprof
    #[command(after_help = "Examples:\n  \
        source <(tau completions bash)\n  \
        tau completions fish > ~/.config/fish/conf.d/tau.fish")]
    Completions { shell: completions::Shell },
    /// Write the manual pages of tau, cargo tau and pprof
    #[command(after_help = "Example:\n  tau manual && man tau-report")]
    Manual {
        /// Where to write them [default: share/man/man1 beside tau's own folder, where man looks]
        folder: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let mut out = io::stdout().lock();
        match self {
            Self::Completions { shell } => out.write_all(completions::script(shell).as_bytes())?,
            Self::Manual { folder } => {
                let folder = folder.map_or_else(beside_program, Ok)?;
                let pages = manual::write_all(&folder)
                    .with_context(|| format!("cannot write to {}", folder.display()))?;
                writeln!(out, "wrote {} in {}", tau_text::plural(pages, "page"), folder.display())?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn beside_program() -> Result<PathBuf> {
    let program = std::env::current_exe()?;
    Ok(program.ancestors().nth(2).context("name a folder for the pages")?.join("share/man/man1"))
}

/// Every installed program.
fn programs() -> [clap::Command; 4] {
    let [pprof, tau_pprof] = ["pprof", "tau-pprof"].map(tau_pprof::pprof_command);
    [crate::definition(), crate::cargo::definition(), pprof, tau_pprof]
}

/// Every program and subcommand, with its full name.
fn commands() -> Vec<clap::Command> {
    let mut found = Vec::new();
    for mut program in programs().map(|program| program.disable_help_subcommand(true)) {
        program.build();
        found.extend(program.get_subcommands().filter(|command| !command.is_hide_set()).cloned());
        found.push(program);
    }
    found
}

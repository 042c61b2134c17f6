//! `tau config`, and the preloading of the runtime.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use tau_native::Prefix;

use crate::environment::cache_folder;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the flags that build a C or C++ program with TAU.h
    ///
    /// The first use unpacks the libraries into ~/.cache/tau.
    #[command(
        arg_required_else_help = true,
        after_help = "Examples:\n  \
                      c++ app.cpp -o app $(tau config --cflags --libs)\n  \
                      tau config --install /opt/tau"
    )]
    Config(Config),
}

#[derive(clap::Args)]
pub struct Config {
    /// Print the compiler's flags, which switch the macros on
    #[arg(long)]
    cflags: bool,
    /// Print the linker's flags
    #[arg(long)]
    libs: bool,
    /// Link the static library, whose timers are a little cheaper
    #[arg(long = "static", requires = "libs")]
    link_statically: bool,
    /// Print the folder that holds include/ and lib/
    #[arg(long, conflicts_with_all = ["cflags", "libs"])]
    prefix: bool,
    /// Copy tau, the libraries and the header into a folder, for all users to share
    #[arg(long, value_name = "FOLDER", exclusive = true)]
    install: Option<PathBuf>,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let Self::Config(config) = self;
        if let Some(folder) = &config.install {
            tau_native::install(folder)?;
            writeln!(io::stdout(), "installed in {}", folder.display())?;
            return Ok(ExitCode::SUCCESS);
        }
        let prefix = Prefix::find(cache_folder())?;
        let mut words = Vec::new();
        words.extend(config.prefix.then(|| prefix.folder().display().to_string()));
        if config.cflags || config.libs {
            let folder = as_one_word(&prefix)?;
            words.extend(config.cflags.then(|| tau_native::compiler_flags(folder)));
            words.extend(
                config.libs.then(|| tau_native::linker_flags(folder, config.link_statically)),
            );
        }
        writeln!(io::stdout(), "{}", words.join(" "))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Makes `program` load the runtime, after whatever else it preloads.
pub fn preload(program: &mut std::process::Command, with_mpi: bool) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "MPI calls can be recorded only on Linux");
    let prefix = Prefix::find(cache_folder())?;
    let library = tau_native::preloaded_library(as_one_word(&prefix)?, with_mpi);
    // AddressSanitizer refuses to start unless its library comes first, though ours hides none of its functions.
    for (name, word) in [("LD_PRELOAD", &*library), ("ASAN_OPTIONS", "verify_asan_link_order=0")] {
        let mut list = std::env::var_os(name).unwrap_or_default();
        list.push(if list.is_empty() { "" } else { ":" });
        list.push(word);
        program.env(name, list);
    }
    Ok(())
}

/// Tells the runtime in `program` which library to load if it finds MPI.
pub fn offer_mpi_wrappers(program: &mut std::process::Command) {
    let prefix = cfg!(target_os = "linux").then(|| Prefix::find(cache_folder()).ok()).flatten();
    if let Some(folder) = prefix.as_ref().and_then(|prefix| prefix.folder().to_str()) {
        program.env("TAU_MPI_WRAPPERS", tau_native::preloaded_library(folder, true));
    }
}

/// Neither `LD_PRELOAD` nor a list of flags has a way to quote.
pub(super) fn as_one_word(prefix: &Prefix) -> Result<&str> {
    let is_separator = |c: char| c.is_whitespace() || c == ':' || c == ',';
    prefix.folder().to_str().filter(|folder| !folder.contains(is_separator)).ok_or_else(|| {
        anyhow::anyhow!(
            "the libraries are in {:?}, but their path must hold no space, colon or comma: use \
             `tau config --install FOLDER`, and then FOLDER/bin/tau",
            prefix.folder()
        )
    })
}

//! `tau compile` and `tau refine`.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the commands only refuse there"))]

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::common::RunArg;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a C, C++ or Fortran compiler, and give every function that it does not inline a timer
    #[command(after_help = "Examples:\n  \
                            tau compile gcc -O2 app.c -o app\n  \
                            make CXX='tau compile mpicxx' FC='tau compile mpif90'")]
    Compile(Compile),
    /// List the functions whose timers cost too much, for `tau compile --select`
    #[command(after_help = "Example:\n  tau refine -o select.tau")]
    Refine(Refine),
}

#[derive(clap::Args)]
pub struct Compile {
    /// A selection file; the functions that it excludes get no timer
    #[arg(long, value_name = "FILE")]
    select: Option<PathBuf>,
    /// GCC, Clang, or a wrapper of theirs such as mpicc, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMPILER")]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct Refine {
    #[command(flatten)]
    run: RunArg,
    /// The selection file to add them to
    #[arg(short, long, value_name = "FILE", default_value = "select.tau")]
    output: PathBuf,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        #[cfg(target_os = "linux")]
        return match self {
            Self::Compile(compile) => compile.run(),
            Self::Refine(refine) => refine.run(),
        };
        #[cfg(not(target_os = "linux"))]
        anyhow::bail!("`tau compile` needs Linux")
    }
}

#[cfg(target_os = "linux")]
impl Compile {
    fn run(self) -> Result<ExitCode> {
        use anyhow::Context;
        let prefix = tau_native::Prefix::find(crate::environment::cache_folder())?;
        let folder = super::native::as_one_word(&prefix)?;
        let flags = tau_compile::Flags {
            compiler: tau_native::compiler_flags(folder),
            linker: tau_native::linker_flags(folder, false),
            static_linker: tau_native::linker_flags(folder, true),
        };
        let (compiler, arguments) = (&self.command[0], &self.command[1..]);
        let mut build =
            tau_compile::Build::new(compiler, arguments, &flags, self.select.as_deref())?;
        let status = build
            .command
            .status()
            .with_context(|| format!("cannot start {}", compiler.display()))?;
        drop(build);
        Ok(crate::launch::end_as(status))
    }
}

#[cfg(target_os = "linux")]
impl Refine {
    fn run(self) -> Result<ExitCode> {
        use std::io::Write;
        use tau_text::{brief, count, percent, plural};
        const SHOWN: usize = 10;
        let mut reader = tau_input::open(self.run.path())?;
        let left_out = tau_compile::refine(reader.as_mut(), &self.output)?;
        let (mut out, file) = (tau_text::Escaping::new(std::io::stdout()), self.output.display());
        if left_out.is_empty() {
            writeln!(out, "No timer costs enough to be left out, so nothing was added to {file}.")?;
        } else {
            let share = percent(left_out.iter().map(|it| it.share).sum());
            let functions = plural(left_out.len() as u64, "function");
            writeln!(
                out,
                "{file} now excludes {functions}, whose timers took about {share} of the time:"
            )?;
            for it in left_out.iter().take(SHOWN) {
                writeln!(
                    out,
                    "{:>7} {:>15} calls  {}",
                    percent(it.share),
                    count(it.calls),
                    brief(&it.name)
                )?;
            }
            let whole = std::path::absolute(&self.output)?;
            writeln!(
                out,
                "Build again from clean, with `tau compile --select {} COMPILER`.",
                whole.display()
            )?;
        }
        Ok(crate::common::print_problems(&reader.run().problems))
    }
}

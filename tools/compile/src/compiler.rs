//! Makes the command that runs the user's compiler.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use tau_model::selection::Selection;
use tempfile::TempDir;

use crate::arguments::{Goal, Request};
use crate::step;

/// These keep each call of a function that is not inlined a call of that whole function, and let the
/// hooks use the registers that no call keeps. A large function stays apart even if it has one caller.
const GCC_FLAGS: [&str; 7] = [
    "-fno-optimize-sibling-calls",
    "-fno-inline-functions-called-once",
    "-fno-partial-inlining",
    "--param=max-inline-recursive-depth-auto=0",
    "-fno-ipa-icf",
    "-fno-ipa-ra",
    "-fident",
];
const CLANG_FLAGS: [&str; 5] = [
    "-fno-optimize-sibling-calls",
    "-fno-integrated-as",
    "-fident",
    "-fsave-optimization-record",
    "-foptimization-record-passes=inline",
];

/// The flags that use the header and the library, each as words with spaces between them.
pub struct Flags {
    /// For the preprocessor.
    pub compiler: String,
    /// For the linker.
    pub linker: String,
    /// For the linker, in a static link.
    pub static_linker: String,
}

/// One run of the compiler.
pub struct Build {
    /// What to run.
    pub command: Command,
    /// The folder through which the compiler finds the step. It must outlive the command.
    _folder: Option<TempDir>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Gcc,
    Clang,
}

impl Build {
    /// `selection` is a selection file, whose excluded functions get no hooks.
    pub fn new(
        compiler: &OsStr,
        arguments: &[OsString],
        flags: &Flags,
        selection: Option<&Path>,
    ) -> Result<Self> {
        // A cache would hand back objects without the hooks, and so it is left out.
        let is_cache = |name| Path::new(compiler).file_name() == Some(OsStr::new(name));
        if let [compiler, rest @ ..] = arguments
            && ["ccache", "sccache"].into_iter().any(is_cache)
        {
            return Self::new(compiler, rest, flags, selection);
        }
        let (request, mut command, mut folder) =
            (Request::of(arguments), Command::new(compiler), None);
        let makes_code =
            request.has_sources && matches!(request.goal, Goal::Objects | Goal::Program);
        if makes_code {
            let family = family_of(compiler)?;
            command.arg("-g");
            if ask(compiler, "-dumpmachine")?.starts_with("x86_64") {
                folder = Some(add_step(&mut command, family, selection)?);
            } else {
                ensure!(
                    selection.is_none(),
                    "on this processor, set TAU_SELECT_FILE for the run in place of --select"
                );
                command.args(plain_hooks(family));
            }
        }
        // With these the assembly has no lines, does not pass through a file, or is made by the linker.
        let is_in_the_way = |word: &&OsString| {
            makes_code
                && word.to_str().is_some_and(|it| {
                    ["-g0", "-pipe", "-flto"].contains(&it) || it.starts_with("-flto=")
                })
        };
        command.args(arguments.iter().filter(|word| !is_in_the_way(word)));
        if request.has_sources {
            command.args(flags.compiler.split(' '));
        }
        if request.goal == Goal::Program {
            // An earlier `-x` would apply to the archive.
            command.args(request.is_static.then_some("-xnone"));
            command.args(
                if request.is_static { &flags.static_linker } else { &flags.linker }.split(' '),
            );
        }
        Ok(Self { command, _folder: folder })
    }
}

fn ask(compiler: &OsStr, question: &str) -> Result<String> {
    let output = Command::new(compiler).arg(question).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot start {}", compiler.display()))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn family_of(compiler: &OsStr) -> Result<Family> {
    match ask(compiler, "--version")? {
        text if text.contains("clang version") => Ok(Family::Clang),
        text if text.contains("Free Software Foundation") => Ok(Family::Gcc),
        _ => bail!(
            "{} is neither GCC nor Clang. If it has -finstrument-functions, use that with `tau config --libs`",
            compiler.display()
        ),
    }
}

/// For processors whose assembly the step does not know.
fn plain_hooks(family: Family) -> &'static [&'static str] {
    match family {
        Family::Clang => &["-finstrument-functions-after-inlining"],
        Family::Gcc => &[
            "-finstrument-functions",
            "-finstrument-functions-exclude-file-list=/usr/include/,/include/c++/,.h",
        ],
    }
}

/// Makes the compiler run the step, and returns the folder with what that needs.
fn add_step(command: &mut Command, family: Family, selection: Option<&Path>) -> Result<TempDir> {
    let folder = tempfile::Builder::new()
        .prefix("tau-compile")
        .tempdir()
        .context("cannot make a temporary folder")?;
    let path = |name: &str| folder.path().join(name);
    let with_path =
        |option: &str, name| OsString::from_iter([option.as_ref(), path(name).as_os_str()]);
    if let Some(selection) = selection {
        Selection::read(selection)?;
        symlink(std::path::absolute(selection)?, path(step::SELECTION))?;
    }
    let tau = std::env::current_exe()?;
    if family == Family::Gcc {
        symlink(tau, path(step::WRAPPER))?;
        command.args(GCC_FLAGS).arg(with_path("-fdump-ipa-clones=", step::INLINED));
        command.arg("-wrapper").arg(path(step::WRAPPER));
    } else {
        symlink(tau, path(step::ASSEMBLER))?;
        fs::write(path(step::REAL_ASSEMBLER), ask(command.get_program(), "-print-prog-name=as")?)?;
        command.args(CLANG_FLAGS).arg(with_path("-foptimization-record-file=", step::INLINED));
        command.arg("-Qunused-arguments").arg(with_path("-B", ""));
    }
    Ok(folder)
}

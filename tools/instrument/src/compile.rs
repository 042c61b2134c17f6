//! Builds the shadow copy, and finds out which files must be built as they are.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::plan;
use crate::project::Project;
use crate::rewrite::{self, rewrite};
use crate::shadow::{self, Shadow};

/// What to build.
pub struct Build {
    /// A Cargo subcommand that builds without running anything.
    pub subcommand: &'static str,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// The settings, such as `("TAU_GROUPS", "io")`, that hold unless the environment says otherwise.
    pub built_in: Vec<(&'static str, String)>,
    /// Whether the MPI wrappers are linked in.
    pub mpi: bool,
    /// Whether optimised profiles keep the debug information that gives samples their lines.
    pub lines: bool,
}

/// A finished build.
#[derive(Default)]
pub struct Built {
    /// How Cargo ended. If it failed, the errors are the program's own.
    pub status: ExitStatus,
    /// The programs that it made.
    pub executables: Vec<PathBuf>,
    /// The root files of the crates that it took in.
    pub(crate) roots: HashSet<PathBuf>,
    /// Whether any of them was built as a test.
    pub(crate) has_tests: bool,
    errors: Vec<CompilerError>,
}

impl Built {
    /// Whether it failed for a reason that Cargo has shown. The compiler's errors are held back.
    pub fn has_shown_its_error(&self) -> bool {
        !self.status.success() && self.errors.is_empty()
    }

    /// Whether Cargo failed before it had built anything.
    pub fn was_refused(&self) -> bool {
        self.has_shown_its_error() && self.roots.is_empty()
    }
}

struct CompilerError {
    message: String,
    /// The root file of the crate that failed.
    root: PathBuf,
    files: Vec<PathBuf>,
}

impl Project {
    /// Writes the shadow copy and builds it. Cargo shows its progress, but no diagnostics: it
    /// repeats them when [`Project::cargo`] is run. `on_retry` hears of each setback.
    pub fn compile(&mut self, build: &Build, mut on_retry: impl FnMut(&str)) -> Result<Built> {
        let _one_at_a_time = self.lock()?;
        loop {
            self.write_shadow(build.mpi)?;
            let built = self.run_build(build)?;
            let blamed = self.blame(&built.errors);
            if built.status.success() {
                self.memory.write(&self.workspace.output)?;
            }
            if built.status.success() || blamed.is_empty() {
                return Ok(built);
            }
            for (&index, cause) in &blamed {
                self.memory.note_failure(&self.program.files[index], cause);
            }
            on_retry(&format!(
                "trying again with {} not instrumented",
                tau_text::plural(blamed.len() as u64, "file")
            ));
            self.decide();
        }
    }

    /// A Cargo command on the shadow copy that finds it built as `build` left it.
    pub fn cargo(&self, subcommand: &str, build: &Build) -> Command {
        let mut command = Shadow::new(&self.workspace).cargo(subcommand);
        let settings = build.built_in.iter().map(|(name, value)| format!("{name}={value}\n"));
        command.env("TAU_BUILT_IN_SETTINGS", settings.collect::<String>());
        let lines =
            [("CARGO_PROFILE_RELEASE_DEBUG", "1"), ("CARGO_PROFILE_RELEASE_STRIP", "false")];
        command.envs(
            lines.into_iter().filter(|(name, _)| build.lines && std::env::var_os(name).is_none()),
        );
        command
    }

    /// Writes the shadow copy without building it.
    pub fn write_shadow(&self, mpi: bool) -> Result<()> {
        let untouched = plan::untouched_files(&self.program, &self.memory);
        let has_async = self.program.functions().any(|(_, function)| function.is_async);
        let mut decisions = self.decisions.as_slice();
        let mut sources = BTreeMap::new();
        for file in &self.program.files {
            let own;
            (own, decisions) = decisions.split_at(file.outline.functions.len());
            let has_rayon = shadow::uses_rayon(&self.workspace.packages[file.place.package]);
            // An untouched file is copied all the same: a link would look older than the last build.
            let text = if untouched.contains(&file.place.path) {
                file.text.clone()
            } else {
                rewrite(file, own, rewrite::Context { has_async, has_rayon })
            };
            sources.insert(file.place.path.clone(), text);
        }
        let included = self.program.files.iter().flat_map(|file| file.includes());
        let included = included.map(|(path, _)| path).filter(|path| path.is_file()).collect();
        Shadow::new(&self.workspace).update(sources, included, mpi)
    }

    fn lock(&self) -> Result<File> {
        let path = self.workspace.prepare_output()?.join("cargo-tau.lock");
        let file =
            File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
        // Some network file systems have no locks, and Cargo too goes on without.
        let _ = file.lock();
        Ok(file)
    }

    fn run_build(&self, build: &Build) -> Result<Built> {
        let shadow = Shadow::new(&self.workspace);
        let mut command = self.cargo(build.subcommand, build);
        command.arg("--message-format=json").args(&build.arguments);
        // A build script or a macro may link an instrumented library.
        command.env("TAU_PROFILE", "0");
        let mut child = command.stdout(Stdio::piped()).spawn().context("cannot start cargo")?;
        let mut built = Built::default();
        let lines = BufReader::new(child.stdout.take().expect("it was piped")).split(b'\n');
        for line in lines.map_while(Result::ok) {
            match serde_json::from_slice(&line) {
                Ok(Message::CompilerArtifact { target, profile, executable }) => {
                    built.roots.insert(shadow.original_of(&target.src_path));
                    built.has_tests |= profile.test;
                    built.executables.extend(executable);
                }
                Ok(Message::CompilerMessage { target, message }) if message.level == "error" => {
                    let files =
                        message.files().iter().map(|file| shadow.original_of(file)).collect();
                    let root = shadow.original_of(&target.src_path);
                    built.errors.push(CompilerError { message: message.message, root, files });
                }
                _ => {}
            }
        }
        built.status = child.wait()?;
        Ok(built)
    }

    /// The instrumented files that the errors may be due to, by index, each with an error.
    fn blame(&self, errors: &[CompilerError]) -> BTreeMap<usize, String> {
        let untouched = plan::untouched_files(&self.program, &self.memory);
        let is_ours =
            |path: &PathBuf| self.program.files.iter().any(|file| file.place.path == *path);
        let placed: BTreeSet<_> =
            errors.iter().filter(|e| e.files.iter().any(is_ours)).map(|e| &e.root).collect();
        let mut blamed = BTreeMap::new();
        for error in errors {
            for (index, file) in self.program.files.iter().enumerate() {
                // If no error of a crate names a file, the fault may be in any of them.
                let is_suspect = error.files.contains(&file.place.path)
                    || !placed.contains(&error.root) && file.roots.contains(&error.root);
                if is_suspect && !untouched.contains(&file.place.path) {
                    blamed.entry(index).or_insert_with(|| error.message.clone());
                }
            }
        }
        blamed
    }
}

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Message {
    CompilerArtifact { target: Target, profile: Profile, executable: Option<PathBuf> },
    CompilerMessage { target: Target, message: Diagnostic },
}

#[derive(Deserialize)]
struct Target {
    src_path: PathBuf,
}

#[derive(Deserialize)]
struct Profile {
    test: bool,
}

#[derive(Deserialize)]
struct Diagnostic {
    message: String,
    level: String,
    spans: Vec<Span>,
    children: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Span {
    file_name: PathBuf,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

impl Diagnostic {
    /// The files that it points at, through any macros. Its notes count where they show why
    /// a future is not `Send`, which a timer in another file can be the cause of.
    fn files(&self) -> Vec<PathBuf> {
        let notes = self.children.iter().filter(|_| self.message.contains("between threads"));
        let spans = self.spans.iter().chain(notes.flat_map(|note| &note.spans));
        let callers = |span| {
            std::iter::successors(Some(span), |span: &&Span| Some(&span.expansion.as_ref()?.span))
        };
        spans.flat_map(callers).map(|span| span.file_name.clone()).collect()
    }
}

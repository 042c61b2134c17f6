//! A Cargo command that builds with timers. If the toolchain is too old for timers, it makes a
//! plain build and samples that.

use std::path::Path;
use std::process::Command;
use std::{env, thread};

use anyhow::{Context, Result};
use tau_instrument::{Build, Project, Toolchain, Workspace};

use super::arguments::{CargoArguments, Verb};
use super::flags::Flags;
use super::runs::latest_run;
use super::{sampler, say};
use crate::commands::record::injection;

pub struct Job<'a> {
    pub verb: Verb,
    pub flags: &'a Flags,
    pub cargo: &'a CargoArguments,
    pub workspace: Workspace,
    /// `None` if the toolchain is too old for the runtime.
    pub build: Option<Build>,
}

/// The workspace that Cargo would use in `folder`.
pub fn workspace_in(folder: &Path, cargo: &CargoArguments) -> Result<Workspace> {
    let manifest = cargo.path("--manifest-path");
    let mut workspace = Workspace::find(folder, manifest.as_deref(), &cargo.for_resolving())?;
    if let Some(target) = cargo.path("--target-dir") {
        workspace.output = std::path::absolute(target)?.join("tau");
    }
    Ok(workspace)
}

impl<'a> Job<'a> {
    /// `find` gives the workspace. It runs while the compiler is asked for its version.
    pub fn new(
        verb: Verb,
        flags: &'a Flags,
        cargo: &'a CargoArguments,
        find: impl FnOnce() -> Result<Workspace>,
    ) -> Result<Self> {
        let (workspace, toolchain) = thread::scope(|scope| {
            let toolchain =
                scope.spawn(|| Toolchain::find(&env::current_dir()?, &cargo.values("--config")));
            (find(), toolchain.join().expect("it does not panic"))
        });
        let (workspace, toolchain) = (workspace?, toolchain?);
        if toolchain.is_too_old() {
            say(&format!(
                "timers need Rust 1.{} and this is {}, so the build is plain: its samples show where the time goes, but count no calls",
                tau_bundle::OLDEST_RUST,
                toolchain.version()
            ));
            workspace.prepare_output()?;
            return Ok(Self { verb, flags, cargo, workspace, build: None });
        }
        let options = flags.options(cargo);
        if flags.refine {
            let run = latest_run(&workspace)
                .context("--refine needs a run to learn from: run once without it")?;
            let has_samples = !tau_model::runfile::sample_files(&run).is_empty();
            let mut reader = tau_input::open(Some(&run))?;
            Project::read(workspace.clone(), &options)?.refine(&mut *reader, has_samples)?;
        }
        let build =
            Build::new(workspace.clone(), &toolchain, options, flags.for_build(verb, cargo))?;
        if build.needs_runtime() && !cargo.is_quiet() {
            say(&format!(
                "the first build with Rust {} also compiles the runtime, for all workspaces",
                toolchain.version()
            ));
        }
        Ok(Self { verb, flags, cargo, workspace, build: Some(build) })
    }

    /// Whether Cargo has failed in a way that a new job will avoid. If so, it tells the user.
    pub fn needs_retry(&self) -> bool {
        let needs_retry = self.build.as_ref().is_some_and(Build::needs_retry);
        if needs_retry {
            say("building again, with fewer crates timed");
        }
        needs_retry
    }

    /// The command that the user asked for, recording as the run `id` in `folder`.
    pub fn command(&self, folder: &Path, id: &str) -> Result<Command> {
        let mut command = match &self.build {
            Some(build) => build.cargo(self.verb.words()),
            None => self.workspace.cargo(self.verb.words()),
        };
        if self.build.is_none() && self.verb != Verb::Build {
            sampler::attach(&mut command, self.flags, &self.workspace.output)?;
        }
        if self.build.is_none() {
            // Samples need the debug information for their lines and inlined functions.
            let lines =
                [("CARGO_PROFILE_RELEASE_DEBUG", "1"), ("CARGO_PROFILE_RELEASE_STRIP", "false")];
            command.envs(lines.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
        }
        // Criterion would otherwise keep timed runs as the baseline of plain ones.
        if env::var_os("CRITERION_HOME").is_none() {
            command.env("CRITERION_HOME", self.workspace.output.join("criterion"));
        }
        if self.build.is_some() && self.verb != Verb::Build {
            injection::inject(&mut command, []);
        }
        command.args(self.cargo.passed_on()).envs(self.flags.settings());
        command.env("PROFILEDIR", folder).env("TAU_RUN_ID", id);
        Ok(command)
    }
}

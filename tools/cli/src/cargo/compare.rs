//! `cargo tau compare`: builds two commits and runs them in turns.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use tau_analysis::diff::MOST_RUNS_FACTOR;
use tau_instrument::Project;

use super::arguments::Verb;
use super::job::{Job, workspace_in};
use super::revision::Repository;
use super::runs::recorded_run;
use super::{Command, say};
use crate::commands::reports::diff::DiffFlags;

const METRICS: &str = "TAU_METRICS";
/// Cargo reads these files from the current folder and those above it. So both commits are built
/// with the user's copies, and not with their own.
const SETTINGS: [&str; 4] =
    ["rust-toolchain.toml", "rust-toolchain", ".cargo/config.toml", ".cargo/config"];
const WRONG_COMMAND: &str =
    "after `--` comes `run`, `test` or `bench`, as in `-- run --release -p sim -- case.toml`";

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  cargo tau compare origin/main HEAD --fail-over 5% -- run --release -p sim -- ci.toml"
)]
pub struct Compare {
    /// The commit to start from
    before: String,
    /// The commit to judge
    after: String,
    /// How many times each is run
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The most runs of each, while they are too noisy to decide [default: 8 times --runs]
    #[arg(long, value_name = "RUNS")]
    max_runs: Option<usize>,
    #[command(flatten)]
    diff: DiffFlags,
    /// The `cargo tau` command to measure: run, test or bench [default: run --release]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// One of the two commits, built.
struct Side<'a> {
    revision: &'a str,
    job: Job<'a>,
    /// Where its runs go.
    folder: PathBuf,
}

impl Compare {
    pub fn run(self) -> Result<ExitCode> {
        self.diff.check()?;
        let default = ["run".into(), "--release".into()];
        let words = if self.command.is_empty() { &default[..] } else { &self.command };
        ensure!(["run", "test", "bench"].iter().any(|verb| words[0] == *verb), WRONG_COMMAND);
        let (mut command, cargo) = super::parse(words);
        let (verb, flags) = match &mut command {
            Command::Run(flags) => (Verb::Run, flags),
            Command::Test(flags) => (Verb::Test, flags),
            Command::Bench(flags) => (Verb::Bench, flags),
            _ => bail!(WRONG_COMMAND),
        };
        ensure!(!flags.refine, "--refine would time different functions on the two sides");
        flags.exact_counts |= self.diff.counts_only;
        let flags = &*flags;
        let manifest = cargo.path("--manifest-path");
        ensure!(
            manifest.is_none_or(|path| path.is_relative()),
            "--manifest-path must be relative, so that it holds in each commit"
        );

        let repository = Repository::here()?;
        let commits = [repository.commit(&self.before)?, repository.commit(&self.after)?];
        let top = workspace_in(".".as_ref(), &cargo)?.prepare_output()?.join("compare");
        // The names `old` and `new` have the same length, so that the paths in the two programs do
        // too, and their memory is laid out alike.
        let read_copy = |name: &str, commit: &str| {
            let tree = top.join(name).join("tree");
            repository.copy(commit, &tree)?;
            let mut workspace = workspace_in(&tree.join(&repository.prefix), &cargo)?;
            workspace.output = top.join(name).join("build");
            // Run both in the user's current folder, so that they read the same input files.
            workspace.current_folder = std::env::current_dir()?;
            Project::read(workspace, &flags.options(&cargo))
        };
        let (mut old, mut new) = (read_copy("old", &commits[0])?, read_copy("new", &commits[1])?);
        for file in repository.prefix.ancestors().flat_map(|at| SETTINGS.map(|name| at.join(name)))
        {
            let text = |side| fs::read(top.join(side).join("tree").join(&file)).ok();
            if text("old") != text("new") {
                let file = file.display();
                say(&format!(
                    "warning: the commits differ in {file}, but both are built with the toolchain and configuration of this folder"
                ));
            }
        }
        old.time_as_much_as(&new);
        new.time_as_much_as(&old);
        let side = |project: Project, revision, commit: &str| -> Result<Side> {
            let folder = project.workspace.output.with_file_name("runs");
            remove_earlier_runs(&folder)
                .with_context(|| format!("cannot empty {}", folder.display()))?;
            say(&format!(
                "building {revision} ({}), and running it once to warm up",
                &commit[..12]
            ));
            loop {
                let mut job = Job::new(verb, flags, &cargo, || Ok(project.workspace.clone()))?;
                job.build.as_mut().map(|build| build.follow(&project)).transpose()?;
                let side = Side { revision, job, folder: folder.clone() };
                let warm_up = side.run(0);
                if !side.job.needs_retry() {
                    project.notes().iter().for_each(|note| say(note));
                    return warm_up.map(|_| side);
                }
            }
        };
        let sides = [side(old, &self.before, &commits[0])?, side(new, &self.after, &commits[1])?];

        say(&format!("running each {}, in turns", tau_text::plural(self.runs.into(), "time")));
        let (mut runs, mut wanted) = ([Vec::new(), Vec::new()], self.runs as usize);
        let limit = self.max_runs.unwrap_or(MOST_RUNS_FACTOR * wanted);
        loop {
            for round in runs[0].len() + 1..=wanted {
                // Alternate which commit runs first, so that a drift in the machine's speed favours
                // neither.
                for index in if round % 2 == 0 { [0, 1] } else { [1, 0] } {
                    runs[index].push(sides[index].run(round)?);
                }
            }
            let (diff, problems) = self.diff.compare(&runs[0], &runs[1])?;
            let Some(more) = diff.runs_wanted(limit) else {
                return self.diff.print(&diff, &problems);
            };
            say(&format!("{wanted} runs are too noisy to decide; going on to {more}"));
            wanted = more;
        }
    }
}

impl Side<'_> {
    /// Runs it once, and returns the run's folder. Its output is shown only if it fails.
    fn run(&self, round: usize) -> Result<PathBuf> {
        let id = format!("round-{round}");
        let mut command = self.job.command(&self.folder, &id)?;
        // Record CPU time too, unless the user chose the metrics. The comparison falls back on it
        // when other programs were competing for the processor.
        let is_chosen = command.get_envs().any(|(name, _)| name == METRICS);
        if !is_chosen && crate::environment::variable(METRICS).is_none() {
            command.env(METRICS, "TIME,CPU_TIME");
        }
        let output = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .output()
            .context("cannot start cargo")?;
        if !output.status.success() {
            io::copy(&mut output.stderr.as_slice(), &mut io::stderr())?;
            bail!("{} failed ({})", self.revision, output.status);
        }
        recorded_run(&self.folder, &id)
    }
}

fn remove_earlier_runs(folder: &Path) -> io::Result<()> {
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}

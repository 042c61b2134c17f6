//! A workspace that has been read, with a decision for each of its functions.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use tau_model::ProfileReader;

use crate::compile::Built;
use crate::database::{Tally, probe_cost};
use crate::plan::refine;
use crate::plan::{self, Config, Decision, Memory, Pattern, Reason};
use crate::program::Program;
use crate::shadow::Shadow;
use crate::workspace::Workspace;

/// What the command line adds to `tau.toml`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The dependencies to instrument too.
    pub also: Vec<String>,
    /// Patterns of the functions whose loops are timed.
    pub loops: Vec<String>,
    /// One of TAU's selection files.
    pub select_file: Option<PathBuf>,
    /// Arguments, such as `--offline`, for any Cargo command that resolves dependencies.
    pub resolving: Vec<OsString>,
}

/// A workspace that has been read, with a decision for each of its functions.
pub struct Project {
    /// The workspace.
    pub workspace: Workspace,
    pub(crate) program: Program,
    pub(crate) memory: Memory,
    pub(crate) decisions: Vec<Decision>,
    config: Config,
    small: Vec<Option<Reason>>,
}

/// How many functions there are of each kind.
#[derive(Default)]
pub struct Census {
    /// The number that are timed.
    pub timed: u64,
    /// The number of crates that those are in.
    pub crates: u64,
    /// The number that are not, for each reason.
    pub skipped: BTreeMap<Reason, u64>,
}

impl Project {
    /// Reads the source, and decides as the last build did.
    pub fn read(mut workspace: Workspace, options: &Options) -> Result<Self> {
        let mut config = Config::read(&workspace.root, options.select_file.as_deref())?;
        config.loops.0.extend(options.loops.iter().cloned().map(Pattern::from));
        if !options.also.is_empty() {
            let resolved = Shadow::resolve(&workspace, &options.resolving)?;
            workspace.take_in(&options.also, &resolved)?;
        }
        let program = Program::read(&workspace)?;
        let memory = Memory::read(&workspace.output);
        let small = plan::find_small(&program);
        let mut project = Self { workspace, program, memory, decisions: Vec::new(), config, small };
        project.decide();
        Ok(project)
    }

    pub(crate) fn decide(&mut self) {
        let Self { workspace, program, config, memory, small, .. } = self;
        self.decisions = plan::decide(workspace, program, config, memory, small);
    }

    /// Times what is tiny or thin here but not in another version of the program, so that an edit
    /// does not make a function seem new or gone.
    pub fn time_as_much_as(&mut self, other: &Self) {
        let timed = other.decisions.iter().filter(|decision| decision.skipped.is_none());
        let timed: HashSet<_> = timed.map(|decision| &decision.path).collect();
        for (small, decision) in self.small.iter_mut().zip(&self.decisions) {
            small.take_if(|_| timed.contains(&decision.path));
        }
        self.decide();
    }

    /// Times again what an earlier build left out by [`Project::refine`].
    pub fn unrefine(&mut self) {
        if std::mem::take(&mut self.memory.is_refined) {
            self.decide();
        }
    }

    /// Leaves out the functions that this profile, or an earlier one, shows not to be worth a timer.
    pub fn refine(&mut self, reader: &mut dyn ProfileReader) {
        let tally = Tally::of(reader);
        let run = reader.run();
        let (keys, observed): (Vec<_>, Vec<_>) =
            tally.per_timer(run, self).into_iter().map(|(key, o)| (key.to_owned(), o)).unzip();
        let cost = probe_cost(run);
        let left_out = refine::leave_out(&observed, tally.busy, cost.inside + cost.outside);
        for key in &keys {
            self.memory.not_worth_timing.remove(key);
        }
        self.memory.not_worth_timing.extend(left_out.into_iter().map(|index| keys[index].clone()));
        let often_timed = keys.into_iter().zip(observed).filter(|(_, it)| it.is_often_timed());
        self.memory.often_timed = often_timed.map(|(key, _)| key).collect();
        self.memory.is_refined = true;
        self.decide();
    }

    /// Counts the functions of the crates that a build took in.
    pub fn census(&self, built: &Built) -> Census {
        let (mut census, mut crates) = (Census::default(), HashSet::new());
        for ((file, function), decision) in self.program.functions().zip(&self.decisions) {
            let root = file.roots.iter().find(|root| built.roots.contains(*root));
            if root.is_none() || (function.is_test || file.place.is_test) && !built.has_tests {
                continue;
            }
            if let Some(reason) = decision.skipped {
                *census.skipped.entry(reason).or_default() += 1;
            } else {
                census.timed += 1;
                crates.insert(root);
            }
        }
        Census { crates: crates.len() as u64, ..census }
    }

    /// What the user should know: files built as they are, and requests that had no effect.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.workspace.notes.clone();
        for file in &self.program.files {
            let shown = self.workspace.shown(&file.place.path).display();
            if let Some(error) = &file.error {
                notes
                    .push(format!("{shown} is built as it is, since it cannot be parsed: {error}"));
            } else if let Some(cause) = self.memory.failure_of(file) {
                notes.push(format!(
                    "{shown} is built as it is, since it fails with timers: {cause}"
                ));
            }
        }
        for pattern in self.config.patterns() {
            let mut functions = self.program.functions();
            let shown = |path| self.workspace.shown(path).to_string_lossy();
            if !functions
                .any(|(file, f)| pattern.matches(&file.path_of(f), &shown(&file.place.path)))
            {
                let paths = self.decisions.iter().map(|decision| decision.path.as_str());
                let hint = tau_analysis::did_you_mean(pattern, paths);
                notes.push(format!("the pattern `{pattern}` matches no function{hint}"));
            }
        }
        let ignored = self.config.ignored_commands();
        notes.extend(ignored.map(|line| {
            format!("of a selection file's commands only `loops` is carried out, not `{line}`")
        }));
        notes
    }
}

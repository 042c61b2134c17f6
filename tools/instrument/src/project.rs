//! A workspace that has been read, with a decision for each of its functions.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tau_model::ProfileReader;

use crate::database::Tally;
use crate::plan::{self, Config, Decision, Failures, Pattern, Refinement, refine};
use crate::program::Program;
use crate::workspace::Workspace;

/// What the command line adds to `tau.toml`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// The dependencies to instrument too, each as `NAME` or `NAME@VERSION`.
    pub also: Vec<String>,
    /// Patterns of the functions whose loops are timed.
    pub loops: Vec<String>,
    /// One of TAU's selection files.
    pub select_file: Option<PathBuf>,
    /// Whether tiny functions get probes too.
    pub exact_counts: bool,
    /// Cargo's options, such as `--offline`, that bear on how dependencies are resolved.
    pub resolving: Vec<OsString>,
}

impl Options {
    /// The workspace's `tau.toml`, with these options added.
    pub(crate) fn config(&self, workspace: &Workspace) -> Result<Config> {
        let select_file = self.select_file.as_ref().map(|file| workspace.current_folder.join(file));
        let mut config = Config::read(&workspace.root, select_file.as_deref())?;
        config.loops.0.extend(self.loops.iter().cloned().map(Pattern::from));
        config.counts_exactly = self.exact_counts;
        Ok(config)
    }
}

/// A workspace that has been read, with a decision for each of its functions.
pub struct Project {
    /// The workspace.
    pub workspace: Workspace,
    pub(crate) program: Program,
    pub(crate) refinement: Refinement,
    pub(crate) failures: Failures,
    /// For each function, whether it is tiny.
    pub(crate) tiny: Vec<bool>,
    pub(crate) decisions: Vec<Decision>,
    config: Config,
}

impl Project {
    /// Reads the source, and decides as the last build did.
    pub fn read(mut workspace: Workspace, options: &Options) -> Result<Self> {
        if !options.also.is_empty() {
            let resolved = workspace.resolve(&options.resolving)?;
            workspace.add_dependencies(&options.also, &resolved)?;
        }
        let (program, refinement) =
            (Program::read(&workspace)?, Refinement::read(&workspace.output));
        let tiny = plan::find_tiny(&program);
        Self::new(workspace, options, program, refinement, tiny)
    }

    pub(crate) fn new(
        workspace: Workspace,
        options: &Options,
        program: Program,
        refinement: Refinement,
        tiny: Vec<bool>,
    ) -> Result<Self> {
        let config = options.config(&workspace)?;
        let (failures, decisions) = (Failures::read(&workspace.output), Vec::new());
        let mut project =
            Self { workspace, program, refinement, failures, tiny, decisions, config };
        project.decide();
        Ok(project)
    }

    pub(crate) fn decide(&mut self) {
        let Self { workspace, program, config, refinement, tiny, .. } = &*self;
        self.decisions =
            plan::decide(workspace, program, config, refinement, tiny, &self.untouched());
    }

    /// The files that are built as they are.
    pub(crate) fn untouched(&self) -> HashSet<PathBuf> {
        let files = self.program.files.iter();
        let failed =
            files.filter(|file| file.error.is_some() || self.failures.cause(file).is_some());
        let files = failed.chain(self.program.files_read_as_data());
        files.map(|file| file.place.path.clone()).collect()
    }

    /// Also times the functions that are tiny here but not in `other`, another version of
    /// the program. Otherwise a small edit could make a function seem new or removed in a
    /// comparison.
    pub fn time_as_much_as(&mut self, other: &Self) {
        let timed = other.decisions.iter().filter(|decision| decision.skipped.is_none());
        let timed: HashSet<_> = timed.map(|decision| &decision.path).collect();
        for (tiny, decision) in self.tiny.iter_mut().zip(&self.decisions) {
            *tiny &= !timed.contains(&decision.path);
        }
        self.decide();
    }

    /// Notes, for the next refined build, the functions that this profile or an earlier one shows
    /// not to be worth a timer.
    pub fn refine(mut self, reader: &mut dyn ProfileReader, has_samples: bool) -> Result<()> {
        let tally = Tally::of(reader);
        let run = reader.run();
        let (keys, observed): (Vec<_>, Vec<_>) =
            tally.per_timer(run, &self).into_iter().map(|(key, o)| (key.to_owned(), o)).unzip();
        let left_out = refine::leave_out(&observed, tally.busy, has_samples);
        for key in &keys {
            self.refinement.not_worth_timing.remove(key);
        }
        self.refinement
            .not_worth_timing
            .extend(left_out.into_iter().map(|index| keys[index].clone()));
        self.refinement.write(&self.workspace.output)
    }

    /// What the user should know: files built as they are, and requests that had no effect.
    pub fn notes(&self) -> Vec<String> {
        [self.workspace.notes.clone(), self.notes_on_files(), self.notes_on_requests()].concat()
    }

    pub(crate) fn notes_on_files(&self) -> Vec<String> {
        let read_as_data: HashSet<_> =
            self.program.files_read_as_data().map(|f| &f.place.path).collect();
        let notes = self.program.files.iter().filter_map(|file| {
            let reason = match (&file.error, self.failures.cause(file)) {
                (Some(error), _) => format!("it cannot be parsed: {error}"),
                (_, Some(cause)) => format!("it fails with timers: {cause}"),
                _ if read_as_data.contains(&file.place.path) => {
                    "a macro may include its text".into()
                }
                _ => return None,
            };
            let shown = self.workspace.shown(&file.place.path).display();
            Some(format!("{shown} is built as it is, since {reason}"))
        });
        notes.collect()
    }

    pub(crate) fn notes_on_requests(&self) -> Vec<String> {
        let mut notes = Vec::new();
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

//! `cargo tau browse`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use tau_browse::Browser;
use tau_instrument::Database;
use tau_instrument::database::Tally;

use super::runs::latest_run;
use crate::common::Output;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cargo tau browse calls Halo::pack\n  cargo tau browse types --dot | dot -Tsvg > types.svg"
)]
pub struct Browse {
    view: View,
    /// Only what this picks: a path such as `Stencil::*`, or a file
    pattern: Option<String>,
    /// Take the times from this run [default: the latest, if there is one]
    #[arg(long, value_name = "RUN")]
    run: Option<PathBuf>,
    /// Show the source alone, whatever runs there are
    #[arg(long, conflicts_with = "run")]
    no_run: bool,
    /// Show the code of tests and benchmarks too
    #[arg(long)]
    tests: bool,
    /// Show the text of each function (`files` only)
    #[arg(long)]
    source: bool,
    /// Print a graph for Graphviz
    #[arg(long, conflicts_with = "json")]
    dot: bool,
    #[command(flatten)]
    project: super::ProjectArgs,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum View {
    /// The call graph; with a pattern, callers as well as callees
    Calls,
    /// Traits, their supertraits and the types that implement them
    Types,
    /// Files, modules, types and their functions
    Files,
    /// Generic functions and the instantiations that a run saw
    Generics,
}

impl Browse {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        ensure!(!self.source || self.view == View::Files, "--source goes with `browse files`");
        let project = self.project.read()?;
        let mut database = Database::of(&project);
        let mut problems = Vec::new();
        if let Some(run) =
            self.run.or_else(|| latest_run(&project.workspace)).filter(|_| !self.no_run)
        {
            let mut reader = tau_input::open(Some(&run))?;
            let tally = Tally::of(&mut *reader);
            database.join(reader.run(), &tally);
            problems.clone_from(&reader.run().problems);
        }
        let browser =
            Browser { database: &database, pattern: self.pattern.as_deref(), tests: self.tests };
        let listing = match self.view {
            View::Calls => browser.calls(),
            View::Types => browser.types(),
            View::Files => browser.files(self.source),
            View::Generics => browser.generics(),
        };
        if let Some(pattern) = self.pattern.as_ref().filter(|_| listing.nodes.is_empty()) {
            let functions = database.functions.iter().map(|function| function.path.as_str());
            let hint =
                tau_analysis::did_you_mean(pattern, functions.filter(|_| self.view == View::Calls));
            bail!("nothing matches `{pattern}`{hint}; `*` stands for any text");
        }
        if listing.nodes.is_empty() {
            super::say("the workspace has nothing of this kind");
        }
        self.output.print("browse", &listing, &problems, |out, width| {
            if self.dot {
                tau_browse::write_dot(&listing, out)
            } else {
                tau_browse::write_text(&listing, out, width)
            }
        })
    }
}

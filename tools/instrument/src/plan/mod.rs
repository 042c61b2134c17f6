//! Decides, for each function, whether it is timed, and in which groups.

mod config;
mod pattern;
pub mod refine;
mod refinement;
mod tiny;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) use config::Config;
pub use pattern::Pattern;
pub(crate) use refinement::{Failures, Refinement};
pub(crate) use tiny::find as find_tiny;

use crate::outline::{Form, Function, Statement};
use crate::program::{Program, SourceFile};
use crate::workspace::Workspace;

/// Why a function is not timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// It does only a few nanoseconds of work, including its callees.
    Tiny,
    /// It is a `const fn`.
    Const,
    /// Its text is part of a macro's definition or input.
    InMacro,
    /// It is naked, or part of an allocator or a panic handler.
    LowLevel,
    /// It is under `#[tau_profile(skip)]`.
    MarkedSkip,
    /// `tau.toml` or a selection file excludes it.
    Excluded,
    /// A profile showed that its probe costs too much.
    Refined,
    /// Its file is compiled unchanged, without timers.
    FileAsItIs,
}

impl Reason {
    /// The reason in a word or a few.
    pub fn words(self) -> &'static str {
        match self {
            Self::Tiny => "tiny",
            Self::Const => "const fn",
            Self::InMacro => "inside macros",
            Self::LowLevel => "naked, allocator or panic handler",
            Self::MarkedSkip => "marked skip",
            Self::Excluded => "excluded",
            Self::Refined => "found too costly",
            Self::FileAsItIs => "in a file built as it is",
        }
    }
}

/// What is done with one function.
pub(crate) struct Decision {
    pub path: String,
    /// A name for it that survives edits to its file.
    pub key: String,
    pub skipped: Option<Reason>,
    pub groups: Vec<String>,
    pub times_loops: bool,
    /// One for each `scope!` in it.
    pub scopes: Vec<ScopeDecision>,
}

/// What is done with a timer that is written by hand inside a function.
pub(crate) struct ScopeDecision {
    /// A name for it that survives edits around it.
    pub key: String,
    pub place: Statement,
    pub is_left_out: bool,
}

/// Makes one decision for each of [`Program::functions`]. `tiny` is the result of [`find_tiny`],
/// and `untouched` holds the files that are compiled without timers.
pub(crate) fn decide(
    workspace: &Workspace,
    program: &Program,
    config: &Config,
    refinement: &Refinement,
    tiny: &[bool],
    untouched: &HashSet<PathBuf>,
) -> Vec<Decision> {
    let mut times_seen = HashMap::<String, u32>::new();
    let mut numbered = |name: String| {
        let number = times_seen.entry(name.clone()).and_modify(|n| *n += 1).or_default();
        format!("{name} {number}")
    };
    let decide = |((file, function), &is_tiny): ((&SourceFile, &Function), &bool)| {
        let path = file.path_of(function);
        let shown = workspace.shown(&file.place.path).to_string_lossy();
        let key = numbered(format!("{shown} {path}"));
        let is_excluded = config.excludes(&path, &shown);
        let times_loops = function.body.has_loop && config.times_loops_of(&path, &shown);
        let is_untouched = untouched.contains(&file.place.path);
        let is_wanted = config.insists_on(&path, &shown);
        let leaves_out = |key: &str| !is_untouched && !is_wanted && refinement.leaves_out(key);
        let skipped = match function.form {
            Form::TimedByHand(_) => leaves_out(&key).then_some(Reason::Refined),
            Form::SkippedByHand => Some(Reason::MarkedSkip),
            Form::Const => Some(Reason::Const),
            Form::InMacro => Some(Reason::InMacro),
            Form::LowLevel => Some(Reason::LowLevel),
            _ if is_untouched => Some(Reason::FileAsItIs),
            _ if is_excluded => Some(Reason::Excluded),
            _ if is_wanted => None,
            _ if is_tiny && !config.counts_exactly => Some(Reason::Tiny),
            _ if leaves_out(&key) => Some(Reason::Refined),
            _ => None,
        };
        let times_loops = times_loops && matches!(skipped, None | Some(Reason::Refined));
        let modules = file.place.module.iter().chain(&function.modules).map(String::as_str);
        let groups = distinct(config.groups_of(&path, &shown).chain(modules));
        let scope = |place: &Statement| {
            let key = numbered(format!("{key} {}", &file.text[place.bytes.clone()]));
            ScopeDecision { is_left_out: leaves_out(&key), key, place: place.clone() }
        };
        // In a package that does not depend on the runtime, `scope!` is some other crate's macro.
        let has_scopes = workspace.packages[file.place.package].uses(tau_bundle::RUNTIME);
        let scopes = function.body.scopes.iter().filter(|_| has_scopes).map(scope).collect();
        Decision { path, key, skipped, groups, times_loops, scopes }
    };
    program.functions().zip(tiny).map(decide).collect()
}

fn distinct<'a>(groups: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut found = Vec::<String>::new();
    for group in groups {
        if !found.iter().any(|known| tau_model::groups::same(known, group)) {
            found.push(group.to_owned());
        }
    }
    found
}

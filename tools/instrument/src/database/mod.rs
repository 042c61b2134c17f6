//! The program database: a workspace's files, functions, types and calls, with the times of a
//! run if it is joined with one. Ids are indices, and times are in nanoseconds.

mod join;
mod tally;
mod traits;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use tally::Tally;

use crate::plan::Reason;
use crate::project::{Options, Project};
use crate::resolve::Resolver;
use crate::workspace::Workspace;

/// A call whose name fits more functions than this is left out of the call graph, because the
/// guesses would mostly be wrong.
const MAX_GUESSES: usize = 6;

/// Names that are common in the standard library. A call of one is left out of the call graph,
/// unless its target is certain.
const COMMON: &str = "as_bytes as_mut as_ref as_slice as_str clear clone cmp collect contains count \
    default deref drop eq extend filter find first flush fmt from get get_mut hash insert into \
    into_iter is_empty iter iter_mut join last len map max min new next parse pop push read remove \
    sum take to_owned to_string unwrap write write_all";

/// All that is known of a workspace's source.
#[derive(Clone, Debug, Serialize)]
pub struct Database {
    /// The folder that the files' paths start from.
    pub root: PathBuf,
    /// Whether it was joined with a run.
    pub measured: bool,
    /// The source files.
    pub files: Vec<File>,
    /// The functions that have a body.
    pub functions: Vec<Function>,
    /// The types.
    pub types: Vec<Type>,
    /// The traits that are defined or implemented here.
    pub traits: Vec<Trait>,
    /// The edges of the call graph.
    pub calls: Vec<Call>,
}

/// A source file.
#[derive(Clone, Debug, Serialize)]
pub struct File {
    /// Its path from the root, or an absolute one outside the workspace.
    pub path: String,
    /// The path of its module, which starts with the crate's name.
    pub module: String,
    /// How many lines it has.
    pub lines: u32,
}

/// A function or method.
#[derive(Clone, Debug, Serialize)]
pub struct Function {
    /// Its full path, such as `sim::field::Field::fill`.
    pub path: String,
    /// Its file.
    pub file: usize,
    /// The line of its name.
    pub line: u32,
    /// The line of its closing brace.
    pub end_line: u32,
    /// The type or trait that it is a member of.
    pub owner: Option<String>,
    /// The trait that it implements a method of.
    pub implements: Option<String>,
    /// Whether it is compiled once for each instantiation.
    pub generic: bool,
    /// Whether it is an `async fn`.
    #[serde(rename = "async")]
    pub is_async: bool,
    /// Whether it exists only for tests and benchmarks.
    pub test: bool,
    /// The groups that `cargo tau` puts it in.
    pub groups: Vec<String>,
    /// Why `cargo tau` does not time it, if it does not.
    pub skipped: Option<Reason>,
    /// What it cost in the run, if it has a row there.
    pub cost: Option<Cost>,
    /// The rows of a generic function, the costliest first.
    pub instantiations: Vec<Instantiation>,
    /// Whether the user put `tau_profile` on it, in which case its timer may have any name.
    #[serde(skip)]
    timed_by_hand: bool,
}

/// What a function cost, over all threads.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Cost {
    /// Its calls, unless it has no probe and is known only from native stacks.
    pub calls: Option<u64>,
    /// The time in it.
    pub exclusive: f64,
    /// The time in it and its callees.
    pub inclusive: f64,
}

/// One instantiation of a generic function.
#[derive(Clone, Debug, Serialize)]
pub struct Instantiation {
    /// Its full name.
    pub name: String,
    /// What it cost.
    pub cost: Cost,
}

/// A struct, enum, union or alias.
#[derive(Clone, Debug, Serialize)]
pub struct Type {
    /// Its full path.
    pub path: String,
    /// `struct`, `enum`, `union` or `alias`.
    pub kind: &'static str,
    /// Its file.
    pub file: usize,
    /// The line of its name.
    pub line: u32,
}

/// A trait.
#[derive(Clone, Debug, Serialize)]
pub struct Trait {
    /// Its full path, or only its name if it is defined elsewhere.
    pub path: String,
    /// Its file, if it is defined here.
    pub file: Option<usize>,
    /// The line of its name, or 0.
    pub line: u32,
    /// The `path` of each supertrait.
    pub supertraits: Vec<String>,
    /// Its implementations, written or derived.
    pub implementors: Vec<Implementor>,
}

/// A type that implements a trait.
#[derive(Clone, Debug, Serialize)]
pub struct Implementor {
    /// The type as it is written.
    #[serde(rename = "type")]
    pub name: String,
    /// The file of the `impl` or `derive`.
    pub file: usize,
    /// Its line.
    pub line: u32,
}

/// An edge of the call graph.
#[derive(Clone, Debug, Serialize)]
pub struct Call {
    /// The function that calls.
    pub caller: usize,
    /// The function that is called.
    pub callee: usize,
    /// Whether the call is guessed from a name alone.
    pub guessed: bool,
    /// How often the run made this call, if it did.
    pub calls: Option<u64>,
}

impl Database {
    /// The database of the workspace that `folder` is in.
    pub fn of_workspace(folder: &Path) -> anyhow::Result<Self> {
        Ok(Self::of(&Project::read(Workspace::find(folder, None, &[])?, &Options::default())?))
    }

    /// The database of a project.
    pub fn of(project: &Project) -> Self {
        let mut database = Self {
            root: project.workspace.root.clone(),
            measured: false,
            files: Vec::new(),
            functions: Vec::new(),
            types: Vec::new(),
            traits: traits::collect(&project.program),
            calls: static_calls(&Resolver::new(&project.program)),
        };
        let mut decisions = project.decisions.iter();
        for (id, file) in project.program.files.iter().enumerate() {
            database.files.push(File {
                path: project.workspace.shown(&file.place.path).to_string_lossy().into_owned(),
                module: file.path_to(&[]),
                lines: file.text.lines().count() as u32,
            });
            let types = file.outline.types.iter();
            database.types.extend(types.map(|t| Type {
                path: file.path_to(&t.path),
                kind: t.kind,
                file: id,
                line: t.line,
            }));
            for (function, decision) in file.outline.functions.iter().zip(&mut decisions) {
                database.functions.push(Function {
                    path: file.path_of(function),
                    file: id,
                    line: function.line,
                    end_line: function.end_line,
                    owner: function.owner.clone(),
                    implements: function.implements.clone(),
                    generic: function.is_generic,
                    is_async: function.is_async,
                    test: function.is_test || file.place.is_test,
                    groups: decision.groups.clone(),
                    skipped: decision.skipped,
                    cost: None,
                    instantiations: Vec::new(),
                    timed_by_hand: matches!(function.form, crate::outline::Form::TimedByHand(_)),
                });
            }
        }
        database
    }

    /// Whether the run shows that a function was never called.
    pub fn never_ran(&self, function: &Function) -> bool {
        self.measured && function.skipped.is_none() && function.cost.is_none()
    }
}

impl Function {
    /// The last name of its path.
    pub fn name(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or_default()
    }
}

fn static_calls(resolver: &Resolver) -> Vec<Call> {
    let mut guessed = BTreeMap::new();
    for (caller, (_, function)) in resolver.functions.iter().enumerate() {
        let resolutions = function.body.calls.iter().filter_map(|call| {
            let is_common = || COMMON.split(' ').any(|name| name == call.callee.name());
            Some(resolver.resolve(caller, &call.callee)).filter(|r| r.is_certain || !is_common())
        });
        for resolution in resolutions.filter(|found| found.candidates.len() <= MAX_GUESSES) {
            for callee in resolution.candidates {
                *guessed.entry((caller, callee)).or_insert(true) &= !resolution.is_certain;
            }
        }
    }
    guessed
        .into_iter()
        .map(|((caller, callee), guessed)| Call { caller, callee, guessed, calls: None })
        .collect()
}

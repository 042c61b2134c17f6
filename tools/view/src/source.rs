//! The `source` parts: the program database of a workspace, and the text of its files.
//!
//! Only the user chooses the workspace, and only its own modules are read. The paths in a run,
//! which may have come from anybody, are not opened here.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use tau_instrument::database::{self, Database, Tally};
use tau_model::{Role, Run};

use crate::names::Names;
use crate::parts::{Cost, Parts};

/// The text of a larger file is not shown.
const MAX_FILE_SIZE: u64 = 4 << 20;

/// A workspace, with the times of a run.
pub struct Sources {
    database: Database,
    timers: Vec<TimerPlace>,
    /// For each of the database's functions, the name by which the page selects it.
    selections: Vec<String>,
}

/// The `source` part. Files and functions are referred to by their indexes.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Database"))]
pub struct Program<'a> {
    /// The path of each file within the workspace.
    files: Vec<&'a str>,
    functions: Vec<SourceFunction<'a>>,
    timers: &'a [TimerPlace],
    traits: Vec<Trait<'a>>,
    calls: Vec<Call>,
    names: Names,
}

/// Where one of the run's functions is. A `scope!` or a loop is inside a function of the source.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct TimerPlace {
    name: String,
    file: usize,
    line: u32,
    #[serde(skip)]
    is_task: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SourceFunction<'a> {
    path: &'a str,
    /// The name of its timer. It is empty if it has none and another function's has its name.
    timer: &'a str,
    file: usize,
    line: u32,
    end_line: u32,
    generic: bool,
    /// Why `cargo tau` does not time it.
    skipped: Option<&'static str>,
    cost: Option<Cost>,
    instantiations: Vec<Instantiation<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Instantiation<'a> {
    name: &'a str,
    cost: Cost,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Trait<'a> {
    path: &'a str,
    /// `None` if it is defined outside the workspace.
    file: Option<usize>,
    line: u32,
    supertraits: &'a [String],
    implementors: Vec<Implementor<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Implementor<'a> {
    name: &'a str,
    file: usize,
    line: u32,
}

/// An edge of the call graph.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Call {
    caller: usize,
    callee: usize,
    /// Whether the callee was only guessed from its name.
    guessed: bool,
    /// How often the run made this call, if it was measured.
    calls: Option<u64>,
}

impl Sources {
    /// The workspace that `folder` is in, with the times of the run at `run`.
    pub fn read(folder: &Path, run: &Path) -> Result<Self> {
        ensure!(folder.is_dir(), "{}: no such folder", folder.display());
        let mut database = Database::of_workspace(folder).context("cannot read the workspace")?;
        let mut reader = tau_input::open(Some(run))?;
        let tally = Tally::of(&mut *reader);
        database.join(reader.run(), &tally);
        let timers = timer_places(reader.run(), &database);
        let timed: FxHashSet<_> = reader.run().regions.iter().map(|r| &r.function).collect();
        let selection = |function: &database::Function| match function.cost {
            Some(_) => timer_of(function, &timers).to_owned(),
            None if timed.contains(&function.path) => String::new(),
            None => function.path.clone(),
        };
        Ok(Self {
            selections: database.functions.iter().map(selection).collect(),
            database,
            timers,
        })
    }

    /// Whether any of its functions ran, so that it is likely the run's own.
    pub fn ran(&self) -> bool {
        self.database.functions.iter().any(|function| function.cost.is_some())
    }

    /// The part `source`. It leaves out the path of the workspace on this machine.
    pub fn program(&self) -> Program<'_> {
        let Database { files, functions, traits, calls, .. } = &self.database;
        let cost = |database::Cost { calls, exclusive, inclusive }| Cost {
            calls: calls.unwrap_or(0),
            exclusive,
            inclusive,
        };
        let functions = functions.iter().zip(&self.selections).map(|(function, timer)| {
            let database::Function { ref path, file, line, end_line, generic, .. } = *function;
            let instantiations = function.instantiations.iter();
            SourceFunction {
                path,
                timer,
                file,
                line,
                end_line,
                generic,
                skipped: function.skipped.map(|reason| reason.words()),
                cost: function.cost.map(cost),
                instantiations: instantiations
                    .map(|one| Instantiation { name: &one.name, cost: cost(one.cost) })
                    .collect(),
            }
        });
        let traits = traits.iter().map(|one| Trait {
            path: &one.path,
            file: one.file,
            line: one.line,
            supertraits: &one.supertraits,
            implementors: (one.implementors.iter())
                .map(|by| Implementor { name: &by.name, file: by.file, line: by.line })
                .collect(),
        });
        let calls = calls.iter().map(|&database::Call { caller, callee, guessed, calls }| Call {
            caller,
            callee,
            guessed,
            calls,
        });
        let (functions, traits): (Vec<_>, Vec<_>) = (functions.collect(), traits.collect());
        let paths = functions.iter().map(|one| one.path).chain(traits.iter().map(|one| one.path));
        Program {
            files: files.iter().map(|file| file.path.as_str()).collect(),
            timers: &self.timers,
            calls: calls.collect(),
            names: Names::of(paths),
            functions,
            traits,
        }
    }

    /// Adds `source`, and with `text` each `source/FILE`.
    pub fn embed(&self, text: bool, parts: &mut Parts) {
        parts.json("source", &self.program());
        for file in (0..self.database.files.len()).filter(|_| text) {
            self.text(file).inspect(|text| parts.json(format!("source/{file}"), text));
        }
    }

    /// The part `source/FILE`.
    pub fn text(&self, file: usize) -> Option<String> {
        let Database { root, files, .. } = &self.database;
        text_of(&root.join(&files.get(file)?.path))
    }
}

/// The text of a source file, unless it is too large.
pub fn text_of(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let length = File::open(path).ok()?.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes).ok()?;
    (length as u64 <= MAX_FILE_SIZE).then(|| String::from_utf8_lossy(&bytes).into_owned())
}

/// The places of those of the run's functions that are in the workspace, sorted by file.
fn timer_places(run: &Run, Database { root, files, .. }: &Database) -> Vec<TimerPlace> {
    let indexes: FxHashMap<_, _> = files.iter().map(|f| root.join(&f.path)).zip(0..).collect();
    let mut seen = FxHashSet::default();
    let places = run.regions.iter().filter_map(|region| {
        let (file, line) = (*indexes.get(&root.join(&region.file))?, region.line);
        let name = region.function.trim_end();
        let is_task = region.role == Role::Task;
        seen.insert(name).then(|| TimerPlace { name: name.to_owned(), file, line, is_task })
    });
    let mut places: Vec<_> = places.collect();
    places.sort_by_key(|timer| timer.file);
    places
}

/// The name of the timer of a function that ran. A hand-placed timer may have any name, and is then
/// the one nearest to the function's first line. A task has its launcher's place, but is not it.
fn timer_of<'a>(function: &'a database::Function, timers: &'a [TimerPlace]) -> &'a str {
    let first = timers.partition_point(|timer| timer.file < function.file);
    let in_file = timers[first..].iter().take_while(|timer| timer.file == function.file);
    let best = in_file.min_by_key(|timer| {
        (timer.is_task, timer.name != function.path, timer.line.abs_diff(function.line))
    });
    best.map_or(&function.path, |timer| &timer.name)
}

//! How many functions are timed and skipped in the programs of one command.
//!
//! The wrapper leaves a record beside each crate that it compiles, with the crates that it links.
//! Following those from the programs leaves out what only the build uses, and what earlier commands
//! built.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::paths::{folder_of, load, save};
use crate::plan::Reason;
use crate::project::Project;

const EXTENSION: &str = "timed";

/// How many functions there are of each kind.
#[derive(Default)]
pub struct FunctionCounts {
    /// The number that are timed.
    pub timed: u64,
    /// The number of crates that those are in.
    pub crates: u64,
    /// The number that are not, for each reason.
    pub skipped: BTreeMap<Reason, u64>,
    /// The name and version of each package that was instrumented.
    pub(crate) packages: BTreeSet<(String, String)>,
}

/// What is known of one compiled crate.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Its package's name and version.
    pub package: (String, String),
    pub root: PathBuf,
    /// The files of the libraries that it links.
    pub links: Vec<PathBuf>,
    /// For each function of each file, why it is skipped if it is. It is empty for a plain build.
    pub files: Functions,
}

pub(crate) type Functions = BTreeMap<PathBuf, Vec<Option<Reason>>>;

impl Record {
    /// The functions of the one crate that `project` holds.
    pub fn functions(project: &Project, is_test: bool) -> Functions {
        let files = project.program.by_file(&project.decisions).map(|(file, decisions)| {
            let functions = file.outline.functions.iter().zip(decisions);
            let built = functions.filter(|(f, _)| is_test || !(f.is_test || file.place.is_test));
            (file.place.path.clone(), built.map(|(_, decision)| decision.skipped).collect())
        });
        files.collect()
    }

    /// Saves it beside the compiler's dependency file, which is named after the crate.
    pub fn save(&self, dependency_file: &Path) -> Result<()> {
        save(&dependency_file.with_extension(EXTENSION), self)
    }

    /// The record of a program or library that the compiler wrote.
    fn of(output: &Path) -> Option<Self> {
        let stem = output.file_stem()?.to_str()?;
        let of_library = stem.strip_prefix("lib").filter(|_| output.extension().is_some());
        load(&output.with_file_name(of_library.unwrap_or(stem)).with_extension(EXTENSION))
    }
}

/// The compiler's output of which `program` is a link or a copy. Cargo makes those to give programs
/// names without a hash.
fn original_of(program: &Path) -> Option<PathBuf> {
    let identity = |file: &Path| fs::metadata(file).ok().map(|it| (it.len(), it.modified().ok()));
    let (wanted, folder) = (identity(program)?, folder_of(program));
    let name = program.file_stem()?.to_str()?.split('-').next()?;
    let entries = [folder.join("deps"), folder.to_owned()].into_iter().flat_map(fs::read_dir);
    let mut files = entries.flatten().flatten().map(|entry| entry.path());
    files.find(|file| {
        file.file_name().is_some_and(|it| it.to_string_lossy().starts_with(name))
            && identity(file) == Some(wanted)
            && Record::of(file).is_some()
    })
}

impl FunctionCounts {
    /// Adds up the crates in these programs or libraries. It returns `None` if Cargo built none of
    /// them, as with doctests.
    pub fn of(programs: &BTreeSet<PathBuf>) -> Option<Self> {
        let mut open: Vec<_> = programs.iter().filter_map(|it| original_of(it)).collect();
        let mut seen = BTreeSet::from_iter(open.clone());
        let (mut counts, mut files, mut crates) =
            (Self::default(), Functions::new(), BTreeSet::new());
        while let Some(output) = open.pop() {
            let Some(record) = Record::of(&output) else { continue };
            open.extend(record.links.into_iter().filter(|link| seen.insert(link.clone())));
            if record.files.values().flatten().any(Option::is_none) {
                crates.insert(record.root);
            }
            counts.packages.extend((!record.files.is_empty()).then_some(record.package));
            for (path, functions) in record.files {
                // A test build has more of a file's functions than a library does.
                let known = files.entry(path).or_default();
                if functions.len() > known.len() {
                    *known = functions;
                }
            }
        }
        for skipped in files.into_values().flatten() {
            *skipped
                .map_or(&mut counts.timed, |reason| counts.skipped.entry(reason).or_default()) += 1;
        }
        (!seen.is_empty()).then_some(Self { crates: crates.len() as u64, ..counts })
    }
}

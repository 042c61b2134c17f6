//! How many functions were timed and skipped. The wrapper leaves a record of each crate, which
//! holds for as long as Cargo does not compile that crate again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Request;
use crate::paths::{digest, load_all, save};
use crate::plan::Reason;
use crate::project::Project;

const FOLDER: &str = "counts";

/// How many functions there are of each kind.
#[derive(Default)]
pub struct FunctionCounts {
    /// The number that are timed.
    pub timed: u64,
    /// The number of crates that those are in.
    pub crates: u64,
    /// The number that are not, for each reason.
    pub skipped: BTreeMap<Reason, u64>,
    pub(crate) packages: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    plan: String,
    package: String,
    root: PathBuf,
    is_test: bool,
    /// For each function of each file, why it is skipped if it is.
    files: BTreeMap<PathBuf, Vec<Option<Reason>>>,
}

impl FunctionCounts {
    /// Records the one crate that `project` holds.
    pub(crate) fn record(request: &Request, project: &Project, is_test: bool) -> Result<()> {
        let Some(first) = project.program.files.first() else { return Ok(()) };
        let files = project.program.by_file(&project.decisions).map(|(file, decisions)| {
            let functions = file.outline.functions.iter().zip(decisions);
            let built = functions.filter(|(f, _)| is_test || !(f.is_test || file.place.is_test));
            (file.place.path.clone(), built.map(|(_, decision)| decision.skipped).collect())
        });
        let record = Record {
            plan: request.plan.clone(),
            package: project.workspace.packages[first.place.package].name.clone(),
            root: first.roots[0].clone(),
            is_test,
            files: files.collect(),
        };
        save(&request.workspace.output.join(FOLDER).join(digest((&record.root, is_test))), &record)
    }

    /// Adds up the crates that have been built as the request asks.
    pub(crate) fn of(request: &Request, with_tests: bool) -> Self {
        let is_wanted = |record: &Record| {
            let is_timed =
                |p: &crate::workspace::Package| p.name == record.package && !p.targets.is_empty();
            request.workspace.packages.iter().any(is_timed)
                || request
                    .options
                    .also
                    .iter()
                    .any(|name| crate::workspace::same_name(name, &record.package))
        };
        let mut records: Vec<Record> = load_all(&request.workspace.output.join(FOLDER)).collect();
        records.retain(|record| {
            record.plan == request.plan
                && (with_tests || !record.is_test)
                && is_wanted(record)
                && record.root.exists()
        });
        // Put test builds last. They see more of a file's functions, so their record of it replaces
        // the other.
        records.sort_by_key(|record| record.is_test);
        let (mut counts, mut files, mut crates) =
            (Self::default(), BTreeMap::new(), BTreeSet::new());
        for record in records {
            if record.files.values().flatten().any(Option::is_none) {
                crates.insert(record.root);
            }
            counts.packages.insert(record.package);
            files.extend(record.files);
        }
        for skipped in files.into_values().flatten() {
            *skipped
                .map_or(&mut counts.timed, |reason| counts.skipped.entry(reason).or_default()) += 1;
        }
        Self { crates: crates.len() as u64, ..counts }
    }
}

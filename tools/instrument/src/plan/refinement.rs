//! The state that one build saves for the next.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::paths::{digest, load, load_all, save};
use crate::program::SourceFile;

const MEMORY_FILE: &str = "memory.json";
const FAILURES_FOLDER: &str = "failures";

/// What `--refine` has learnt from profiles.
#[derive(Clone, Default, Hash, Serialize, Deserialize)]
pub(crate) struct Refinement {
    /// The keys of the functions that profiles have shown not to be worth a timer. They are kept
    /// even by a build without `--refine`, because a refined run does not time these functions and
    /// so could not find them again.
    pub not_worth_timing: BTreeSet<String>,
    /// Whether the build uses that set.
    pub is_refined: bool,
}

impl Refinement {
    pub fn read(output: &Path) -> Self {
        load(&output.join(MEMORY_FILE)).unwrap_or_default()
    }

    pub fn write(&self, output: &Path) -> Result<()> {
        save(&output.join(MEMORY_FILE), self)
    }

    pub fn leaves_out(&self, key: &str) -> bool {
        self.is_refined && self.not_worth_timing.contains(key)
    }
}

/// The files that did not compile with timers.
#[derive(Default)]
pub(crate) struct Failures(BTreeMap<PathBuf, Failure>);

#[derive(Serialize, Deserialize)]
struct Failure {
    /// A digest of the file's text and of the runtime. If either changes, the file is tried with
    /// timers again.
    version: String,
    cause: String,
}

impl Failures {
    pub fn read(output: &Path) -> Self {
        Self(load_all(&output.join(FAILURES_FOLDER)).collect())
    }

    /// Saves the failures of these files. Each has a file of its own, since the compilers of
    /// several crates may do this at once.
    pub fn write(&self, output: &Path, files: &[SourceFile]) -> Result<()> {
        let mut failures = files.iter().filter_map(|file| self.0.get_key_value(&file.place.path));
        failures
            .try_for_each(|entry| save(&output.join(FAILURES_FOLDER).join(digest(entry.0)), &entry))
    }

    pub fn cause(&self, file: &SourceFile) -> Option<&str> {
        let failure = self.0.get(&file.place.path)?;
        (failure.version == version(file)).then_some(&failure.cause)
    }

    pub fn add(&mut self, file: &SourceFile, cause: &str) {
        let failure = Failure { version: version(file), cause: cause.to_owned() };
        self.0.insert(file.place.path.clone(), failure);
    }
}

fn version(file: &SourceFile) -> String {
    digest((&file.text, tau_bundle::FINGERPRINT))
}

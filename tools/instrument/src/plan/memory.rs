//! What one build leaves for the next, so that the next is incremental.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::paths::write_if_changed;
use crate::program::SourceFile;

const FILE: &str = "memory.json";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Memory {
    /// The files that did not build instrumented, by path.
    failures: BTreeMap<String, Failure>,
    /// The keys of the functions that profiles have shown not to be worth a timer. They outlive
    /// an unrefined build, because a refined run says nothing more about them.
    pub not_worth_timing: BTreeSet<String>,
    /// The keys of the functions that the last profile showed to be timed often.
    pub often_timed: BTreeSet<String>,
    /// Whether the build goes by those two.
    pub is_refined: bool,
}

#[derive(Serialize, Deserialize)]
struct Failure {
    /// Of the file's text and our version: once either changes, it is tried again.
    hash: u64,
    cause: String,
}

impl Memory {
    /// What cannot be read is found out again.
    pub fn read(folder: &Path) -> Self {
        let saved = std::fs::read(folder.join(FILE)).ok();
        saved.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        write_if_changed(&folder.join(FILE), serde_json::to_vec_pretty(self)?)
    }

    pub fn leaves_out(&self, key: &str) -> bool {
        self.is_refined && self.not_worth_timing.contains(key)
    }

    pub fn times_often(&self, key: &str) -> bool {
        self.is_refined && self.often_timed.contains(key)
    }

    pub fn failure_of(&self, file: &SourceFile) -> Option<&str> {
        let failure = self.failures.get(&*file.place.path.to_string_lossy())?;
        (failure.hash == hash(&file.text)).then_some(&failure.cause)
    }

    pub fn note_failure(&mut self, file: &SourceFile, cause: &str) {
        let failure = Failure { hash: hash(&file.text), cause: cause.to_owned() };
        self.failures.insert(file.place.path.to_string_lossy().into_owned(), failure);
    }
}

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    (text, env!("CARGO_PKG_VERSION")).hash(&mut hasher);
    hasher.finish()
}

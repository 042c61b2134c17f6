//! The `source` parts: the program database of a workspace, and the text of its files.
//!
//! Only the user chooses the workspace, and only its own modules are read. The paths in a run,
//! which may have come from anybody, are never opened.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tau_instrument::database::{Database, Tally};

use crate::parts::Parts;

/// The text of a larger file is not shown.
const FILE_LIMIT: u64 = 4 << 20;

/// A workspace, with the times of a run.
pub struct Sources(Database);

impl Sources {
    /// The workspace that `folder` is in, with the times of the run at `run`.
    pub fn read(folder: &Path, run: &Path) -> Result<Self> {
        ensure!(folder.is_dir(), "{}: no such folder", folder.display());
        let mut database = Database::of_workspace(folder).context("cannot read the workspace")?;
        let mut reader = tau_input::open(Some(run))?;
        let tally = Tally::of(&mut *reader);
        database.join(reader.run(), &tally);
        Ok(Self(database))
    }

    /// Whether any of its functions ran, so that it is likely the run's own.
    pub fn ran(&self) -> bool {
        self.0.functions.iter().any(|function| function.cost.is_some())
    }

    /// The part `source`, without the path of the workspace on this machine.
    pub fn database(&self) -> impl serde::Serialize {
        let Database { files, functions, traits, calls, .. } = &self.0;
        serde_json::json!({ "files": files, "functions": functions, "traits": traits, "calls": calls })
    }

    /// Adds `source`, and with `text` each `source/FILE`.
    pub fn embed(&self, text: bool, parts: &mut Parts) {
        parts.json("source", &self.database());
        for file in (0..self.0.files.len()).filter(|_| text) {
            self.text(file).inspect(|text| parts.json(format!("source/{file}"), text));
        }
    }

    /// The part `source/FILE`.
    pub fn text(&self, file: usize) -> Option<String> {
        let file = File::open(self.0.root.join(&self.0.files.get(file)?.path)).ok()?;
        let mut bytes = Vec::new();
        let length = file.take(FILE_LIMIT + 1).read_to_end(&mut bytes).ok()?;
        (length as u64 <= FILE_LIMIT).then(|| String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))
    }
}

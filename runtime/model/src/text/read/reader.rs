//! Reads a folder of text profiles into the model.

use super::{Builder, Queue, TextFiles};
use crate::{LocationProfile, ProfileReader, Run};

/// Reads text profiles one location at a time.
pub struct TextReader {
    files: TextFiles,
    queue: Queue,
    next: usize,
    builder: Builder,
}

impl TextReader {
    /// A reader of all metrics of `files`.
    pub fn new(files: TextFiles) -> Self {
        let id = files.run_id().map_or_else(|| folder_name(&files), str::to_owned);
        let builder = Builder::new(Run::new(id, files.metrics()));
        let metrics = builder.run.metrics.len();
        let of_location = |&id| (0..metrics).map(move |metric| (metric, id));
        let queue = files.queue(files.locations().iter().flat_map(of_location));
        Self { files, queue, next: 0, builder }
    }
}

/// The name of the folder that holds the files or their `MULTI__` folders.
fn folder_name(files: &TextFiles) -> String {
    let folder = std::path::Path::new(".").join(files.prefix(0)).with_file_name("");
    let folder = folder.canonicalize().unwrap_or(folder);
    let mut names = folder.iter().rev().map(|name| name.to_string_lossy());
    names
        .find(|name| !name.starts_with(crate::text::METRIC_FOLDER_PREFIX))
        .unwrap_or_default()
        .into()
}

impl ProfileReader for TextReader {
    fn run(&self) -> &Run {
        &self.builder.run
    }

    fn next_profile(&mut self) -> Option<LocationProfile> {
        loop {
            let id = *self.files.locations().get(self.next)?;
            self.next += 1;
            for metric in 0..self.builder.run.metrics.len() {
                self.builder.select(id, metric);
                if let Err(problem) = self.files.visit(&mut self.queue, metric, &mut self.builder) {
                    self.builder.run.report(problem);
                }
            }
            if let Some(profile) = self.builder.finish() {
                return Some(profile);
            }
        }
    }
}

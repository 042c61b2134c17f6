//! Stands in for `process_calls` on systems where the program's calls cannot be redirected.

pub fn watch() {}
pub fn stop_watching() {}

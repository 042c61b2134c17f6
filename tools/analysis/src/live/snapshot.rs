//! Saves the profile of an interval of a running job.

use std::fs;
use std::path::Path;

use tau_model::{Error, Problem, ProblemKind, ProcessState, Result};
use tau_text::plural;

use crate::live::{Job, Watch};

/// Saves what `job` does during `wait` as a run in the new folder `out`. Returns the problems that
/// did not prevent that.
pub fn snapshot(job: &Job, out: &Path, wait: impl FnOnce()) -> Result<Vec<Problem>> {
    let mut watch = Watch::new(job.clone());
    let first = watch.poll();
    if first.files.iter().all(|file| file.state == ProcessState::Finished) {
        let cause = first.problems.first().map_or("the run has ended", |problem| &problem.text);
        return Err(Error::new(&job.folder, cause));
    }
    if out.exists() {
        return Err(Error::new(out, "it is there already: remove it, or name another with -o"));
    }
    // This finds out before the wait whether the folder can be made, and leaves nothing behind if
    // the wait is interrupted.
    fs::create_dir(out).and_then(|()| fs::remove_dir(out)).map_err(Error::io(out))?;
    wait();
    let interval = watch.poll();
    let (old, new): (Vec<_>, Vec<_>) = interval.files.iter().partition(|file| file.is_old);
    let why = "it was killed, or writes only from time to time (TAU_SNAPSHOT) and has not yet";
    if new.is_empty() {
        return Err(Error::new(&job.folder, format!("the job recorded nothing meanwhile: {why}")));
    }
    fs::create_dir(out).map_err(Error::io(out))?;
    for file in new {
        let path = out.join(file.path.file_name().unwrap_or_default());
        fs::write(&path, file.bytes).map_err(Error::io(&path))?;
    }
    let silent = old.iter().filter(|file| file.state != ProcessState::Finished).count() as u64;
    let text =
        format!("{} left out, for recording nothing meanwhile: {why}", plural(silent, "run file"));
    let silence = (silent > 0).then(|| Problem::new(ProblemKind::Partial, text));
    Ok(interval.problems.iter().cloned().chain(silence).collect())
}

//! The summary of a run that has just ended, which `tau run` and `cargo tau` both print.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::Result;
use tau_analysis::verdict::{Traced, Verdict, verdict};
use tau_model::{
    LocationId, LocationProfile, Problem, ProblemKind, ProcessState, ProfileReader, Run, runfile,
    text,
};

/// Writes the summary, and returns it with the problems to print below it.
///
/// The runtime cannot name samples, so the `profile.N.C.T` files that it wrote lack them. They are
/// written again here.
pub fn write_summary(
    path: &Path,
    out: &mut dyn Write,
    width: Option<usize>,
) -> Result<(Verdict, Vec<Problem>)> {
    let has_samples = !runfile::sample_files(path).is_empty();
    let folder = path.parent().and_then(Path::parent).filter(|_| has_samples);
    let mut reader = Rewriting { reader: tau_input::open(Some(path))?, folder, error: None };
    let verdict = verdict(&mut reader, None, || Traced::at(path))?;
    // Commands find the newest run of the default folder by themselves. PROFILEDIR may be set for this command alone.
    let default = std::path::absolute(tau_input::default_folder()).unwrap_or_default();
    let is_default = path.starts_with(default.join(runfile::layout::RUNS_FOLDER))
        && std::env::var_os("PROFILEDIR").is_none();
    let here = std::env::current_dir().unwrap_or_default();
    let run = (!is_default).then(|| path.strip_prefix(here).unwrap_or(path).to_string_lossy());
    tau_render::verdict::write_text(&verdict, run.as_deref(), out, width)?;

    let recorded = runfile::each_process(path, false, |_, _, _| ()).unwrap_or_default();
    let mut problems = reader.run().problems.clone();
    problems.retain(|problem| !is_known(problem, &recorded));
    problems.extend(reader.error.map(|error| {
        Problem::new(
            ProblemKind::Note,
            format!("the profile.N.C.T files lack the samples: {error}"),
        )
    }));
    Ok((verdict, problems))
}

/// Whether the summary has named a problem, or the `recorded` processes have printed it.
fn is_known(problem: &Problem, recorded: &Run) -> bool {
    let has_warned =
        recorded.processes.iter().all(|it| it.state == ProcessState::Finished && !it.is_preloaded);
    let is_recorded = recorded.problems.contains(problem);
    match problem.kind {
        ProblemKind::Damaged => false,
        // No process has printed this one, because none knows what the others recorded.
        ProblemKind::Lost if problem.text.contains(" was recorded by only ") => false,
        ProblemKind::Partial => is_recorded,
        _ => has_warned && is_recorded,
    }
}

/// Passes profiles on, and writes each in place of the text file that its process left in `folder`.
struct Rewriting<'a> {
    reader: Box<dyn ProfileReader>,
    folder: Option<&'a Path>,
    error: Option<io::Error>,
}

impl ProfileReader for Rewriting<'_> {
    fn run(&self) -> &Run {
        self.reader.run()
    }

    fn next_profile(&mut self) -> Option<LocationProfile> {
        let profile = self.reader.next_profile()?;
        if let Some(folder) = self.folder.filter(|_| self.error.is_none()) {
            self.error = rewrite(folder, self.reader.run(), &profile).err();
        }
        Some(profile)
    }
}

/// Writes a thread's file in each folder where its process has written one for its main thread.
fn rewrite(top: &Path, run: &Run, profile: &LocationProfile) -> io::Result<()> {
    let id = run.locations[profile.location].id;
    let of_metrics = run.metrics.iter().map(|metric| top.join(text::metric_folder(&metric.name)));
    for (folder, metric) in of_metrics.zip(0..).chain([(top.to_owned(), run.default_metric)]) {
        let mut head = Vec::new();
        let main = File::open(folder.join(text::file_name(LocationId { thread: 0, ..id })));
        let _ =
            main.and_then(|file| file.take(text::SIGNATURE_BYTES as u64).read_to_end(&mut head));
        if text::run_id_of(&head).is_some_and(|id| id == run.id) {
            let mut bytes = Vec::new();
            text::write(&mut bytes, run, profile, metric)?;
            // A full disk must not leave half a file in place of a whole one.
            let (draft, path) =
                (folder.join(format!(".{}.draft", run.id)), folder.join(text::file_name(id)));
            let written = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path));
            written.inspect_err(|_| _ = fs::remove_file(&draft))?;
        }
    }
    Ok(())
}

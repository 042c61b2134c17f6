//! Says why a recording has less in it than was asked for.

use tau_model::runfile::layout::header;
use tau_model::{ProblemKind, groups};

use super::mpi;
use crate::on::interpose;
use crate::on::probes::selection;
use crate::on::recording::problems;
use crate::on::storage::process::{self, HEADER};
use crate::on::system::loader;
use crate::on::system::settings::{self, ALL_GROUPS};
use tau_model::runtimes::{MPI, OPENMP, UNRECORDED_KEY};
use tau_system::spelling::nearest;

/// Tells the run's readers of the parallel runtimes whose waits they would take for work.
pub fn note_unrecorded_runtimes() {
    let has_openmp = !interpose::records_openmp() && loader::library(OPENMP.libraries).is_some();
    for (runtime, _) in [(MPI, mpi::is_unrecorded()), (OPENMP, has_openmp)].iter().filter(|it| it.1)
    {
        process::lock().metadata(&format!("{UNRECORDED_KEY}{}", runtime.name), &"yes");
    }
}

/// Reports each selected group that no probe belongs to. Only the run's first process does: the
/// others would say the same, or were never meant to reach those probes.
pub fn report_selection() {
    if HEADER.get().is_none_or(|words| words[header::PLACE].get() != 0) {
        return;
    }
    let selected = process::lock().selected_groups.unwrap_or_default();
    let sites = selection::sites().map(|site| &site.info);
    let note = |text| problems::report(ProblemKind::Note, text);
    if let Some(hint) = mpi::hint(selected) {
        return note(hint.to_owned());
    }
    if !sites.clone().any(|site| site.times_calls()) {
        // `cargo tau` gives this hint itself, once for all its programs. Many are tests that run no timer.
        if settings::get().sampling.is_none() && !cfg!(tau_built_in) {
            let remedy = match cfg!(tau_prebuilt) {
                true => "add timers to the program, or start it with `tau run`, which needs none",
                false => "mark functions with #[tau_profile], or use `cargo tau`",
            };
            note(format!("no timer ran: {remedy}"));
        }
        return;
    }
    let sites = sites.filter(|site| !site.interposed);
    let mut known: Vec<_> = sites.flat_map(|site| groups::split(site.groups)).collect();
    known.iter_mut().for_each(|group| *group = groups::canonical(group));
    known.sort_unstable();
    known.dedup();
    for name in groups::split(selected).filter(|name| !name.eq_ignore_ascii_case(ALL_GROUPS)) {
        let always = [groups::DEFAULT]
            .iter()
            .chain(groups::AUTOMATIC.iter().filter(|_| settings::get().interposes));
        if !known.iter().chain(always).any(|group| groups::same(group, name)) {
            let suggestion = nearest(name, &known).map(|near| format!(" (did you mean {near}?)"));
            note(format!(
                "no timer is in the group `{name}`{}; the groups that this run met are {}",
                suggestion.unwrap_or_default(),
                known.join(", ")
            ));
        }
    }
}

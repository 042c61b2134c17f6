//! Says why a recording has less in it than was asked for.

use tau_model::runfile::layout::header;
use tau_model::{ProblemKind, groups};

use crate::on::meeting::mpi_hint;
use crate::on::probe::site::Kind;
use crate::on::process::sites::ALL;
use crate::on::process::{self, HEADER, problems};

/// Reports each selected group that no probe belongs to. Only the run's first process does: the
/// others would say the same, or were never meant to reach those probes.
pub fn report_selection() {
    if HEADER.get().is_none_or(|words| words[header::PLACE].get() != 0) {
        return;
    }
    let (sites, selected) = {
        let process = process::lock();
        (process.sites.all(), process.sites.selected.unwrap_or_default())
    };
    let note = |text| problems::report(ProblemKind::Note, text);
    if let Some(hint) = mpi_hint::for_selection(selected) {
        return note(hint.to_owned());
    }
    if !sites.clone().any(|site| site.kind != Kind::Value) {
        // `cargo tau` speaks for all of its programs, many of which are tests with nothing to do.
        if process::settings::get().sampling.is_none() && !cfg!(tau_built_in) {
            note("no timer ran: mark functions with #[tau_profile], or use `cargo tau`".to_owned());
        }
        return;
    }
    let mut known: Vec<_> = sites.flat_map(|site| groups::split(site.groups)).collect();
    known.iter_mut().for_each(|group| *group = groups::canonical(group));
    known.sort_unstable();
    known.dedup();
    for name in groups::split(selected).filter(|name| !name.eq_ignore_ascii_case(ALL)) {
        if !known.iter().chain(&[groups::DEFAULT]).any(|group| groups::same(group, name)) {
            let suggestion = nearest(name, &known).map(|near| format!(" (did you mean {near}?)"));
            note(format!(
                "no timer is in the group `{name}`{}; the groups that this run met are {}",
                suggestion.unwrap_or_default(),
                known.join(", ")
            ));
        }
    }
}

/// The candidate that `name` is likeliest to be a slip or an abbreviation of.
pub fn nearest<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let letters = |word: &str| word.to_lowercase().chars().take(100).collect::<Vec<_>>();
    let name = letters(name);
    let scored = candidates.iter().map(|&candidate| {
        let other = letters(candidate);
        let is_prefix = other.starts_with(&name) || name.starts_with(&other);
        let edits = edits(&name, &other);
        (if is_prefix { 1 } else { edits }, edits, candidate)
    });
    let near = scored.filter(|&(score, ..)| score <= name.len().div_ceil(3));
    near.min().map(|(.., nearest)| nearest)
}

/// The Levenshtein distance.
fn edits(a: &[char], b: &[char]) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for (i, &from) in a.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, &to) in b.iter().enumerate() {
            let best = (diagonal + usize::from(from != to)).min(row[j] + 1).min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[b.len()]
}

//! What the runtime prints on standard error. Nothing here allocates.

use std::fmt::{Display, Write};
use std::io;

use tau_model::display_with;
use tau_model::names::disturbs_terminal;
use tau_model::runfile::layout::{halves, pair};

use super::sampling;
use crate::on::storage::process::{self, HEADER};
use crate::on::system::cell::{Flag, Word};
use crate::on::system::text::with_text;
use crate::on::system::{os, settings};

/// Prints one line. Names are the program's text, so control characters are escaped.
pub fn warn(text: impl Display) {
    with_text(text, |text| {
        let escaped = display_with(|f| {
            text.chars().try_for_each(|c| match disturbs_terminal(c) {
                true => write!(f, "{}", c.escape_default()),
                false => f.write_char(c),
            })
        });
        with_text(format_args!("tau: {escaped}\n"), os::write_error);
    });
}

/// Prints the run's first few problems, but for those that were printed before an `exec` that failed.
pub fn of_problems() {
    /// The process that has printed, and how many problems.
    static PRINTED: Word = Word::new(0);
    let (Some(words), pid) = (HEADER.get(), std::process::id()) else { return };
    let problems = process::lock().first_problems().into_iter().flatten();
    let (printer, printed) = halves(PRINTED.get());
    PRINTED.set(pair(pid, problems.clone().count() as u32));
    let problems = problems.skip(if printer == pid { printed as usize } else { 0 });
    let problems = problems.filter(|(text, _)| !sampling::is_unasked(text));
    let losses = tau_model::runfile::losses(|index| words[index].get());
    for (text, count) in problems.map(|(text, count)| (text, count.get())).chain(losses) {
        if count > 1 { warn(format_args!("{text} ({count} times)")) } else { warn(text) }
    }
}

/// What could not be written.
pub enum Failure {
    Recording(io::Error),
    TextProfiles(io::Error),
}

/// Prints the first failure of each kind. A program may dump its profile thousands of times.
pub fn of_failure(failure: Failure) {
    static PRINTED: [Flag; 2] = [const { Flag::new() }; 2];
    let printed = &PRINTED[usize::from(matches!(failure, Failure::TextProfiles(_)))];
    if printed.get() {
        return;
    }
    printed.set(true);
    let settings = settings::get();
    let folder = settings.folder.display();
    match failure {
        Failure::Recording(error) => {
            let other = settings.trace.as_ref().filter(|trace| trace.folder != settings.folder);
            let or_other = display_with(|f| {
                other.map_or(Ok(()), |trace| write!(f, " or {}", trace.folder.display()))
            });
            warn(format_args!(
                "cannot write the recording to {folder}{or_other}: {}",
                os::cause(&error)
            ));
        }
        Failure::TextProfiles(error) => warn(format_args!(
            "cannot write TAU's text profiles to {folder}: {}. The run was saved, and \
             `tau convert --to tau-profile` makes them from it",
            os::cause(&error)
        )),
    }
}

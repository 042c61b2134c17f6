//! The waits as people read them.

use std::io::{self, Write};

use tau_text::{Column, Table, count, omitted, percent, plural, ranges, safe, time};

use crate::trace_heading::{self, NO_LINKS};
use tau_analysis::share;
use tau_analysis::waits::Kind;
use tau_analysis::waits::{Cause, Class, Culprit, Place, Untimed, Waits};

/// How many causes are shown under each place, and the least share that one must have.
const CAUSES_SHOWN: usize = 3;
const LEAST_SHARE: f64 = 0.05;

/// The name of a kind of wait, as it stands in a table or a sentence.
pub fn kind_name(kind: &Kind) -> &'static str {
    match kind {
        Kind::LateSender => "late sender",
        Kind::LateReceiver => "late receiver",
        Kind::Barrier => "at barrier",
        Kind::Collective => "at collective",
        Kind::Dependency => "for a task",
        Kind::Lock => "for a lock",
        Kind::Condition => "for a signal",
        Kind::Channel => "for a channel",
        Kind::Device => "for a device",
    }
}

/// The name of a cause, which tells a runtime's own time in a call from the waiting in that call.
pub fn cause_name(cause: &Cause) -> String {
    let name = &cause.function.name;
    match cause.runtime {
        None => name.clone(),
        Some(runtime) => match name.strip_prefix("OpenMP ").unwrap_or(name) {
            "idle" => format!("{runtime}'s own time to wake a worker"),
            call => format!("{runtime}'s own time in {call}"),
        },
    }
}

/// The main cause in one sentence, if anything is to blame.
pub fn headline(answer: &Waits) -> Option<String> {
    let cause = answer.causes.first()?;
    let (name, lost) = (cause_name(cause), time(cause.lost as f64));
    let (culprits, share) = (culprits(answer, cause), percent(cause.share));
    Some(format!("{name} on {culprits} causes {share} of the waiting ({lost})."))
}

/// Writes the waits for people, in `width` columns if that is given.
pub fn write_text(answer: &Waits, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    let locks = answer.locks.as_ref().filter(|it| !it.places.is_empty() || !it.awaits.is_empty());
    let Some(locks) = locks else { return write_traced(answer, out, width) };
    let contended = locks.places.iter().chain(&locks.awaits).filter(|it| it.class != Class::Idle);
    // The trace's answer leads if most of it is about other waits, such as MPI's.
    if answer.lost as f64 > 2.0 * contended.map(|it| it.time).sum::<f64>() {
        write_traced(answer, out, width)?;
        writeln!(out, "\nFrom the profile:")?;
        crate::locks::write_text(locks, out, width)
    } else {
        crate::locks::write_text(locks, out, width)?;
        writeln!(out, "\nFrom the trace:")?;
        write_traced(answer, out, width)
    }
}

fn write_traced(answer: &Waits, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    trace_heading::write_text(&answer.overview, out)?;
    if let Some(unseen) = &answer.overview.unseen {
        writeln!(out, "{}", unseen.sentence("verdict on waits"))?;
        if answer.lost == 0 {
            return Ok(());
        }
    } else if !answer.overview.has_links() && answer.lost == 0 {
        return writeln!(out, "{NO_LINKS}");
    } else if answer.places.is_empty() && answer.omitted == 0 {
        return writeln!(out, "Nobody waited.");
    }
    let (lost, share) = (time(answer.lost as f64), percent(answer.lost_share));
    let threads = plural(answer.overview.thread_count, "thread");
    let wall = time(answer.overview.wall as f64);
    writeln!(out, "Waiting took {lost}, summed over threads: {share} of {threads} times {wall}.")?;
    if let Some(headline) = headline(answer) {
        writeln!(out, "{}", safe(&headline))?;
    }
    if answer.below_clock_error > 0 {
        let uncertain = time(answer.below_clock_error as f64);
        writeln!(
            out,
            "{uncertain} is in waits shorter than the clock error, and blamed on nobody."
        )?;
    }
    writeln!(out)?;
    places_table(answer).write(out, width)?;
    if !answer.causes.is_empty() {
        writeln!(out)?;
        causes_table(answer).write(out, width)?;
    }
    omitted(out, answer.omitted)
}

/// The ranks, threads or tracks on which a cause ran, in words.
pub fn culprits(answer: &Waits, cause: &Cause) -> String {
    let track = |culprit: &Culprit| answer.overview.track_names.get(&culprit.thread);
    if let Some(first) = cause.culprits.first().and_then(track) {
        let others = cause.culprits.len() - 1;
        return if others == 0 { first.clone() } else { format!("{first} and {others} more") };
    }
    if answer.overview.rank_count > 1 && cause.culprits.iter().any(|it| it.thread != 0) {
        let threads = ranges(cause.culprits.iter().map(|culprit| culprit.thread));
        return crate::locks::threads_of(&threads, Some(&cause.ranks));
    }
    let (noun, numbers) = match answer.overview.rank_count {
        1 => ("thread", ranges(cause.culprits.iter().map(|culprit| culprit.thread))),
        _ => ("rank", cause.ranks.clone()),
    };
    format!("{noun}{} {}", if numbers.len() == 1 { "" } else { "s" }, numbers.brief())
}

fn places_table(answer: &Waits) -> Table {
    let mut table = Table::new([
        Column::figure("wait time"),
        Column::figure("waits"),
        Column::text("kind"),
        Column::name("waiting in"),
        Column::text("waiting for"),
        Column::name("which was running"),
    ]);
    for place in &answer.places {
        add_finding(answer, &mut table, place);
    }
    table
}

/// A row, and more under it for its source place and its lesser causes.
fn add_finding(answer: &Waits, table: &mut Table, place: &Place) {
    let Place { lost, waits, kind, waiting_in, call, object, causes, .. } = place;
    let describe = |cause: &Cause| {
        [culprits(answer, cause), format!("{} ({})", cause_name(cause), percent(cause.share))]
    };
    let call = call.as_ref().map(|call| format!(" > {call}")).unwrap_or_default();
    let object = object.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
    let waiting = format!("{}{call}{object}", waiting_in.name);
    let facts = [time(*lost as f64), count(*waits), kind_name(kind).to_owned(), waiting];
    let main = causes.first().map_or(["nobody".to_owned(), String::new()], describe);
    table.row(facts.into_iter().chain(main));

    let mut place = Some(waiting_in.place()).filter(|place| !place.is_empty());
    let lesser = causes.iter().take(CAUSES_SHOWN).skip(1).filter(|c| c.share >= LEAST_SHARE);
    let mut lesser = lesser.map(describe).peekable();
    while place.is_some() || lesser.peek().is_some() {
        let place = place.take().map(|place| format!("  {place}")).unwrap_or_default();
        let facts = [String::new(), String::new(), String::new(), place];
        table.row(facts.into_iter().chain(lesser.next().into_iter().flatten()));
    }
}

fn causes_table(answer: &Waits) -> Table {
    let mut table = Table::new([
        Column::figure("waiting caused"),
        Column::figure("share"),
        Column::figure("caused indirectly"),
        Column::name("function"),
        Column::text("ran on"),
        Column::text("place"),
    ]);
    for cause in &answer.causes {
        table.row([
            time(cause.lost as f64),
            percent(cause.share),
            percent(share(cause.indirect as f64, cause.lost as f64)),
            cause_name(cause),
            culprits(answer, cause),
            cause.function.place(),
        ]);
        if let Some(Untimed { function, share }) = &cause.untimed {
            let name = format!("  {} of it in {}", percent(*share), function.name);
            table.row(["", "", "", &name, "", &function.place()].map(str::to_owned));
        }
    }
    table
}

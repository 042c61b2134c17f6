//! The waits for locks, channels and threads as people read them.

use std::io::{self, Write};

use tau_analysis::waits::{Class, Locks, Releaser, WaitingPlace};
use tau_text::{Column, Ranges, Table, count, line, omitted, percent, time};

/// How many releasers are shown under each place, and the least share that one must have.
const RELEASERS_SHOWN: usize = 3;
const LEAST_SHARE: f64 = 0.05;

/// Each class with the title of its table, and the heading of its releasers.
const TABLES: [(Class, &str, &str); 4] = [
    (Class::Contention, "Waits for a lock, or for room in a channel:", "held by"),
    (
        Class::Unknown,
        "Waits whose kind is unknown, because their stacks do not show it:",
        "woken by",
    ),
    (Class::Join, "Waits for other threads' work:", "woken by"),
    (Class::Idle, "Idle, waiting for a job, a message or a signal:", "woken by"),
];

/// Writes them for a run that has no trace, and so cannot explain its waits in MPI.
pub fn write_untraced(answer: &Locks, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    if let Some(in_mpi) = answer.in_mpi {
        let in_mpi = time(in_mpi);
        writeln!(out, "Waiting and transfers in MPI took {in_mpi}, summed over ranks.")?;
        writeln!(out, "To find the cause, record with `tau run --trace`, or try `tau imbalance`.")?;
    }
    write_text(answer, out, width)
}

/// Writes the waits for people, in `width` columns if that is given.
pub fn write_text(answer: &Locks, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    headline(answer).iter().try_for_each(|sentence| line(out, sentence))?;
    let is_for_device = |it: &&WaitingPlace| it.kind == Some(tau_analysis::waits::Kind::Device);
    let of_threads = TABLES.map(|(class, title, heading)| {
        let places = answer.places.iter().filter(|it| it.class == class && !is_for_device(it));
        (title, table(answer, places, heading))
    });
    let for_devices =
        ("Waits for a device:", table(answer, answer.places.iter().filter(is_for_device), ""));
    let of_tasks =
        ("Tasks suspended at an await:", table(answer, answer.awaits.iter(), "woken by"));
    for (title, table) in
        of_threads.into_iter().chain([for_devices, of_tasks]).filter(|it| !it.1.is_empty())
    {
        writeln!(out, "\n{title}")?;
        table.write(out, width)?;
    }
    omitted(out, answer.omitted)?;
    if !answer.awaits.is_empty() && answer.awaits.iter().all(|it| it.released_by.is_empty()) {
        writeln!(out, "To see which task woke each, record with TAU_ASYNC_READY=1.")?;
    }
    Ok(())
}

/// The sentences about all contention, and about the worst.
pub fn headline(answer: &Locks) -> Vec<String> {
    let mut sentences = Vec::from_iter(
        answer.not_seen.iter().map(|why| format!("Waits could not be recorded where {why}.")),
    );
    sentences.extend(answer.unseen.iter().map(|unseen| unseen.sentence("verdict on waits")));
    let of_class = |class| answer.places.iter().find(|place| place.class == class);
    if answer.contention > 0.0 {
        let (lost, share) = (time(answer.contention), percent(answer.contention_share));
        sentences.push(format!(
            "Waiting for locks and full channels took {lost}, summed over threads: {share} of their time."
        ));
    } else if sentences.is_empty() && of_class(Class::Unknown).is_none() {
        sentences.push("No thread waited for a lock, or for room in a channel.".to_owned());
    }
    if let Some(place) = of_class(Class::Contention) {
        let is_lock = place.kind == Some(tau_analysis::waits::Kind::Lock);
        let (what, verb) =
            if is_lock { ("a lock", "holds") } else { ("room in a channel", "empties") };
        let holder =
            place.released_by.first().map(|it| format!(", which {} {verb}", it.function.name));
        let (who, what) = (&place.waiting_in.name, place.object.as_deref().unwrap_or(what));
        sentences.push(format!(
            "{who} waits {} for {what}{}.",
            time(place.time),
            holder.unwrap_or_default()
        ));
    }
    if let Some(place) = of_class(Class::Join).filter(|place| place.is_openmp)
        && let Some(late) = place.released_by.first()
    {
        sentences.push(format!(
            "Threads wait {} in {}, {} of it for {} on {}.",
            time(place.time),
            place.waiting_in.name,
            percent(late.share),
            late.function.name,
            threads_of(&late.threads, (answer.rank_count > 1).then_some(&late.ranks))
        ));
    }
    if let Some(place) = answer.awaits.iter().find(|place| place.class == Class::Contention) {
        let waker =
            place.released_by.first().map(|it| format!(", and woken by {}", it.function.name));
        let (who, how_long) = (&place.waiting_in.name, time(place.time));
        sentences.push(format!(
            "Tasks in {who} were suspended at {} for {how_long}{}.",
            place.call,
            waker.unwrap_or_default()
        ));
    }
    sentences
}

/// Some threads in words, with their ranks if there are several.
pub(crate) fn threads_of(threads: &Ranges, ranks: Option<&Ranges>) -> String {
    let list = |noun: &str, numbers: &Ranges| {
        format!("{noun}{} {}", if numbers.len() == 1 { "" } else { "s" }, numbers.brief())
    };
    let of_ranks = ranks.map(|ranks| format!(" of {}", list("rank", ranks)));
    list("thread", threads) + &of_ranks.unwrap_or_default()
}

fn table<'a>(
    answer: &Locks,
    places: impl Iterator<Item = &'a WaitingPlace>,
    heading: &str,
) -> Table {
    let mut table = Table::new([
        Column::figure("wait time"),
        Column::figure("waits"),
        Column::figure("longest"),
        Column::name("waiting in"),
        Column::name("for"),
        Column::name(heading),
    ]);
    for place in places {
        let (noun, numbers) =
            if answer.rank_count > 1 { ("rank", &place.ranks) } else { ("thread", &place.threads) };
        let mut who =
            format!("  on {noun}{} {}", if numbers.len() == 1 { "" } else { "s" }, numbers.brief());
        if place.still_waiting > 0 {
            who += &format!(", {} still waiting", count(place.still_waiting));
        }
        let object = place.object.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
        let shown = place.released_by.iter().take(RELEASERS_SHOWN).enumerate();
        let shown = shown.filter(|(index, it)| *index == 0 || it.share >= LEAST_SHARE);
        let columns = [
            vec![time(place.time)],
            vec![count(place.waits)],
            vec![time(place.longest)],
            vec![place.waiting_in.name.clone(), format!("  {}", place.waiting_in.place())],
            vec![format!("{}{object}", place.call), who],
            shown.flat_map(|it| describe(it.1, place.is_openmp.then_some(answer))).collect(),
        ];
        for row in 0..columns.iter().map(Vec::len).max().unwrap_or(0) {
            table.row(columns.iter().map(|cells| cells.get(row).cloned().unwrap_or_default()));
        }
    }
    table
}

/// With `of_team`, it says which threads were late.
fn describe(releaser: &Releaser, of_team: Option<&Locks>) -> impl Iterator<Item = String> {
    let Releaser { function, share, ranks, threads, .. } = releaser;
    let on = of_team
        .map(|it| format!(" on {}", threads_of(threads, (it.rank_count > 1).then_some(ranks))));
    let place = Some(function.place()).filter(|place| !place.is_empty());
    [format!("{} ({}){}", function.name, percent(*share), on.unwrap_or_default())]
        .into_iter()
        .chain(place.map(|it| format!("  {it}")))
}

//! A scaling study as text.

use std::io::{self, Write};

use tau_analysis::scaling::{Reason, Scaling};
use tau_text::{Column, Table, count, line, number, percent, plural, time};

/// How many frames of a path are shown.
const FRAMES: usize = 3;

/// Writes the study for people, in `width` columns if that is given.
pub fn write_text(study: &Scaling, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    let noun = study.across.noun();
    let titles = [&format!("{noun}s"), "wall", "speed-up", "efficiency", "throughput"];
    let mut table = Table::new(titles.map(Column::figure).into_iter().chain([Column::name("run")]));
    for point in &study.points {
        let of =
            if point.runs > 1 { format!(" (median of {})", point.runs) } else { String::new() };
        table.row([
            count(point.workers),
            time(point.wall),
            format!("{:.2}", point.speed_up),
            percent(point.efficiency),
            number(point.throughput) + "/s",
            point.run.clone() + &of,
        ]);
    }
    table.write(out, width)?;
    let unit = study.unit.as_ref().map(|unit| format!("calls of {}", tau_text::brief(unit)));
    line(
        out,
        &format!("Throughput counts {}.", unit.as_deref().unwrap_or("the first run's work")),
    )?;
    if study.points.iter().any(|point| point.runs > 1) {
        writeln!(
            out,
            "If runs that share a row had different numbers of {noun}s, give --workers."
        )?;
    }
    let [first, .., last] = &study.points[..] else { return Ok(()) };
    if let Some(unseen) = &study.unseen {
        return writeln!(out, "\n{}", unseen.sentence("list of what stops scaling"));
    }
    if study.losses.is_empty() && study.omitted == 0 {
        return writeln!(out, "\nNo call path loses 1% of the wall time.");
    }
    writeln!(
        out,
        "\nTime on the slowest thread, beyond perfect scaling to {}:",
        plural(last.workers, noun)
    )?;
    losses_table(study, first.workers, last.workers).write(out, width)?;
    tau_text::omitted(out, study.omitted)
}

/// Why a call path stops scaling, in a few words.
pub fn reason_name(reason: Reason) -> &'static str {
    match reason {
        Reason::Serial => "serial",
        Reason::Uneven => "uneven",
        Reason::Grows => "repeated or contended",
        Reason::Waiting => "communicating or waiting",
    }
}

fn losses_table(study: &Scaling, first: u64, last: u64) -> Table {
    let figures =
        ["time lost", "of wall time", &format!("time at {first}"), &format!("time at {last}")];
    let rest = [Column::text("why"), Column::name("call path"), Column::name("place")];
    let mut table = Table::new(figures.map(Column::figure).into_iter().chain(rest));
    for loss in &study.losses {
        let frames = &loss.path[loss.path.len().saturating_sub(FRAMES)..];
        let above = if frames.len() < loss.path.len() { "… > " } else { "" };
        table.row([
            time(loss.lost),
            percent(loss.share),
            time(loss.times[0]),
            time(loss.times[loss.times.len() - 1]),
            reason_name(loss.reason).to_owned(),
            format!("{above}{}", frames.join(" > ")),
            loss.function.place(),
        ]);
    }
    table
}

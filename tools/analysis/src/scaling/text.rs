//! A scaling study as text.

use std::io::{self, Write};

use super::{Reason, Scaling};
use crate::show::{self, Column, Table, count, line, number, percent, plural, time};

/// How many frames of a path are shown.
const FRAMES: usize = 3;

impl Scaling {
    /// Writes the study for people, in `width` columns if that is given.
    pub fn write_text(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        let noun = self.across.noun();
        let titles = [&format!("{noun}s"), "wall", "speed-up", "efficiency", "throughput"];
        let mut table =
            Table::new(titles.map(Column::figure).into_iter().chain([Column::name("run")]));
        for point in &self.points {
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
        let unit = self.unit.as_ref().map(|unit| format!("calls of {}", show::brief(unit)));
        line(
            out,
            &format!("Throughput counts {}.", unit.as_deref().unwrap_or("the first run's work")),
        )?;
        if self.points.iter().any(|point| point.runs > 1) {
            writeln!(
                out,
                "If runs that share a row had different numbers of {noun}s, give --workers."
            )?;
        }
        let [first, .., last] = &self.points[..] else { return Ok(()) };
        if self.losses.is_empty() && self.omitted == 0 {
            return writeln!(out, "\nNo call path loses 1% of the wall time.");
        }
        writeln!(
            out,
            "\nTime on the slowest thread, beyond perfect scaling to {}:",
            plural(last.workers, noun)
        )?;
        self.losses_table(first.workers, last.workers).write(out, width)?;
        show::omitted(out, self.omitted)
    }

    fn losses_table(&self, first: u64, last: u64) -> Table {
        let figures = ["lost", "of wall", &format!("at {first}"), &format!("at {last}")];
        let rest = [Column::text("why"), Column::name("call path"), Column::name("place")];
        let mut table = Table::new(figures.map(Column::figure).into_iter().chain(rest));
        for loss in &self.losses {
            let why = match loss.reason {
                Reason::Serial => "serial",
                Reason::Uneven => "uneven",
                Reason::Grows => "repeated or contended",
                Reason::Waiting => "communicating or waiting",
            };
            let frames = &loss.path[loss.path.len().saturating_sub(FRAMES)..];
            let above = if frames.len() < loss.path.len() { "… > " } else { "" };
            table.row([
                time(loss.lost),
                percent(loss.share),
                time(loss.times[0]),
                time(loss.times[loss.times.len() - 1]),
                why.to_owned(),
                format!("{above}{}", frames.join(" > ")),
                loss.function.place(),
            ]);
        }
        table
    }
}

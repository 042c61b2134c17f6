//! The critical path as people read it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::show::{Column, Table, omitted, percent, plural, signed, time};

use super::answer::{Bin, CriticalPath};
use crate::waits::overview::NO_LINKS;
use crate::waits::share;

const PLACES_SHOWN: usize = 4;

impl CriticalPath {
    /// Writes the answer for people, in `width` columns if that is given.
    pub fn write_text(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        self.overview.write_text(out)?;
        if !self.overview.has_links() && self.overview.thread_count > 1 {
            writeln!(out, "{NO_LINKS}")?;
        }
        if self.segments.is_empty() {
            return writeln!(out, "No time passes in this trace.");
        }
        writeln!(out, "{}\n", self.whereabouts())?;
        self.functions_table().write(out, width)?;
        omitted(out, self.omitted)?;
        writeln!(out)?;
        self.write_utilisation(out)?;
        if !self.predictions.is_empty() {
            writeln!(out)?;
            self.predictions_table().write(out, width)?;
        }
        Ok(())
    }

    fn whereabouts(&self) -> String {
        let by_thread = self.overview.rank_count == 1;
        let mut times = BTreeMap::<u32, u64>::new();
        for segment in &self.segments {
            let place = if by_thread { segment.thread } else { segment.node };
            *times.entry(place).or_default() += segment.end - segment.start;
        }
        let mut times = Vec::from_iter(times);
        times.sort_by_key(|&(_, time)| Reverse(time));
        let noun = if by_thread { "thread" } else { "rank" };
        let describe = |&(place, time): &(u32, u64)| {
            format!("{} on {noun} {place}", percent(share(time, self.overview.wall)))
        };
        let mut parts: Vec<String> = times.iter().take(PLACES_SHOWN).map(describe).collect();
        let others = times.len().saturating_sub(PLACES_SHOWN) as u64;
        parts.extend((others > 0).then(|| format!("the rest on {}", plural(others, noun))));
        let segments = plural(self.segments.len() as u64, "segment");
        format!("The critical path has {segments}: {}.", parts.join(", "))
    }

    fn functions_table(&self) -> Table {
        let mut table = Table::new([
            Column::figure("share"),
            Column::figure("on path"),
            Column::figure("in all"),
            Column::figure("slack"),
            Column::figure("most gain"),
            Column::name("function"),
            Column::text("place"),
        ]);
        let if_known = |ns: Option<u64>| ns.map(|ns| time(ns as f64)).unwrap_or_default();
        for row in &self.functions {
            let on_path = row.on_path > 0;
            table.row([
                if on_path { percent(row.share) } else { "off".to_owned() },
                if_known(on_path.then_some(row.on_path)),
                time(row.exclusive as f64),
                if on_path { "none".to_owned() } else { if_known(row.slack) },
                if_known(row.most_gain.filter(|_| on_path)),
                row.function.name.clone(),
                row.function.place(),
            ]);
        }
        table
    }

    fn write_utilisation(&self, out: &mut dyn Write) -> io::Result<()> {
        const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let shares = |bin: &Bin| [bin.working, bin.communicating, bin.waiting, bin.idle];
        writeln!(out, "The threads' time, from start to end:")?;
        for (state, name) in ["working", "in MPI", "waiting", "idle"].into_iter().enumerate() {
            let overall = shares(&self.overall)[state];
            let bar = |bin| BARS[((shares(bin)[state] * 8.0).round() as usize).min(8)];
            let bars: String = self.utilisation.iter().map(bar).collect();
            if overall > 0.0 || name != "in MPI" {
                writeln!(out, " {name:<7} {:>6} |{bars}|", percent(overall))?;
            }
        }
        Ok(())
    }

    fn predictions_table(&self) -> Table {
        let mut table = Table::new([
            Column::name("what if"),
            Column::figure("run time"),
            Column::figure("change"),
            Column::figure("speed-up"),
            Column::name("applies to"),
        ]);
        for prediction in &self.predictions {
            table.row([
                prediction.what_if.clone(),
                time(prediction.wall as f64),
                signed(percent(share(prediction.wall, self.overview.wall) - 1.0)),
                format!("{:.2}x", prediction.speed_up),
                match &prediction.functions[..] {
                    [function] => function.clone(),
                    several => plural(several.len() as u64, "function"),
                },
            ]);
        }
        table
    }
}

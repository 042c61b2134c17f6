//! The candidates for inlining as text.

use std::io::{self, Write};

use super::{Inlining, Tiny};
use crate::share;
use crate::show::{self, Table, count, line, percent, plural};

/// How many members of a cluster are listed.
const MEMBERS: usize = 5;

impl Inlining {
    /// Writes the candidates for people, in `width` columns if that is given.
    pub fn write_text(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        self.partial.iter().try_for_each(|partial| line(out, &partial.sentence()))?;
        let [total, cost, most] =
            [self.total, self.call_cost, self.max_work].map(|v| self.metric.show(v));
        let (run, metric) = (&self.run, &self.metric.name);
        line(out, &format!("{run}: {total} {metric} in all; a call is taken to cost {cost}"))?;
        if self.clusters.is_empty() && self.utilities.is_empty() && self.omitted == 0 {
            return writeln!(
                out,
                "No function has many calls of at most {most} each (--max-work)."
            );
        }
        writeln!(out)?;
        self.table().write(out, width)?;
        show::omitted(out, self.omitted)?;
        match self.has_paths {
            true => Ok(()),
            false => {
                writeln!(out, "This profile has no call paths, so each function stands alone.")
            }
        }
    }

    fn table(&self) -> Table {
        let titles = ["saving", "of total", "calls", "work per call", "in utilities"];
        let mut table = Table::of_functions(titles, "function");
        for cluster in &self.clusters {
            if let [only] = &cluster.members[..]
                && only.function == cluster.head
            {
                table.row(self.cells(only, only.function.name.clone()));
                continue;
            }
            let utilities = Some(cluster.utility_work).filter(|&work| work > 0.0);
            table.row([
                self.metric.show(cluster.saving),
                percent(cluster.share),
                count(cluster.calls),
                self.metric.show(share(cluster.work, cluster.calls as f64)),
                utilities.map(|work| self.metric.show(work)).unwrap_or_default(),
                format!("into {}", cluster.head.name),
                cluster.head.place(),
            ]);
            for member in cluster.members.iter().take(MEMBERS) {
                table.row(self.cells(member, format!("  {}", member.function.name)));
            }
            if let more @ 1.. = cluster.members.len().saturating_sub(MEMBERS) {
                let text = format!("  and {}", plural(more as u64, "more function"));
                table.row(titles.map(|_| String::new()).into_iter().chain([text]));
            }
        }
        if !self.utilities.is_empty() {
            table.note("Utilities, whose work is shared among the clusters that call them:");
        }
        for utility in &self.utilities {
            table.row(self.cells(utility, utility.function.name.clone()));
        }
        table
    }

    fn cells(&self, tiny: &Tiny, name: String) -> [String; 7] {
        [
            self.metric.show(tiny.saving),
            percent(share(tiny.saving, self.total)),
            count(tiny.calls),
            self.metric.show(tiny.work_per_call),
            String::new(),
            name,
            tiny.function.place(),
        ]
    }
}

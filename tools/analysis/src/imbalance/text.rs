//! The load balance as text.

use std::io::{self, Write};

use tau_model::Unit;

use super::{Diagnosis, Imbalance, Members, Reason, Uneven};
use crate::show::{self, Column, Table, line, plural};

impl Imbalance {
    /// Writes the answer for people, in `width` columns if that is given.
    pub fn write_text(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        self.heading().iter().try_for_each(|text| line(out, text))?;
        let table = self.table();
        if !table.is_empty() {
            writeln!(out)?;
            table.write(out, width)?;
            show::omitted(out, self.omitted)?;
            writeln!(out, "min, mean and max are over all {}.", self.workers(self.count))?;
        }
        writeln!(out)?;
        line(out, &self.conclusion())
    }

    /// Who is slow and why, in a sentence or two.
    pub fn conclusion(&self) -> String {
        self.slow.as_ref().map_or_else(|| self.no_one_slow(), |slow| self.verdict(slow))
    }

    fn workers(&self, count: u64) -> String {
        plural(count, self.across.noun())
    }

    /// The first wording for a time, and the second for a count or bytes.
    fn words<'a>(&self, of_time: &'a str, of_amount: &'a str) -> &'a str {
        if self.metric.unit == Unit::Nanoseconds { of_time } else { of_amount }
    }

    fn heading(&self) -> Vec<String> {
        let wall = self.wall.map_or(self.metric.name.clone(), |wall| show::time(wall) + " wall");
        let (mean, max) = (self.metric.show(self.mean_work), self.metric.show(self.max_work));
        let (workers, balance) = (self.workers(self.count), self.load_balance);
        let efficiency = self.parallel_efficiency.zip(self.communication_efficiency);
        let lines = [
            self.partial.as_ref().map(|partial| partial.sentence()),
            Some(format!(
                "{}: {workers}, {wall}. Load balance {balance:.2} (mean work {mean}, max {max})",
                self.run
            )),
            efficiency.map(|(parallel, rest)| {
                format!("Parallel efficiency {parallel:.2} = load balance {balance:.2} x communication efficiency {rest:.2}")
            }),
            self.main_left_out.then(|| {
                "The main thread takes no part in the others' work, and is left out.".to_owned()
            }),
        ];
        lines.into_iter().flatten().collect()
    }

    fn table(&self) -> Table {
        let figures = ["excess", "min", "mean", "max"].map(Column::figure);
        let slowest = self.words("slowest", "highest");
        let slowest = Column::text(format!("{slowest} {}s", self.across.noun()));
        let rest =
            [Column::name("function"), Column::name("place"), slowest, Column::text("on them")];
        let mut table = Table::new(figures.into_iter().chain(rest));
        let mut add = |row: &Uneven, excess: String, slowest: String, remark: String| {
            let spread = [row.min, row.mean, row.max].map(|value| self.metric.show(value));
            let rest = [row.function.name.clone(), row.function.place(), slowest, remark];
            table.row([excess].into_iter().chain(spread).chain(rest));
        };
        for row in &self.causes {
            add(row, self.metric.show(row.excess), row.slowest.brief(), self.remark(row));
        }
        for row in &self.waiting {
            add(row, String::new(), String::new(), "(waiting, not the cause)".to_owned());
        }
        table
    }

    fn remark(&self, row: &Uneven) -> String {
        let (long, no_slower) =
            (self.words("long", "much"), self.words("no slower", "no more in each"));
        match (row.calls_ratio, row.per_call_ratio) {
            (Some(calls), Some(each)) if (0.95..1.05).contains(&calls) => {
                format!("as many calls, each {each:.2}x as {long}")
            }
            (Some(calls), Some(each)) if each < 1.05 => {
                format!("{calls:.2}x the calls, {no_slower}")
            }
            (Some(calls), Some(each)) => {
                format!("{calls:.2}x the calls, each {each:.2}x as {long}")
            }
            _ if row.ran_on < self.count => {
                format!("runs on {} of {}", show::count(row.ran_on), self.workers(self.count))
            }
            _ => String::new(),
        }
    }

    fn no_one_slow(&self) -> String {
        let (noun, slow) = (self.across.noun(), self.words("is slow", "stands out"));
        match self.causes.first().filter(|cause| cause.excess > 0.05 * self.max_work) {
            None => format!("No {noun} {slow}."),
            Some(_) if self.metric.unit != Unit::Nanoseconds => {
                format!("No {noun} {slow} over the whole run, but the functions above are uneven.")
            }
            Some(_) => format!(
                "No {noun} is slow over the whole run, but the functions above are uneven: \
                 that costs time wherever the {noun}s wait for each other between them."
            ),
        }
    }

    fn verdict(&self, slow: &Diagnosis) -> String {
        let plural = if slow.workers.count == 1 { "" } else { "s" };
        let ratio = slow.ratio.map(|ratio| format!(", {ratio:.2}x the others")).unwrap_or_default();
        let hosts = crate::error::choices(slow.hosts.iter().map(String::as_str));
        let reason = match slow.reason {
            Reason::MoreCalls => self
                .words(
                    "More work, not a slower host: more calls at the same speed.",
                    "Mostly more calls.",
                )
                .into(),
            Reason::NotRunning => {
                "Mostly time off the processor, not more work: a shared core, or calls that block."
                    .into()
            }
            Reason::OtherFunctions => "Mostly functions that the others do not run.".into(),
            Reason::LongerCalls => self
                .words(
                    "More work, not a slower host: mostly larger calls.",
                    "Mostly more in each call.",
                )
                .into(),
            Reason::SlowerHost => {
                format!(
                    "All calls are slower on {hosts}: a slower or busier host, \
                 unless the share of the data is larger."
                )
            }
            Reason::SlowerCore => "All calls are slower: a slower or shared core, \
                                   unless the share of the data is larger."
                .into(),
            Reason::Unclear => {
                "Mostly longer calls: larger ones, or a slower or shared core.".into()
            }
        };
        let advice = match slow.lacks_cpu_time
            && !matches!(slow.reason, Reason::MoreCalls | Reason::LongerCalls)
        {
            true => " TAU_METRICS=TIME,CPU_TIME tells work from time off the processor.",
            false => "",
        };
        format!(
            "{}: {}{plural} {}{ratio}. {reason}{advice}",
            self.words("Slow", "Highest"),
            self.across.noun(),
            slow.workers.brief()
        )
    }
}

impl Members {
    fn brief(&self) -> String {
        const SHOWN: usize = 3;
        let group =
            |(prefix, numbers): &(String, show::Ranges)| format!("{prefix}{}", numbers.brief());
        let shown: Vec<_> = self.groups.iter().take(SHOWN).map(group).collect();
        let more = if self.truncated || self.groups.len() > SHOWN { " …" } else { "" };
        shown.join(" ") + more
    }
}

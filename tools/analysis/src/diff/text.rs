//! A comparison as text, and as Markdown for a pull request.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::{Change, Diff, Estimate, Kind, NewCalls, Verdict};
use crate::Named;
use crate::show::{self, Column, Table, brief, line, number, percent, plural, safe, signed};

const TITLES: [&str; 6] = ["change", "of total", "95% interval", "calls", "per call", "what"];

const NOISY_CLOCK: &str = "Elapsed time was too noisy, so CPU time is compared. It does not show \
    longer waits.";
const UNSTEADY: &str = "The machine's speed varied, so functions are compared with the others of \
    their run. A change common to most of them does not show there.";

/// Sets off a user's text from ours.
type Quote = fn(&str) -> String;

impl Diff {
    /// Writes the comparison for people, in `width` columns if that is given.
    pub fn write_text(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        self.totals().iter().try_for_each(|total| line(out, total))?;
        line(out, &self.outcome())?;
        let [figures @ .., what] = TITLES;
        let rest = [Column::text(what), Column::name("function"), Column::name("place")];
        let mut table = Table::new(figures.map(Column::figure).into_iter().chain(rest));
        for change in &self.changes {
            let function = [change.function.name.clone(), change.function.place()];
            table.row(self.cells(change).into_iter().chain(function));
            if let Some(new_calls) = &change.new_calls {
                table.note(&format!("          {}", source(new_calls, str::to_owned)));
            }
        }
        writeln!(out)?;
        table.write(out, width)?;
        show::omitted(out, self.omitted)?;
        self.notes(|text| format!("\"{text}\"")).iter().try_for_each(|note| line(out, note))
    }

    /// Writes the comparison as GitHub's Markdown.
    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "### {}\n", self.outcome())?;
        self.totals().iter().try_for_each(|total| writeln!(out, "- {}", code(total)))?;
        if !self.changes.is_empty() {
            writeln!(
                out,
                "\n| {} | function |\n|--:|--:|--:|--:|--:|:--|:--|",
                TITLES.join(" | ")
            )?;
        }
        for change in &self.changes {
            let calls =
                change.new_calls.as_ref().map(|calls| format!("<br>{}", source(calls, code)));
            let function = with_place(&change.function, code) + &calls.unwrap_or_default();
            writeln!(
                out,
                "| {} | {} |",
                self.cells(change).join(" | "),
                function.replace('|', "\\|")
            )?;
        }
        let more =
            (self.omitted > 0).then(|| plural(self.omitted as u64, "more function") + " changed.");
        more.iter().chain(&self.notes(code)).try_for_each(|note| writeln!(out, "\n{note}"))
    }

    fn show(&self, value: f64) -> String {
        if self.counts_only { number(value) } else { self.metric.show(value) }
    }

    fn totals(&self) -> Vec<String> {
        let describe = |what: &str, estimate: &Estimate| {
            let relative = |change: f64| signed(percent(crate::share(change, estimate.before)));
            let interval = estimate.interval.filter(|(low, high)| low < high);
            let interval = interval.map(|(low, high)| {
                format!(" (95% interval {} to {})", relative(low), relative(high))
            });
            let (before, after) = (self.show(estimate.before), self.show(estimate.after));
            let (change, interval) = (relative(estimate.change), interval.unwrap_or_default());
            format!("{what} {before} -> {after}   {change}{interval}")
        };
        let total = format!("total {}", self.metric.name);
        let all = [
            ("total elapsed time", self.elapsed),
            (&total, Some(self.total)),
            ("at equal machine speed", self.adjusted),
            ("wall time", self.wall),
        ];
        all.into_iter().filter_map(|(what, estimate)| Some(describe(what, &estimate?))).collect()
    }

    fn outcome(&self) -> String {
        let limit = percent(self.fail_over.unwrap_or(super::USUAL_THRESHOLD));
        let verdict = match self.verdict {
            Verdict::Regression => format!("REGRESSION of more than {limit}"),
            Verdict::Improvement => format!("Improvement of more than {limit}"),
            Verdict::Unchanged => format!("No sure change of more than {limit}"),
            Verdict::Inconclusive => format!("Too noisy to rule out a regression of {limit}"),
            Verdict::Unmeasured => {
                "COULD NOT MEASURE: a run is partial, damaged or empty".to_owned()
            }
        };
        format!(
            "{verdict} ({} against {})",
            plural(self.after.len() as u64, "run"),
            self.before.len()
        )
    }

    fn cells(&self, change: &Change) -> [String; 6] {
        let from_to = |before: String, after: String| match before == after {
            true => before,
            false => format!("{before} -> {after}"),
        };
        let per_call = |value: Option<f64>| value.map_or("-".to_owned(), |value| self.show(value));
        let per_call = from_to(per_call(change.per_call_before), per_call(change.per_call_after));
        let interval = change.value.interval.filter(|(low, high)| low < high).map(|(low, high)| {
            format!("{} to {}", signed(self.show(low)), signed(self.show(high)))
        });
        [
            signed(self.show(change.value.change)),
            signed(percent(change.share)),
            interval.unwrap_or_default(),
            from_to(number(change.calls.before), number(change.calls.after)),
            if self.counts_only { String::new() } else { per_call },
            words(change.kind).to_owned() + if change.sure { "" } else { "?" },
        ]
    }

    fn notes(&self, quote: Quote) -> Vec<String> {
        let values = |values: &BTreeSet<String>| match values.is_empty() {
            true => "unknown".to_owned(),
            false => values.iter().map(|value| quote(value)).collect::<Vec<_>>().join(", "),
        };
        let is_single = self.total.interval.is_none() && !self.counts_only;
        let state = match (self.counts_only, is_single) {
            (true, _) => "unchanged",
            (_, true) => "changed negligibly",
            _ => "within noise or negligible",
        };
        let others = if self.changes.is_empty() { "function" } else { "other function" };
        let notes = [
            (self.unchanged > 0)
                .then(|| format!("{} {state}.", plural(self.unchanged as u64, others))),
            self.changes
                .iter()
                .any(|change| !change.sure)
                .then(|| "? This function alone may be noise.".to_owned()),
            is_single
                .then(|| "With one run on a side, noise cannot be told from change.".to_owned()),
            self.elapsed.map(|_| NOISY_CLOCK.to_owned()),
            self.adjusted.map(|_| UNSTEADY.to_owned()),
            (self.verdict == Verdict::Inconclusive).then(|| self.remedy()),
        ];
        let warnings = self.differences.iter().map(|found| {
            let (before, after) = (values(&found.before), values(&found.after));
            format!("Warning: the runs differ in {}: {before} -> {after}", found.what)
        });
        notes.into_iter().flatten().chain(warnings).collect()
    }

    fn remedy(&self) -> String {
        let cpu_time = match self.metric.name.as_str() {
            "TIME" if !self.has_cpu_time => " record with TAU_METRICS=TIME,CPU_TIME,",
            _ => "",
        };
        format!("To be surer, add runs,{cpu_time} or use a quieter machine.")
    }
}

fn words(kind: Kind) -> &'static str {
    match kind {
        Kind::New => "new",
        Kind::Gone => "gone",
        Kind::CalledMore => "called more",
        Kind::CalledLess => "called less",
        Kind::Slower => "got slower",
        Kind::Faster => "got faster",
        Kind::CalledMoreAndSlower => "called more, slower",
        Kind::CalledLessAndFaster => "called less, faster",
    }
}

fn with_place(function: &Named, quote: Quote) -> String {
    let name = quote(&brief(&function.name));
    if function.file.is_empty() { name } else { format!("{name} ({})", quote(&function.place())) }
}

fn source(new: &NewCalls, quote: Quote) -> String {
    let origin =
        new.origin.as_ref().map(|origin| format!(", because of {}", with_place(origin, quote)));
    let calls = plural(new.calls.round() as u64, "new call");
    format!("{calls} from {}{}", with_place(&new.caller, quote), origin.unwrap_or_default())
}

/// A code span, in which Markdown and HTML mean nothing. Its fence outnumbers any backticks inside.
fn code(text: &str) -> String {
    let text = safe(text);
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) =
        ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}

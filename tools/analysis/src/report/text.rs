//! A report as text: the heading, the views other than the ranking, and the notes below.

use std::collections::BTreeSet;
use std::io::{self, Write};

use tau_model::runfile::TRACE_FILE_KEY;

use super::derive::Derived;
use super::{Body, Calls, Neighbour, Options, Over, Phase, Report, TreeRow, flat_text};
use crate::show::{self, Column, Table, count, line, number, percent, plural};
use crate::{Activity, FindingKind, Mark, Partial, Summary, ThreadTime, UserEvent, share};

/// What the text needs beyond the answer itself.
#[derive(Clone, Debug)]
pub(super) struct Hints {
    pub across: Option<Over>,
    /// Whether spreads are of inclusive values.
    pub inclusive: bool,
    pub derived: Vec<Derived>,
    pub tracks: bool,
    throttled: u64,
    has_events: bool,
    has_phases: bool,
    path: Option<String>,
}

impl Hints {
    pub fn new(summary: &Summary, options: &Options, derived: Vec<Derived>) -> Self {
        let throttled = summary.ran().filter(|(_, e)| e.figures.marks.contains(&Mark::Throttled));
        Self {
            across: options.across.or((summary.overview.rank_count > 1).then_some(Over::Ranks)),
            inclusive: options.sort.as_deref() == Some("inclusive"),
            derived,
            tracks: options.summary.scope.tracks,
            throttled: throttled.count() as u64,
            path: options.path.clone(),
            has_events: !summary.events.is_empty(),
            has_phases: summary.ran().any(|(_, entry)| entry.is_phase),
        }
    }
}

fn symbol_and_meaning(mark: Mark) -> (char, &'static str) {
    match mark {
        Mark::Partial => ('*', "open at a process's last record, and counted up to there"),
        Mark::Throttled => ('t', "throttled: the time of later calls is in their callers"),

        Mark::Estimated => {
            ('~', "an estimate, scaled up from the share of the time that was counted")
        }
        Mark::Overhead => ('!', "at least half of the exclusive time as measured is overhead"),
        Mark::InclusiveAtLeast => ('>', "the inclusive value is a lower bound"),
        Mark::NoCall => {
            ('+', "has time but no call: it began on another thread, or before a snapshot")
        }
    }
}

/// The marks that a table uses, to be explained below it.
#[derive(Default)]
pub(super) struct Legend(BTreeSet<Mark>);

impl Legend {
    pub fn symbols(&mut self, marks: &[Mark]) -> String {
        self.0.extend(marks);
        marks.iter().map(|&mark| symbol_and_meaning(mark).0).collect()
    }
}

fn indented(depth: usize, name: &str) -> String {
    const DEEPEST: usize = 24;
    let level = if depth > DEEPEST { format!("[{depth}] ") } else { String::new() };
    format!("{}{level}{name}", "  ".repeat(depth.min(DEEPEST)))
}

impl Report {
    /// Writes the report for people, in `width` columns if that is given.
    pub fn write_text(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        self.write_heading(out)?;
        let mut legend = Legend::default();
        let table = match &self.body {
            Body::Flat(rows) => flat_text::table(self, rows, width.is_some(), &mut legend),
            Body::Tree(rows) => self.tree_table(rows, "incl%", "", &mut legend),
            Body::BottomUp(rows) => self.tree_table(rows, "excl%", "<- ", &mut legend),
            Body::Calls(rows) => self.calls_table(rows, &mut legend),
            Body::Phases(rows) => self.phases_table(rows, &mut legend),
            Body::Events(rows) => self.events_table(rows),
            Body::Threads(rows) => self.threads_table(rows),
        };
        match table.is_empty() {
            true => writeln!(out, "Nothing to show.")?,
            false => table.write(out, width)?,
        }
        show::omitted(out, self.omitted)?;
        let legend = legend.0.into_iter().map(symbol_and_meaning);
        let notes: Vec<_> = legend.map(|(symbol, meaning)| format!("{symbol} {meaning}")).collect();
        let notes = [notes, self.advice()].concat();
        if !notes.is_empty() {
            writeln!(out)?;
        }
        notes.iter().try_for_each(|note| line(out, note))
    }

    fn write_heading(&self, out: &mut dyn Write) -> io::Result<()> {
        let run = &self.overview;
        if let Some(partial) = &run.partial {
            line(out, &partial.sentence())?;
        }
        let size = if self.hints.tracks { plural(run.thread_count, "track") } else { run.size() };
        let wall = run.wall.filter(|_| !self.hints.tracks);
        let wall = wall.map(|wall| format!("{} wall, ", show::time(wall))).unwrap_or_default();
        let what = if run.measures_wall_time() { "busy" } else { &run.metric.name };
        let mut totals = format!("{} {what}", run.metric.show(run.total));
        if let Some(counted) = run.metric.counted {
            totals += &format!(" (estimated: counted {} of the time)", percent(counted));
        }
        if run.waiting > 0.0 {
            totals += &format!(" ({} of it waiting)", run.metric.show(run.waiting));
        }
        if run.idle > 0.0 {
            totals += &format!(", {} idle", run.metric.show(run.idle));
        }
        let mut parts = vec![format!("{}: {wall}{size}", run.run), totals];
        parts.push(match run.overhead {
            Some(overhead) => {
                let subtracted = if overhead.subtracted { ", subtracted" } else { "" };
                let bound = if overhead.share < 0.001 { "under" } else { "about" };
                format!("overhead {bound} {}{subtracted}", percent(overhead.share.max(0.001)))
            }
            None => "overhead unknown".to_owned(),
        });
        if self.hints.throttled > 0 {
            parts.push(format!("{} throttled", plural(self.hints.throttled, self.by.noun())));
        }
        line(out, &parts.join("; "))?;
        writeln!(out)
    }

    /// The findings, and the commands worth running next.
    fn advice(&self) -> Vec<String> {
        let Body::Flat(rows) = &self.body else { return Vec::new() };
        let mut lines: Vec<_> = flat_text::explanation(self).into_iter().collect();
        lines.extend(self.findings.iter().map(|finding| finding.text.clone()));
        let hottest = rows.iter().find(|row| {
            // The name of launched work already says all about its callers.
            let name = &row.figures.of.name;
            row.activity == Activity::Work
                && name != tau_model::ROOT_NAME
                && !name.ends_with("[task]")
        });
        let hottest =
            hottest.filter(|_| self.by == crate::Rollup::Function && self.overview.has_paths);
        let uneven = self.findings.iter().any(|finding| finding.kind != FindingKind::Overhead);
        let other_tracks = self.overview.track_count > 0 && !self.hints.tracks;
        let is_cut_short = |it: &Partial| !(it.running.is_empty() && it.unfinished.is_empty());
        let has_trace = self.overview.metadata.contains_key(TRACE_FILE_KEY);
        let next = [
            self.overview
                .partial
                .as_ref()
                .is_some_and(is_cut_short)
                .then(|| "tau stacks".to_owned()),
            self.overview.has_polls.then(|| "tau async".to_owned()),
            hottest.map(|row| {
                // The beginning is enough to find a long name.
                let name: String = row.figures.of.name.chars().take(80).collect();
                format!("tau report --callers {}", quoted(&name))
            }),
            uneven.then(|| "tau imbalance".to_owned()),
            (has_trace && self.overview.rank_count > 1).then(|| "tau waits".to_owned()),
            self.hints.has_phases.then(|| "tau report --phases".to_owned()),
            self.hints.has_events.then(|| "tau report --events".to_owned()),
            other_tracks.then(|| "tau report --tracks".to_owned()),
        ];
        let run = self.hints.path.as_ref().map(|path| format!(" {}", quoted(path)));
        let with_run = |command: String| command + run.as_deref().unwrap_or_default();
        let next: Vec<_> = next.into_iter().flatten().map(with_run).collect();
        lines.extend((!next.is_empty()).then(|| format!("Next: {}", next.join("  |  "))));
        lines
    }

    /// A table of these figures, followed by marks, name and place.
    pub(super) fn table<S: Into<String>>(&self, figures: impl IntoIterator<Item = S>) -> Table {
        let last = [Column::text(""), Column::name(self.by.noun()), Column::name("place")];
        Table::new(figures.into_iter().map(Column::figure).chain(last))
    }

    pub(super) fn show(&self, value: f64) -> String {
        self.overview.metric.show(value)
    }

    fn tree_table(&self, rows: &[TreeRow], share: &str, link: &str, legend: &mut Legend) -> Table {
        let mut table = self.table([share, "incl", "excl", "calls"]);
        for row in rows {
            let before = match (row.depth, row.cut_short) {
                (0, true) => "… ",
                (0, false) => "",
                _ => link,
            };
            let after = if row.recursive { " (recursive)" } else { "" };
            let own = |figure: String| if row.cut_short { String::new() } else { figure };
            table.row([
                percent(row.share),
                row.inclusive.map(|value| self.show(value)).unwrap_or_default(),
                own(self.show(row.exclusive)),
                own(count(row.calls)),
                legend.symbols(&row.marks),
                indented(row.depth, &format!("{before}{}{after}", row.function.name)),
                row.function.place(),
            ]);
        }
        if rows.iter().any(|row| row.cut_short) {
            table.note("… stands for callers beyond the recorded depth (TAU_CALLPATH_DEPTH).");
        }
        table
    }

    fn calls_table(&self, rows: &[Calls], legend: &mut Legend) -> Table {
        let mut table = self.table(["share", "incl", "excl", "calls"]);
        let cells = |link: &str, other: &Neighbour| {
            let unless_nested = |figure| match other.inclusive < other.exclusive {
                true => "-".to_owned(),
                false => figure,
            };
            [
                unless_nested(percent(other.share)),
                unless_nested(self.show(other.inclusive)),
                self.show(other.exclusive),
                count(other.calls),
                String::new(),
                format!("  {link} {}", other.function.name),
                other.function.place(),
            ]
        };
        for Calls { function, callers, callees } in rows {
            callers.iter().for_each(|caller| table.row(cells("from", caller)));
            table.row([
                percent(1.0),
                self.show(function.inclusive),
                self.show(function.exclusive),
                count(function.calls),
                legend.symbols(&function.marks),
                function.of.name.clone(),
                function.of.place(),
            ]);
            callees.iter().for_each(|callee| table.row(cells("to", callee)));
        }
        table
    }

    fn phases_table(&self, rows: &[Phase], legend: &mut Legend) -> Table {
        const PARTS: usize = 5;
        let mut table =
            self.table(["share", self.overview.metric.name.to_lowercase().as_str(), "calls"]);
        for Phase { phase, parts } in rows {
            table.row([
                percent(share(phase.inclusive, self.overview.total)),
                self.show(phase.inclusive),
                count(phase.calls),
                legend.symbols(&phase.marks),
                phase.of.name.clone(),
                phase.of.place(),
            ]);
            for part in parts.iter().take(PARTS) {
                let (name, place) = (indented(1, &part.function.name), part.function.place());
                let figures = [percent(part.share), self.show(part.value), count(part.calls)];
                table.row(figures.into_iter().chain([String::new(), name, place]));
            }
        }
        table.note("A phase's share is of the total; the shares below it are of the phase.");
        table
    }

    fn events_table(&self, rows: &[UserEvent]) -> Table {
        let figures = ["count", "min", "mean", "max", "deviation", "sum", "threads"];
        let mut table =
            Table::new(figures.map(Column::figure).into_iter().chain([Column::name("event")]));
        for event in rows {
            let values = [event.min, event.mean, event.max, event.deviation, event.sum].map(number);
            let threads = flat_text::taking_part(event.threads, self.overview.thread_count);
            table.row(
                [count(event.count)].into_iter().chain(values).chain([threads, event.name.clone()]),
            );
        }
        table
    }

    fn threads_table(&self, rows: &[ThreadTime]) -> Table {
        let figures = ["thread", "work", "waiting", "idle", "idle%"].map(Column::figure);
        let mut table =
            Table::new(figures.into_iter().chain([Column::name("name"), Column::text("CPUs")]));
        for thread in rows {
            table.row([
                thread.id().to_string(),
                self.show(thread.work),
                self.show(thread.waiting),
                self.show(thread.idle),
                percent(share(thread.idle, thread.work + thread.waiting + thread.idle)),
                thread.name.clone(),
                thread.affinity.clone(),
            ]);
        }
        table
    }
}

/// Text as one word for a shell.
fn quoted(text: &str) -> String {
    match text.chars().all(|c| c.is_alphanumeric() || "_:./-".contains(c)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

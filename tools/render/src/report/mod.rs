//! A report as text: the heading, the views other than the ranking, and the notes below.

mod devices;
mod ranking;

use std::collections::BTreeSet;
use std::io::{self, Write};

use tau_model::division::{BLOCKED, OUTSIDE_TIMERS, OVERHEAD};
use tau_model::runfile::TRACE_FILE_KEY;
use tau_model::{Count, ROOT_NAME, SCRIPT_KEY};

use tau_analysis::report::{Body, Calls, Neighbour, Phase, Report, Row, TreeRow};
use tau_analysis::{Activity, FindingKind, Mark, Partial, ThreadTime, UserEvent, share};
use tau_text::{Column, Table, count, line, number, percent, plural};

/// What the root's exclusive time is. It completes a sentence that begins with the root's name.
pub const ROOT_MEANING: &str = "is the time outside all timers: code that is not timed, or a main \
    thread that waits for the others, as a test harness does.";

const WITHOUT_SAMPLES: &str = "No samples: closures, libraries and other code without a probe count \
    as their callers. To see them, record on Linux with samples on and kernel.perf_event_paranoid at 2 or less.";

fn symbol_and_meaning(mark: Mark) -> (char, &'static str) {
    match mark {
        Mark::Partial => ('*', "open at a process's last record, and counted up to there"),
        Mark::Throttled => ('t', "throttled: the time of later calls is in their callers"),
        Mark::Estimated => {
            ('~', "an estimate, from samples or from the share of the time that was counted")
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
struct Legend(BTreeSet<Mark>);

impl Legend {
    pub fn symbols(&mut self, marks: &[Mark]) -> String {
        self.0.extend(marks);
        marks.iter().map(|&mark| symbol_and_meaning(mark).0).collect()
    }
}

/// A number of calls, with a sign if it is a lower bound, or a question mark if it is unknown.
fn calls_cell(calls: u64, known: Count) -> String {
    match known {
        Count::Exact => count(calls),
        Count::AtLeast => format!("≥{}", count(calls)),
        Count::AtMost => format!("≤{}", count(calls)),
        Count::Unknown => "?".to_owned(),
    }
}

fn indented(depth: usize, name: &str) -> String {
    const DEEPEST: usize = 24;
    let level = if depth > DEEPEST { format!("[{depth}] ") } else { String::new() };
    format!("{}{level}{name}", "  ".repeat(depth.min(DEEPEST)))
}

/// Writes the report for people, in `width` columns if that is given.
pub fn write_text(report: &Report, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    write_heading(report, out)?;
    let mut legend = Legend::default();
    let table = match &report.body {
        Body::Flat(rows) => ranking::table(report, rows, width.is_some(), &mut legend),
        Body::Tree(rows) => tree_table(report, rows, "incl%", "", &mut legend),
        Body::BottomUp(rows) => tree_table(report, rows, "excl%", "<- ", &mut legend),
        Body::Calls(rows) => calls_table(report, rows, &mut legend),
        Body::Phases(rows) => phases_table(report, rows, &mut legend),
        Body::Events(rows) => events_table(report, rows),
        Body::Threads(rows) => threads_table(report, rows),
    };
    match table.is_empty() {
        true => writeln!(out, "Nothing to show.")?,
        false => table.write(out, width)?,
    }
    tau_text::omitted(out, report.omitted)?;
    report.devices.iter().try_for_each(|all| devices::write_text(all, out, width))?;
    let legend = legend.0.into_iter().map(symbol_and_meaning);
    let notes: Vec<_> = legend.map(|(symbol, meaning)| format!("{symbol} {meaning}")).collect();
    let notes = [notes, advice(report)].concat();
    if !notes.is_empty() {
        writeln!(out)?;
    }
    notes.iter().try_for_each(|note| line(out, note))
}

fn write_heading(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let run = &report.overview;
    if let Some(partial) = &run.partial {
        line(out, &partial.sentence())?;
    }
    let size = if report.context.tracks { plural(run.thread_count, "track") } else { run.size() };
    let wall = run.wall.filter(|_| !report.context.tracks);
    let script = run
        .metadata
        .get(SCRIPT_KEY)
        .map(|it| format!(" in the programs of {it}"))
        .unwrap_or_default();
    let wall =
        wall.map(|wall| format!("{} wall{script}, ", tau_text::time(wall))).unwrap_or_default();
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
            crate::verdict::overhead(overhead) + subtracted
        }
        None => "overhead unknown".to_owned(),
    });
    if run.samples > 0 {
        parts.push(plural(run.samples, "sample"));
    }
    if report.context.throttled > 0 {
        parts.push(format!("{} throttled", plural(report.context.throttled, report.by.noun())));
    }
    line(out, &parts.join("; "))?;
    writeln!(out)
}

/// The rows that stand for no function, and what they mean.
const SPECIAL_ROWS: [(&str, &str); 4] = [
    (ROOT_NAME, ROOT_MEANING),
    (
        BLOCKED,
        "is time off the CPU outside all timers, as when a test harness waits for its tests.",
    ),
    (OUTSIDE_TIMERS, "is work on other threads than the main one, in code that has no timer."),
    (OVERHEAD, "is the time that samples or looks found in the probes."),
];

/// Explains a row that stands for no function, if it is so large that a reader will ask what it is.
fn meaning_of(row: &Row) -> Option<String> {
    const LARGE_SHARE: f64 = 0.1;
    let (name, meaning) = SPECIAL_ROWS.iter().find(|(name, _)| *name == row.figures.of.name)?;
    (row.share >= Some(LARGE_SHARE)).then(|| format!("{name} {meaning}"))
}

/// The findings, and the commands worth running next.
fn advice(report: &Report) -> Vec<String> {
    let Body::Flat(rows) = &report.body else { return Vec::new() };
    let mut lines: Vec<_> = ranking::explanation(report).into_iter().collect();
    lines.extend(ranking::explanation_of_estimates(rows));
    lines.extend(rows.iter().filter_map(meaning_of));
    lines.extend(report.findings.iter().map(|finding| finding.text.clone()));
    lines.extend(report.overview.lacks_samples().then(|| WITHOUT_SAMPLES.to_owned()));
    let hottest = rows.iter().find(|row| {
        // The name of launched work already says all about its callers.
        let name = &row.figures.of.name;
        row.activity == Activity::Work && name != ROOT_NAME && name != OVERHEAD && !row.is_task
    });
    let hottest = hottest
        .filter(|_| report.by == tau_analysis::Rollup::Function && report.overview.has_paths);
    let uneven = report
        .findings
        .iter()
        .any(|it| matches!(it.kind, FindingKind::Serial | FindingKind::Waiting));
    let other_tracks = report.overview.track_count > 0 && !report.context.tracks;
    let is_cut_short = |it: &Partial| !(it.running.is_empty() && it.unfinished.is_empty());
    let has_trace = report.overview.metadata.contains_key(TRACE_FILE_KEY);
    let next = [
        report.overview.partial.as_ref().is_some_and(is_cut_short).then(|| "tau stacks".to_owned()),
        report.overview.has_polls.then(|| "tau async".to_owned()),
        report.findings.iter().any(|it| it.kind == FindingKind::Io).then(|| "tau io".to_owned()),
        hottest.map(|row| format!("tau report --callers {}", quoted(&row.figures.of.name))),
        uneven.then(|| "tau imbalance".to_owned()),
        (has_trace && (report.overview.rank_count > 1 || report.devices.is_some()))
            .then(|| "tau waits".to_owned()),
        report.context.has_phases.then(|| "tau report --phases".to_owned()),
        report.context.has_events.then(|| "tau report --events".to_owned()),
        other_tracks.then(|| "tau report --tracks".to_owned()),
    ];
    let run = report.context.path.as_ref().map(|path| format!(" {}", quoted(path)));
    let with_run = |command: String| command + run.as_deref().unwrap_or_default();
    let next: Vec<_> = next.into_iter().flatten().map(with_run).collect();
    lines.extend((!next.is_empty()).then(|| format!("Next: {}", next.join("  |  "))));
    lines
}

/// A table of these figures, followed by marks, name and place.
fn function_table<S: Into<String>>(report: &Report, figures: impl IntoIterator<Item = S>) -> Table {
    let last = [Column::text(""), Column::name(report.by.noun()), Column::name("place")];
    Table::new(figures.into_iter().map(Column::figure).chain(last))
}

fn show(report: &Report, value: f64) -> String {
    report.overview.metric.show(value)
}

fn tree_table(
    report: &Report,
    rows: &[TreeRow],
    share: &str,
    link: &str,
    legend: &mut Legend,
) -> Table {
    let mut table = function_table(report, [share, "incl", "excl", "calls"]);
    for row in rows {
        let before = match (row.depth, row.cut_short) {
            (0, true) => "… ",
            (0, false) => "",
            _ => link,
        };
        let after = match (row.recursive, row.in_cycle) {
            (true, _) => " (recursive)",
            (_, true) => " (in a cycle)",
            _ => "",
        };
        let own = |figure: String| if row.cut_short { String::new() } else { figure };
        let is_all_idle = row.idle > 0.0 && row.share == 0.0;
        table.row([
            if is_all_idle { "idle".to_owned() } else { percent(row.share) },
            row.inclusive.map(|value| show(report, value)).unwrap_or_default(),
            own(show(report, row.exclusive)),
            own(calls_cell(row.calls, row.count)),
            legend.symbols(&row.marks),
            indented(row.depth, &format!("{before}{}{after}", row.function.name)),
            row.function.place(),
        ]);
    }
    if rows.iter().any(|row| row.idle > 0.0) {
        table.note("incl includes idle time, and incl% does not.");
    }
    if rows.iter().any(|row| row.recursive || row.in_cycle) {
        table.note(
            "A recursive call's callees are under the earlier call. The functions between the two are in a cycle, and have that time only in the ranking.",
        );
    }
    if rows.iter().any(|row| row.count == Count::AtMost) {
        table.note(SHARED_CALLS);
    }
    if rows.iter().any(|row| row.cut_short) {
        table.note("… stands for callers beyond the recorded depth (TAU_CALLPATH_DEPTH).");
    }
    table
}

const SHARED_CALLS: &str =
    "≤ counts all calls from the nearest caller with a probe. Some may have come by other paths.";

fn calls_table(report: &Report, rows: &[Calls], legend: &mut Legend) -> Table {
    let mut table = function_table(report, ["share", "incl", "excl", "calls"]);
    let cells = |link: &str, other: &Neighbour| {
        let unless_nested = |figure| match other.inclusive < other.exclusive {
            true => "-".to_owned(),
            false => figure,
        };
        [
            unless_nested(percent(other.share)),
            unless_nested(show(report, other.inclusive)),
            show(report, other.exclusive),
            calls_cell(other.calls, other.count),
            String::new(),
            format!("  {link} {}", other.function.name),
            other.function.place(),
        ]
    };
    for Calls { function, callers, callees } in rows {
        callers.iter().for_each(|caller| table.row(cells("from", caller)));
        table.row([
            percent(1.0),
            show(report, function.inclusive),
            show(report, function.exclusive),
            calls_cell(function.calls, function.count),
            legend.symbols(&function.marks),
            function.of.name.clone(),
            function.of.place(),
        ]);
        callees.iter().for_each(|callee| table.row(cells("to", callee)));
    }
    if rows
        .iter()
        .flat_map(|it| it.callers.iter().chain(&it.callees))
        .any(|it| it.count == Count::AtMost)
    {
        table.note(SHARED_CALLS);
    }
    table
}

fn phases_table(report: &Report, rows: &[Phase], legend: &mut Legend) -> Table {
    const PARTS: usize = 5;
    let mut table = function_table(
        report,
        ["share", report.overview.metric.name.to_lowercase().as_str(), "calls"],
    );
    for Phase { phase, parts } in rows {
        table.row([
            percent(share(phase.inclusive, report.overview.total)),
            show(report, phase.inclusive),
            calls_cell(phase.calls, phase.count),
            legend.symbols(&phase.marks),
            phase.of.name.clone(),
            phase.of.place(),
        ]);
        for part in parts.iter().take(PARTS) {
            let (name, place) = (indented(1, &part.function.name), part.function.place());
            let figures =
                [percent(part.share), show(report, part.value), calls_cell(part.calls, part.count)];
            table.row(figures.into_iter().chain([String::new(), name, place]));
        }
    }
    table.note("A phase's share is of the total; the shares below it are of the phase.");
    table
}

fn events_table(report: &Report, rows: &[UserEvent]) -> Table {
    let figures = ["count", "min", "mean", "max", "deviation", "sum", "threads"];
    let mut table =
        Table::new(figures.map(Column::figure).into_iter().chain([Column::name("event")]));
    for event in rows {
        let values = [event.min, event.mean, event.max, event.deviation, event.sum].map(number);
        let threads = ranking::taking_part(event.threads, report.overview.thread_count);
        table.row(
            [count(event.count)].into_iter().chain(values).chain([threads, event.name.clone()]),
        );
    }
    table
}

fn threads_table(report: &Report, rows: &[ThreadTime]) -> Table {
    let figures = ["thread", "work", "waiting", "idle", "idle%"].map(Column::figure);
    let mut table =
        Table::new(figures.into_iter().chain([Column::name("name"), Column::text("CPUs")]));
    for thread in rows {
        table.row([
            thread.id().to_string(),
            show(report, thread.work),
            show(report, thread.waiting),
            show(report, thread.idle),
            percent(share(thread.idle, thread.work + thread.waiting + thread.idle)),
            thread.name.clone(),
            thread.affinity.clone(),
        ]);
    }
    table
}

/// Text as one word for a shell.
pub(crate) fn quoted(text: &str) -> String {
    match text.chars().all(|c| c.is_alphanumeric() || "_:./-".contains(c)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

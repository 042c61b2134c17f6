//! A comparison as text, and as Markdown for a pull request.

use std::collections::BTreeSet;
use std::io::{self, Write};

use tau_analysis::Named;
use tau_analysis::diff::{Change, Diff, Estimate, Kind, NewCalls, Verdict};
use tau_text::{Column, Table, brief, line, number, percent, plural, safe, signed};

const TITLES: [&str; 6] = ["change", "of total", "95% interval", "calls", "per call", "reason"];

const NOISY_CLOCK: &str = "Elapsed time was too noisy, so CPU time is compared. It does not show \
    longer waits.";
const UNSTEADY: &str = "The machine's speed varied, so functions are compared with the others of \
    their run. A change common to most of them does not show there.";

/// Quotes text that comes from the measured program.
type Quote = fn(&str) -> String;

/// Writes the comparison for people, in `width` columns if that is given.
pub fn write_text(diff: &Diff, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    totals(diff).iter().try_for_each(|total| line(out, total))?;
    line(out, &outcome(diff))?;
    let [figures @ .., what] = TITLES;
    let rest = [Column::text(what), Column::name("function"), Column::name("place")];
    let mut table = Table::new(figures.map(Column::figure).into_iter().chain(rest));
    for change in &diff.changes {
        let function = [change.function.name.clone(), change.function.place()];
        table.row(cells(diff, change).into_iter().chain(function));
        if let Some(new_calls) = &change.new_calls {
            table.note(&format!("          {}", source(new_calls, str::to_owned)));
        }
    }
    writeln!(out)?;
    table.write(out, width)?;
    tau_text::omitted(out, diff.omitted)?;
    notes(diff, |text| format!("\"{text}\"")).iter().try_for_each(|note| line(out, note))
}

/// Writes the comparison as GitHub's Markdown.
pub fn write_markdown(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "### {}\n", outcome(diff))?;
    totals(diff).iter().try_for_each(|total| writeln!(out, "- {}", code(total)))?;
    if !diff.changes.is_empty() {
        writeln!(out, "\n| {} | function |\n|--:|--:|--:|--:|--:|:--|:--|", TITLES.join(" | "))?;
    }
    for change in &diff.changes {
        let calls = change.new_calls.as_ref().map(|calls| format!("<br>{}", source(calls, code)));
        let function = with_place(&change.function, code) + &calls.unwrap_or_default();
        writeln!(
            out,
            "| {} | {} |",
            cells(diff, change).join(" | "),
            function.replace('|', "\\|")
        )?;
    }
    let more =
        (diff.omitted > 0).then(|| plural(diff.omitted as u64, "more function") + " changed.");
    more.iter().chain(&notes(diff, code)).try_for_each(|note| writeln!(out, "\n{note}"))
}

fn show(diff: &Diff, value: f64) -> String {
    if diff.counts_only { number(value) } else { diff.metric.show(value) }
}

fn totals(diff: &Diff) -> Vec<String> {
    let describe = |what: &str, estimate: &Estimate| {
        let relative = |change: f64| signed(percent(tau_analysis::share(change, estimate.before)));
        let interval = estimate.interval.filter(|(low, high)| low < high);
        let interval = interval
            .map(|(low, high)| format!(" (95% interval {} to {})", relative(low), relative(high)));
        let (before, after) = (show(diff, estimate.before), show(diff, estimate.after));
        let (change, interval) = (relative(estimate.change), interval.unwrap_or_default());
        format!("{what} {before} -> {after}   {change}{interval}")
    };
    let total = format!("{}{}", if diff.is_percentile { "" } else { "total " }, diff.metric.name);
    let all = [
        ("total elapsed time", diff.elapsed),
        (&total, Some(diff.total)),
        ("at equal machine speed", diff.adjusted),
        ("wall time", diff.wall),
    ];
    all.into_iter().filter_map(|(what, estimate)| Some(describe(what, &estimate?))).collect()
}

fn outcome(diff: &Diff) -> String {
    let limit = percent(diff.fail_over.unwrap_or(tau_analysis::diff::DEFAULT_THRESHOLD));
    let verdict = match diff.verdict {
        Verdict::Regression => format!("REGRESSION of more than {limit}"),
        Verdict::Improvement => format!("Improvement of more than {limit}"),
        Verdict::Unchanged => format!("No sure change of more than {limit}"),
        Verdict::Inconclusive if !diff.partly_counted.is_empty() => {
            format!("Too few calls were counted to rule out a regression of {limit}")
        }
        Verdict::Inconclusive => format!("Too noisy to rule out a regression of {limit}"),
        Verdict::Unmeasured => "COULD NOT MEASURE: a run is partial, damaged or empty".to_owned(),
    };
    format!("{verdict} ({} against {})", plural(diff.after.len() as u64, "run"), diff.before.len())
}

fn cells(diff: &Diff, change: &Change) -> [String; 6] {
    let from_to = |before: String, after: String| match before == after {
        true => before,
        false => format!("{before} -> {after}"),
    };
    let per_call = |value: Option<f64>| value.map_or("-".to_owned(), |value| show(diff, value));
    let per_call = from_to(per_call(change.per_call_before), per_call(change.per_call_after));
    let interval =
        change.value.interval.filter(|(low, high)| low < high).map(|(low, high)| {
            format!("{} to {}", signed(show(diff, low)), signed(show(diff, high)))
        });
    [
        signed(show(diff, change.value.change)),
        signed(percent(change.share)),
        interval.unwrap_or_default(),
        match change.calls.before + change.calls.after > 0.0 {
            true => from_to(number(change.calls.before), number(change.calls.after)),
            false => "-".to_owned(),
        },
        if diff.counts_only { String::new() } else { per_call },
        words(change.kind).to_owned() + if change.sure { "" } else { "?" },
    ]
}

fn notes(diff: &Diff, quote: Quote) -> Vec<String> {
    let values = |values: &BTreeSet<String>| match values.is_empty() {
        true => "unknown".to_owned(),
        false => values.iter().map(|value| quote(value)).collect::<Vec<_>>().join(", "),
    };
    let is_single = diff.total.interval.is_none() && !diff.counts_only;
    let state = match (diff.counts_only, is_single) {
        (true, _) => "unchanged",
        (_, true) => "changed negligibly",
        _ => "within noise or negligible",
    };
    let others = if diff.changes.is_empty() { "function" } else { "other function" };
    let notes = [
        (diff.unchanged > 0).then(|| format!("{} {state}.", plural(diff.unchanged as u64, others))),
        diff.changes
            .iter()
            .any(|change| !change.sure)
            .then(|| "? This function alone may be noise.".to_owned()),
        is_single.then(|| "With one run on a side, noise cannot be told from change.".to_owned()),
        diff.elapsed.map(|_| NOISY_CLOCK.to_owned()),
        diff.adjusted.map(|_| UNSTEADY.to_owned()),
        match &diff.partly_counted[..] {
            [] => (diff.verdict == Verdict::Inconclusive).then(|| remedy(diff)),
            names => Some(not_compared(names, quote)),
        },
    ];
    let warnings = diff.differences.iter().map(|found| {
        let (before, after) = (values(&found.before), values(&found.after));
        match before == after {
            true => format!("Warning: the runs within each side differ in {}: {after}", found.what),
            false => format!("Warning: the runs differ in {}: {before} -> {after}", found.what),
        }
    });
    notes.into_iter().flatten().chain(warnings).collect()
}

fn not_compared(names: &[String], quote: Quote) -> String {
    let more = names.get(1).map(|_| format!(" and {} more", names.len() - 1)).unwrap_or_default();
    format!(
        "The calls of {}{more} are only lower bounds, and are not compared. Record with \
        `cargo tau run --exact-counts`, or with TAU_EXACT_COUNTS=1.",
        quote(&brief(&names[0]))
    )
}

fn remedy(diff: &Diff) -> String {
    if diff.is_percentile {
        return "A change of a percentile is known to 12.5% at best. Choose a larger --fail-over, or add calls or runs."
            .to_owned();
    }
    let cpu_time = match diff.metric.name.as_str() {
        "TIME" if !diff.has_cpu_time => " record with TAU_METRICS=TIME,CPU_TIME,",
        _ => "",
    };
    format!("To be surer, add runs,{cpu_time} or use a quieter machine.")
}

fn words(kind: Kind) -> &'static str {
    match kind {
        Kind::New => "new",
        Kind::Gone => "gone",
        Kind::CalledMore => "called more",
        Kind::CalledLess => "called less",
        Kind::More => "takes more",
        Kind::Less => "takes less",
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

/// A Markdown code span, in which Markdown and HTML have no effect. It is delimited by more
/// backticks than any run of them inside.
fn code(text: &str) -> String {
    let text = safe(text);
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) =
        ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}

//! The ranking as text.

use super::text::Legend;
use super::{Over, Report, Row};
use crate::show::{Table, count, number, percent, plural};
use crate::{Distribution, Entry, Figures, MetricInfo};

/// How many instantiations are listed under their function.
const INSTANTIATIONS: usize = 4;

/// `1 of 8`; nothing if there is only one.
pub(super) fn taking_part(some: u64, all: u64) -> String {
    if all > 1 { format!("{} of {}", count(some), count(all)) } else { String::new() }
}

pub(super) fn table(report: &Report, rows: &[Row], legend: &mut Legend) -> Table {
    let mut table = report.table(titles(report));
    for Row { entry, share } in rows {
        let share = share.map_or("idle".to_owned(), percent);
        let function = &entry.figures;
        let name = [legend.symbols(&function.marks), function.of.name.clone(), function.of.place()];
        table.row([share].into_iter().chain(cells(report, function, Some(entry))).chain(name));
        if entry.instantiations.len() < 2 {
            continue;
        }
        for one in entry.instantiations.iter().take(INSTANTIATIONS) {
            let place = Some(one.of.place()).filter(|place| *place != function.of.place());
            let name = [
                legend.symbols(&one.marks),
                format!("  {}", one.of.name),
                place.unwrap_or_default(),
            ];
            table.row([String::new()].into_iter().chain(cells(report, one, None)).chain(name));
        }
        if let more @ 1.. = entry.instantiations.len().saturating_sub(INSTANTIATIONS) {
            let text = format!("  and {}", plural(more as u64, "more instantiation"));
            table.row(vec![String::new(); titles(report).len() + 1].into_iter().chain([text]));
        }
    }
    table
}

fn other_metrics(report: &Report) -> impl Iterator<Item = &MetricInfo> {
    report.overview.metrics.iter().filter(|&metric| *metric != report.overview.metric)
}

fn titles(report: &Report) -> Vec<&str> {
    let spread: &[&str] = match report.hints.across {
        None => &["per call", "threads"],
        Some(Over::Calls) => &["shortest", "per call", "longest", "deviation"],
        Some(Over::Threads) => &["threads", "min", "mean", "max", "deviation"],
        Some(Over::Ranks) => &["ranks", "min", "mean", "max", "deviation"],
    };
    let others = other_metrics(report).map(|metric| metric.name.as_str());
    let derived = report.hints.derived.iter().map(String::as_str);
    ["excl%", "excl", "incl", "calls"]
        .iter()
        .chain(spread)
        .copied()
        .chain(others)
        .chain(derived)
        .collect()
}

/// The cells under all [`titles`] but the first. An instantiation has no `entry`.
fn cells(report: &Report, figures: &Figures, entry: Option<&Entry>) -> Vec<String> {
    let known = |value: Option<f64>| value.map_or("-".to_owned(), |value| report.show(value));
    let run = &report.overview;
    let spread = |of: fn(&Entry) -> &crate::Across, all: u64| match entry.map(of) {
        Some(across) if report.hints.inclusive => distribution(report, &across.inclusive, all),
        Some(across) => distribution(report, &across.exclusive, all),
        None => vec![String::new(); 5],
    };
    let mut cells =
        vec![report.show(figures.exclusive), report.show(figures.inclusive), count(figures.calls)];
    cells.extend(match report.hints.across {
        None => {
            let threads = entry.map(|e| taking_part(e.threads.exclusive.count, run.thread_count));
            vec![known(figures.per_call), threads.unwrap_or_default()]
        }
        Some(Over::Calls) => {
            let Figures { shortest_call, per_call, longest_call, call_deviation, .. } = *figures;
            [shortest_call, per_call, longest_call, call_deviation].map(known).into()
        }
        Some(Over::Threads) => spread(|entry| &entry.threads, run.thread_count),
        Some(Over::Ranks) => spread(|entry| &entry.ranks, run.rank_count),
    });
    cells.extend(
        other_metrics(report).map(|metric| metric.show(figures.metrics[&metric.name].exclusive)),
    );
    let derived = report.hints.derived.iter().map(|name| figures.derived.get(name));
    cells.extend(derived.map(|value| value.map_or("-".to_owned(), |&value| number(value))));
    cells
}

fn distribution(report: &Report, of: &Distribution, all: u64) -> Vec<String> {
    let values = [of.min, of.mean, of.max, of.deviation].map(|value| report.show(value));
    [taking_part(of.count, all)].into_iter().chain(values).collect()
}

/// Says what the columns are sums and means of.
pub(super) fn explanation(report: &Report) -> Option<String> {
    let value = if report.hints.inclusive { "incl" } else { "excl" };
    let over = |units| {
        format!(
            "excl, incl and calls are sums; min, mean, max and deviation are of {value}, over the {units} that took part."
        )
    };
    report.hints.across.map(|across| match across {
        Over::Calls => {
            "shortest, per call and longest are inclusive; the deviation is of exclusive values."
                .to_owned()
        }
        Over::Threads => over("threads"),
        Over::Ranks => over("ranks"),
    })
}

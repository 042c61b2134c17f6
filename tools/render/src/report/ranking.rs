//! The ranking as text.

use super::{Legend, calls_cell, function_table};
use tau_analysis::report::{Over, Report, Row};
use tau_analysis::{Distribution, Figures, Mark, MetricInfo};
use tau_model::{Count, names};
use tau_text::{Table, count, number, percent, plural};

/// How many instantiations are listed under their function.
const INSTANTIATIONS: usize = 4;

/// Formats `1 of 8`, or an empty string if `all` is 1.
pub(super) fn taking_part(some: u64, all: u64) -> String {
    if all > 1 { format!("{} of {}", count(some), count(all)) } else { String::new() }
}

/// The generic arguments of an instantiation, such as `<f64, 3>`, or its whole name if it differs
/// from its function's in more than those.
fn arguments(instantiation: &str, function: &str) -> String {
    let is_all = instantiation != function && names::without_arguments(instantiation) == function;
    if is_all { names::arguments(instantiation) } else { instantiation.to_owned() }
}

/// The ranking's table. If the width is limited (`is_tight`), an instantiation shows only its
/// arguments.
pub(super) fn table(report: &Report, rows: &[Row], is_tight: bool, legend: &mut Legend) -> Table {
    let is_uncertain = rows.iter().any(|row| row.figures.uncertainty > 0.0);
    let first_titles = ["excl%"].into_iter().chain(is_uncertain.then_some("±"));
    let all_titles: Vec<_> = first_titles.chain(titles(report)).collect();
    let mut table = function_table(report, all_titles.clone());
    if has_estimates(report) {
        legend.symbols(&[Mark::Estimated]);
    }
    for entry in rows {
        let share = entry.share.map_or("idle".to_owned(), percent);
        let function = &entry.figures;
        let name = [legend.symbols(&function.marks), function.of.name.clone(), function.of.place()];
        let points =
            is_uncertain.then(|| match entry.share.is_some() && function.uncertainty > 0.0 {
                true => format!(
                    "{:.1}",
                    100.0 * tau_analysis::share(function.uncertainty, report.overview.total)
                ),
                false => String::new(),
            });
        table.row(
            [share]
                .into_iter()
                .chain(points)
                .chain(cells(report, function, Some(entry)))
                .chain(name),
        );
        if entry.instantiations.len() < 2 {
            continue;
        }
        for one in entry.instantiations.iter().take(INSTANTIATIONS) {
            let place = Some(one.of.place()).filter(|place| *place != function.of.place());
            let name = [
                legend.symbols(&one.marks),
                match is_tight {
                    true => format!("  {}", arguments(&one.of.name, &function.of.name)),
                    false => format!("  {}", one.of.name),
                },
                place.unwrap_or_default(),
            ];
            let blanks = vec![String::new(); 1 + usize::from(is_uncertain)];
            table.row(blanks.into_iter().chain(cells(report, one, None)).chain(name));
        }
        if let more @ 1.. = entry.instantiations.len().saturating_sub(INSTANTIATIONS) {
            let text = format!("  and {}", plural(more as u64, "more instantiation"));
            table.row(vec![String::new(); all_titles.len() + 1].into_iter().chain([text]));
        }
    }
    table
}

fn other_metrics(report: &Report) -> impl Iterator<Item = &MetricInfo> {
    let others = report.overview.metrics.iter().filter(|&metric| *metric != report.overview.metric);
    others.filter(|metric| !report.context.tracks && !metric.is_from_sites)
}

fn has_estimates(report: &Report) -> bool {
    !report.context.tracks && report.overview.metrics.iter().any(|metric| metric.counted.is_some())
}

/// The titles of the figures after the share.
fn titles(report: &Report) -> Vec<&str> {
    let spread: &[&str] = match report.context.across {
        None => &["per call", "threads"],
        Some(Over::Calls) => &["shortest", "mean", "p50", "p90", "p99", "longest", "deviation"],
        Some(Over::Threads) => &["threads", "min", "mean", "max", "deviation"],
        Some(Over::Ranks) => &["ranks", "min", "mean", "max", "deviation"],
    };
    let others = other_metrics(report).map(|metric| metric.name.as_str());
    let derived = report.context.derived.iter().map(|derived| derived.name.as_str());
    ["excl", "incl", "calls"]
        .iter()
        .chain(spread)
        .copied()
        .chain(others)
        .chain(derived)
        .chain(has_estimates(report).then_some("counted"))
        .collect()
}

/// The cells under the [`titles`]. An instantiation has no `entry`.
fn cells(report: &Report, figures: &Figures, entry: Option<&Row>) -> Vec<String> {
    let known = |value: Option<f64>| {
        value.map_or("-".to_owned(), |value| report.overview.metric.show(value))
    };
    let run = &report.overview;
    let spread = |of: fn(&Row) -> &tau_analysis::Across, all: u64| match entry.map(of) {
        Some(across) if report.context.inclusive => distribution(report, &across.inclusive, all),
        Some(across) => distribution(report, &across.exclusive, all),
        None => vec![String::new(); 5],
    };
    let mut cells = vec![
        report.overview.metric.show(figures.exclusive),
        report.overview.metric.show(figures.inclusive),
        calls_cell(figures.calls, figures.count),
    ];
    cells.extend(match report.context.across {
        None => {
            let threads =
                entry.map(|e| taking_part(e.over_threads.exclusive.count, run.thread_count));
            vec![known(figures.per_call), threads.unwrap_or_default()]
        }
        Some(Over::Calls) => {
            let Figures { shortest_call, mean_call, longest_call, call_deviation, .. } = *figures;
            // A column with no figure at all is left out.
            let percentiles = [figures.p50, figures.p90, figures.p99];
            let percentiles = percentiles.map(|it| it.map(tau_text::time).unwrap_or_default());
            // Of calls that were not timed, one may have been longer.
            let is_bound = figures.count != Count::Exact || figures.untimed_calls > 0;
            let bound = if is_bound && longest_call.is_some() { "≥" } else { "" };
            let last = [format!("{bound}{}", known(longest_call)), known(call_deviation)];
            [&[shortest_call, mean_call].map(known)[..], &percentiles, &last].concat()
        }
        Some(Over::Threads) => spread(|entry| &entry.over_threads, run.thread_count),
        Some(Over::Ranks) => spread(|entry| &entry.over_ranks, run.rank_count),
    });
    let marked = |cell: String, is_estimate| if is_estimate { format!("~{cell}") } else { cell };
    cells.extend(other_metrics(report).map(|metric| match figures.metrics[metric.name.as_str()] {
        values if values.counted == Some(0.0) => "-".to_owned(),
        values => marked(
            metric.show(values.exclusive),
            values.counted.is_some() || values.uncertainty > 0.0,
        ),
    }));
    cells.extend(report.context.derived.iter().map(|derived| {
        let value = figures.derived.get(&derived.name);
        value.map_or("-".to_owned(), |&value| marked(number(value), derived.is_estimate(figures)))
    }));
    let least = figures.metrics.values().filter_map(|values| values.counted).fold(1.0, f64::min);
    cells.extend(has_estimates(report).then(|| percent(least)));
    cells
}

fn distribution(report: &Report, of: &Distribution, all: u64) -> Vec<String> {
    let values =
        [of.min, of.mean, of.max, of.deviation].map(|value| report.overview.metric.show(value));
    [taking_part(of.count, all)].into_iter().chain(values).collect()
}

/// Says what the signs of estimates mean, as far as the rows have any.
pub(super) fn explanation_of_estimates(rows: &[Row]) -> Option<String> {
    let has = |count| rows.iter().any(|row| row.figures.count == count);
    let signs = [
        (rows.iter().any(|row| row.figures.uncertainty > 0.0), "± is the 95% interval of excl%"),
        (has(Count::Unknown), "? calls were not counted"),
        (has(Count::AtLeast), "≥ calls were counted for part of the run"),
    ];
    let signs: Vec<_> = signs.iter().filter(|sign| sign.0).map(|sign| sign.1).collect();
    (!signs.is_empty()).then(|| signs.join("; "))
}

/// Says what the columns are sums and means of.
pub(super) fn explanation(report: &Report) -> Option<String> {
    let value = if report.context.inclusive { "incl" } else { "excl" };
    let over = |units| {
        format!(
            "excl, incl and calls are sums; min, mean, max and deviation are of {value}, over the {units} that took part."
        )
    };
    report.context.across.map(|across| match across {
        Over::Calls => {
            "shortest, mean and longest are of whole calls, without work that they launched on other threads; \
            the deviation is of exclusive values. Only the percentiles count the time for which an async call or a span was suspended."
                .to_owned()
        }
        Over::Threads => over("threads"),
        Over::Ranks => over("ranks"),
    })
}

#[test]
fn an_instantiation_is_told_by_its_arguments() {
    for (instantiation, function, expected) in [
        ("a::Field<f64, 3>::fill", "a::Field::fill", "<f64, 3>"),
        ("<Vec<T> as Index<I>>::index", "<Vec as Index>::index", "<T><I>"),
        ("call<fn(u8) -> Vec<u8>>", "call", "<fn(u8) -> Vec<u8>>"),
        ("A=(B+C)", "assign", "A=(B+C)"),
        ("step [3]", "step", "step [3]"),
    ] {
        assert_eq!(arguments(instantiation, function), expected);
    }
}

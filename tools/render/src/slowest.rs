//! The percentiles and the slowest calls as text.

use std::io::{self, Write};

use chrono::{DateTime, Local};
use tau_analysis::share;
use tau_analysis::slowest::{Call, Ending, Function, Slowest};
use tau_model::{Count, SHORTEST_KEPT_NS};
use tau_text::{Column, Table, brief, count, line, percent, time};

/// Unless a function is named, so many calls of so many functions are shown.
const SHOWN_CALLS: usize = 2;
const SHOWN_FUNCTIONS: usize = 3;

/// A longest call that exceeds all kept ones by this factor, the error of a bucket, is another call.
const UNKEPT: f64 = 1.07;

/// The parts of a call that are below this share of it are left out.
const SMALL_PART: f64 = 0.001;

/// Writes the answer for people, in `width` columns if that is given.
pub fn write_text(answer: &Slowest, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    answer.partial.iter().try_for_each(|partial| line(out, &partial.sentence()))?;
    let mut table = Table::of_functions(["calls", "timed", "p50", "p90", "p99", "max"], "function");
    for row in &answer.functions {
        let known = |length: Option<f64>| length.map_or("-".to_owned(), time);
        let at_least =
            |is_bound: bool, figure| if is_bound { format!("≥{figure}") } else { figure };
        let timed = || count(row.calls.saturating_sub(row.untimed_calls));
        table.row([
            at_least(row.count != Count::Exact, count(row.calls)),
            is_partly_timed(row).then(timed).unwrap_or_default(),
            known(row.p50),
            known(row.p90),
            known(row.p99),
            at_least(row.longest_at_least && row.longest_call.is_some(), known(row.longest_call)),
            row.function.name.clone(),
            row.function.place(),
        ]);
    }
    table.write(out, width)?;
    tau_text::omitted(out, answer.omitted)?;
    if answer.functions.iter().any(is_partly_timed) {
        writeln!(
            out,
            "Where only some calls were timed, those are no fair sample, so there are no percentiles. \
             TAU_THROTTLE=0 times all calls."
        )?;
    }
    if answer.is_named {
        return answer.functions.iter().try_for_each(|it| write_calls(it, usize::MAX, out, width));
    }
    let with_calls = answer.functions.iter().filter(|function| !function.slowest.is_empty());
    with_calls.take(SHOWN_FUNCTIONS).try_for_each(|it| write_calls(it, SHOWN_CALLS, out, width))?;
    writeln!(out, "\n`tau slowest FUNCTION` shows the slowest calls of any function.")
}

fn is_partly_timed(function: &Function) -> bool {
    function.untimed_calls > 0 || function.count != Count::Exact
}

/// A sentence about the longest call, if that is not among the slowest that were kept.
pub fn unkept(function: &Function) -> Option<String> {
    let kept = function.slowest.first().map_or(SHORTEST_KEPT_NS as f64, |call| call.elapsed);
    let longest = function.longest_call.filter(|&longest| longest > kept * UNKEPT)?;
    let why = match is_partly_timed(function) {
        true => "was only counted. The slowest calls of its callers may show it",
        false => "was not kept",
    };
    let name = brief(&function.function.name);
    Some(format!("The longest call of {name}, of about {}, {why}.", time(longest)))
}

fn write_calls(
    function: &Function,
    most: usize,
    out: &mut dyn Write,
    width: Option<usize>,
) -> io::Result<()> {
    let name = brief(&function.function.name);
    let timed = if is_partly_timed(function) { "timed " } else { "" };
    writeln!(out)?;
    if let Some(sentence) = unkept(function) {
        line(out, &sentence)?;
        if function.slowest.is_empty() {
            return Ok(());
        }
    }
    if function.slowest.is_empty() {
        let least = time(SHORTEST_KEPT_NS as f64);
        return line(
            out,
            &format!("No call of {name} was kept. Only timed calls of {least} or more are."),
        );
    }
    line(out, &format!("The slowest {timed}calls of {name}:"))?;
    function.slowest.iter().take(most).try_for_each(|call| write_call(call, out, width))
}

fn write_call(call: &Call, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    let ending = match call.ending {
        Ending::Completed => "",
        Ending::Cancelled => " until it was cancelled",
        Ending::Open => " and still open",
    };
    let began = DateTime::from_timestamp_nanos(call.started as i64).with_timezone(&Local);
    let began = began.format("%Y-%m-%d %H:%M:%S%.3f");
    let Call { node, context, thread, thread_name, .. } = call;
    let name = if thread_name.is_empty() { String::new() } else { format!(" ({thread_name})") };
    let length = time(call.elapsed);
    writeln!(out)?;
    line(
        out,
        &format!("  {length}{ending}, from {began}, on thread {node}.{context}.{thread}{name}"),
    )?;
    let fields = call.fields.iter().map(|field| format!("{}={}", field.name, field.value));
    let callers = call.callers.iter().map(|caller| brief(caller).to_string());
    let times = || format!("{} busy, {} suspended", time(call.busy), time(call.suspended));
    let details = [
        ("with ", fields.collect::<Vec<_>>().join(" ")),
        ("under ", callers.collect::<Vec<_>>().join(" > ")),
        ("", (call.suspended > 0.0).then(times).unwrap_or_default()),
    ];
    for (word, text) in details.iter().filter(|(_, text)| !text.is_empty()) {
        line(out, &format!("    {word}{text}"))?;
    }
    let Some(own) = call.exclusive else { return Ok(()) };
    let figures = ["      time", "share", "calls"].map(Column::figure);
    let mut table = Table::new(figures.into_iter().chain([Column::name("spent in")]));
    for (length, calls, name) in parts(call, own) {
        let calls = calls.map(count).unwrap_or_default();
        table.row([time(length), percent(share(length, call.elapsed)), calls, name]);
    }
    table.write(out, width)?;
    let in_callees: f64 = call.callees.iter().map(|callee| callee.elapsed).sum();
    if own + in_callees > call.elapsed * (1.0 + SMALL_PART) {
        writeln!(
            out,
            "    These add up to more than the call, because some were under way at once."
        )?;
    }
    Ok(())
}

/// The time, calls and name of each part of a call, largest first.
pub fn parts(call: &Call, own: f64) -> Vec<(f64, Option<u64>, String)> {
    let own_name = match call.has_counted_callees {
        true => "[own code, and calls that were only counted]",
        false => "[own code]",
    };
    let other_name = match (call.suspended > 0.0, call.callees.is_empty()) {
        (true, _) => "[suspended, or in other callees]",
        (false, true) => "[callees]",
        (false, false) => "[other callees]",
    };
    let callees = call.callees.iter().map(|it| (it.elapsed, it.calls, it.function.name.clone()));
    let rest = [(own, own_name), (call.other, other_name)].map(|it| (it.0, None, it.1.to_owned()));
    let mut parts: Vec<_> = callees.chain(rest).collect();
    parts.retain(|part| part.0 >= SMALL_PART * call.elapsed);
    parts.sort_by(|a, b| b.0.total_cmp(&a.0));
    parts
}

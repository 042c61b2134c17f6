//! The report on async functions as text.

use std::io::{self, Write};

use tau_analysis::futures::{AsyncReport, Blocker};
use tau_analysis::share;
use tau_text::{Table, count, line, percent, plural, time};

/// Writes the report for people, in `width` columns if that is given.
pub fn write_text(
    report: &AsyncReport,
    out: &mut dyn Write,
    width: Option<usize>,
) -> io::Result<()> {
    report.partial.iter().try_for_each(|partial| line(out, &partial.sentence()))?;
    let figures = [
        "calls",
        "p50",
        "p99",
        "elapsed",
        "busy",
        "suspended",
        "ready",
        "longest poll",
        "cancelled",
    ];
    let mut table = Table::of_functions(figures, "async fn");
    for row in &report.functions {
        let ended = |figure: String| {
            if row.completed > 0 || row.cancelled > 0 { figure } else { "-".to_owned() }
        };
        table.row([
            count(row.calls),
            row.p50.map_or("-".to_owned(), time),
            row.p99.map_or("-".to_owned(), time),
            ended(time(row.elapsed)),
            ended(percent(share(row.busy, row.elapsed))),
            ended(percent(share(row.suspended, row.elapsed))),
            row.ready.map_or("-".to_owned(), |ready| percent(share(ready, row.elapsed))),
            time(row.longest_poll),
            count(row.cancelled),
            row.function.name.clone(),
            row.function.place(),
        ]);
    }
    table.write(out, width)?;
    tau_text::omitted(out, report.omitted)?;
    if report.functions.iter().all(|row| row.ready.is_none()) {
        writeln!(out, "TAU_ASYNC_READY=1 measures `ready`: woken, and not yet polled.")?;
    }
    let slow = time(report.slow_poll);
    if report.blockers.is_empty() {
        return writeln!(out, "\nNo poll took {slow} or more.");
    }
    writeln!(out, "\nWorkers blocked, by polls of {slow} or more:")?;
    report
        .blockers
        .iter()
        .try_for_each(|blocker| line(out, &format!("  {}", describe_blocker(blocker))))
}

/// What blocked, for how long, and inside what.
pub fn describe_blocker(blocker: &Blocker) -> String {
    let Blocker { function, polled, .. } = blocker;
    let (longest, polls) = (time(blocker.longest), plural(blocker.slow_polls, "slow poll"));
    let caller = tau_text::brief(&polled.name);
    match &blocker.stuck_on {
        Some(thread) => {
            format!(
                "{function} had held thread {thread} for {longest} when last seen, in a poll of {caller}"
            )
        }
        None if function == polled => {
            format!(
                "{function}: {polls} of up to {longest}, in its own code or in untimed or many short calls"
            )
        }
        None => {
            let calls = plural(blocker.calls, "call");
            format!("{function}: {calls} of up to {longest}, from {caller}, which had {polls}")
        }
    }
}

//! One screen of `tau top`.

use std::io::{self, Write};

use tau_analysis::live::stacks::{Frame, Thread};
use tau_analysis::live::top::{Timer, Top};
use tau_text::{Column, Table};

/// The part of a [`Top`] to show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    /// The columns that there are.
    pub width: Option<usize>,
    /// The lines that there are.
    pub height: Option<usize>,
    /// How many threads to pass over.
    pub first_thread: usize,
}

/// Writes as much as fits in `window`. Timers and threads share its lines.
pub fn write_text(top: &Top, out: &mut dyn Write, window: Window) -> io::Result<()> {
    const OTHER_LINES: usize = 5;
    const TIMERS_IN_A_PIPE: usize = 20;
    let threads = top.threads.get(window.first_thread..).unwrap_or_default();
    let problems = top.problems.iter().take(if window.height.is_some() { 2 } else { 0 });
    let room = window.height.map(|height| {
        height.saturating_sub(OTHER_LINES + problems.len() + usize::from(top.heap.is_some()))
    });
    let for_timers = room.map_or(TIMERS_IN_A_PIPE, |room| room - top.threads.len().min(room / 2));
    let timers = &top.timers[..for_timers.min(top.timers.len())];
    let for_threads = room.map_or(usize::MAX, |room| room - timers.len());

    tau_text::line(out, &headline(top))?;
    top.heap.iter().try_for_each(|&bytes| tau_text::line(out, &heap_line(top, bytes)))?;
    for problem in problems {
        tau_text::line(out, &problem.to_string())?;
    }
    writeln!(out)?;
    timer_table(top, timers).write(out, window.width)?;
    writeln!(out)?;
    write_stacks(out, &threads[..for_threads.min(threads.len())], window.width)
}

fn headline(top: &Top) -> String {
    let threads = top.threads.iter().filter(|thread| !thread.is_track).count();
    format!(
        "{}: {} of {} running, {}; the last {}",
        top.run,
        top.running,
        tau_text::plural(top.processes as u64, "process"),
        tau_text::plural(threads as u64, "thread"),
        tau_text::time(top.interval),
    )
}

fn heap_line(top: &Top, bytes: u64) -> String {
    let each = top.growing.iter().map(|row| {
        format!(
            "{} {}",
            tau_text::brief(&row.function.name),
            crate::memory::growth(row.figures.growth())
        )
    });
    let growing = Some(each.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty());
    format!(
        "heap {}; growing: {}",
        tau_text::bytes(bytes as f64),
        growing.as_deref().unwrap_or("nothing")
    )
}

/// Times are shares of the interval, so two busy threads make 200%.
fn timer_table(top: &Top, timers: &[Timer]) -> Table {
    let figures = ["excl%", "incl%", "calls/s", "per call"].map(Column::figure);
    let mut table = Table::new(figures.into_iter().chain([Column::name("function")]));
    let interval = top.interval.max(1.0);
    for timer in timers {
        let per_call = (timer.calls > 0).then(|| timer.inclusive / timer.calls as f64);
        let rate = timer.calls as f64 * 1e9 / interval;
        table.row([
            format!("{:.1}", 100.0 * timer.exclusive / interval),
            format!("{:.1}", 100.0 * timer.inclusive / interval),
            if rate < 10.0 { format!("{rate:.1}") } else { tau_text::count(rate.round() as u64) },
            per_call.map(tau_text::time).unwrap_or_default(),
            timer.function.name.clone(),
        ]);
    }
    table
}

fn write_stacks(out: &mut dyn Write, threads: &[Thread], width: Option<usize>) -> io::Result<()> {
    let label =
        |thread: &Thread| format!("{} {}", thread.id(), tau_text::shorten(&thread.name, 20));
    let labels = threads.iter().map(|thread| label(thread).chars().count());
    let column = labels.max().unwrap_or(0).max("thread".len());
    writeln!(out, "{:column$}  open timers", "thread")?;
    for thread in threads {
        let room = width.map_or(usize::MAX, |width| width.saturating_sub(column + 2));
        tau_text::line(out, &format!("{:column$}  {}", label(thread), stack_line(thread, room)))?;
    }
    Ok(())
}

/// A stack in one line. If it is too long, the outer frames go.
fn stack_line(thread: &Thread, room: usize) -> String {
    let frame = |frame: &Frame| {
        format!("{} ({})", tau_text::brief(&frame.name), tau_text::time(frame.open_for))
    };
    let mut frames: Vec<_> = thread.frames.iter().map(frame).collect();
    let Some(mut line) = frames.pop() else { return "-".to_owned() };
    if let Some(pending) = &thread.pending {
        line = format!("{line}: {pending}");
    }
    while let Some(outer) = frames.pop() {
        let longer = format!("{outer} > {line}");
        let for_dots = if frames.is_empty() { 0 } else { ".. > ".len() };
        if longer.chars().count() + for_dots > room {
            return format!(".. > {line}");
        }
        line = longer;
    }
    line
}

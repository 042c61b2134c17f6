//! One screen of `tau top`: the hottest timers of an interval, and the stacks at its end.

use std::io::{self, Write};

use crate::show::{self, Column, Table};
use crate::{Named, Scope, SummaryOptions, summarize};
use serde::Serialize;
use tau_model::{Problem, ProblemKind, ProcessState, Profile};

use crate::live::stacks::{Frame, Thread};

/// What a job is doing.
#[derive(Clone, Debug, Serialize)]
pub struct Top {
    /// The run's id.
    pub run: String,
    /// The length of the interval, in nanoseconds: that of the process where it is longest.
    pub interval: f64,
    /// The number of processes shown.
    #[serde(rename = "process_count")]
    pub processes: usize,
    /// How many of them are known to be running.
    #[serde(rename = "running_count")]
    pub running: usize,
    /// The timers that ran in the interval, but for idle time.
    #[serde(rename = "functions")]
    pub timers: Vec<Timer>,
    /// The threads that are alive, and the tracks that are in use.
    pub threads: Vec<Thread>,
    /// What went wrong in the interval.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

/// One function in the interval, over all threads.
#[derive(Clone, Debug, Serialize)]
pub struct Timer {
    /// Its name and place.
    #[serde(flatten)]
    pub function: Named,
    /// The calls that began.
    pub calls: u64,
    /// Its time without callees, in nanoseconds.
    pub exclusive: f64,
    /// Its time with callees.
    pub inclusive: f64,
}

/// What timers are ordered by, largest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Time without callees.
    Exclusive,
    /// Time with callees.
    Inclusive,
    /// The number of calls.
    Calls,
}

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

impl Top {
    /// From the profile of an interval.
    pub fn of(profile: Profile) -> Self {
        let run = &profile.run;
        let threads = profile.locations.iter().filter_map(|location| Thread::of(run, location));
        let lengths = run.processes.iter().map(|p| p.last_seen.saturating_sub(p.started));
        let is_news = |problem: &&Problem| problem.kind != ProblemKind::Note;
        let mut top = Self {
            run: run.id.clone(),
            interval: lengths.max().unwrap_or(0) as f64,
            processes: run.processes.len(),
            running: run.processes.iter().filter(|p| p.state == ProcessState::Running).count(),
            timers: Vec::new(),
            threads: threads.collect(),
            problems: run.problems.iter().filter(is_news).cloned().collect(),
        };
        // There is no summary while no thread has recorded anything.
        let options = SummaryOptions { scope: Scope::of_time(), ..SummaryOptions::default() };
        if let Ok(summary) = summarize(&mut profile.into_reader(), &options) {
            top.timers.extend(summary.timed().map(|(index, entry)| Timer {
                function: summary.named(index),
                calls: entry.figures.calls,
                exclusive: entry.figures.exclusive,
                inclusive: entry.figures.inclusive,
            }));
        }
        top.sort(Order::Exclusive);
        top
    }

    /// Orders the timers.
    pub fn sort(&mut self, order: Order) {
        let key = |timer: &Timer| match order {
            Order::Exclusive => timer.exclusive,
            Order::Inclusive => timer.inclusive,
            Order::Calls => timer.calls as f64,
        };
        self.timers.sort_by(|a, b| key(b).total_cmp(&key(a)));
    }

    /// Writes as much as fits in `window`. Timers and threads share its lines.
    pub fn write_text(&self, out: &mut dyn Write, window: Window) -> io::Result<()> {
        const OTHER_LINES: usize = 5;
        const TIMERS_IN_A_PIPE: usize = 20;
        let threads = self.threads.get(window.first_thread..).unwrap_or_default();
        let problems = self.problems.iter().take(if window.height.is_some() { 2 } else { 0 });
        let room = window.height.map(|height| height.saturating_sub(OTHER_LINES + problems.len()));
        let for_timers =
            room.map_or(TIMERS_IN_A_PIPE, |room| room - self.threads.len().min(room / 2));
        let timers = &self.timers[..for_timers.min(self.timers.len())];
        let for_threads = room.map_or(usize::MAX, |room| room - timers.len());

        show::line(out, &self.headline())?;
        for problem in problems {
            show::line(out, &problem.to_string())?;
        }
        writeln!(out)?;
        self.timer_table(timers).write(out, window.width)?;
        writeln!(out)?;
        write_stacks(out, &threads[..for_threads.min(threads.len())], window.width)
    }

    fn headline(&self) -> String {
        let threads = self.threads.iter().filter(|thread| !thread.is_track).count();
        format!(
            "{}: {} of {} running, {}; the last {}",
            self.run,
            self.running,
            show::plural(self.processes as u64, "process"),
            show::plural(threads as u64, "thread"),
            show::time(self.interval),
        )
    }

    /// Times are shares of the interval, so two busy threads make 200%.
    fn timer_table(&self, timers: &[Timer]) -> Table {
        let figures = ["excl%", "incl%", "calls/s", "per call"].map(Column::figure);
        let mut table = Table::new(figures.into_iter().chain([Column::name("function")]));
        let interval = self.interval.max(1.0);
        for timer in timers {
            let per_call = (timer.calls > 0).then(|| timer.inclusive / timer.calls as f64);
            let rate = timer.calls as f64 * 1e9 / interval;
            table.row([
                format!("{:.1}", 100.0 * timer.exclusive / interval),
                format!("{:.1}", 100.0 * timer.inclusive / interval),
                if rate < 10.0 { format!("{rate:.1}") } else { show::count(rate.round() as u64) },
                per_call.map(show::time).unwrap_or_default(),
                timer.function.name.clone(),
            ]);
        }
        table
    }
}

fn write_stacks(out: &mut dyn Write, threads: &[Thread], width: Option<usize>) -> io::Result<()> {
    let label = |thread: &Thread| format!("{} {}", thread.id(), show::shorten(&thread.name, 20));
    let labels = threads.iter().map(|thread| label(thread).chars().count());
    let column = labels.max().unwrap_or(0).max("thread".len());
    writeln!(out, "{:column$}  open timers", "thread")?;
    for thread in threads {
        let room = width.map_or(usize::MAX, |width| width.saturating_sub(column + 2));
        show::line(out, &format!("{:column$}  {}", label(thread), stack_line(thread, room)))?;
    }
    Ok(())
}

/// A stack in one line. If it is too long, the outer frames go.
fn stack_line(thread: &Thread, room: usize) -> String {
    let frame =
        |frame: &Frame| format!("{} ({})", show::brief(&frame.name), show::time(frame.open_for));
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

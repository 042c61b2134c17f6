//! `tau events`: lists the metrics, and says which of them can be recorded on this machine.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use tau_model::metrics::Plain;
use tau_model::metrics::names::Generic;
use tau_perf::metrics::{self, Source};
use tau_perf::{Cause, Machine, Refusal, kind, papi};
use tau_text::{Column, Table};

use crate::common::Output;

/// Closing a tracepoint takes the kernel tens of milliseconds, so only this many are tried.
const TRACEPOINTS_TRIED: usize = 8;

#[derive(clap::Args)]
pub struct Events {
    /// Only the events whose names hold one of these, or a list as for --metrics to check
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// List the tracepoints and libpfm4's native events too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Answer {
    events: Vec<Row>,
    /// How many tracepoints and native events are not listed.
    omitted: usize,
    #[serde(skip)]
    notes: Vec<String>,
}

#[derive(Clone, Serialize)]
struct Row {
    name: String,
    kind: &'static str,
    description: String,
    opens: bool,
    user_mode_only: bool,
    why_not: Option<String>,
}

impl Row {
    fn new(kind: &'static str, name: impl Into<String>, description: impl Into<String>) -> Self {
        let (name, description) = (name.into(), description.into());
        Self { name, kind, description, opens: false, user_mode_only: false, why_not: None }
    }

    fn judge(&mut self, verdict: &Result<Source, Refusal>) {
        self.opens = verdict.is_ok();
        self.user_mode_only = matches!(verdict, Ok(Source::Perf(event)) if event.is_user_only());
        self.why_not = verdict.as_ref().err().map(Refusal::to_string);
    }
}

impl Events {
    pub fn run(self) -> Result<ExitCode> {
        let (machine, mut notes) = (Machine::this(), Vec::new());
        let mut events = usual(&machine, &mut notes);
        let many = tracepoints_and_native_events(&machine, &mut notes);
        let lists_all = self.all || !self.names.is_empty();
        let omitted = if lists_all { 0 } else { many.len() };
        events.extend(many.into_iter().filter(|_| lists_all));
        if !self.names.is_empty() {
            (events, notes) = (self.chosen(&events, &machine), Vec::new());
        }
        try_each(&mut events, &machine);
        let is_wanting = |name: &String| {
            let names = metrics::split(name, &machine);
            names.iter().any(|name| events.iter().any(|row| row.name == *name && !row.opens))
        };
        let status = ExitCode::from(u8::from(self.names.iter().any(is_wanting)));
        let answer = Answer { events, omitted, notes };
        self.output.print("events", &answer, &[], |out, width| answer.write_text(out, width))?;
        Ok(status)
    }

    /// For each given name, the event of that name, or else all whose names contain it.
    fn chosen(&self, known: &[Row], machine: &Machine) -> Vec<Row> {
        let mut rows = Vec::new();
        for name in self.names.iter().flat_map(|list| metrics::split(list, machine)) {
            let is_event = Plain::named(&name).is_some()
                || !tau_perf::Event::named(&name, machine).is_err_and(|refusal| {
                    matches!(refusal.cause, Cause::Unknown | Cause::NoTracefs)
                });
            let (part, before) = (name.to_lowercase(), rows.len());
            let holds = |row: &&Row| !is_event && row.name.to_lowercase().contains(&part);
            rows.extend(known.iter().filter(holds).cloned());
            if rows.len() == before {
                let same = known.iter().find(|row| row.name.eq_ignore_ascii_case(&name)).cloned();
                rows.push(Row { name, ..same.unwrap_or_else(|| Row::new("given", "", "")) });
            }
        }
        rows
    }
}

fn usual(machine: &Machine, notes: &mut Vec<String>) -> Vec<Row> {
    let plain = Plain::ALL.map(|plain| {
        let (kind, description) = match plain {
            Plain::Time => ("time", "on the wall clock"),
            Plain::CpuTime => ("time", "that the thread ran on a CPU"),
            Plain::BlockedTime => ("time", "that it was asleep or waiting for a CPU"),
            Plain::AllocatedBytes | Plain::Allocations => {
                ("allocator", "comes with the heap under `tau run`")
            }
        };
        Row::new(kind, plain.names()[0], description)
    });
    let generic = Generic::all().map(|event| match event.kind {
        kind::HARDWARE => Row::new("hardware", event.name(), ""),
        kind::HW_CACHE => Row::new("cache", event.name(), ""),
        _ => Row::new("software", event.name(), ""),
    });
    let mut presets: Vec<_> =
        papi::common().map(|(name, event)| Row::new("preset", name, event)).collect();
    match papi::definitions() {
        Ok(all) => {
            let others = all.iter().filter(|it| papi::common().all(|common| common.0 != it.name));
            presets.extend(others.map(|it| Row::new("preset", it.name, it.to_string())));
        }
        Err(_) if machine.core_pmus().is_empty() => {}
        Err(refusal) => notes.push(format!("Not listed: {refusal}")),
    }
    let listed = machine.pmus().into_iter().flat_map(|pmu| {
        pmu.events()
            .into_iter()
            .map(move |event| Row::new("pmu", format!("{}/{event}/", pmu.name), ""))
    });
    plain.into_iter().chain(generic).chain(presets).chain(listed).collect()
}

/// The tracepoints and the native events, of which there can be thousands.
fn tracepoints_and_native_events(machine: &Machine, notes: &mut Vec<String>) -> Vec<Row> {
    let mut rows = Vec::new();
    if !cfg!(target_os = "linux") {
        return rows;
    }
    match machine.tracepoints() {
        Ok(names) => rows.extend(names.into_iter().map(|name| Row::new("tracepoint", name, ""))),
        Err(refusal) => notes.push(format!("Not listed: {refusal}")),
    }
    #[cfg(target_os = "linux")]
    match tau_perf::pfm::Library::get().map(|library| library.events()) {
        None => notes.push("Not listed: the CPU's native events. Install libpfm4".to_owned()),
        Some(events) if events.is_empty() => {
            notes.push(
                "Not listed: the CPU's native events, which libpfm4 does not know".to_owned(),
            );
        }
        Some(events) => {
            rows.extend(events.into_iter().map(|(name, text)| Row::new("native", name, text)))
        }
    }
    notes.push(
        "Also: raw codes (r1a8), terms (cpu/event=0x3c/) and breakpoints (mem:STATIC:w)".into(),
    );
    rows
}

/// Tries to open each event. After the first few tracepoints, each gets the result of the last one
/// of its sort. There are two sorts, since those of system calls need less privilege than the rest.
fn try_each(rows: &mut [Row], machine: &Machine) {
    let (mut tried, mut last) = (0, [None, None]);
    for row in rows {
        if row.kind != "tracepoint" {
            row.judge(&Source::named(&row.name, machine));
            continue;
        }
        let last = &mut last[usize::from(row.name.starts_with("syscalls:"))];
        tried += 1;
        last.take_if(|_| tried <= TRACEPOINTS_TRIED);
        row.judge(last.get_or_insert_with(|| Source::named(&row.name, machine)));
    }
}

impl Answer {
    fn write_text(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        let mut table =
            Table::new([Column::text("opens here"), Column::text("kind"), Column::name("")]);
        let mut refused: Vec<(&str, Vec<&str>)> = Vec::new();
        for row in &self.events {
            let Some(why) = row.why_not.as_deref() else {
                let mode = if row.user_mode_only { "user mode only" } else { "" };
                let notes: Vec<_> =
                    [&row.description, mode].into_iter().filter(|n| !n.is_empty()).collect();
                table.row([row.name.clone(), row.kind.to_owned(), notes.join("; ")]);
                continue;
            };
            match refused.iter_mut().find(|(known, _)| *known == why) {
                Some((_, names)) => names.push(&row.name),
                None => refused.push((why, vec![&row.name])),
            }
        }
        let mut gap = "";
        if !table.is_empty() {
            table.write(out, width)?;
            gap = "\n";
        }
        let width = width.unwrap_or(100);
        for (why, names) in refused {
            write!(out, "{}", std::mem::replace(&mut gap, "\n"))?;
            wrap(out, "", format!("Not here: {why}").split(' '), width)?;
            wrap(out, "  ", names.into_iter(), width)?;
        }
        let more = format!(
            "--all adds {} tracepoints and native events",
            tau_text::count(self.omitted as u64)
        );
        for note in Some(&more).filter(|_| self.omitted > 0).into_iter().chain(&self.notes) {
            writeln!(out, "{}{note}", std::mem::take(&mut gap))?;
        }
        Ok(())
    }
}

fn wrap<'a>(
    out: &mut dyn Write,
    indent: &str,
    words: impl Iterator<Item = &'a str>,
    width: usize,
) -> io::Result<()> {
    let mut line = String::new();
    for word in words {
        if !line.is_empty() && indent.len() + line.len() + word.len() > width {
            tau_text::line(out, &format!("{indent}{}", std::mem::take(&mut line).trim_end()))?;
        }
        line = line + word + " ";
    }
    tau_text::line(out, &format!("{indent}{}", line.trim_end()))
}

//! Listings for people to read and to search.

use std::io;

use tau_model::{Collective, Event, EventKind, Message, PollOutcome, RegionId, Run, Trace};

use super::Output;
use tau_trace::{CallStack, Frame, Input, Merge, Step};

/// How many levels are indented, and how many frames of a call stack are named.
const DEEPEST_SHOWN: usize = 40;

/// What both listings begin their lines with.
struct Columns {
    start: u64,
    threads: Vec<String>,
    thread_width: usize,
    regions: Vec<String>,
}

impl Columns {
    fn new(run: &Run, start: u64, name: impl Fn(&str) -> String) -> Self {
        let ids = || run.locations.iter().map(|location| location.id.to_string());
        let thread_width = ids().map(|id| id.len()).fold("thread".len(), usize::max);
        Self {
            start,
            threads: ids().map(|id| format!("  {id:thread_width$}  ")).collect(),
            thread_width,
            regions: run.regions.iter().map(|region| name(&region.name)).collect(),
        }
    }

    fn write_heading(&self, time: &str, rest: &str, out: &mut Output) {
        writeln!(out, "{time:>15}  {:1$}  {rest}", "thread", self.thread_width);
    }

    fn write(&self, time: u64, location: usize, out: &mut Output) {
        out.decimal::<5, 9>(time.saturating_sub(self.start)).put(&self.threads[location]);
    }
}

/// `name` with its control characters escaped, so that it is one line and safe on a terminal.
fn printable(name: &str) -> String {
    tau_text::safe(name).into_owned()
}

/// A line for each event, indented by the depth of its thread's stack.
pub fn events(input: &Input, out: &mut Output) -> io::Result<Run> {
    let Trace { mut run, streams, .. } = input.trace()?;
    let columns = Columns::new(&run, input.start(), printable);
    columns.write_heading("time [s]", "event", out);
    let mut depths = vec![0; streams.len()];
    let mut merge = Merge::new(streams);
    for (location, Event { time, kind }) in &mut merge {
        let (step, depth) = (Step::of(&kind), &mut depths[location]);
        *depth -= usize::from(matches!(step, Step::Pop(_)));
        columns.write(time, location, out);
        out.put(&[b' '; 2 * DEEPEST_SHOWN][..2 * DEEPEST_SHOWN.min(*depth)]);
        *depth += usize::from(matches!(step, Step::Push(_)));
        describe(&kind, &run, &columns.regions, out);
        out.put("\n").end_record()?;
    }
    merge.finish(&mut run);
    Ok(run)
}

fn describe(kind: &EventKind, run: &Run, regions: &[String], out: &mut Output) {
    let mut frame = |verb: &str, region: RegionId| _ = out.put(verb).put(&regions[region as usize]);
    match *kind {
        EventKind::Enter(region) => frame("enter ", region),
        EventKind::Exit(region) => frame("exit ", region),
        EventKind::Suspend(region) => frame("suspend ", region),
        EventKind::Resume { region, .. } => frame("resume ", region),
        EventKind::Poll(PollOutcome::Pending) => write!(out, "poll pending"),
        EventKind::Poll(PollOutcome::Ready(ns)) => write!(out, "poll ready after {ns} ns"),
        EventKind::Poll(PollOutcome::Cancelled(ns)) => write!(out, "dropped after {ns} ns"),
        EventKind::Value { name, value } => {
            write!(out, "value {} = {value}", printable(&run.value_names[name as usize]));
        }
        EventKind::Metric { metric, value } => {
            write!(out, "metric {} = {value}", printable(&run.metrics[metric as usize].name));
        }
        EventKind::Send(message) => describe_message("send to", &message, out),
        EventKind::Recv(message) => describe_message("receive from", &message, out),
        EventKind::SendComplete(request) => write!(out, "send complete, request {request}"),
        EventKind::RecvPosted(request) => write!(out, "receive posted, request {request}"),
        EventKind::Cancelled(request) => write!(out, "cancelled, request {request}"),
        EventKind::CollectiveBegin(request) => {
            describe_request(request, out.put("collective begins"));
        }
        EventKind::CollectiveEnd(collective) => describe_collective(&collective, out),
        EventKind::FlowOut(id) => write!(out, "flow out {id}"),
        EventKind::FlowIn(id) => write!(out, "flow in {id}"),
        EventKind::Waited(wait) => {
            write!(out, "waited {} ns on {}", { wait.length }, wait.kind.name());
            if let Some(object) = wait.object {
                write!(out, " {}", printable(&run.value_names[object as usize]));
            }
            if let Some(id) = wait.released_by {
                write!(out, ", released by flow {id}");
            }
        }
        EventKind::Polling(false) => write!(out, "polling may begin"),
        EventKind::Polling(true) => write!(out, "polling ends"),
        EventKind::Flush(ns) => write!(out, "trace flushed for {ns} ns"),
        EventKind::Gap(ns) => write!(out, "events dropped for {ns} ns"),
    }
}

fn describe_message(verb: &str, message: &Message, out: &mut Output) {
    write!(out, "{verb} {}, tag {}, {} bytes", message.peer, message.tag, message.bytes);
    message.communicator.into_iter().for_each(|id| write!(out, ", communicator {id}"));
    describe_request(message.request, out);
}

fn describe_collective(collective: &Collective, out: &mut Output) {
    let Collective { operation, communicator, root, sent, received, request, .. } = *collective;
    write!(out, "collective {operation:?} ends, communicator {communicator}");
    root.into_iter().for_each(|root| write!(out, ", root {root}"));
    write!(out, ", {sent} bytes sent, {received} received");
    describe_request(request, out);
}

fn describe_request(request: u64, out: &mut Output) {
    if request != 0 {
        write!(out, ", request {request}");
    }
}

/// A line for each call as it ends, with its times and its call stack.
pub fn calls(input: &Input, out: &mut Output) -> io::Result<Run> {
    let Trace { mut run, streams, .. } = input.trace()?;
    let columns =
        Columns::new(&run, input.start(), |name| printable(name).replace(" => ", " =\\> "));
    columns.write_heading("begin [s]", " inclusive [us]   exclusive [us]  call stack", out);
    let mut stacks = vec![CallStack::default(); streams.len()];
    let mut merge = Merge::new(streams);
    for (location, event) in &mut merge {
        let stack = &mut stacks[location];
        if let (Step::Pop(_), Some(frame)) = (Step::of(&event.kind), stack.innermost()) {
            let times = frame.call_times(event.time);
            columns.write(frame.began, location, out);
            out.decimal::<11, 3>(times.inclusive).put("  ");
            out.decimal::<11, 3>(times.exclusive).put("  ");
            write_stack(stack.frames(), &columns.regions, out);
            let ended = matches!(event.kind, EventKind::Exit(_));
            out.put(if ended { "\n" } else { "  (so far)\n" }).end_record()?;
        }
        stack.follow(&event);
    }
    merge.finish(&mut run);
    Ok(run)
}

fn write_stack(stack: &[Frame], regions: &[String], out: &mut Output) {
    let hidden = stack.len().saturating_sub(DEEPEST_SHOWN);
    if hidden > 0 {
        write!(out, "({hidden} more)");
    }
    for (depth, frame) in stack.iter().enumerate().skip(hidden) {
        out.put(if depth == 0 { "" } else { " => " }).put(&regions[frame.region as usize]);
    }
}

//! One listing of events, from the model and from libotf2, so that the two can be compared.

use std::path::Path;

use tau_model::{Event, EventKind, PollOutcome, Run};
use tau_testkit::{python_with, stdout_of, workspace};

/// A node, the nanoseconds since the first event listed, and the event.
pub type Line = (u32, u64, String);

/// What Python's `otf2` reads, having checked nesting, order, counts and matching.
pub fn by_python(anchor: &Path, is_ours: bool) -> Option<Vec<Line>> {
    let mut python = python_with("otf2")?;
    python.arg(workspace().join("tools/otf2/tests/otf2/listing.py")).arg(anchor);
    let text = stdout_of(python.arg(if is_ours { "ours" } else { "foreign" }));
    let line = |line: &str| {
        let [node, time, rest] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!() };
        (node.parse().unwrap(), time.parse().unwrap(), rest.to_owned())
    };
    Some(from_zero(text.lines().map(line).collect()))
}

pub fn of_model(run: &Run, events: &[Vec<Event>]) -> Vec<Line> {
    let lines = run.locations.iter().zip(events).flat_map(|(location, events)| {
        events.iter().map(|event| (location.id.node, event.time, describe(run, event.kind)))
    });
    from_zero(lines.collect())
}

fn from_zero(mut lines: Vec<Line>) -> Vec<Line> {
    let first = lines.iter().map(|line| line.1).min().expect("some events");
    lines.iter_mut().for_each(|line| line.1 -= first);
    lines
}

/// Times may differ by `rounding` nanoseconds.
#[track_caller]
pub fn assert_same(ours: &[Line], theirs: &[Line], rounding: u64) {
    for (a, b) in ours.iter().zip(theirs) {
        assert!((a.0, &a.2) == (b.0, &b.2) && a.1.abs_diff(b.1) <= rounding, "{a:?} != {b:?}");
    }
    assert_eq!(ours.len(), theirs.len());
}

fn describe(run: &Run, kind: EventKind) -> String {
    use EventKind::*;
    let hex = |id| run.region(id).name.bytes().map(|b| format!("{b:02x}")).collect::<String>();
    match kind {
        Enter(region) | Resume { region, .. } => format!("Enter {}", hex(region)),
        Exit(region) | Suspend(region) => format!("Leave {}", hex(region)),
        Send(m) => format!("Send {} {} {} {}", m.peer, m.tag as u32, m.bytes, m.request),
        Recv(m) => format!("Recv {} {} {} {}", m.peer, m.tag as u32, m.bytes, m.request),
        SendComplete(request) => format!("MpiIsendComplete {request}"),
        RecvPosted(request) => format!("MpiIrecvRequest {request}"),
        Cancelled(request) => format!("MpiRequestCancelled {request}"),
        CollectiveBegin(request) => format!("Begin {request}"),
        CollectiveEnd(c) => {
            let (operation, root) = (c.operation as u8, c.root.map_or(-1, i64::from));
            format!("End {operation} {root} {} {} {}", c.sent, c.received, c.request)
        }
        Metric { metric, value } => {
            format!("Metric {} {}", run.metrics[metric as usize].name, value * 4)
        }
        Value { name, value } => {
            format!("Metric {} {}", run.value_names[name as usize], value * 4.)
        }
        FlowOut(id) => format!("flow out {id}"),
        FlowIn(id) => format!("flow in {id}"),
        Poll(PollOutcome::Pending) => "poll pending 0".to_owned(),
        Poll(PollOutcome::Ready(age)) => format!("poll ready {age}"),
        Poll(PollOutcome::Cancelled(age)) => format!("poll cancelled {age}"),
        Waited(wait) => format!("waited {}", { wait.length }),
        Polling(has_ended) => format!("polling {}", u8::from(has_ended)),
        Flush(_) => "Flush".to_owned(),
        Gap(_) => "Gap".to_owned(),
    }
}

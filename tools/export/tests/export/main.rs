//! Each format is read back by its own tools.

mod parquet;
mod readers;

use std::path::{Path, PathBuf};

use tau_export::Format;
use tau_model::{
    Event, EventKind, EventStream, Location, LocationId, Message, Metric, Process, ROOT_NAME,
    Region, Run, Trace, Unit,
};

/// A name with everything that means something in some format.
const AWKWARD: &str = "=(1) f<extern \"C\" fn([u8; 4])>,\n => </script> größe 3";

const MS: u64 = 1_000_000;

/// Two ranks. In milliseconds, rank `r` spends 1 in the root, 2 in `solve`, which calls `Field::fill`
/// twice, `10 * (r + 1)` in each of those, and 4 in [`AWKWARD`]. It counts 2 `page:faults` in each.
fn trace() -> Trace {
    let faults = Metric { name: "page:faults".into(), unit: Unit::Count };
    let mut run = Run::new("sample", vec![Metric::time(), faults]);
    let placed = |name, line| Region { file: "src/field.rs".into(), line, ..Region::named(name) };
    let fill = Region { function: "Field::fill".into(), ..placed("Field<f64, 3>::fill", 20) };
    let regions = [Region::named(ROOT_NAME), placed("solve", 10), fill, placed(AWKWARD, 30)];
    let [root, solve, fill, awkward] = regions.map(|region| run.intern_region(region));
    let residual = run.intern_value("residual");
    let mut streams = Vec::<Box<dyn EventStream>>::new();
    for node in 0..2 {
        run.processes.push(Process { node, ..Process::default() });
        let id = LocationId { node, ..LocationId::default() };
        run.locations.push(Location { id, process: node as usize, ..Location::default() });
        let message = Message { peer: 1 - node, tag: 7, bytes: 800, ..Message::default() };
        let (mut events, mut time, filling) = (Vec::new(), 0, 10 * u64::from(node + 1));
        for (milliseconds, kind) in [
            (0, EventKind::Enter(root)),
            (1, EventKind::Enter(solve)),
            (2, EventKind::Enter(fill)),
            (filling, EventKind::Exit(fill)),
            (0, EventKind::Enter(fill)),
            (filling, EventKind::Exit(fill)),
            (0, EventKind::Value { name: residual, value: 0.25 }),
            (0, if node == 0 { EventKind::Send(message) } else { EventKind::Recv(message) }),
            (0, EventKind::Exit(solve)),
            (0, EventKind::Enter(awkward)),
            (4, EventKind::Exit(awkward)),
            (0, EventKind::Exit(root)),
        ] {
            time += milliseconds;
            if matches!(kind, EventKind::Enter(_) | EventKind::Exit(_)) {
                events.push(Event {
                    time: time * MS,
                    kind: EventKind::Metric { metric: 1, value: 2 * time },
                });
            }
            events.push(Event { time: time * MS, kind });
        }
        streams.push(Box::new(events.into_iter()));
    }
    Trace { run, fold_depth: 1, estimated_events: 0, streams }
}

/// Writes the profile of [`trace`] to `folder/name`.
fn export(format: &str, folder: &Path, name: &str) -> PathBuf {
    let path = folder.join(name);
    Format::named(format).unwrap().write_profile(&mut tau_trace::fold(trace()), 0, &path).unwrap();
    path
}

/// The lines of `text` with single spaces.
fn lines(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[track_caller]
fn assert_has_lines(text: &str, expected: &[&str]) {
    let lines = lines(text);
    for wanted in expected {
        assert!(lines.iter().any(|line| line == wanted), "no line {wanted:?} in:\n{text}");
    }
}

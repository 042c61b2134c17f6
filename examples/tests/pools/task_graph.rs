use std::collections::HashMap;

use tau_model::EventKind;
use tau_testkit::record::Recording;
use tau_testkit::{command, scratch, stdout_of};

#[test]
fn offloaded_algorithms_are_on_the_device_and_every_edge_has_its_start() {
    let folder = scratch();
    let mut program = command(env!("CARGO_BIN_EXE_task-graph"), folder.path());
    program.args(["--events", "2", "--offload", "fit=4+500", "--profile"]);
    stdout_of(program.env("TAU_TRACE", "1"));
    let recording = Recording::of(folder);
    for (timer, below_event) in [
        ("read", "event [task] > read"),
        ("fit", "fit"),
        ("cluster", "event [task] > acquire cluster > cluster"),
        ("cluster [queued]", "event [task] > acquire cluster > cluster [queued]"),
        ("produce cluster", "event [task] > produce cluster"),
    ] {
        let path = format!("task_graph::main > event > {below_event}");
        assert_eq!(recording.calls_of(timer), [(path, 2)]);
    }

    let (run, events) = recording.events();
    let tracks = run.locations.iter().filter(|location| location.is_track);
    assert!(tracks.map(|track| &track.name).filter(|name| !name.contains("queue")).eq(["device"]));
    let (mut starts, mut arrivals) = (HashMap::new(), Vec::new());
    for event in events.iter().flatten() {
        match event.kind {
            EventKind::FlowOut(id) => assert!(starts.insert(id, event.time).is_none()),
            EventKind::FlowIn(id) => arrivals.push((id, event.time)),
            _ => {}
        }
    }
    assert!(arrivals.len() >= 2 * 20);
    assert!(arrivals.iter().all(|(id, time)| starts[id] <= *time));
    assert_eq!(run.problems, []);
}

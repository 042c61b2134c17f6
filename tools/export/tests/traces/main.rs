//! The formats of traces.

mod classic;
mod deep;
mod listing;
#[path = "../../../../tau-trace/tests/trace/made.rs"]
mod made;
mod tau_files;
mod viewers;

use tau_export::Format;
use tau_model::EventKind::{self, Enter, Exit};
use tau_model::{
    Collective, Communicator, Event, Location, LocationId, Message, Operation, Region, Trace,
};
use tau_trace::{Cut, Input};

use made::{A, B, C, ROOT, raw};

fn named(format: &str) -> &'static Format {
    Format::named(format).unwrap()
}

/// What `make` returns, uncut, to be converted.
fn input(make: impl Fn() -> Trace + Send + Sync + 'static) -> Input {
    Input::from_fn(move || Ok(make()), Cut::default()).unwrap()
}

fn converted(format: &str, input: &Input) -> String {
    let mut bytes = Vec::new();
    named(format).write_trace_file(input, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// A name that could be taken for the structure of every format.
const AWKWARD: &str = "f<extern \"C\" fn([u8; 4])>\n=> </script> \\x41 größe_計算_🦀";

/// Two nodes with all that a timeline can show, in whole microseconds. The second location is a
/// logical track of node 0.
fn showcase() -> Trace {
    use EventKind::{CollectiveBegin, CollectiveEnd, FlowIn, FlowOut, Recv, Send, Value};
    let message = |peer| Message { peer, tag: 7, bytes: 70_000, ..Message::default() };
    let metric = |value| EventKind::Metric { metric: 1, value };
    let barrier = CollectiveEnd(Collective {
        operation: Operation::Barrier,
        communicator: 0,
        root: None,
        sent: 0,
        received: 0,
        request: 0,
        is_loose: false,
    });
    let awkward = C + 1;
    #[rustfmt::skip]
    let streams: [&[_]; 3] = [
        &[
            (0, metric(100)), (0, Enter(ROOT)), (1, Enter(A)), (2, Send(message(1))), (3, FlowOut(9)),
            (3, Enter(awkward)), (5, Value { name: 0, value: 0.25 }), (8, Exit(awkward)), (8, Exit(A)),
            (9, Enter(B)), (9, CollectiveBegin(0)), (12, barrier), (12, Exit(B)),
            (20, metric(900)), (20, Exit(ROOT)),
        ],
        &[
            (4, Enter(ROOT)), (4, Enter(C)), (4, FlowIn(9)), (6, Exit(C)),
            (7, Enter(C)), (7, FlowIn(9)), (11, Exit(C)), (11, Exit(ROOT)),
        ],
        &[
            (1, Enter(ROOT)), (2, Enter(A)), (6, Recv(message(0))), (6, Exit(A)),
            (10, Enter(B)), (10, CollectiveBegin(0)), (12, barrier), (12, Exit(B)), (19, Exit(ROOT)),
        ],
    ];
    let timed =
        |&(time, kind): &(u64, _)| Event { time: 1_700_000_000_000_000_000 + time * 1000, kind };
    let mut trace = raw(streams.map(|list| list.iter().map(timed).collect()).into());
    let run = &mut trace.run;
    let groups = vec!["my group".to_owned()];
    run.intern_region(Region {
        file: "src/f.rs".to_owned(),
        line: 12,
        groups,
        ..Region::named(AWKWARD)
    });
    run.communicators.push(Communicator { name: "MPI_COMM_WORLD".to_owned(), members: vec![0, 1] });
    run.processes.truncate(2);
    let id = |node, thread| LocationId { node, context: 0, thread };
    let name = "device".to_owned();
    run.locations[1] = Location { id: id(0, 1), name, is_track: true, ..Location::default() };
    run.locations[2] = Location { id: id(1, 0), process: 1, ..Location::default() };
    tau_trace::repair(trace)
}

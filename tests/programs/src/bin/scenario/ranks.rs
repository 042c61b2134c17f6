//! One rank of a simulated MPI job. The clock is scripted, so each rank can work out the others'
//! timing without communicating.

use tau::__private::adapter::{self, Collective, EventKind, Message, Operation, Pending};
use tau::scope;

use crate::script::{self, pass};

const RANKS: [u32; 3] = [0, 1, 2];
const MILLISECOND: i64 = 1_000_000;
const LATENCY: i64 = 2000;

/// Each rank is on a host of its own. In 10 of the 21 steps, rank 1 works 10 ms longer.
pub fn run(rank: u32) {
    crate::os::ask_for_trace();
    script::start();
    adapter::mpi_started("none", rank, RANKS.len() as u32);
    tau::metadata("Hostname", format_args!("host{rank}"));
    let world = adapter::define_communicator(1, "MPI_COMM_WORLD", &RANKS);
    for step in 0..21 {
        let extra = step % 2 * 10 * MILLISECOND;
        let (late_by, waits_for) = if rank == 1 { (extra, 0) } else { (0, extra) };
        scope!("step");
        {
            scope!("solve");
            pass(20 * MILLISECOND + late_by);
        }
        exchange(rank, world, waits_for);
        sum(world);
    }
    adapter::set_pending(Some(Pending::Receive { peer: Some(0), tag: None }));
}

fn exchange(rank: u32, world: u32, waits_for: i64) {
    let peers = RANKS.into_iter().filter(|&peer| peer != rank);
    let message = |peer: u32, first_request: u64| {
        let request = first_request + u64::from(peer);
        Message { peer, tag: 7, communicator: Some(world), bytes: 4096, request }
    };
    for peer in peers.clone() {
        adapter::record(EventKind::RecvPosted(message(peer, 10).request));
        adapter::record(EventKind::Send(message(peer, 20)));
    }
    scope!("MPI_Waitall()", group = MESSAGE);
    pass(waits_for + LATENCY);
    for peer in peers {
        adapter::record(EventKind::Recv(message(peer, 10)));
        adapter::record(EventKind::SendComplete(message(peer, 20).request));
    }
}

fn sum(communicator: u32) {
    scope!("MPI_Allreduce()", group = MESSAGE);
    adapter::count_collective(communicator);
    adapter::record(EventKind::CollectiveBegin(0));
    pass(LATENCY);
    let operation = Operation::Allreduce;
    let sum = Collective {
        operation,
        communicator,
        root: None,
        sent: 8,
        received: 8,
        request: 0,
        is_loose: false,
    };
    adapter::record(EventKind::CollectiveEnd(sum));
}

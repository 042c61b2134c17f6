//! Collectives among the neighbours of a topology. A trace holds each as its messages, because it makes a
//! rank wait only for its neighbours.

use std::ffi::c_int;

use tau::__private::adapter::{self, Message, Pending};

use crate::abi::abi;
use crate::arguments::{Handle, Handles};
use crate::call::{Code, after, blocked};
use crate::collectives::Blocks;
use crate::communicators::Communicator;
use crate::symbols::{answer, ask};
use crate::work::Work;
use crate::{library, requests, trace};

const TAG: i32 = -1;

/// The blocks that are sent, and those that are received.
pub type Data = (Blocks, Blocks);

/// The ranks that this one sends to, and those that it receives from, in the order of their blocks.
fn neighbours_in(comm: Handle) -> Option<[Vec<c_int>; 2]> {
    let [cartesian, graph, distributed] = abi().topologies;
    let kind = answer!(Topo_test(comm => Handle) -> c_int)?;
    let room = |count: c_int| vec![0; count.max(0) as usize];
    let mut both = Vec::new();
    if kind == cartesian {
        for axis in 0..answer!(Cartdim_get(comm => Handle) -> c_int)? {
            let mut lower = 0;
            let upper = answer!(Cart_shift(
                comm => Handle, axis => c_int, 1 => c_int, &raw mut lower => *mut c_int
            ) -> c_int)?;
            both.extend([lower, upper]);
        }
    } else if kind == graph {
        let rank = library::rank_and_size(comm)?.0 as c_int;
        let count = answer!(Graph_neighbors_count(comm => Handle, rank => c_int) -> c_int)?;
        both = room(count);
        ask!(Graph_neighbors(
            comm => Handle, rank => c_int, count => c_int, both.as_mut_ptr() => *mut c_int
        ))?;
    } else if kind == distributed {
        let (mut ins, mut outs) = (0, 0);
        answer!(Dist_graph_neighbors_count(
            comm => Handle, &raw mut ins => *mut c_int, &raw mut outs => *mut c_int
        ) -> c_int)?;
        let [mut sources, mut targets, mut in_weights, mut out_weights] =
            [ins, outs, ins, outs].map(room);
        ask!(Dist_graph_neighbors(
            comm => Handle,
            ins => c_int, sources.as_mut_ptr() => *mut c_int, in_weights.as_mut_ptr() => *mut c_int,
            outs => c_int, targets.as_mut_ptr() => *mut c_int, out_weights.as_mut_ptr() => *mut c_int
        ))?;
        return Some([targets, sources]);
    }
    Some([both.clone(), both])
}

/// This rank's part in a call that has succeeded.
fn describe((sent, received): Data, comm: Handle, known: &Communicator) -> Option<Work> {
    let ([targets, sources], id) = (neighbours_in(comm)?, known.id());
    let messages = |ranks: Vec<c_int>, blocks: Blocks| {
        ranks.into_iter().zip(0..).filter_map(move |(rank, index)| {
            let (peer, bytes) = (known.world_rank(rank)?, blocks.of(index));
            (bytes > 0).then_some(Message {
                peer,
                tag: TAG,
                communicator: Some(id),
                bytes,
                request: 0,
            })
        })
    };
    let sends = messages(targets, sent);
    let bytes = sends.clone().map(|message| message.bytes).fold(0, u64::saturating_add);
    let parts = sends.map(Work::Send).chain(messages(sources, received).map(Work::Expected));
    Some(Work::Neighbours(id, bytes, parts.take_while(|_| trace::is_on()).collect()))
}

pub fn run(data: Data, comm: Handle, call: impl FnOnce() -> Code) -> Code {
    let (id, began) = (Communicator::known(comm).map(|known| known.id()), trace::stamp());
    id.into_iter().for_each(adapter::count_collective);
    after(
        || blocked(id.map(|communicator| Pending::Collective { communicator }), call),
        || {
            let work = describe(data, comm, &Communicator::valid(comm)?)?;
            work.end(requests::begin_without_handle(&work, began), None);
            Some(())
        },
    )
}

pub fn begin(data: Data, comm: Handle, request: Handles, call: impl FnOnce() -> Code) -> Code {
    requests::begin(request, call, || {
        let known = Communicator::valid(comm)?;
        adapter::count_collective(known.id());
        describe(data, comm, &known)
    })
}

pub fn prepare(data: Data, comm: Handle, request: Handles, call: impl FnOnce() -> Code) -> Code {
    after(call, || {
        let own = Communicator::attached(comm, "a persistent collective")?;
        requests::prepare(request, describe(data, comm, &own)?)
    })
}

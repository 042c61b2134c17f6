//! Finds the cycles in which blocked threads wait for each other.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use tau_model::LocationId;

use super::blocked::Blocked;
use super::thread::Thread;
use crate::waits::Kind;

/// Threads that have waited for locks for so many nanoseconds may be deadlocked. One that has waited for less than
/// the second figure may still be inside a call that is about to return.
const LONG: f64 = 1e9;
const SETTLED: f64 = 1e7;

/// Threads of one process that cannot go on, or seem not to.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Deadlock {
    /// The rank.
    pub node: u32,
    /// The process within the rank.
    pub context: u32,
    /// The threads. In a cycle each waits for the next, and the last for the first.
    pub threads: Vec<u32>,
    /// Whether they are known to form a cycle. Otherwise they have only waited long, for locks that name no holder.
    pub is_cycle: bool,
}

/// Fills in the holders, and finds the deadlocks.
pub fn link(threads: Vec<&mut Thread>) -> Vec<Deadlock> {
    let mut threads = Vec::from_iter(threads.into_iter().filter(|it| it.blocked.is_some()));
    threads.sort_by_key(|thread| thread.id());
    let is_same_process =
        |a: &&mut Thread, b: &&mut Thread| (a.node, a.context) == (b.node, b.context);
    threads.chunk_by_mut(is_same_process).flat_map(link_process).collect()
}

fn link_process(threads: &mut [&mut Thread]) -> Vec<Deadlock> {
    let LocationId { node, context, .. } = threads[0].id();
    let by = |key: fn(&Blocked) -> u64| -> HashMap<u64, u32> {
        threads.iter().filter_map(|it| Some((key(it.blocked.as_ref()?), it.thread))).collect()
    };
    let (by_id, by_handle) = (by(|it| it.thread_id), by(|it| it.handle));
    let (mut next, mut unexplained) = (HashMap::new(), Vec::new());
    for thread in threads.iter_mut() {
        let waited = thread.frames.last().map_or(0.0, |frame| frame.open_for);
        let Some(blocked) = &mut thread.blocked else { continue };
        blocked.holder = match blocked.kind {
            Kind::Dependency => by_handle.get(&blocked.address).copied(),
            _ => blocked.holder_id.and_then(|id| by_id.get(&id)).copied(),
        };
        next.extend(
            blocked.holder.filter(|_| waited >= SETTLED).map(|holder| (thread.thread, holder)),
        );
        let is_unexplained =
            blocked.kind == Kind::Lock && blocked.holder_id.is_none() && waited >= LONG;
        unexplained.extend(is_unexplained.then_some(thread.thread));
    }
    let (mut deadlocks, mut seen) = (Vec::new(), HashSet::new());
    for start in threads.iter().map(|thread| thread.thread) {
        let chain = std::iter::successors(Some(start), |thread| next.get(thread).copied());
        let chain = Vec::from_iter(chain.take_while(|&thread| seen.insert(thread)));
        let after_last = chain.last().and_then(|last| next.get(last));
        if let Some(first) = chain.iter().position(|thread| Some(thread) == after_last) {
            deadlocks.push(Deadlock {
                node,
                context,
                threads: chain[first..].to_vec(),
                is_cycle: true,
            });
        }
    }
    if !unexplained.is_empty() {
        deadlocks.push(Deadlock { node, context, threads: unexplained, is_cycle: false });
    }
    deadlocks
}

//! Matches collectives: the nth collective of each rank on a communicator is the same one.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use tau_model::{Collective, CommunicatorId, Operation, Run};

use super::{End, Found, Match, Part, Shape};

/// Only this many unfinished collectives reserve memory for all their ranks. One rank can be very
/// many collectives ahead of the others.
const PREALLOCATED: usize = 16;

pub struct Collectives<T> {
    communicators: Vec<Communicator<T>>,
}

struct Communicator<T> {
    /// The members that the trace holds, by node.
    members: FxHashMap<u32, Member>,
    /// Non-blocking and blocking collectives, which never match each other.
    series: [Series<T>; 2],
}

struct Member {
    rank: u32,
    /// How many non-blocking and blocking collectives it has ended.
    ended: [u64; 2],
}

struct Series<T> {
    open: VecDeque<Instance<T>>,
    closed: u64,
}

struct Instance<T> {
    operation: Operation,
    root: Option<u32>,
    is_loose: bool,
    parts: Vec<Part<T>>,
    /// The parts that have no data, though the operation has.
    empty_parts: Vec<Part<T>>,
    /// The ranks that have ended it, with or without a part that can be used.
    arrived: usize,
}

impl<T> Collectives<T> {
    pub fn new(run: &Run, present: &FxHashSet<u32>) -> Self {
        let communicator = |of: &tau_model::Communicator| Communicator {
            members: (of.members.iter().zip(0..))
                .filter(|(node, _)| present.contains(node))
                .map(|(&node, rank)| (node, Member { rank, ended: [0; 2] }))
                .collect(),
            series: std::array::from_fn(|_| Series { open: VecDeque::new(), closed: 0 }),
        };
        Self { communicators: run.communicators.iter().map(communicator).collect() }
    }

    pub fn includes(&self, communicator: CommunicatorId, node: u32) -> bool {
        self.communicators[communicator as usize].members.contains_key(&node)
    }

    pub fn add(
        &mut self,
        node: u32,
        begin: Option<End<T>>,
        end: End<T>,
        of: &Collective,
        found: &mut Found<T>,
    ) {
        let Communicator { members, series } = &mut self.communicators[of.communicator as usize];
        let (size, blocking) = (members.len(), usize::from(of.request == 0));
        let Some(member) = members.get_mut(&node).filter(|_| size > 1) else { return };
        let (series, rank, number) = (&mut series[blocking], member.rank, member.ended[blocking]);
        member.ended[blocking] += 1;
        let Some(position) = number.checked_sub(series.closed) else { return };
        if position as usize == series.open.len() {
            let parts = Vec::with_capacity(if series.open.len() < PREALLOCATED { size } else { 0 });
            let (operation, is_loose, empty_parts) = (of.operation, of.is_loose, Vec::new());
            series.open.push_back(Instance {
                operation,
                root: None,
                is_loose,
                parts,
                empty_parts,
                arrived: 0,
            });
        }
        let instance = &mut series.open[position as usize];
        instance.arrived += 1;
        // On an intercommunicator, the other ranks of the root's group are not told which is the root.
        instance.root = instance.root.or_else(|| Some(members.get(&of.root?)?.rank));
        if let Some(begin) = begin.filter(|_| instance.operation == of.operation) {
            let has_data = !matches!(of.operation, Operation::Barrier | Operation::CreateHandle);
            let is_empty = has_data && !of.is_loose && of.sent | of.received == 0;
            if is_empty { &mut instance.empty_parts } else { &mut instance.parts }.push(Part {
                rank,
                begin,
                end,
            });
        }
        if instance.arrived == size {
            series.close_oldest(size, found);
        }
    }

    pub fn absent(&self, communicator: CommunicatorId, blocking: bool) -> Vec<u32> {
        let Communicator { members, series } = &self.communicators[communicator as usize];
        let (series, which) = (&series[usize::from(blocking)], usize::from(blocking));
        let absent = members.iter().filter(|(_, member)| member.ended[which] <= series.closed);
        absent.map(|(&node, _)| node).take_while(|_| !series.open.is_empty()).collect()
    }

    pub fn close_oldest(&mut self, id: CommunicatorId, blocking: bool, to: &mut Found<T>) -> bool {
        let Communicator { members, series } = &mut self.communicators[id as usize];
        series[usize::from(blocking)].close_oldest(members.len(), to)
    }

    /// For each node, how many non-blocking and blocking collectives others have ended and it has
    /// not. A node that shares no communicator with another is left out.
    pub fn backlog(&self) -> FxHashMap<u32, [u64; 2]> {
        let mut backlog = FxHashMap::<u32, [u64; 2]>::default();
        for Communicator { members, series } in &self.communicators {
            for (&node, member) in members.iter().filter(|_| members.len() > 1) {
                let sums = backlog.entry(node).or_default();
                for ((sum, series), ended) in sums.iter_mut().zip(series).zip(member.ended) {
                    *sum += series.closed + series.open.len() as u64 - ended;
                }
            }
        }
        backlog
    }

    pub fn drain(&mut self, found: &mut Found<T>) {
        for Communicator { members, series } in &mut self.communicators {
            for series in series {
                while series.close_oldest(members.len(), found) {}
            }
        }
    }
}

impl<T> Series<T> {
    fn close_oldest(&mut self, size: usize, found: &mut Found<T>) -> bool {
        let Some(Instance { operation, root, is_loose, mut parts, mut empty_parts, .. }) =
            self.open.pop_front()
        else {
            return false;
        };
        self.closed += 1;
        if parts.len() + empty_parts.len() == size {
            found.tally.collectives += 1;
        } else {
            found.tally.incomplete_collectives += 1;
        }
        // A rank without data needs nobody, and nobody needs it. Only some ways to exchange with all may wait for it.
        if !parts.is_empty() && shape(operation, None) == Shape::Uncertain {
            parts.append(&mut empty_parts);
        }
        [&mut parts, &mut empty_parts]
            .into_iter()
            .for_each(|it| it.sort_unstable_by_key(|part| part.rank));
        let root = parts.iter().position(|part| Some(part.rank) == root);
        let shape = if is_loose { Shape::Uncertain } else { shape(operation, root) };
        for (shape, parts) in [(shape, parts), (Shape::Free, empty_parts)] {
            found.matches.extend((!parts.is_empty()).then_some(Match::Collective {
                operation,
                shape,
                parts,
            }));
        }
        true
    }
}

fn shape(operation: Operation, root: Option<usize>) -> Shape {
    use Operation::*;
    match operation {
        Barrier | Allgather | Alltoall | Allreduce | ReduceScatterBlock => Shape::All,
        Allgatherv | Alltoallv | Alltoallw | ReduceScatter | CreateHandle => Shape::Uncertain,
        Bcast | Scatter | Scatterv => root.map_or(Shape::Free, Shape::FromRoot),
        Gather | Gatherv | Reduce => root.map_or(Shape::Free, Shape::ToRoot),
        Scan | Exscan => Shape::Prefix,
        DestroyHandle => Shape::Free,
    }
}

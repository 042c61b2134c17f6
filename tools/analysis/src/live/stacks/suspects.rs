//! Finds the ranks that hold the others up, by following who waits for whom.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;
use tau_model::{CommunicatorId, LocationProfile, ProcessState, Run, Traffic};
use tau_text::{Ranges, count, plural, ranges};

use super::{Group, Pending};

/// Ranks are outliers only if this many times as many are all at one other place.
const MAJORITY: u64 = 3;

/// At most this many ranks get a sentence of their own.
const DESCRIBED: usize = 3;

/// The ranks to look at first.
#[derive(Clone, Debug, Serialize)]
pub struct Suspects {
    /// The ranks.
    pub ranks: Ranges,
    /// What is known, in sentences.
    pub reasons: Vec<String>,
}

/// What each rank has done and is doing, over all its threads.
#[derive(Default)]
pub struct Ranks(BTreeMap<u32, Rank>);

#[derive(Default)]
struct Rank {
    pending: Option<Pending>,
    traffic: Vec<Traffic>,
    collectives: HashMap<CommunicatorId, u64>,
}

impl Ranks {
    pub fn add(&mut self, node: u32, profile: &LocationProfile, pending: Option<&Pending>) {
        let rank = self.0.entry(node).or_default();
        rank.pending = rank.pending.take().or_else(|| pending.cloned());
        rank.traffic.extend(&profile.traffic);
        for &(communicator, entered) in &profile.collectives {
            let sum = rank.collectives.entry(communicator).or_default();
            *sum = sum.saturating_add(entered);
        }
    }

    /// Which of the requests that a rank waits for together is not complete, as far as the counts of all ranks tell.
    pub fn late_request<'a>(
        &self,
        rank: u32,
        awaited: &'a [Pending],
        run: &Run,
    ) -> Option<&'a Pending> {
        // Requests complete together, so none of these has been counted as received.
        let mut earlier = HashMap::<_, u64>::new();
        let is_unsent = |request: &&Pending| {
            let Pending::Receive { peer: Some(peer), tag } = **request else { return false };
            let tag = self.counted_tag([rank, peer], tag);
            let place = *earlier.entry((peer, tag)).and_modify(|count| *count += 1).or_default();
            self.unreceived(peer, rank, tag) <= place
        };
        let lacks_a_rank = |request: &&Pending| {
            let Pending::Collective { id, number, .. } = **request else { return false };
            run.communicators[id as usize].members.iter().any(|&it| self.entered(it, id) < number)
        };
        let is_from_any =
            |request: &&Pending| matches!(request, Pending::Receive { peer: None, .. });
        let is_unreceived = |request: &&Pending| {
            let Pending::Send { peer, tag } = **request else { return false };
            self.unreceived(rank, peer, self.counted_tag([rank, peer], Some(tag))) > 0
        };
        let all = || awaited.iter();
        (all().find(is_unsent).or_else(|| all().find(lacks_a_rank)))
            .or_else(|| all().find(is_from_any))
            .or_else(|| all().find(is_unreceived))
    }

    /// Notes that a rank which was taken to wait for `old` waits for `new`.
    pub fn replace_pending(&mut self, rank: u32, old: Option<Pending>, new: &Pending) {
        if let Some(rank) = self.0.get_mut(&rank).filter(|rank| rank.pending == old) {
            rank.pending = Some(new.clone());
        }
    }

    /// How many messages one rank has sent that the other has not received.
    fn unreceived(&self, from: u32, to: u32, tag: Option<i32>) -> u64 {
        self.messages(from, to, tag, |t| t.sent)
            .saturating_sub(self.messages(to, from, tag, |t| t.received))
    }

    /// Picks the first of these sets that is not empty: ranks that others wait for and that wait
    /// for nobody; ranks that are missing from a collective and do not merely wait for another
    /// missing rank; ranks that wait for each other in a cycle; all ranks missing from a
    /// collective; ranks that are somewhere else than most.
    pub fn suspects(&self, run: &Run, groups: &[Group]) -> Option<Suspects> {
        let (absent, mut reasons) = self.absent_from_collectives(run);
        let peers = self.0.keys().filter_map(|&rank| self.awaited_peer(rank));
        let awaited: BTreeSet<u32> = peers.chain(absent.iter().copied()).collect();
        let free = awaited.iter().copied().filter(|&rank| self.pending(rank).is_none());
        let mut suspects: BTreeSet<u32> = free.collect();
        if suspects.is_empty() {
            let passes_on =
                |rank| self.awaited_peer(rank).is_some_and(|peer| absent.contains(&peer));
            suspects = absent.iter().copied().filter(|&rank| !passes_on(rank)).collect();
        }
        if suspects.is_empty() {
            suspects = self.cycle();
            reasons.extend((!suspects.is_empty()).then(|| "They wait in a circle.".to_owned()));
        }
        if suspects.is_empty() {
            suspects = absent;
        }
        if suspects.is_empty() {
            return outliers(groups);
        }
        reasons
            .extend(suspects.iter().take(DESCRIBED).filter_map(|&rank| self.describe(run, rank)));
        Some(Suspects { ranks: ranges(suspects), reasons })
    }

    fn pending(&self, rank: u32) -> Option<&Pending> {
        self.0.get(&rank)?.pending.as_ref()
    }

    fn awaited_peer(&self, rank: u32) -> Option<u32> {
        match *self.pending(rank)? {
            Pending::Send { peer, .. } => Some(peer),
            Pending::Receive { peer, .. } => peer,
            Pending::Collective { .. } => None,
        }
    }

    fn entered(&self, rank: u32, communicator: CommunicatorId) -> u64 {
        self.0.get(&rank).and_then(|rank| rank.collectives.get(&communicator)).map_or(0, |n| *n)
    }

    /// The members that have not reached the first collective that others are in, on any
    /// communicator, and a sentence for each of the first few communicators.
    fn absent_from_collectives(&self, run: &Run) -> (BTreeSet<u32>, Vec<String>) {
        let mut awaited = BTreeMap::new();
        for &rank in self.0.keys() {
            if let Some(Pending::Collective { id, communicator, .. }) = self.pending(rank) {
                let first = awaited.entry(*id).or_insert((u64::MAX, communicator));
                first.0 = first.0.min(self.entered(rank, *id));
            }
        }
        let (mut all, mut reasons) = (BTreeSet::new(), Vec::new());
        for (id, (number, name)) in awaited {
            let members = run.communicators[id as usize].members.iter().copied();
            let absent: Vec<_> = members.filter(|&rank| self.entered(rank, id) < number).collect();
            if !absent.is_empty() && reasons.len() < DESCRIBED {
                let (number, who) = (count(number), named(&ranges(absent.iter().copied())));
                reasons.push(format!("Collective no. {number} on {name} lacks {who}."));
            }
            all.extend(absent);
        }
        (all, reasons)
    }

    /// Ranks of which each waits for a message to or from the next, and the last for the first.
    fn cycle(&self) -> BTreeSet<u32> {
        let mut reached_from = HashMap::new();
        let chain = |start| std::iter::successors(Some(start), |&rank| self.awaited_peer(rank));
        for &start in self.0.keys() {
            let known =
                chain(start).find_map(|rank| Some(rank).zip(reached_from.insert(rank, start)));
            if let Some((first, _)) = known.filter(|&(_, from)| from == start) {
                let rest = chain(first).skip(1).take_while(|&rank| rank != first);
                let cycle: BTreeSet<_> = rest.chain([first]).collect();
                if !cycle.iter().any(|&rank| self.has_message_waiting(rank)) {
                    return cycle;
                }
            }
        }
        BTreeSet::new()
    }

    /// Whether the message that a rank waits for has been sent, so that the wait is about to end.
    fn has_message_waiting(&self, rank: u32) -> bool {
        matches!(self.pending(rank), Some(&Pending::Receive { peer: Some(peer), tag })
            if self.unreceived(peer, rank, tag) > 0)
    }

    /// One of `rank`'s counts of the messages that it has exchanged with `peer`.
    fn messages(&self, rank: u32, peer: u32, tag: Option<i32>, figure: fn(&Traffic) -> u64) -> u64 {
        let traffic = self.0.get(&rank).into_iter().flat_map(|rank| &rank.traffic);
        let matching = traffic.filter(|t| t.peer == peer && (tag.is_none() || t.tag == tag));
        matching.map(figure).fold(0, u64::saturating_add)
    }

    /// The tag, or `None` if one of the two ranks has used too many tags to count each separately.
    fn counted_tag(&self, pair: [u32; 2], tag: Option<i32>) -> Option<i32> {
        let mut traffic = pair.iter().filter_map(|rank| self.0.get(rank)).flat_map(|r| &r.traffic);
        tag.filter(|_| !traffic.any(|t| t.tag.is_none() && pair.contains(&t.peer)))
    }

    fn describe(&self, run: &Run, rank: u32) -> Option<String> {
        let with_tag =
            |tag: Option<i32>| tag.map_or(String::new(), |tag| format!(" with tag {tag}"));
        Some(match self.pending(rank) {
            Some(&Pending::Receive { peer: Some(peer), tag }) => {
                let tag = self.counted_tag([rank, peer], tag);
                format!(
                    "Rank {peer} has sent {}{} to rank {rank}, which is waiting for number {}.",
                    plural(self.messages(peer, rank, tag, |t| t.sent), "message"),
                    with_tag(tag),
                    count(self.messages(rank, peer, tag, |t| t.received).saturating_add(1)),
                )
            }
            Some(&Pending::Receive { peer: None, tag }) => {
                format!("Rank {rank} is waiting for a message{} from any rank.", with_tag(tag))
            }
            // Its number is unknown: a blocking send is counted at its end, any other at its start.
            Some(&Pending::Send { peer, tag }) => {
                let tag = self.counted_tag([rank, peer], Some(tag));
                format!(
                    "Rank {rank} is sending to rank {peer}, which has received {}{} from it.",
                    plural(self.messages(peer, rank, tag, |t| t.received), "message"),
                    with_tag(tag),
                )
            }
            Some(_) => return None,
            None => format!("Rank {rank} is waited for, and {}.", describe_state(run, rank)),
        })
    }
}

/// Describes the state of a rank that is not communicating. The run does not record why a rank has
/// ended.
fn describe_state(run: &Run, rank: u32) -> &'static str {
    let Some(process) = run.processes.iter().find(|process| process.node == rank) else {
        return "has recorded nothing";
    };
    let mut neighbours = run.processes.iter().filter(|other| other.host == process.host);
    match process.state {
        ProcessState::Finished => "has exited",
        ProcessState::Running => "is in no communication itself",
        _ if neighbours.any(|other| other.state == ProcessState::Running) => "no longer runs",
        ProcessState::Unfinished => "was in no communication at its last record",
    }
}

/// The ranks whose main thread is not where most others are. Used when there are no waits to
/// follow.
fn outliers(groups: &[Group]) -> Option<Suspects> {
    let is_main = |group: &&Group| group.threads[0].thread == 0;
    let mut mains = groups.iter().filter(is_main).map(Group::ranks);
    let most = mains.next()?;
    let others = groups.iter().filter(is_main).flat_map(|group| &group.threads);
    let others = ranges(others.map(|thread| thread.node).filter(|&rank| !most.contains(rank)));
    let reason = format!("The other {} are all at one place.", plural(most.len(), "rank"));
    (!others.is_empty() && most.len() >= MAJORITY * others.len())
        .then(|| Suspects { ranks: others, reasons: vec![reason] })
}

/// `rank 3`, or `ranks 3-5`.
pub fn named(ranks: &Ranges) -> String {
    format!("{} {}", if ranks.len() == 1 { "rank" } else { "ranks" }, ranks.brief())
}

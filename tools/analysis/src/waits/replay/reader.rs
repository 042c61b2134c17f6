//! Reads and matches events a little ahead of the replay.
//!
//! The other side of a point is often not known until later events are read: a request says what
//! it was only when it completes. How far ahead this looks is limited, and with it the memory.

use rustc_hash::FxHashMap;
use tau_model::{Event, EventStream, Problem, Run};
use tau_trace::matching::{End, Match, Matcher, Tally};
use tau_trace::{RecentFlows, cache};

use super::Turn;
use super::joins::Joins;
use super::point::{Kind, MatchTag, Need, Partner, Point, needs_of_match};
use super::releases::Releases;
use super::steps::{Context, Exchanges, Steps};
use crate::waits::functions::Functions;

/// How many events are read at once, over all locations. Each location gets an equal share.
const BATCHES: usize = 1 << 16;
/// How many steps may be read ahead of the replay, shared out in the same way.
const MOST_HELD: usize = 1 << 22;
/// How many of the latest flows can be depended on, at least.
const FLOWS_KEPT: usize = 1 << 18;

struct Source<M> {
    stream: Box<dyn EventStream>,
    steps: Steps<M>,
    process: usize,
    /// Every event before this time has been read; `u64::MAX` once all have.
    read_until: u64,
}

/// Counts of what could and could not be matched.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub matching: Tally,
    pub flows: u64,
    pub unmatched_flows: u64,
    /// By how much the worst message arrived before it was sent.
    pub worst_early: u64,
    /// Completions whose other side lay too far ahead.
    pub undecided: u64,
}

pub struct Reader<'a, M> {
    pub counts: Counts,
    pub releases: Releases<M>,
    functions: &'a Functions,
    sources: Vec<Source<M>>,
    /// The locations and the exchanges of each process.
    processes: Vec<(Vec<usize>, Exchanges<M>)>,
    processes_of_node: FxHashMap<u32, Vec<usize>>,
    matcher: Matcher<MatchTag<M>>,
    flows: RecentFlows<Point<M>>,
    joins: Joins<M>,
    batch: Vec<Event>,
    batch_size: usize,
    most_held: usize,
    problems: Vec<Problem>,
}

impl<'a, M: Clone + Default> Reader<'a, M> {
    pub fn new(run: &Run, streams: Vec<Box<dyn EventStream>>, functions: &'a Functions) -> Self {
        let mut processes: Vec<_> =
            run.processes.iter().map(|_| (vec![], Exchanges::new())).collect();
        let mut processes_of_node = FxHashMap::<_, Vec<_>>::default();
        for (index, process) in run.processes.iter().enumerate() {
            processes_of_node.entry(process.node).or_default().push(index);
        }
        let count = streams.len();
        let source = |(index, stream): (usize, _)| {
            let process = run.locations[index].process;
            processes[process].0.push(index);
            let device_of = run.locations[index].device().map(|_| process);
            Source { stream, steps: Steps::new(index, device_of), process, read_until: 0 }
        };
        let mut reader = Self {
            counts: Counts::default(),
            releases: Releases::default(),
            functions,
            sources: streams.into_iter().enumerate().map(source).collect(),
            processes,
            processes_of_node,
            matcher: Matcher::new(run),
            flows: RecentFlows::new(FLOWS_KEPT),
            joins: Joins::new(),
            batch: Vec::new(),
            batch_size: (BATCHES / count.max(1)).clamp(64, 1024),
            most_held: (MOST_HELD / count.max(1)).clamp(512, 1 << 18),
            problems: Vec::new(),
        };
        reader.begin();
        reader
    }

    /// Reads the first events of every location. A trace that kept only its last part begins with
    /// a gap, and the matcher must know of all such gaps before it matches anything.
    fn begin(&mut self) {
        for location in 0..self.sources.len() {
            while self.read_until(location).is_some()
                && self.steps(location).queue.len() < self.batch_size / 2
            {
                self.decode(location, false);
            }
        }
        for (event, location, _) in self.processes.iter().flat_map(|process| &process.1.unmatched) {
            if matches!(event.kind, tau_model::EventKind::Gap(_)) {
                self.matcher.push(*location, event, MatchTag::None);
            }
        }
        (0..self.processes.len()).for_each(|process| self.match_process(process));
    }

    /// The steps of a location that have been read and not yet replayed.
    #[inline]
    pub fn steps(&mut self, location: usize) -> &mut Steps<M> {
        &mut self.sources[location].steps
    }

    #[inline(always)]
    pub fn prepare(&self, location: usize, turn: Turn) {
        match turn {
            Turn::AfterNext => cache::fetch(&self.sources[location]),
            Turn::Next => self.sources[location].steps.fetch_next(),
        }
    }

    /// The time up to which a location has been read; `None` once all of it has.
    pub fn read_until(&self, location: usize) -> Option<u64> {
        Some(self.sources[location].read_until).filter(|&read_until| read_until != u64::MAX)
    }

    /// Reads one more batch of a location.
    pub fn read(&mut self, location: usize) {
        let process = self.sources[location].process;
        self.decode(location, self.processes[process].0.len() == 1);
        self.match_process(process);
    }

    pub fn finish(mut self, run: &mut Run) -> Counts {
        self.matcher.finish();
        self.problems.into_iter().for_each(|problem| run.report(problem));
        Counts { matching: self.matcher.tally(), ..self.counts }
    }

    fn decode(&mut self, location: usize, matches_at_once: bool) {
        let source = &mut self.sources[location];
        self.batch.clear();
        source.stream.read(&mut self.batch, self.batch_size, &mut self.problems);
        source.read_until = self.batch.last().map_or(u64::MAX, |last| last.time.min(u64::MAX - 1));
        let exchanges = &mut self.processes[source.process].1;
        let (functions, matcher) = (self.functions, matches_at_once.then_some(&mut self.matcher));
        let (flows, joins, releases) = (&mut self.flows, &mut self.joins, &mut self.releases);
        let mut context = Context { functions, exchanges, matcher, flows, joins, releases };
        self.batch.iter().for_each(|event| source.steps.add(event, &mut context));
    }

    /// Gives the matcher a process's events as far as all its threads have been read.
    fn match_process(&mut self, process: usize) {
        let read_until =
            self.least_read(process).map_or(u64::MAX, |at| self.sources[at].read_until);
        let (locations, Exchanges { unmatched, .. }) = &mut self.processes[process];
        if locations.len() > 1 {
            unmatched.sort_by_key(|(event, ..)| event.time);
        }
        let due = unmatched.partition_point(|(event, ..)| event.time <= read_until);
        for (event, location, tag) in unmatched.drain(..due) {
            self.matcher.push(location, &event, tag);
        }
        self.take_matches();
    }

    #[inline]
    fn take_matches(&mut self) {
        let Self { matcher, counts, sources, .. } = self;
        let answer = |end: &End<MatchTag<M>>, need| {
            let completion = match &end.mark {
                MatchTag::Send(sent) => Some(&sent.completion),
                MatchTag::Completion(number) => {
                    sources[end.location as usize].steps.completion(*number)
                }
                MatchTag::None | MatchTag::Point(..) => None,
            };
            if let Some(completion) = completion {
                completion.need.get_or_init(|| need);
            }
        };
        while let Some(found) = matcher.pop() {
            if let Match::Message { send, recv, .. } = &found {
                counts.worst_early = counts.worst_early.max(send.time.saturating_sub(recv.time));
            }
            needs_of_match(&found, answer);
        }
    }

    /// The location of a process that has been read the least far.
    fn least_read(&self, process: usize) -> Option<usize> {
        self.processes[process].0.iter().copied().min_by_key(|&at| self.sources[at].read_until)
    }

    /// Reads more of a process unless it is read beyond `time` or holds all that it may.
    fn read_ahead(&mut self, process: usize, time: u64) -> bool {
        let next = self.least_read(process).filter(|&location| {
            let Source { read_until, steps, .. } = &self.sources[location];
            *read_until <= time.min(u64::MAX - 1) && steps.queue.len() < self.most_held
        });
        next.inspect(|&location| self.read(location)).is_some()
    }

    /// The same for each process of a node, where `time` says how far.
    fn read_node_ahead(&mut self, node: u32, time: impl Fn(&Self, usize) -> u64) -> bool {
        let mut any = false;
        for index in 0..self.processes_of_node.get(&node).map_or(0, Vec::len) {
            let process = self.processes_of_node[&node][index];
            any |= self.read_ahead(process, time(self, process));
        }
        any
    }

    /// Finds what a location's next step, which is at `time`, needs. It looks no further than `latest`.
    #[inline]
    pub fn need_of(&mut self, location: usize, time: u64, latest: u64) -> Option<Need<M>> {
        loop {
            let completion = self.sources[location].steps.awaited.front()?.completion()?;
            if let Some(need) = completion.need.get() {
                return need.clone();
            } else if !self.look_further(
                completion.location as usize,
                completion.partner,
                time,
                latest,
            ) {
                return None;
            }
            self.take_matches();
        }
    }

    /// Takes one action that could get a completion matched, such as reading further on the other
    /// side. Returns false if there is nothing left to try.
    fn look_further(&mut self, location: usize, partner: Partner, time: u64, latest: u64) -> bool {
        let own = self.sources[location].process;
        if self.read_ahead(own, time) {
            return true;
        }
        match partner {
            Partner::SendFrom(node) => {
                self.read_node_ahead(node, |_, _| latest)
                    || (self.matcher.holds_receive(own, time) && self.complete_earlier(own))
            }
            Partner::ReceiveAt(node) => {
                let holds = |this: &Self, process| this.matcher.holds_receive(process, time);
                let how_far =
                    |this: &Self, process| if holds(this, process) { u64::MAX } else { time };
                let any = self.read_node_ahead(node, how_far);
                let mut processes = self.processes_of_node.get(&node).into_iter().flatten();
                let is_full =
                    |&at: &usize| self.least_read(at).and_then(|l| self.read_until(l)).is_some();
                let cut_short = !any && processes.any(|at| holds(self, *at) && is_full(at));
                self.counts.undecided += u64::from(cut_short);
                any
            }
            Partner::Collective { communicator, blocking } => {
                let absent = self.matcher.absent_from(communicator, blocking);
                let read = |any, &node| self.read_node_ahead(node, |_, _| u64::MAX) | any;
                absent.iter().fold(false, read)
                    || (!blocking && self.skip_open_requests_of(&absent))
                    || self.matcher.close_collective(communicator, blocking)
                    || (!blocking && self.complete_earlier(own))
            }
        }
    }

    /// Requests match in the order of their posting, so an open one blocks those after it. This
    /// reads ahead to find its completion, and gives up on the request if that is too far away.
    fn complete_earlier(&mut self, process: usize) -> bool {
        self.read_ahead(process, u64::MAX) || self.matcher.skip_open_request(process)
    }

    fn skip_open_requests_of(&mut self, nodes: &[u32]) -> bool {
        let processes = nodes.iter().filter_map(|node| self.processes_of_node.get(node)).flatten();
        processes.fold(false, |any, &process| self.matcher.skip_open_request(process) | any)
    }

    /// What a wait that ends at `time` needs, if its flow begins on several threads.
    pub fn need_of_join(&mut self, id: u64, location: usize, time: u64) -> Option<Need<M>> {
        while self.read_ahead(self.sources[location].process, time) {}
        self.joins.arrivals(id).map(|all| Need::All(Kind::Dependency, all))
    }

    /// What a wait for room in a device's queue needs: the work that ended last in that time.
    pub fn need_of_room(&mut self, location: usize, began: u64, ended: u64) -> Option<Need<M>> {
        let process = self.sources[location].process;
        while self.read_ahead(process, ended) {}
        self.releases.need(process as u64, location, began, ended)
    }

    /// Like [`Self::need_of`], for a flow into a location.
    pub fn need_of_flow(&mut self, id: u64, location: usize, latest: u64) -> Option<Need<M>> {
        loop {
            if let Some(point) = self.flows.get(id) {
                return Some(Need::One(Kind::Dependency, point));
            } else if !self.read_ahead(self.sources[location].process, latest) {
                return None;
            }
        }
    }
}

//! Collects constraints on the clocks: a message cannot be received before it was sent.

use rustc_hash::FxHashMap;
use tau_model::{Operation, Run};

use crate::matching::{End, Match, Part, Shape};

/// One message, in nanoseconds from the origin, each time on its own clock.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub sent: f64,
    pub delay: f64,
}

/// The lower convex hull of the messages from one clock to another, with the time sent as x and the
/// delay as y. A linear correction that is valid for these is valid for all the messages, and the
/// hull stays small however many there are.
#[derive(Clone, Debug, Default)]
pub struct Hull {
    samples: Vec<Sample>,
    /// How many there were when it was last made convex.
    convex_size: usize,
}

impl Hull {
    pub fn add(&mut self, sample: Sample) {
        const LEAST_BATCH: usize = 16;
        self.samples.push(sample);
        if self.samples.len() > 2 * self.convex_size + LEAST_BATCH {
            self.make_convex();
        }
    }

    pub fn make_convex(&mut self) {
        let all = &mut self.samples;
        all.sort_by(|a, b| a.sent.total_cmp(&b.sent).then(a.delay.total_cmp(&b.delay)));
        all.dedup_by_key(|sample| sample.sent);
        let mut kept = 0;
        for next in 0..all.len() {
            while kept >= 2 && !is_below(all[kept - 2], all[kept - 1], all[next]) {
                kept -= 1;
            }
            all[kept] = all[next];
            kept += 1;
        }
        all.truncate(kept);
        self.convex_size = kept;
    }

    /// Never empty. After [`Self::make_convex`] they are in the order in which they were sent.
    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// The point on the hull at a share of the way from its first sample to its last.
    pub fn part_way(&self, share: f64) -> Sample {
        let (first, last) = (self.samples[0], self.samples[self.samples.len() - 1]);
        let sent = first.sent + share * (last.sent - first.sent);
        let Some([a, b]) = self.samples.windows(2).find(|pair| pair[1].sent >= sent) else {
            return last;
        };
        Sample { sent, delay: a.delay + (b.delay - a.delay) * (sent - a.sent) / (b.sent - a.sent) }
    }
}

/// Whether `b` lies below the line from `a` to `c`.
fn is_below(a: Sample, b: Sample, c: Sample) -> bool {
    (b.delay - a.delay) * (c.sent - a.sent) < (c.delay - a.delay) * (b.sent - a.sent)
}

/// The messages from one clock to another.
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub hull: Hull,
}

/// Makes each hull convex, and sorts the links by their clocks.
pub fn links(hulls: FxHashMap<(usize, usize), Hull>) -> Vec<Link> {
    let mut links: Vec<_> =
        hulls.into_iter().map(|((from, to), hull)| Link { from, to, hull }).collect();
    links.iter_mut().for_each(|link| link.hull.make_convex());
    links.sort_by_key(|link| (link.from, link.to));
    links
}

/// Collects links between processes.
pub struct Evidence {
    origin: u64,
    /// The process and the host of each location.
    places: Vec<(usize, usize)>,
    hulls: FxHashMap<(usize, usize), Hull>,
}

impl Evidence {
    /// `hosts` gives each process the first process on its host.
    pub fn new(run: &Run, hosts: &[usize], origin: u64) -> Self {
        let places = run.locations.iter().map(|l| (l.process, hosts[l.process])).collect();
        Self { origin, places, hulls: FxHashMap::default() }
    }

    pub fn finish(self) -> Vec<Link> {
        links(self.hulls)
    }

    pub fn add(&mut self, found: &Match<()>) {
        match found {
            Match::Message { send, recv, .. } => {
                let process = |end: &End<()>| self.places[end.location as usize].0;
                self.note(process(send), send, process(recv), recv);
            }
            // Counts can be zero in these, and then nothing is sent.
            Match::Collective { operation: Operation::Gatherv | Operation::Scatterv, .. } => {}
            Match::Collective { shape, parts, .. } => self.collective(*shape, parts),
        }
    }

    fn collective(&mut self, shape: Shape, parts: &[Part<()>]) {
        // A constraint for every pair of ranks would be quadratic. The rank that arrived last gives
        // the tightest ones, and it can be found even with wrong clocks, because it spent the least
        // time inside.
        let inside = |&index: &usize| parts[index].end.time.saturating_sub(parts[index].begin.time);
        let last = (0..parts.len()).min_by_key(inside).unwrap_or(0);
        let (sender, receiver) = match shape {
            Shape::All => (Some(last), Some(last)),
            Shape::FromRoot(root) => (Some(root), None),
            Shape::ToRoot(root) => (None, Some(root)),
            Shape::Prefix => {
                let pairs = parts.array_windows();
                return pairs.for_each(|[from, to]| self.between_hosts(&from.begin, &to.end));
            }
            Shape::Uncertain | Shape::Free => return,
        };
        // Among consecutive ranks on one host, only the first to end and the last to begin matter.
        let mut rest = parts;
        while let Some(first) = rest.first() {
            let on_host = rest.iter().take_while(|p| self.host(&p.end) == self.host(&first.end));
            let neighbours;
            (neighbours, rest) = rest.split_at(on_host.count());
            let end = neighbours.iter().map(|part| &part.end).min_by_key(|end| end.time);
            let begin = neighbours.iter().map(|part| &part.begin).max_by_key(|begin| begin.time);
            if let (Some(from), Some(end)) = (sender, end) {
                self.between_hosts(&parts[from].begin, end);
            }
            if let (Some(begin), Some(to)) = (begin, receiver) {
                self.between_hosts(begin, &parts[to].end);
            }
        }
    }

    fn host(&self, end: &End<()>) -> usize {
        self.places[end.location as usize].1
    }

    /// Adds a constraint between the first processes of two hosts. Using those for all their ranks
    /// keeps the number of links small.
    fn between_hosts(&mut self, begin: &End<()>, end: &End<()>) {
        self.note(self.host(begin), begin, self.host(end), end);
    }

    fn note(&mut self, from: usize, begin: &End<()>, to: usize, end: &End<()>) {
        if from != to {
            let since = |time: u64, start: u64| time.wrapping_sub(start) as i64 as f64;
            let (sent, delay) = (since(begin.time, self.origin), since(end.time, begin.time));
            self.hulls.entry((from, to)).or_default().add(Sample { sent, delay });
        }
    }
}

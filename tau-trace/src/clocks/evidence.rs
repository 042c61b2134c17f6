//! What messages and collectives prove about clocks: each ended after it began.

use rustc_hash::FxHashMap;
use tau_model::{Operation, Run};

use crate::matching::{End, Match, Part, Shape};

/// One message, in nanoseconds from the origin, each time on its own clock.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub sent: f64,
    pub delay: f64,
}

/// The messages from one clock to another that a straight correction could break first: the lower
/// convex hull of all of them. It stays small however many there are.
#[derive(Clone, Debug, Default)]
pub struct Hull {
    samples: Vec<Sample>,
    /// How many there were when it was last made convex.
    tight: usize,
}

impl Hull {
    pub fn add(&mut self, sample: Sample) {
        self.samples.push(sample);
        if self.samples.len() > 2 * self.tight + 16 {
            self.tighten();
        }
    }

    pub fn tighten(&mut self) {
        let all = &mut self.samples;
        all.sort_by(|a, b| a.sent.total_cmp(&b.sent).then(a.delay.total_cmp(&b.delay)));
        all.dedup_by_key(|sample| sample.sent);
        let mut kept = 0;
        for next in 0..all.len() {
            while kept >= 2 && !dips(all[kept - 2], all[kept - 1], all[next]) {
                kept -= 1;
            }
            all[kept] = all[next];
            kept += 1;
        }
        all.truncate(kept);
        self.tight = kept;
    }

    /// In the order sent, once it is tightened. Never empty.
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
fn dips(a: Sample, b: Sample, c: Sample) -> bool {
    (b.delay - a.delay) * (c.sent - a.sent) < (c.delay - a.delay) * (b.sent - a.sent)
}

/// The messages from one clock to another.
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub hull: Hull,
}

/// Tightened links, in a fixed order.
pub fn links(hulls: FxHashMap<(usize, usize), Hull>) -> Vec<Link> {
    let mut links: Vec<_> =
        hulls.into_iter().map(|((from, to), hull)| Link { from, to, hull }).collect();
    links.iter_mut().for_each(|link| link.hull.tighten());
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
        // All with all would take the square of the ranks. The one that came last says the most,
        // and even with wrong clocks it can be told: it spent the least time inside.
        let inside = |&index: &usize| parts[index].end.time.saturating_sub(parts[index].begin.time);
        let last = (0..parts.len()).min_by_key(inside).unwrap_or(0);
        let (hears_from, tells) = match shape {
            Shape::All => (Some(last), Some(last)),
            Shape::FromRoot(root) => (Some(root), None),
            Shape::ToRoot(root) => (None, Some(root)),
            Shape::Prefix => {
                let pairs = parts.array_windows();
                return pairs.for_each(|[from, to]| self.between_hosts(&from.begin, &to.end));
            }
            Shape::Uncertain | Shape::Free => return,
        };
        // Of neighbours on one host, the first to end and the last to begin say all.
        let mut rest = parts;
        while let Some(first) = rest.first() {
            let on_host = rest.iter().take_while(|p| self.host(&p.end) == self.host(&first.end));
            let neighbours;
            (neighbours, rest) = rest.split_at(on_host.count());
            let end = neighbours.iter().map(|part| &part.end).min_by_key(|end| end.time);
            let begin = neighbours.iter().map(|part| &part.begin).max_by_key(|begin| begin.time);
            if let (Some(from), Some(end)) = (hears_from, end) {
                self.between_hosts(&parts[from].begin, end);
            }
            if let (Some(begin), Some(to)) = (begin, tells) {
                self.between_hosts(begin, &parts[to].end);
            }
        }
    }

    fn host(&self, end: &End<()>) -> usize {
        self.places[end.location as usize].1
    }

    /// A host's first process stands for all of its own, which keeps the links few.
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

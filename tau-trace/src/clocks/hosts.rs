//! The best estimate of each host's clock, and how far off it can be.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::evidence::{Hull, Link, Sample, links};
use super::solve::{Line, MOST_DRIFT, corrected, fastest, make_causal, worst_violation};

/// Hosts are numbered by their first process, so these lists have unused entries.
pub struct Estimate {
    pub lines: Vec<Line>,
    /// For each host, its reference and the most that its corrected clock can differ from the
    /// reference. The reference is the first host with which it has messages both ways, directly or
    /// through others.
    pub bounds: Vec<(usize, f64)>,
    /// The most that two hosts with direct messages both ways can differ. The lower number is
    /// first.
    pub direct: FxHashMap<(usize, usize), f64>,
}

/// Clocks are left as they are unless a message between hosts shows them wrong.
pub fn estimate(between_processes: &[Link], hosts: &[usize]) -> Estimate {
    let mut hulls = FxHashMap::<_, Hull>::default();
    for link in between_processes.iter().filter(|link| hosts[link.from] != hosts[link.to]) {
        let hull = hulls.entry((hosts[link.from], hosts[link.to])).or_default();
        link.hull.samples().iter().for_each(|&sample| hull.add(sample));
    }
    let links = links(hulls);
    let mut lines = vec![Line::default(); hosts.len()];
    if worst_violation(&links, &lines) > 0.0 {
        guess_drifts(&links, &mut lines);
        make_causal(&links, &mut lines);
        centre(&links, &mut lines);
        make_causal(&links, &mut lines);
    }
    // The first and the last message may have been slow by chance, so the error is bounded at 10%
    // and at 90% of the way between them. A linear error that is within a bound at those two points
    // is within 1.25 times the bound at the ends.
    let error_bound = |link: &Link| {
        let near_ends = [0.1, 0.9].map(|share| corrected(link, link.hull.part_way(share), &lines));
        1.25 * near_ends[0].max(near_ends[1])
    };
    let bounds = ranges(&links, lines.len(), error_bound);
    Estimate {
        bounds: bounds.iter().map(|range| (range.reference, range.up.max(range.down))).collect(),
        direct: two_way(&links)
            .map(|(a, b)| ((a.from, a.to), error_bound(a).max(error_bound(b))))
            .collect(),
        lines,
    }
}

/// Each link to a later host that has one coming back.
fn two_way(links: &[Link]) -> impl Iterator<Item = (&Link, &Link)> {
    links.iter().filter(|out| out.from < out.to).filter_map(|out| {
        let back = links.binary_search_by_key(&(out.to, out.from), |l| (l.from, l.to)).ok()?;
        Some((out, &links[back]))
    })
}

/// Gives each host a first drift. It multiplies the relative rates of pairs of hosts along a
/// spanning tree of the pairs whose rates are most certain.
fn guess_drifts(links: &[Link], lines: &mut [Line]) {
    let mut neighbours = vec![Vec::new(); lines.len()];
    for (out, back) in two_way(links) {
        let (rate, uncertainty) = relative_rate(out.hull.samples(), back.hull.samples());
        neighbours[out.from].push((out.to, uncertainty, rate));
        neighbours[out.to].push((out.from, uncertainty, 1.0 / rate));
    }
    let mut done = vec![false; lines.len()];
    for reference in 0..lines.len() {
        // The bits of floats that are not negative sort as the floats do.
        let mut next = BinaryHeap::from([Reverse((0, reference, 1f64.to_bits()))]);
        while let Some(Reverse((_, host, rate))) = next.pop() {
            if !std::mem::replace(&mut done[host], true) {
                let rate = f64::from_bits(rate);
                lines[host].drift = (rate - 1.0).clamp(-MOST_DRIFT, MOST_DRIFT);
                next.extend(neighbours[host].iter().map(|&(other, uncertainty, relative)| {
                    Reverse((uncertainty.to_bits(), other, (rate * relative).to_bits()))
                }));
            }
        }
    }
}

/// Estimates the rate of the first clock relative to the second, as the one that makes the fastest
/// round trip longest. Returns that rate and its uncertainty.
fn relative_rate(out: &[Sample], back: &[Sample]) -> (f64, f64) {
    let round_trip = |drift: f64| {
        let out = out.iter().map(|s| s.delay + drift * s.sent);
        let back = back.iter().map(|s| s.delay - drift * (s.sent + s.delay));
        out.fold(f64::INFINITY, f64::min) + back.fold(f64::INFINITY, f64::min)
    };
    let (mut low, mut high) = (-MOST_DRIFT, MOST_DRIFT);
    // A ternary search. Each step keeps two thirds, so these steps reach the precision of `f64`.
    const STEPS: usize = 80;
    for _ in 0..STEPS {
        let (a, b) = (low + (high - low) / 3.0, high - (high - low) / 3.0);
        if round_trip(a) < round_trip(b) { low = a } else { high = b }
    }
    // A search that ends at the edge of the range has found nothing.
    let fixed = low.abs() < 0.99 * MOST_DRIFT;
    let drift = if fixed && round_trip(0.0) < 0.0 { low } else { 0.0 };
    let span = |samples: &[Sample]| samples[samples.len() - 1].sent - samples[0].sent;
    let uncertainty = round_trip(low).abs() / (span(out).min(span(back)) + 1.0);
    (1.0 / (1.0 - drift), if fixed { uncertainty } else { f64::INFINITY })
}

/// Moves each offset to the middle of what the messages allow, keeping each reference's clock.
fn centre(links: &[Link], lines: &mut [Line]) {
    let ranges = ranges(links, lines.len(), |link| fastest(link, lines).1);
    let before = lines.to_vec();
    for (line, range) in lines.iter_mut().zip(ranges) {
        line.offset += (range.up - range.down) / 2.0 - before[range.reference].offset;
    }
}

/// How far a host's clock could be moved, with its reference's held still.
#[derive(Clone, Copy)]
struct Range {
    reference: usize,
    up: f64,
    down: f64,
}

fn ranges(links: &[Link], hosts: usize, length: impl Fn(&Link) -> f64) -> Vec<Range> {
    let (mut out, mut back) = (vec![Vec::new(); hosts], vec![Vec::new(); hosts]);
    for link in links {
        let length = length(link).max(0.0);
        out[link.from].push((link.to, length));
        back[link.to].push((link.from, length));
    }
    let mut ranges = vec![None; hosts];
    for reference in 0..hosts {
        if ranges[reference].is_none() {
            let ups = distances(&back, reference);
            for (host, down) in distances(&out, reference) {
                ranges[host] =
                    ranges[host].or(ups.get(&host).map(|&up| Range { reference, up, down }));
            }
        }
    }
    ranges.into_iter().flatten().collect()
}

/// Dijkstra's shortest paths to all that can be reached.
fn distances(edges: &[Vec<(usize, f64)>], start: usize) -> FxHashMap<usize, f64> {
    let mut known = FxHashMap::default();
    let mut next = BinaryHeap::from([Reverse((0, start))]);
    while let Some(Reverse((distance, host))) = next.pop() {
        known.entry(host).or_insert_with(|| {
            let distance = f64::from_bits(distance);
            let further =
                |&(to, length): &(usize, f64)| Reverse(((distance + length).to_bits(), to));
            next.extend(edges[host].iter().map(further));
            distance
        });
    }
    known
}

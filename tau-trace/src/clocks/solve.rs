//! Finds corrections under which no message arrives before it was sent.
//!
//! With the drifts fixed, each link bounds the difference of two offsets, and a shortest-path
//! search solves such constraints exactly. If it finds a negative cycle there is no solution, and
//! the drifts are changed just enough to remove that cycle.

use super::evidence::{Link, Sample};

/// The largest drift that is considered. Quartz clocks are within about 100 parts in a million, and
/// NTP changes their rate by at most 500.
pub const MOST_DRIFT: f64 = 1e-3;
/// A corrected message takes at least this many nanoseconds, so that rounding cannot make it
/// negative.
const MARGIN: f64 = 6.0;
/// About how many samples may be looked at in the search for drifts.
const MOST_SAMPLES_VISITED: usize = 100_000_000;
const ROUNDS_PER_CLOCK: usize = 500;

/// What to add to a clock: `offset` at the origin, and `drift` more with each nanosecond.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Line {
    pub offset: f64,
    pub drift: f64,
}

impl Line {
    pub fn at(self, time: f64) -> f64 {
        self.offset + self.drift * time
    }
}

/// How long a message took by the corrected clocks.
pub fn corrected(link: &Link, sample: Sample, lines: &[Line]) -> f64 {
    sample.delay + lines[link.to].at(sample.sent + sample.delay) - lines[link.from].at(sample.sent)
}

/// The link's fastest message by the corrected clocks, and how long it took.
pub fn fastest(link: &Link, lines: &[Line]) -> (Sample, f64) {
    let timed = link.hull.samples().iter().map(|&sample| (sample, corrected(link, sample, lines)));
    timed.min_by(|a, b| a.1.total_cmp(&b.1)).expect("a link has a sample")
}

/// By how much the worst message arrives before it was sent.
pub fn worst_violation(links: &[Link], lines: &[Line]) -> f64 {
    links.iter().map(|link| -fastest(link, lines).1).fold(0.0, f64::max)
}

/// Changes `lines` just enough that no message arrives before it was sent. If no linear corrections
/// can do that, it makes the worst violation small.
pub fn make_causal(links: &[Link], lines: &mut [Line]) {
    let untouched = lines.iter().all(|line| *line == Line::default());
    if untouched && worst_violation(links, lines) == 0.0 {
        return;
    }
    let first_guess = lines.to_vec();
    let size = lines.len() + links.iter().map(|link| link.hull.samples().len()).sum::<usize>();
    for _ in 0..(MOST_SAMPLES_VISITED / size).clamp(1, ROUNDS_PER_CLOCK * lines.len()) {
        match delay_receivers(links, lines, MARGIN) {
            Ok(()) => return,
            Err(cycle) if adjust_drifts(&cycle, lines) => {}
            Err(_) => break,
        }
    }
    lines.copy_from_slice(&first_guess);
    // Allow a violation, and raise it by a quarter each time until there is a solution.
    let mut allowed = 0.0;
    while delay_receivers(links, lines, -allowed).is_err() {
        allowed = allowed * 1.25 + 1.0;
    }
}

/// Raises offsets until every message takes at least `least`, by the Bellman-Ford algorithm. If
/// that is impossible, it changes nothing and returns a negative cycle of links.
fn delay_receivers<'a>(
    links: &'a [Link],
    lines: &mut [Line],
    least: f64,
) -> Result<(), Vec<&'a Link>> {
    let spare: Vec<f64> = links.iter().map(|link| fastest(link, lines).1 - least).collect();
    let mut raise = vec![0.0; lines.len()];
    let mut raised_by: Vec<Option<&Link>> = vec![None; lines.len()];
    loop {
        let mut changed = false;
        for (link, spare) in links.iter().zip(&spare) {
            let needed = raise[link.from] - spare;
            if needed > raise[link.to] + MARGIN / 8.0 {
                (raise[link.to], raised_by[link.to], changed) = (needed, Some(link), true);
            }
        }
        if !changed {
            lines.iter_mut().zip(raise).for_each(|(line, raise)| line.offset += raise);
            return Ok(());
        } else if let Some(cycle) = cycle_in(&raised_by) {
            return Err(cycle);
        }
    }
}

fn cycle_in<'a>(raised_by: &[Option<&'a Link>]) -> Option<Vec<&'a Link>> {
    let back_from = |clock: usize| std::iter::successors(raised_by[clock], |l| raised_by[l.from]);
    let mut first_met_from = vec![None; raised_by.len()];
    for start in 0..raised_by.len() {
        for link in back_from(start) {
            match first_met_from[link.to] {
                None => first_met_from[link.to] = Some(start),
                Some(walk) if walk == start => {
                    let rest = back_from(link.from).take_while(|other| other.to != link.to);
                    return Some(rest.chain([link]).collect());
                }
                Some(_) => break,
            }
        }
    }
    None
}

/// Changes the drifts so that the times of the cycle's fastest messages no longer have a negative
/// sum. It takes 1.5 times the smallest such step, so that the search ends inside the feasible
/// region and not on its edge. Returns whether any drifts within [`MOST_DRIFT`] could do that.
fn adjust_drifts(cycle: &[&Link], lines: &mut [Line]) -> bool {
    let mut gradient = vec![0.0; lines.len()];
    let mut shortfall = 0.0;
    for link in cycle {
        let (sample, took) = fastest(link, lines);
        shortfall += 2.0 * MARGIN - took;
        gradient[link.to] += sample.sent + sample.delay;
        gradient[link.from] -= sample.sent;
    }
    let step = 1.5 * shortfall / gradient.iter().map(|g| g * g).sum::<f64>().max(1.0);
    let mut reach = 0.0;
    for (line, gradient) in lines.iter_mut().zip(gradient) {
        reach += gradient.abs() * MOST_DRIFT - gradient * line.drift;
        line.drift = (line.drift + step * gradient).clamp(-MOST_DRIFT, MOST_DRIFT);
    }
    reach >= shortfall
}

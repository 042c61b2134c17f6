//! When a device was busy: the union of its streams' work, which may be reported in any order.

use std::collections::BTreeMap;

/// How many of the latest gaps are kept. Work that is reported later than that counts as concurrent.
const MAX_GAPS: usize = 1 << 15;

/// `T` says who launched a piece of work.
pub struct BusyTime<T> {
    /// The start of the first work with its launcher, and the end of the last.
    span: Option<(u64, T, u64)>,
    /// Each gap's start and the launcher of the work that ended it, by its end.
    gaps: BTreeMap<u64, (u64, T)>,
}

impl<T: Copy> BusyTime<T> {
    pub fn new() -> Self {
        Self { span: None, gaps: BTreeMap::new() }
    }

    /// Adds work, and returns by how much the span and the busy time grow. `change` gets the start,
    /// the end and the launcher of each new gap with false, and of each filled part of one with true.
    pub fn add(
        &mut self,
        (start, end): (u64, u64),
        launcher: T,
        mut change: impl FnMut(u64, u64, T, bool),
    ) -> [u64; 2] {
        let (first, first_launcher, last) = self.span.unwrap_or((start, launcher, start));
        let span = first.saturating_sub(start) + end.saturating_sub(last);
        let mut busy = span;
        let earliest = if start < first { (start, launcher) } else { (first, first_launcher) };
        self.span = Some((earliest.0, earliest.1, last.max(end)));

        let mut searched = start;
        while start < last
            && let Some((&until, &(from, by))) = self.gaps.range(searched + 1..).next()
            && from < end
        {
            change(from.max(start), until.min(end), by, true);
            busy += until.min(end) - from.max(start);
            self.gaps.remove(&until);
            self.gaps.extend((from < start).then_some((start, (from, by))));
            self.gaps.extend((end < until).then_some((until, (end, by))));
            searched = until;
        }
        for (from, until, by) in [(last, start, launcher), (end, first, first_launcher)] {
            if from < until {
                change(from, until, by, false);
                busy -= until - from;
                self.gaps.insert(until, (from, by));
            }
        }
        while self.gaps.len() > MAX_GAPS {
            self.gaps.pop_first();
        }
        [span, busy]
    }
}

#[test]
fn work_in_any_order_gives_the_same_times_as_a_map_of_every_instant() {
    let mut state = 1u64;
    let mut below = |limit: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) % limit
    };
    for _ in 0..300 {
        let (mut time, mut sums) = (BusyTime::new(), [0, 0]);
        let (mut is_busy, mut idle) = ([false; 240], [0; 240]);
        for _ in 0..1 + below(25) {
            let start = below(200);
            let end = start + 1 + below(30);
            is_busy[start as usize..end as usize].fill(true);
            let growth = time.add((start, end), (), |from, until, (), is_filled| {
                (from..until).for_each(|at| idle[at as usize] += if is_filled { -1 } else { 1 });
            });
            sums = [sums[0] + growth[0], sums[1] + growth[1]];
        }
        let busy: Vec<_> = (0..240).filter(|&at| is_busy[at]).collect();
        let span = busy[0]..busy[busy.len() - 1] + 1;
        assert_eq!(sums, [span.len() as u64, busy.len() as u64]);
        assert!((0..240).all(|at| idle[at] == i32::from(span.contains(&at) && !is_busy[at])));
    }
}

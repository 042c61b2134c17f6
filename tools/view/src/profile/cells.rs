//! Each function's figures on each thread, as columns of numbers.

use tau_analysis::{Summarizer, Summary};
use tau_model::{LocationProfile, Measure, RegionId};

use crate::parts::Parts;

/// The most cells, over all metrics. Each time it is exceeded, every second thread is dropped.
const MAX_CELLS: usize = 4_000_000;

/// One location's cells.
struct Line {
    location: usize,
    calls: Vec<(RegionId, u64)>,
    /// For each metric, the functions and their values.
    values: Vec<Vec<(usize, Measure)>>,
}

impl Line {
    fn size(&self) -> usize {
        self.values.iter().map(Vec::len).sum()
    }
}

/// Collects the figures of all locations, or of evenly spaced ones if the run is huge.
#[derive(Default)]
pub struct Cells {
    lines: Vec<Line>,
    size: usize,
    /// A location is kept if its index has none of these bits set.
    skipped_bits: usize,
}

impl Cells {
    /// Adds the location that was last given to `summarizers`.
    pub fn add(&mut self, profile: &LocationProfile, summarizers: &[Summarizer]) {
        if profile.location & self.skipped_bits != 0 {
            return;
        }
        let line = Line {
            location: profile.location,
            calls: profile.rows.iter().map(|row| (row.region, row.totals.calls)).collect(),
            values: summarizers.iter().map(|one| one.last_thread().collect()).collect(),
        };
        self.size += line.size();
        self.lines.push(line);
        if self.size > MAX_CELLS && self.lines.len() > 1 {
            self.skipped_bits = self.skipped_bits << 1 | 1;
            self.lines.retain(|line| line.location & self.skipped_bits == 0);
            self.size = self.lines.iter().map(Line::size).sum();
        }
    }

    /// The locations that were kept.
    pub fn locations(&self) -> impl Iterator<Item = usize> {
        self.lines.iter().map(|line| line.location)
    }

    /// Adds the columns. `summaries` say which function each of the `regions` belongs to.
    pub fn write(&self, summaries: &[&Summary], regions: usize, parts: &mut Parts) {
        let mut function_of = vec![0; regions];
        for (function, entry) in summaries.iter().flat_map(|summary| summary.ran()) {
            entry.regions.iter().for_each(|&region| function_of[region as usize] = function);
        }
        let mut sums = vec![0.0; summaries[0].entries.len()];
        let calls = self.lines.iter().flat_map(|line| {
            for &(region, calls) in &line.calls {
                sums[function_of[region as usize]] += calls as f64;
            }
            let cells = line.values[0].iter();
            cells.map(|&(function, _)| std::mem::take(&mut sums[function])).collect::<Vec<_>>()
        });
        parts.column("cells/calls", calls);
        parts.column("cells/count", self.lines.iter().map(|line| line.values[0].len() as f64));
        let cells = |metric: usize| self.lines.iter().flat_map(move |line| &line.values[metric]);
        parts.column("cells/function", cells(0).map(|cell| cell.0 as f64));
        for metric in 0..summaries[0].overview.metrics.len() {
            parts.column(format!("cells/{metric}/exclusive"), cells(metric).map(|c| c.1.exclusive));
            parts.column(format!("cells/{metric}/inclusive"), cells(metric).map(|c| c.1.inclusive));
        }
    }
}

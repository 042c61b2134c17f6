//! The `memory` parts: the answer of `tau memory`, for the whole run or for one thread.

use serde::Serialize;
use tau_analysis::memory::{self, Figures, Holders, Memory};
use tau_analysis::{share, uncertainty};

use crate::parts::words;

/// The most call paths of one space, and the least share that a path needs in any of the three sizes.
const MAX_PATHS: usize = 20_000;
const LEAST_SHARE: f64 = 1e-4;
/// The most steps in the histories of all processes together.
const MAX_STEPS: usize = 65_536;

/// The heap, or a device's memory.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "MemorySpace"))]
pub struct Space<'a> {
    name: &'a str,
    exact: bool,
    /// Whether the run is an interval of a longer one.
    interval: bool,
    /// The command's sentences about the whole, and about what the figures lack.
    heading: Vec<String>,
    notes: Vec<String>,
    total: Sizes,
    functions: Vec<Holder<'a>>,
    /// Parents come before their children.
    tree: Vec<HeldBelow<'a>>,
    /// By falling peak.
    processes: Vec<History<'a>>,
    process_count: usize,
}

/// The bytes that were live at the peak and at the end, and those that were allocated in all.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Sizes {
    peak: u64,
    end: u64,
    allocated: u64,
    allocations: u64,
}

/// What one function allocated.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Holder<'a> {
    name: &'a str,
    place: String,
    #[serde(flatten)]
    sizes: Sizes,
    /// Half the width of the 95% interval of the size at the peak.
    uncertainty: f64,
    growth: f64,
    /// The share of the bytes that was freed within a millisecond.
    short_lived: f64,
    trend: String,
}

/// What was allocated at or below one call path.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct HeldBelow<'a> {
    parent: Option<usize>,
    name: &'a str,
    #[serde(flatten)]
    sizes: Sizes,
}

/// One process's memory over time.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "MemoryHistory"))]
struct History<'a> {
    /// As node.context.
    id: String,
    program: &'a str,
    killed: bool,
    peak: u64,
    peak_at: f64,
    end: u64,
    /// The largest resident size, or 0 if that is unknown.
    resident: u64,
    step: f64,
    /// For each step, the largest size of the space and the largest resident size.
    steps: Vec<[u64; 2]>,
}

impl From<&Figures> for Sizes {
    fn from(figures: &Figures) -> Self {
        let Figures { peak_bytes, end_bytes, allocated_bytes, allocations, .. } = *figures;
        Self { peak: peak_bytes, end: end_bytes, allocated: allocated_bytes, allocations }
    }
}

pub fn holders() -> Holders {
    Holders::new(memory::Options { tree: Some(0.0), ..Default::default() })
}

/// The heap, if it was recorded, and then the other spaces.
pub fn spaces(memory: &Memory) -> Vec<Space<'_>> {
    let heap = (memory.process_count > 0 || !memory.functions.is_empty()).then_some(memory);
    heap.into_iter().chain(&memory.spaces).map(Space::of).collect()
}

/// The same for one thread, without what is about whole processes.
pub fn spaces_of_thread(memory: &Memory) -> Vec<Space<'_>> {
    let own = |space| Space { heading: vec![], notes: vec![], processes: vec![], ..space };
    spaces(memory).into_iter().map(own).collect()
}

impl<'a> Space<'a> {
    fn of(memory: &'a Memory) -> Self {
        let holder = |memory::Function { function, figures, trend, .. }: &'a _| Holder {
            name: &function.name,
            place: function.place(),
            sizes: figures.into(),
            uncertainty: uncertainty(figures.peak_variance),
            growth: figures.growth() as f64,
            short_lived: share(figures.short_lived_bytes as f64, figures.allocated_bytes as f64)
                .min(1.0),
            trend: words(trend),
        };
        let most_steps = MAX_STEPS / memory.processes.len().max(1);
        Self {
            name: memory.space.as_deref().unwrap_or("heap"),
            exact: memory.exact,
            interval: memory.interval,
            heading: tau_render::memory::heading(memory),
            notes: tau_render::memory::notes(memory),
            total: (&memory.total).into(),
            functions: memory.functions.iter().map(holder).collect(),
            tree: tree(memory),
            processes: memory.processes.iter().map(|one| History::of(one, most_steps)).collect(),
            process_count: memory.process_count,
        }
    }
}

impl<'a> History<'a> {
    fn of(process: &'a memory::Process, most_steps: usize) -> Self {
        let merged = process.history.len().div_ceil(most_steps).max(1);
        let largest = |steps: &[[u64; 2]]| {
            [0, 1].map(|which| steps.iter().map(|sizes| sizes[which]).max().unwrap_or(0))
        };
        Self {
            id: format!("{}.{}", process.node, process.context),
            program: &process.program,
            killed: process.killed,
            peak: process.peak,
            peak_at: process.peak_at,
            end: process.at_end,
            resident: process.peak_resident,
            step: process.step * merged as f64,
            steps: process.history.chunks(merged).map(largest).collect(),
        }
    }
}

/// The paths that are large enough to be seen in one of the flame graphs.
fn tree(memory: &Memory) -> Vec<HeldBelow<'_>> {
    let sizes = |it: &Figures| [it.peak_bytes, it.end_bytes, it.allocated_bytes];
    let largest_share = |path: &memory::Path| {
        let pairs = sizes(&path.figures).into_iter().zip(sizes(&memory.total));
        pairs.map(|(own, all)| share(own as f64, all as f64)).fold(0.0, f64::max)
    };
    let mut shares = Vec::from_iter(memory.tree.iter().map(largest_share));
    shares.sort_by(|a, b| b.total_cmp(a));
    let too_small = shares.get(MAX_PATHS).map_or(LEAST_SHARE, |next| next.max(LEAST_SHARE));
    let (mut kept, mut above) = (Vec::new(), Vec::new());
    // No path is larger than its parent, so the parent of one that is kept is kept too.
    for path in memory.tree.iter().filter(|path| largest_share(path) > too_small) {
        above.truncate(path.depth);
        let (parent, name) = (above.last().copied(), path.function.name.as_str());
        above.push(kept.len());
        kept.push(HeldBelow { parent, name, sizes: (&path.figures).into() });
    }
    kept
}

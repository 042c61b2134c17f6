//! Makes the run file of an interval from two copies of a process's run file.
//!
//! Blocks never move, so the earlier copy is subtracted block by block. The result is an ordinary
//! run file, which starts when the earlier copy was taken.

mod metrics;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::blocks::{Block, each_block};
use super::latency_layout::{self, histogram, slow_call};
use super::layout::{ALIGN, PROBLEMS, flag, halves, header, kind, node, pair, row};
use super::{ProcessFile, TRACE_FILE_KEY, TimeScale, latencies};
use crate::io::KERNEL_COUNT_KEYS;
use crate::{Error, ProblemKind, ProcessState, Result, ValueStats};

const EXTREMES_NOTE: &str = "this is an interval of a longer run; the shortest and longest call, \
                             the longest poll, the peak of the heap and the extremes of user events may be from before it";

/// A process's run file at one moment.
pub struct Capture {
    bytes: Vec<u8>,
    /// The tick that its open timers count up to.
    now: u64,
    scale: TimeScale,
    /// The process's state at that moment.
    pub state: ProcessState,
}

impl Capture {
    /// Copies a run file.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = tau_system::shared_file::read(path).map_err(Error::io(path))?;
        let file = ProcessFile::parse(&bytes).map_err(|cause| Error::new(path, cause))?;
        let (now, scale, state) = (file.now, file.scale, file.state);
        let end = each_block(&bytes, |_| ());
        bytes.truncate(end);
        bytes.shrink_to_fit();
        let bytes = with_all_counted(bytes);
        Ok(Self { bytes, now, scale, state })
    }

    fn header(&self) -> Block<'_> {
        Block { place: 0, bytes: &self.bytes }
    }

    /// The process's id.
    pub fn pid(&self) -> u32 {
        halves(self.header().word(header::PID_AND_RANKS)).0
    }

    /// Whether this and `earlier` are copies from the same process, and this is the later one.
    pub fn continues(&self, earlier: &Self) -> bool {
        (self.pid(), self.scale.started) == (earlier.pid(), earlier.scale.started)
    }

    /// Whether the process has recorded nothing since `earlier`, not even that time has passed.
    pub fn stands_still(&self, earlier: &Self) -> bool {
        self.continues(earlier) && self.now <= earlier.now
    }

    /// The run file of what happened since `earlier`, or since the process began.
    pub fn since(&self, earlier: Option<&Self>) -> Vec<u8> {
        let mut file = Draft(self.bytes.clone());
        let mut flags = self.header().word(header::FLAGS) & !flag::MAPPED;
        if self.state == ProcessState::Running {
            flags |= flag::FINISHED;
        }
        file.set(0, header::FLAGS, flags);
        file.set(0, header::LAST_SEEN, self.now);
        each_block(&self.bytes, |block| {
            if block.kind() == kind::METADATA && block.strings() == [TRACE_FILE_KEY] {
                file.blank(block);
            }
        });
        if let Some(earlier) = earlier.filter(|earlier| self.continues(earlier)) {
            self.subtract(earlier, &mut file);
            file.add_note(EXTREMES_NOTE);
        }
        file.0
    }

    fn subtract(&self, earlier: &Self, file: &mut Draft) {
        file.set(0, header::STARTED, self.scale.instant(earlier.now));
        file.set(0, header::STARTED_TICK, earlier.now);
        file.count_from(self.header(), earlier.header(), [header::MISSED]);
        let (before, were_open, mut nodes) = (earlier.blocks(), earlier.open_nodes(), Vec::new());
        let mut holders = HashSet::new();
        metrics::subtract(self, earlier, &were_open, file);
        each_block(&self.bytes, |block| {
            let old = before.get(&block.place).copied();
            let matters = match (block.kind(), old) {
                (kind::NODE, _) => {
                    let was_open = were_open.contains(&block.place);
                    let changed = old.is_none_or(|old| file.node(block, old, earlier, was_open));
                    return nodes.push((block, changed));
                }
                (kind::ROW, _)
                    if matches!(halves(block.word(row::OWNER)).1, row::HEAP | row::SPACE) =>
                {
                    let matters = old.is_none_or(|old| file.heap_row(block, old));
                    holders.extend(matters.then(|| halves(block.word(row::KEY)).0));
                    matters
                }
                (kind::ROW, Some(old)) if halves(block.word(row::OWNER)).1 == row::IO => {
                    file.io_row(block, old, earlier)
                }
                (kind::ROW, Some(old)) => file.row(block, old),
                (kind::HISTOGRAM, Some(old)) => {
                    file.count_from(block, old, histogram::COUNTS..histogram::WORDS)
                }
                (kind::SLOW_CALL, Some(old)) => {
                    block.word(slow_call::CHECK) != old.word(slow_call::CHECK)
                }
                // These are counts over the whole run.
                (kind::METADATA, _) => !KERNEL_COUNT_KEYS.iter().any(|key| block.starts_with(key)),
                (kind::PROBLEM, Some(old)) => file.count_from(block, old, [2]),
                _ => true,
            };
            if !matters {
                file.blank(block);
            }
        });
        file.prune(&nodes, holders);
    }

    fn blocks(&self) -> HashMap<u32, Block<'_>> {
        let mut blocks = HashMap::new();
        each_block(&self.bytes, |block| _ = blocks.insert(block.place, block));
        blocks
    }

    /// The places of the nodes that have an open call.
    fn open_nodes(&self) -> HashSet<u32> {
        let (mut nodes, mut open) = (Vec::new(), HashSet::new());
        each_block(&self.bytes, |block| {
            nodes.extend((block.kind() == kind::NODE).then_some(block))
        });
        for block in nodes.into_iter().rev() {
            if open.contains(&block.place) || self.scale.is_open(block.word(node::EXCLUSIVE)) {
                open.extend([block.place, parent_of(block)]);
            }
        }
        open
    }
}

/// Moves the call that each node holds into its timer's histogram, where it can be subtracted.
fn with_all_counted(bytes: Vec<u8>) -> Vec<u8> {
    let (mut held, mut histograms) = (Vec::new(), HashMap::new());
    each_block(&bytes, |block| {
        if block.kind() == kind::HISTOGRAM {
            histograms.insert(block.word(latency_layout::OWNER), block.place);
        }
        held.extend(
            latencies::uncounted(block).map(|it| (block.place, block.word(node::OWNER), it)),
        );
    });
    let mut file = Draft(bytes);
    for (node, owner, bucket) in held {
        file.set(node, node::UNCOUNTED, histogram::LIMIT);
        if let Some(&place) = histograms.get(&owner) {
            let index = histogram::COUNTS + bucket;
            let count = Block { place, bytes: &file.0[place as usize * ALIGN..] }.word(index);
            file.set(place, index, count.wrapping_add(1));
        }
    }
    file.0
}

fn parent_of(block: Block) -> u32 {
    halves(block.word(node::LINKS)).0
}

/// The file that is being made.
struct Draft(Vec<u8>);

impl Draft {
    fn set(&mut self, place: u32, index: usize, value: u64) {
        let word = self.0.get_mut(place as usize * ALIGN + index * 8..);
        if let Some(word) = word.and_then(|rest| rest.first_chunk_mut()) {
            *word = value.to_le_bytes();
        }
    }

    fn reduce(&mut self, block: Block, index: usize, amount: u64) {
        self.set(block.place, index, block.word(index).wrapping_sub(amount));
    }

    fn blank(&mut self, block: Block) {
        self.set(block.place, 0, pair(kind::PADDING, block.bytes.len() as u32));
    }

    /// Subtracts counts, and returns whether any has grown.
    fn count_from(
        &mut self,
        new: Block,
        old: Block,
        words: impl IntoIterator<Item = usize>,
    ) -> bool {
        words.into_iter().fold(false, |grown, index| {
            self.set(new.place, index, new.word(index).saturating_sub(old.word(index)));
            grown || new.word(index) > old.word(index)
        })
    }

    /// Subtracts a node, and returns whether anything happened in it. A call that was open at the
    /// start is treated as one that was resumed then: it has time, but is not counted again.
    fn node(&mut self, new: Block, old: Block, earlier: &Capture, was_open: bool) -> bool {
        let total = |index| earlier.scale.total(old.word(index), earlier.now);
        let has_open_call = was_open && super::tree::may_be_open(old);
        let if_open = |value: u64| if has_open_call { value } else { 0 };
        let exclusive = total(node::EXCLUSIVE);
        let open_exclusive = if_open(exclusive.wrapping_sub(old.word(node::BASE)));
        let open_inclusive = if_open(earlier.now.saturating_sub(old.word(node::START)));
        self.reduce(new, node::EXCLUSIVE, exclusive);
        self.reduce(new, node::BASE, exclusive);
        self.reduce(
            new,
            node::CARRIED_CALLS,
            old.word(node::CARRIED_CALLS).wrapping_sub(if_open(1)),
        );
        self.reduce(
            new,
            node::CARRIED_TIME,
            old.word(node::CARRIED_TIME).wrapping_sub(open_exclusive),
        );
        for index in [node::INCLUSIVE, node::PATH_INCLUSIVE] {
            let amount = match old.word(node::LINKS) & node::CYCLIC {
                0 => old.word(node::INCLUSIVE).wrapping_add(open_inclusive),
                _ => total(index),
            };
            self.reduce(new, index, amount);
        }
        let squares = |block: Block| {
            let [high, low] = [node::SQUARES_HIGH, node::SQUARES_LOW].map(|i| block.word(i));
            u128::from(high) << 64 | u128::from(low)
        };
        let squares = squares(new).saturating_sub(squares(old));
        self.set(new.place, node::SQUARES_HIGH, (squares >> 64) as u64);
        self.set(new.place, node::SQUARES_LOW, squares as u64);
        let called = self.count_from(new, old, [node::CALLS, node::UNTIMED, node::POLLS]);
        called || was_open || new.word(node::EXCLUSIVE) != old.word(node::EXCLUSIVE)
    }

    /// Subtracts a row, and returns whether anything is left in it.
    fn row(&mut self, new: Block, old: Block) -> bool {
        match halves(new.word(row::OWNER)).1 {
            // These hold a thread's present state and not a sum, so they are kept as they are.
            row::PENDING | row::REQUESTS | row::COLLECTIVES => true,
            // This is an extreme, which cannot be subtracted.
            row::LONG_CALL | row::SIGNAL => true,
            row::VALUE => {
                let rest = values_since(values(new), values(old));
                self.set(new.place, row::FIGURES + 3, rest.mean.to_bits());
                self.set(new.place, row::FIGURES + 4, rest.squares.to_bits());
                self.count_from(new, old, [row::FIGURES])
            }
            // Tasks that stay suspended are part of the present state.
            row::WAIT | row::AWAIT => {
                let sums = [row::wait::COUNT, row::wait::TIME].map(|i| row::FIGURES + i);
                self.count_from(new, old, sums)
                    || new.word(row::FIGURES + row::wait::SUSPENDED) != 0
            }
            _ => self.count_from(new, old, row::FIGURES..row::WORDS),
        }
    }

    /// Subtracts what was allocated, and notes what was live. Returns whether the row has anything to show.
    fn heap_row(&mut self, new: Block, old: Block) -> bool {
        use row::heap::{BLOCKS, BYTES, BYTES_AT_START, LIVE_BYTES, SHORT_LIVED_BYTES, VARIANCE};
        let [live, variance] = [LIVE_BYTES, VARIANCE].map(|i| row::FIGURES + i);
        self.set(new.place, row::FIGURES + BYTES_AT_START, old.word(live));
        if halves(new.word(row::OWNER)).1 == row::HEAP {
            self.set(new.place, variance, (new.float(variance) - old.float(variance)).to_bits());
        }
        let sums = [BYTES, BLOCKS, SHORT_LIVED_BYTES].map(|i| row::FIGURES + i);
        self.count_from(new, old, sums) || new.word(live) > 0 || old.word(live) > 0
    }

    /// Subtracts calls on a file, and returns whether any has returned or taken time since.
    fn io_row(&mut self, new: Block, old: Block, earlier: &Capture) -> bool {
        let [time, stack] = [row::io::TIME, row::io::STACK].map(|i| row::FIGURES + i);
        let before = earlier.scale.total(old.word(time), earlier.now);
        self.reduce(new, time, before);
        let sums = (row::FIGURES..row::WORDS).filter(|&index| index != time && index != stack);
        self.count_from(new, old, sums) || new.word(time) != before
    }

    /// Removes each node if nothing happened in it or in any node below it, unless its place is `needed`.
    fn prune(&mut self, nodes: &[(Block, bool)], mut needed: HashSet<u32>) {
        for &(block, changed) in nodes.iter().rev() {
            if changed || needed.contains(&block.place) {
                needed.insert(parent_of(block));
            } else {
                self.blank(block);
            }
        }
    }

    fn add_note(&mut self, text: &str) {
        let length = (28 + text.len()).next_multiple_of(ALIGN);
        let number = PROBLEMS.iter().position(|&kind| kind == ProblemKind::Note).unwrap_or(0);
        let end = self.0.len() + length;
        let words = [pair(kind::PROBLEM, length as u32), number as u64, 1];
        self.0.extend(words.into_iter().flat_map(u64::to_le_bytes));
        self.0.extend((text.len() as u32).to_le_bytes().into_iter().chain(text.bytes()));
        self.0.resize(end, 0);
    }
}

fn values(block: Block) -> ValueStats {
    let [min, max, mean, squares] = [1, 2, 3, 4].map(|i| block.float(row::FIGURES + i));
    ValueStats { count: block.word(row::FIGURES), min, max, mean, squares }
}

/// The statistics of the values in `all` that are not in `first`. The minimum and maximum cannot be
/// subtracted.
fn values_since(all: ValueStats, first: ValueStats) -> ValueStats {
    let count = all.count.saturating_sub(first.count);
    let share = count as f64 / all.count as f64;
    let step = (all.mean - first.mean) / share;
    let between = step * step * first.count as f64 * share;
    let squares = (all.squares - first.squares - between).max(0.0);
    ValueStats { count, mean: first.mean + step, squares, ..all }
}

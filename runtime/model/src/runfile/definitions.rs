//! Merges the definitions of all processes, each of which numbers them in its own way, into those
//! of one run.

use std::collections::HashMap;

use super::blocks::Block;
use super::layout::{PROBLEMS, UNITS, halves, header, kind, metric, region};
use crate::sites::SiteMetric;
use crate::*;

/// The limit on the members that are read for one communicator.
const MAX_RANKS: usize = 1 << 24;

/// The limit for all of a run's communicators together, since a few bytes can list millions.
const MAX_MEMBERS: usize = 1 << 26;

/// The definitions of a run, growing as its processes are read.
pub struct Definitions {
    /// The run so far.
    pub run: Run,
    /// The id of each region block of the previous process. They are tried first, because ranks
    /// mostly define the same regions in the same order.
    previous: Vec<u32>,
    communicators: HashMap<u64, CommunicatorId>,
    /// For those whose members each give their own rank: the ranks that have been given, in order.
    given_ranks: HashMap<CommunicatorId, Vec<u32>>,
    /// The number of members of all communicators together.
    members: usize,
    /// For each metric after time, the indexes of the processes that recorded it.
    recorders: Vec<Vec<u32>>,
    /// Whether to add the metrics that are worked out from sites.
    pub(super) has_site_metrics: bool,
}

impl Definitions {
    /// Starts a run that has no definitions yet.
    pub fn new(run_id: impl Into<String>) -> Self {
        let run = Run::new(run_id, vec![Metric::time()]);
        let (previous, recorders) = (Vec::new(), Vec::new());
        Self {
            run,
            previous,
            communicators: HashMap::new(),
            given_ranks: HashMap::new(),
            members: 0,
            recorders,
            has_site_metrics: false,
        }
    }

    /// The ids of the process that is about to be read, which has defined nothing yet.
    pub(super) fn next_process(&self, version: u64) -> Ids {
        Ids { process: self.run.processes.len(), version, ..Ids::default() }
    }

    /// Adds what a block defines for the whole run, if anything, to the run and to `ids`.
    pub(super) fn add(&mut self, block: Block, ids: &mut Ids) {
        match block.kind() {
            kind::REGION => {
                let id = self.region(ids, block);
                if block.word(region::FLAGS) & region::INTERPOSED != 0 {
                    ids.stacks.insert(ids.regions.len() as u32, halves(block.word(region::LINE)).1);
                    if let body @ 1.. = halves(block.word(region::FLAGS)).1 {
                        ids.bodies.insert(ids.regions.len() as u32, body);
                    }
                }
                ids.regions.push((block.word(region::FLAGS) & region::VALUE != 0, id));
            }
            kind::FILE => ids.files.push(super::io::file(block)),
            kind::COMMUNICATOR => {
                ids.communicators.insert(block.word(2), self.communicator(block));
            }
            kind::METRIC if ids.metrics.len() < metric::MOST => {
                let index = self.metric(block);
                if !ids.metrics.contains(&index) {
                    self.recorders[index - 1].push(ids.process as u32);
                }
                ids.metrics.push(index);
                if block.word(metric::FLAGS) & metric::QUANTITY == 0 {
                    ids.counters.push(index);
                }
                if ids.process == 0 && block.word(metric::FLAGS) & metric::REPLACES_TIME != 0 {
                    self.run.default_metric = index;
                }
            }
            kind::PARTLY_COUNTED => {
                if let Some(region) = ids.region(block.word(1)) {
                    self.run.region_mut(region).count = Count::AtLeast;
                    if block.word(2) == 0 {
                        ids.switched_off.entry(region).or_insert(block.place);
                    }
                }
            }
            kind::RENAMED => self.rename(block, ids),
            kind::PROBLEM => {
                let kind = *PROBLEMS.get(block.word(1) as usize).unwrap_or(&ProblemKind::Note);
                let [text] = block.strings();
                self.run.report(Problem { kind, text, count: block.word(2) });
            }
            _ => {}
        }
    }

    fn region(&mut self, ids: &Ids, block: Block) -> u32 {
        let index = ids.regions.len();
        let texts @ [name, _, file, _] = block.texts();
        let (has, line) =
            (|bit| block.word(region::FLAGS) & bit != 0, block.word(region::LINE) as u32);
        let is_it = |&&id: &&u32| match has(region::VALUE) {
            true => self.run.value_names.get(id as usize).is_some_and(|it| it.as_bytes() == name),
            // With AVX-512, `memcmp` is very slow on an empty string that points at no memory.
            false => self.run.regions.get(id as usize).map(Region::key).is_some_and(|it| {
                (it.0, it.1.len(), it.2) == (name, file.len(), line)
                    && (file.is_empty() || it.1 == file)
            }),
        };
        if let Some(&id) = self.previous.get(index).filter(is_it) {
            return id;
        }
        let [name, function, file, group_list] = texts.map(String::from_utf8_lossy);
        let id = if has(region::VALUE) {
            self.run.intern_value(&name)
        } else {
            let listed = groups::split(&group_list);
            let mut groups = Vec::with_capacity(listed.clone().count());
            groups.extend(listed.map(groups::canonical).map(str::to_owned));
            let (paradigm, role) = region::meaning_in(block.word(region::FLAGS));
            let region = Region {
                function: if function.is_empty() { &*name } else { &*function }.to_owned(),
                name: name.into_owned(),
                groups,
                file: file.into_owned(),
                line,
                phase: has(region::PHASE),
                automatic: has(region::AUTOMATIC),
                interposed: has(region::INTERPOSED),
                paradigm,
                role,
                ..Region::default()
            };
            self.run.intern_region(match ids.version {
                1 => region.with_inferred_meaning(),
                _ => region.with_meaning_of_groups(),
            })
        };
        match self.previous.get_mut(index) {
            Some(entry) => *entry = id,
            None => self.previous.push(id),
        }
        id
    }

    fn rename(&mut self, block: Block, ids: &mut Ids) {
        let (local, [name, group_list]) = (block.word(1), block.strings());
        if let Some(old) = ids.region(local) {
            let mut region = self.run.region(old).clone();
            if !group_list.is_empty() {
                region.groups =
                    groups::split(&group_list).map(groups::canonical).map(Into::into).collect();
                self.run.region_mut(old).groups.clone_from(&region.groups);
            }
            if !name.is_empty() {
                // What follows the function in the name is its type.
                let type_name = region.name.strip_prefix(&region.function).unwrap_or_default();
                (region.name, region.function) = (format!("{name}{type_name}"), name);
                ids.rename(local as u32, self.run.intern_region(region));
            }
        } else if ids.value(local).is_some() && !name.is_empty() {
            ids.rename(local as u32, self.run.intern_value(&name));
        }
    }

    fn metric(&mut self, block: Block) -> usize {
        let [name] = block.strings();
        let unit = *UNITS.get(block.word(metric::UNIT) as usize).unwrap_or(&Unit::Count);
        let index =
            self.find_metric(&name).unwrap_or_else(|| self.add_metric(Metric { name, unit }));
        self.run.site_metrics.retain(|&other| other != index);
        index
    }

    fn find_metric(&self, name: &str) -> Option<usize> {
        self.run
            .metrics
            .iter()
            .skip(1)
            .position(|metric| metric.name == name)
            .map(|index| index + 1)
    }

    fn add_metric(&mut self, metric: Metric) -> usize {
        self.run.metrics.push(metric);
        self.recorders.push(Vec::new());
        self.run.metrics.len() - 1
    }

    /// Adds the metrics that the sites of a process with this header give, and returns the index of each.
    pub(super) fn site_metrics(&mut self, header: Block) -> Vec<(SiteMetric, usize)> {
        let flags = if self.has_site_metrics { header.word(header::FLAGS) } else { 0 };
        let with_index = |&metric: &SiteMetric| {
            let index = self.find_metric(metric.name).unwrap_or_else(|| {
                self.run.site_metrics.push(self.run.metrics.len());
                self.add_metric(Metric { name: metric.name.to_owned(), unit: metric.unit })
            });
            (metric, index)
        };
        SiteMetric::ALL.iter().filter(|metric| flags & metric.flag != 0).map(with_index).collect()
    }

    /// Adds the metrics of a process that will be read later. They are at the start of its file.
    #[cfg(feature = "import")]
    pub(super) fn read_metrics_in_advance(&mut self, head: &[u8]) {
        let mut blocks = Vec::new();
        let Ok(header) = Block::header(head) else { return };
        super::blocks::each_block(head, |block| {
            blocks.extend((block.kind() == kind::METRIC).then_some(block));
        });
        blocks.into_iter().take(metric::MOST).for_each(|block| _ = self.metric(block));
        self.site_metrics(header);
    }

    /// Reports the metrics that only some of the processes recorded.
    #[cfg(feature = "import")]
    pub(super) fn report_uneven_metrics(&mut self) {
        let all = self.run.processes.len();
        for (index, some) in self.recorders.iter().enumerate().filter(|it| it.1.len() < all) {
            if self.run.site_metrics.contains(&(index + 1)) {
                continue;
            }
            let node = |&process: &u32| self.run.processes[process as usize].node;
            let nodes: std::collections::BTreeSet<_> = some.iter().map(node).collect();
            let noun = if nodes.len() == 1 { "node" } else { "nodes" };
            let text = format!(
                "{} was recorded by only {} of {all} processes, on {noun} {}: it counts as zero \
                 in the others",
                self.run.metrics[index + 1].name,
                some.len(),
                ranges::list(nodes.iter().copied())
            );
            self.run.report(Problem::new(ProblemKind::Lost, text));
        }
    }

    fn communicator(&mut self, block: Block) -> CommunicatorId {
        let [name, list, own_rank] = block.strings();
        let id = *self.communicators.entry(block.word(1)).or_insert_with(|| {
            let list = if own_rank.is_empty() { &*list } else { "" };
            let mut listed = ranges::parse(list).flatten().flatten();
            let room = MAX_RANKS.min(MAX_MEMBERS - self.members);
            let members: Vec<u32> = listed.by_ref().take(room).collect();
            self.members += members.len();
            if listed.next().is_some() {
                let text = "a communicator is cut short: a run's may have 2^26 members in all";
                self.run.report(Problem::new(ProblemKind::Lost, text));
            }
            self.run.communicators.push(Communicator { name, members });
            self.run.communicators.len() as CommunicatorId - 1
        });
        if let (Ok(rank), Ok(world_rank)) = (own_rank.parse(), list.parse()) {
            let ranks = self.given_ranks.entry(id).or_default();
            if let Err(place) = ranks.binary_search(&rank) {
                ranks.insert(place, rank);
                self.run.communicators[id as usize].members.insert(place, world_rank);
            }
        }
        id
    }
}

/// Maps the numbers that one process uses to the ids of the whole run.
#[derive(Clone, Debug, Default)]
pub struct Ids {
    /// For each region block, whether it names a user event, and its id.
    regions: Vec<(bool, u32)>,
    communicators: HashMap<u64, CommunicatorId>,
    /// For each metric block, its index in [`Run::metrics`].
    pub(crate) metrics: Vec<usize>,
    /// The same for those that are counters.
    pub(super) counters: Vec<usize>,
    /// For each region whose probe was switched off, the place of the block that says so.
    pub(super) switched_off: HashMap<RegionId, u32>,
    /// For each region block of an interposed function, the place of its native stack, or 0.
    pub(super) stacks: HashMap<u32, u32>,
    /// For each of those that runs an outlined function, the place of the stack that holds it.
    bodies: HashMap<u32, u32>,
    /// What each of its file blocks defines.
    pub(super) files: Vec<std::sync::Arc<crate::io::File>>,
    /// The metrics that its sites give and that it has not recorded, with their indexes in [`Run::metrics`].
    pub(super) site_metrics: Vec<(SiteMetric, usize)>,
    /// The version of its file's format.
    pub(super) version: u64,
    /// What the calls of each region wait on, where a reader has found that out from their stacks.
    wait_kinds: HashMap<RegionId, WaitKind>,
    /// The path of its run file, if it was read from one.
    pub path: std::path::PathBuf,
    /// The index in [`Run::processes`].
    pub process: usize,
    /// The indexes of its threads in [`Run::locations`].
    pub locations: std::ops::Range<usize>,
}

impl Ids {
    #[inline]
    fn lookup(&self, local: u64, is_value: bool) -> Option<u32> {
        let &(found, id) = self.regions.get(usize::try_from(local).ok()?)?;
        (found == is_value).then_some(id)
    }

    /// The id of the timer that has this number in the file.
    #[inline]
    pub fn region(&self, local: u64) -> Option<RegionId> {
        self.lookup(local, false)
    }

    pub(crate) fn value(&self, local: u64) -> Option<ValueId> {
        self.lookup(local, true)
    }

    /// The number of each region block of an interposed function, with its region and the place of its stack.
    pub fn calls(&self) -> impl Iterator<Item = (u32, RegionId, u32)> {
        self.with_stacks(false)
    }

    /// The same for the blocks that stand for statics, with the ids of their names.
    pub fn statics(&self) -> impl Iterator<Item = (u32, ValueId, u32)> {
        self.with_stacks(true)
    }

    fn with_stacks(&self, is_value: bool) -> impl Iterator<Item = (u32, u32, u32)> {
        (0..self.regions.len() as u32).filter_map(move |local| {
            let stack = *self.stacks.get(&local)?;
            Some((local, self.lookup(local.into(), is_value)?, stack))
        })
    }

    /// The place of the stack that holds the outlined function of one of those calls, or 0.
    pub fn body(&self, local: u32) -> u32 {
        self.bodies.get(&local).copied().unwrap_or(0)
    }

    /// Makes one of those blocks stand for another region or name.
    pub fn rename(&mut self, local: u32, id: u32) {
        self.regions[local as usize].1 = id;
    }

    /// Says what the calls of a region wait on, in place of what was recorded.
    pub fn set_wait_kind(&mut self, region: RegionId, kind: WaitKind) {
        self.wait_kinds.insert(region, kind);
    }

    pub(crate) fn wait_kind(&self, region: RegionId) -> Option<WaitKind> {
        self.wait_kinds.get(&region).copied()
    }

    /// The indexes in [`Run::metrics`] of its quantities.
    pub(crate) fn quantities(&self) -> impl Iterator<Item = u32> {
        self.metrics
            .iter()
            .filter(|index| !self.counters.contains(index))
            .map(|&index| index as u32)
    }

    pub(crate) fn communicator(&self, local: u64) -> Option<CommunicatorId> {
        self.communicators.get(&local).copied()
    }
}

//! Adds up a run by function.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tau_model::{
    Count, LocationProfile, ProbeCost, ProfileReader, Region, RegionId, Role, Run, Totals, TreeNode,
};

use super::{Database, Function};
use crate::paths::normalize;
use crate::plan::refine::Observed;
use crate::project::Project;

/// What the database needs of a run, gathered one location at a time.
#[derive(Default)]
pub struct Tally {
    pub(super) regions: BTreeMap<RegionId, Totals>,
    /// The calls along each edge.
    pub(super) edges: HashMap<(RegionId, RegionId), u64>,
    /// The time of each region that lies inside another instantiation of the same function.
    pub(super) nested: HashMap<RegionId, f64>,
    /// The time of all threads inside timers.
    pub(crate) busy: f64,
}

impl Tally {
    /// The tally of all that is left in `reader`.
    pub fn of(reader: &mut dyn ProfileReader) -> Self {
        let mut tally = Self::default();
        while let Some(profile) = reader.next_profile() {
            tally.add(reader.run(), &profile);
        }
        tally
    }

    /// Adds one location.
    fn add(&mut self, run: &Run, profile: &LocationProfile) {
        for row in profile.rows.iter().skip(1) {
            *self.regions.entry(row.region).or_default() += &row.totals;
            if run.region(row.region).role != Role::Idle {
                self.busy += row.totals.measures[0].exclusive;
            }
        }
        self.add_edges(run, &profile.tree);
        self.add_nested(run, &profile.tree);
    }

    fn add_edges(&mut self, run: &Run, tree: &[TreeNode]) {
        // The timer of a loop or a task, or code without a probe, may lie between a function and its
        // callees. Skip it, so that edges join the functions whose calls were counted.
        let is_function = |region| {
            let region = run.region(region);
            region.is_call() && !is_loop(region) && region.count != Count::Unknown
        };
        let mut callers = Vec::<Option<RegionId>>::with_capacity(tree.len());
        for node in tree {
            let caller = node.parent.and_then(|parent| *callers.get(parent as usize)?);
            callers.push(if is_function(node.region) { Some(node.region) } else { caller });
            if let Some(caller) = caller.filter(|_| node.totals.calls > 0) {
                *self.edges.entry((caller, node.region)).or_default() += node.totals.calls;
            }
        }
    }

    fn add_nested(&mut self, run: &Run, tree: &[TreeNode]) {
        let is_instantiation = |region: &Region| region.name != region.function;
        for node in tree.iter().filter(|node| is_instantiation(run.region(node.region))) {
            let own = run.region(node.region);
            let parent = |node: &TreeNode| tree.get(node.parent? as usize);
            let above = || std::iter::successors(parent(node), |node| parent(node));
            let is_alike = |other: &Region| {
                (other.line, other.role, &other.function) == (own.line, own.role, &own.function)
            };
            // A region's row already counts its own recursion only once.
            if above().all(|outer| outer.region != node.region)
                && above().any(|outer| is_alike(run.region(outer.region)))
            {
                *self.nested.entry(node.region).or_default() += node.totals.measures[0].inclusive;
            }
        }
    }

    /// The figures of each timer that ran, by its key. Phases are left out, so that `--refine`
    /// never removes one: they give the whole profile its structure.
    pub(crate) fn per_timer<'a>(
        &self,
        run: &Run,
        project: &'a Project,
    ) -> BTreeMap<&'a str, Observed> {
        let mut scopes = HashMap::new();
        for ((file, _), decision) in project.program.functions().zip(&project.decisions) {
            scopes
                .extend(decision.scopes.iter().map(|s| ((&file.place.path, s.place.line), &s.key)));
        }
        let functions = self.functions_of_regions(run, &Database::of(project));
        let key_of = |id: &RegionId| {
            let region = Some(run.region(*id)).filter(|r| r.is_call() && !r.phase)?;
            let file = normalize(&project.workspace.root.join(&region.file));
            let scope = scopes.get(&(&file, region.line)).copied();
            scope.or_else(|| Some(&project.decisions[*functions.get(id)?].key))
        };
        let (mut sums, mut probed) = (BTreeMap::<&str, Observed>::new(), BTreeSet::new());
        for (region, totals) in &self.regions {
            if let Some(key) = key_of(region) {
                *sums.entry(key).or_default() += observe(run, run.region(*region), totals);
                probed
                    .extend((run.region(*region).count != Count::Unknown).then_some(key.as_str()));
            }
        }
        // The samples of a function that has been left out do not say what its probe would cost.
        sums.retain(|key, _| probed.contains(key));
        sums
    }

    pub(super) fn functions_of_regions(
        &self,
        run: &Run,
        database: &Database,
    ) -> BTreeMap<RegionId, usize> {
        let mut by_file = HashMap::<_, Vec<_>>::new();
        for (id, function) in database.functions.iter().enumerate() {
            by_file
                .entry(database.root.join(&database.files[function.file].path))
                .or_default()
                .push(id);
        }
        let find = |region: &Region| {
            let ids = by_file.get(&normalize(&database.root.join(&region.file)))?;
            // The brackets after a name hold its crate's version, or say what part of it is timed.
            let name = region.function.rsplit_once("::").filter(|_| !is_loop(region));
            let name = name.and_then(|(_, name)| name.split(" [").next());
            let fits = |id: &&usize| {
                let function = &database.functions[**id];
                name.map(|name| name.trim_start_matches("r#")) == Some(function.name())
                    || function.timed_by_hand && function.line == region.line
            };
            // Choose the function nearest to the recorded line, since the file may have been edited
            // after the run.
            let distance = |id: &&usize| {
                let Function { line, end_line, .. } = database.functions[**id];
                region.line.abs_diff(region.line.clamp(line, end_line))
            };
            ids.iter().filter(fits).min_by_key(distance).copied()
        };
        // A task has the name of the function that launched it, but is not a call of that function.
        let timers = self.regions.keys().filter(|&&region| run.region(region).is_call());
        timers.filter_map(|&region| Some((region, find(run.region(region))?))).collect()
    }
}

/// What `--refine` needs to know of a region.
fn observe(run: &Run, region: &Region, totals: &Totals) -> Observed {
    let costs = run.processes.iter().find_map(|process| process.probe_cost_of(region));
    // These are typical values in nanoseconds, for a run that did not measure them.
    let costs = costs.unwrap_or(ProbeCost { inside: 20.0, outside: 25.0, throttled: 3.0 });
    let cost = match region.count {
        Count::AtLeast => f64::INFINITY,
        _ => costs.of_calls(totals.calls, totals.untimed_calls),
    };
    Observed { cost, exclusive: totals.measures[0].exclusive }
}

fn is_loop(region: &Region) -> bool {
    region.name.contains(" [loop ")
}

//! Joins the database with a run.

use std::collections::{BTreeMap, HashMap};

use tau_model::{LocationProfile, ProfileReader, Region, RegionId, Role, Run, Totals};

use super::{Call, Cost, Database, Function, Instantiation};

/// What the database needs of a run, gathered one location at a time.
#[derive(Default)]
pub struct Tally {
    regions: BTreeMap<RegionId, Totals>,
    /// The calls along each edge.
    edges: HashMap<(RegionId, RegionId), u64>,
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
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        for row in profile.rows.iter().skip(1) {
            *self.regions.entry(row.region).or_default() += &row.totals;
            if run.region(row.region).role != Role::Idle {
                self.busy += row.totals.measures[0].exclusive;
            }
        }
        // A loop's or a task's timer stands between a function and what it calls.
        let is_function =
            |region| run.region(region).role == Role::Work && !is_loop(run.region(region));
        let mut callers = Vec::<Option<RegionId>>::with_capacity(profile.tree.len());
        for node in &profile.tree {
            let caller = node.parent.and_then(|parent| *callers.get(parent as usize)?);
            callers.push(if is_function(node.region) { Some(node.region) } else { caller });
            if let Some(caller) = caller.filter(|_| node.totals.calls > 0) {
                *self.edges.entry((caller, node.region)).or_default() += node.totals.calls;
            }
        }
    }

    /// The totals of each function that ran, by its id.
    pub(crate) fn per_function(&self, run: &Run, database: &Database) -> BTreeMap<usize, Totals> {
        let mut totals = BTreeMap::<_, Totals>::new();
        for (region, function) in self.functions_of_regions(run, database) {
            *totals.entry(function).or_default() += &self.regions[&region];
        }
        totals
    }

    fn functions_of_regions(&self, run: &Run, database: &Database) -> BTreeMap<RegionId, usize> {
        let mut by_file = HashMap::<_, Vec<_>>::new();
        for (id, function) in database.functions.iter().enumerate() {
            by_file
                .entry(database.root.join(&database.files[function.file].path))
                .or_default()
                .push(id);
        }
        let find = |region: &Region| {
            let ids = by_file.get(&crate::paths::normalize(&database.root.join(&region.file)))?;
            let name = region
                .function
                .rsplit_once("::")
                .map(|(_, name)| name.trim_end_matches(" [construction]"));
            let fits = |id: &&usize| {
                let function = &database.functions[**id];
                name.map(|name| name.trim_start_matches("r#")) == Some(function.name())
                    || function.timed_by_hand && function.line == region.line
            };
            // The nearest, since the file may have been edited after the run.
            let distance = |id: &&usize| {
                let Function { line, end_line, .. } = database.functions[**id];
                region.line.abs_diff(region.line.clamp(line, end_line))
            };
            ids.iter().filter(fits).min_by_key(distance).copied()
        };
        // A task bears the name of its launcher, but is no call of it.
        let timers = self.regions.keys().filter(|&&region| run.region(region).role == Role::Work);
        timers.filter_map(|&region| Some((region, find(run.region(region))?))).collect()
    }
}

fn is_loop(region: &Region) -> bool {
    region.name.contains(" [loop ")
}

impl Database {
    /// Gives the functions their times. Between timed functions, the run's edges take the place
    /// of guesses wherever the caller ran.
    pub fn join(&mut self, run: &Run, tally: &Tally) {
        self.measured = true;
        let functions = tally.functions_of_regions(run, self);
        for (&region, &id) in &functions {
            let totals = &tally.regions[&region];
            let (time, function) = (totals.measures[0], &mut self.functions[id]);
            let cost =
                Cost { calls: totals.calls, exclusive: time.exclusive, inclusive: time.inclusive };
            *function.cost.get_or_insert_default() += cost;
            if function.generic {
                function
                    .instantiations
                    .push(Instantiation { name: run.region(region).name.clone(), cost });
                function
                    .instantiations
                    .sort_by(|a, b| b.cost.exclusive.total_cmp(&a.cost.exclusive));
            }
        }
        let mut measured = BTreeMap::<_, u64>::new();
        for ((caller, callee), calls) in &tally.edges {
            if let (Some(&caller), Some(&callee)) = (functions.get(caller), functions.get(callee)) {
                *measured.entry((caller, callee)).or_default() += calls;
            }
        }
        let functions = &self.functions;
        self.calls.retain(|call| {
            let is_refuted =
                functions[call.caller].cost.is_some() && functions[call.callee].skipped.is_none();
            !(measured.contains_key(&(call.caller, call.callee)) || call.guessed && is_refuted)
        });
        let call =
            |((caller, callee), calls)| Call { caller, callee, guessed: false, calls: Some(calls) };
        self.calls.extend(measured.into_iter().map(call));
        self.calls.sort_by_key(|call| (call.caller, call.callee));
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.exclusive += other.exclusive;
        self.inclusive += other.inclusive;
    }
}

//! Joins the database with a run.

use std::collections::BTreeMap;

use tau_model::{Count, Run};

use super::{Call, Cost, Database, Instantiation, Tally};

impl Database {
    /// Adds the run's times to the functions, and its calls to the call graph. If a caller ran and
    /// its callee is timed, the run shows whether that call happened, so a guessed edge is dropped.
    pub fn join(&mut self, run: &Run, tally: &Tally) {
        self.measured = true;
        let functions = tally.functions_of_regions(run, self);
        for (&region, &id) in &functions {
            let totals = &tally.regions[&region];
            let (time, function) = (totals.measures[0], &mut self.functions[id]);
            let calls = (run.region(region).count != Count::Unknown).then_some(totals.calls);
            let cost = Cost { calls, exclusive: time.exclusive, inclusive: time.inclusive };
            let apart = cost.inclusive - tally.nested.get(&region).unwrap_or(&0.0);
            *function.cost.get_or_insert_default() += Cost { inclusive: apart.max(0.0), ..cost };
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
        self.calls = self.calls.into_iter().chain(other.calls).reduce(u64::saturating_add);
        self.exclusive += other.exclusive;
        self.inclusive += other.inclusive;
    }
}

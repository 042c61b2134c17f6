//! The runs of one side of a comparison, by function name.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::{Figures, Named, Summary};

pub(super) struct Side<'a> {
    runs: &'a [Summary],
    counts_only: bool,
    functions: Vec<HashMap<&'a str, &'a Figures>>,
    /// The mean calls in a run, by callee and then caller.
    callers: HashMap<&'a str, BTreeMap<&'a str, f64>>,
    pub mean_total: f64,
}

/// One function's figures in each run; zero where it did not run.
pub(super) struct Series<'a> {
    pub named: Option<&'a Named>,
    pub values: Vec<f64>,
    pub calls: Vec<f64>,
    pub timed_calls: Vec<f64>,
}

impl<'a> Side<'a> {
    pub fn new(runs: &'a [Summary], counts_only: bool) -> Self {
        let by_name = |run: &'a Summary| {
            let figures =
                run.timed().map(|(_, entry)| (entry.figures.of.name.as_str(), &entry.figures));
            // The root's calls only count the threads.
            figures.filter(|(name, _)| !counts_only || *name != tau_model::ROOT_NAME).collect()
        };
        let mut callers: HashMap<_, BTreeMap<_, _>> = HashMap::new();
        for run in runs {
            for edge in run.tree.edges() {
                let from = callers.entry(run.name(edge.callee)).or_default();
                *from.entry(run.name(edge.caller)).or_default() +=
                    edge.calls as f64 / runs.len() as f64;
            }
        }
        let functions = runs.iter().map(by_name).collect();
        let mut side = Self { runs, counts_only, functions, callers, mean_total: 0.0 };
        side.mean_total = side.totals().iter().sum::<f64>() / runs.len() as f64;
        side
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.functions.iter().flat_map(|functions| functions.keys().copied())
    }

    pub fn totals(&self) -> Vec<f64> {
        let calls =
            |all: &HashMap<_, &Figures>| all.values().map(|f| u128::from(f.calls)).sum::<u128>();
        match self.counts_only {
            true => self.functions.iter().map(|all| calls(all) as f64).collect(),
            false => self.runs.iter().map(|run| run.overview.total).collect(),
        }
    }

    pub fn walls(&self) -> Vec<f64> {
        self.runs.iter().map(|run| run.overview.wall.unwrap_or(0.0)).collect()
    }

    pub fn function(&self, name: &str) -> Series<'a> {
        let found = || self.functions.iter().map(|functions| functions.get(name).copied());
        let series = |of: &dyn Fn(&Figures) -> f64| found().map(|f| f.map_or(0.0, of)).collect();
        Series {
            named: found().flatten().next().map(|figures| &figures.of),
            values: series(&|f| if self.counts_only { f.calls as f64 } else { f.exclusive }),
            calls: series(&|f| f.calls as f64),
            timed_calls: series(&|f| f.calls.saturating_sub(f.untimed_calls) as f64),
        }
    }

    fn calls_from(&self, caller: &str, callee: &str) -> f64 {
        self.callers.get(callee).and_then(|from| from.get(caller)).copied().unwrap_or(0.0)
    }

    fn calls_of(&self, name: &str) -> f64 {
        self.function(name).calls.iter().sum::<f64>() / self.runs.len() as f64
    }
}

/// The caller behind a function's additional calls.
#[derive(Clone, Debug, Serialize)]
pub struct NewCalls {
    /// The direct caller that adds the most.
    pub caller: Named,
    /// How many it adds to a run.
    pub calls: f64,
    /// If that caller only passes on additional calls of its own, the function where they start.
    pub origin: Option<Named>,
}

impl NewCalls {
    pub(super) fn of(name: &str, sides: &[Side; 2]) -> Option<Self> {
        let (caller, calls) = largest_source(name, sides)?;
        let mut chain = vec![name, caller];
        while let [.., callee, caller] = chain[..]
            && passes_on(caller, callee, sides)
            && let Some((higher, _)) = largest_source(caller, sides)
            && !chain.contains(&higher)
        {
            chain.push(higher);
        }
        let named = |name: &str| {
            let unplaced = || Named { name: name.to_owned(), ..Named::default() };
            sides[1].function(name).named.cloned().unwrap_or_else(unplaced)
        };
        Some(Self {
            caller: named(caller),
            calls,
            origin: chain[2..].last().map(|name| named(name)),
        })
    }
}

fn largest_source<'a>(callee: &str, [before, after]: &[Side<'a>; 2]) -> Option<(&'a str, f64)> {
    let added =
        |(&caller, calls): (&&'a str, &f64)| (caller, calls - before.calls_from(caller, callee));
    let sources = after.callers.get(callee)?.iter().map(added);
    let others = sources.filter(|&(caller, added)| caller != callee && added >= 0.5);
    others.max_by(|a, b| a.1.total_cmp(&b.1))
}

/// Whether the growth of the caller's own calls explains at least half of the callee's.
fn passes_on(caller: &str, callee: &str, [before, after]: &[Side; 2]) -> bool {
    let (old, new) = (before.calls_from(caller, callee), after.calls_from(caller, callee));
    let (own_old, own_new) = (before.calls_of(caller), after.calls_of(caller));
    own_old == 0.0 || old * (own_new / own_old - 1.0) >= (new - old) / 2.0
}

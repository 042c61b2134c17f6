//! The runs of one side of a comparison, by function name.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::{Figures, Named, Summary};

/// What is compared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantity<'a> {
    Calls,
    /// The metric that the runs were summed up in.
    Chosen,
    /// Another of their metrics.
    Metric(&'a str),
}

impl Quantity<'_> {
    fn of(self, figures: &Figures) -> f64 {
        match self {
            Self::Calls => figures.calls as f64,
            Self::Chosen => figures.exclusive,
            Self::Metric(name) => figures.metrics.get(name).map_or(0.0, |value| value.exclusive),
        }
    }

    /// The variance of a value that was estimated from looks or samples. It leaves out the side effects of the
    /// probes, which both sides have.
    fn variance_of(self, figures: &Figures, run: &Summary) -> f64 {
        let name = match self {
            Self::Calls => return 0.0,
            Self::Chosen => &run.overview.metric.name,
            Self::Metric(name) => name,
        };
        let uncertainty = figures.metrics.get(name).map_or(0.0, |value| value.uncertainty);
        (uncertainty / crate::DEVIATIONS_AT_95).powi(2)
    }
}

pub(super) struct Side<'a> {
    runs: &'a [Summary],
    quantity: Quantity<'a>,
    functions: Vec<HashMap<&'a str, &'a Figures>>,
    /// The mean calls in a run, by callee and then caller.
    callers: HashMap<&'a str, BTreeMap<&'a str, f64>>,
    /// Each run's total as measured.
    totals: Vec<f64>,
    /// What each run's values are divided by.
    pub slowdowns: Vec<f64>,
}

/// One function's figures in each run; zero where it did not run.
pub(super) struct Series<'a> {
    pub named: Option<&'a Named>,
    pub values: Vec<f64>,
    /// The variance that looks and samples alone give to the mean of the values.
    pub variance: f64,
    pub calls: Vec<f64>,
    /// The calls that the values cover.
    pub timed_calls: Vec<f64>,
    /// Whether every run counted its calls exactly.
    pub has_exact_calls: bool,
}

impl<'a> Side<'a> {
    /// The functions in `left_out` count for nothing, not even in the totals.
    pub fn new(runs: &'a [Summary], quantity: Quantity<'a>, left_out: &BTreeSet<&str>) -> Self {
        let by_name = |run: &'a Summary| {
            let figures =
                run.timed().map(|(_, entry)| (entry.figures.of.name.as_str(), &entry.figures));
            figures.filter(|(name, _)| !left_out.contains(name)).collect()
        };
        let mut callers: HashMap<_, BTreeMap<_, _>> = HashMap::new();
        for run in runs {
            for edge in run.counted_edges() {
                let from = callers.entry(run.name(edge.callee)).or_default();
                *from.entry(run.name(edge.caller)).or_default() +=
                    edge.calls as f64 / runs.len() as f64;
            }
        }
        let functions: Vec<HashMap<_, _>> = runs.iter().map(by_name).collect();
        // In the entries' order, so that equal runs have exactly equal sums.
        let total = |(run, functions): (&Summary, &HashMap<&str, _>)| {
            let all = run.timed().map(|(_, entry)| &entry.figures);
            all.filter(|f| functions.contains_key(&*f.of.name)).map(|f| quantity.of(f)).sum()
        };
        let totals = runs.iter().zip(&functions).map(total).collect();
        Self { runs, quantity, functions, callers, totals, slowdowns: vec![1.0; runs.len()] }
    }

    /// The number of runs.
    pub fn len(&self) -> usize {
        self.runs.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.functions.iter().flat_map(|functions| functions.keys().copied())
    }

    fn scaled(&self, values: Vec<f64>) -> Vec<f64> {
        values.into_iter().zip(&self.slowdowns).map(|(value, slowdown)| value / slowdown).collect()
    }

    pub fn totals(&self) -> Vec<f64> {
        self.scaled(self.totals.clone())
    }

    pub fn mean_total(&self) -> f64 {
        self.totals().iter().sum::<f64>() / self.len() as f64
    }

    pub fn walls(&self) -> Vec<f64> {
        self.runs.iter().map(|run| run.overview.wall.unwrap_or(0.0)).collect()
    }

    pub fn function(&self, name: &str) -> Series<'a> {
        let found = || self.functions.iter().map(|functions| functions.get(name).copied());
        let series = |of: &dyn Fn(&Figures) -> f64| found().map(|f| f.map_or(0.0, of)).collect();
        Series {
            named: found().flatten().next().map(|figures| &figures.of),
            values: self.scaled(series(&|f| self.quantity.of(f))),
            calls: series(&|f| f.calls as f64),
            timed_calls: series(&|f| f.covered_calls() as f64),
            variance: found()
                .zip(self.runs)
                .filter_map(|(f, run)| Some(self.quantity.variance_of(f?, run)))
                .sum::<f64>()
                / (self.len() as f64).powi(2),
            has_exact_calls: found().flatten().all(|f| f.count == tau_model::Count::Exact),
        }
    }

    fn calls_from(&self, caller: &str, callee: &str) -> f64 {
        self.callers.get(callee).and_then(|from| from.get(caller)).copied().unwrap_or(0.0)
    }

    fn calls_of(&self, name: &str) -> f64 {
        self.function(name).calls.iter().sum::<f64>() / self.runs.len() as f64
    }
}

/// The caller that is responsible for a function's additional calls.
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

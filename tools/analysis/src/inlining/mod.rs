//! `tau inlining`: where many calls do little work each.
//!
//! Each tiny function joins the caller that calls it most, so a cluster is a tree under one larger
//! function. A utility, which has many callers, would connect all clusters, so it joins none.

use std::collections::BTreeMap;

use serde::Serialize;
use tau_model::{Count, ProfileReader, ROOT_NAME, Run, Unit};

use crate::scope::accumulate;
use crate::{
    Activity, Edge, Entry, MetricInfo, Named, Partial, Result, Scope, Summarizer, Summary,
    SummaryOptions, keep_top, metrics, rank_by, share,
};

/// The assumed cost of a call, in time.
const CALL_NANOSECONDS: f64 = 2.0;

/// The assumed cost of a call, where instructions were counted.
const CALL_INSTRUCTIONS: f64 = 10.0;

/// A function is not a utility if one caller makes more than this share of its calls.
const DOMINANT_CALLER: f64 = 0.75;

/// What counts as tiny, in the metric's unit: instructions where they were counted, else time.
#[derive(Clone, Debug)]
pub struct Options {
    /// Which measurements count. Overhead is subtracted unless this says otherwise.
    pub scope: Scope,
    /// The most that a tiny function does in a call, without its callees.
    pub max_work: f64,
    /// The fewest calls that are worth saving.
    pub min_calls: u64,
    /// What a call costs; by default 2 nanoseconds or 10 instructions.
    pub call_cost: Option<f64>,
    /// A function with this many callers, none of which makes most of its calls, is a utility.
    pub utility_callers: usize,
    /// The most clusters, and the most utilities, to give.
    pub top: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        let scope = Scope::default();
        Self {
            scope,
            max_work: 200.0,
            min_calls: 1000,
            call_cost: None,
            utility_callers: 4,
            top: None,
        }
    }
}

/// The answer. Values are in the metric.
#[derive(Clone, Debug, Serialize)]
pub struct Inlining {
    /// The run's id.
    pub run: String,
    /// The metric.
    pub metric: MetricInfo,
    /// What the run lacks, if anything.
    pub partial: Option<Partial>,
    /// The run's total.
    pub total: f64,
    /// The cost of a call that savings assume.
    pub call_cost: f64,
    /// The most work per call that counted as tiny.
    pub max_work: f64,
    /// Whether call paths were recorded. Without them each function is a cluster of its own.
    pub has_paths: bool,
    /// By falling saving.
    pub clusters: Vec<Cluster>,
    /// How many more there are.
    pub omitted: usize,
    /// The tiny functions that are called from everywhere, by falling saving.
    pub utilities: Vec<Tiny>,
}

/// Tiny functions that could be inlined into one caller.
#[derive(Clone, Debug, Serialize)]
pub struct Cluster {
    /// That caller; the outermost member, if no caller is known.
    #[serde(flatten)]
    pub head: Named,
    /// The calls within the cluster.
    pub calls: u64,
    /// What they cost.
    pub saving: f64,
    /// That as a share of the total.
    pub share: f64,
    /// The members' exclusive values.
    pub work: f64,
    /// What the head and members spend in utilities.
    pub utility_work: f64,
    /// The members, by falling saving.
    pub members: Vec<Tiny>,
}

/// A tiny function.
#[derive(Clone, Debug, Serialize)]
pub struct Tiny {
    /// The function.
    #[serde(flatten)]
    pub function: Named,
    /// Its calls from within its cluster; all the calls of a utility.
    pub calls: u64,
    /// Its exclusive value per timed call.
    pub work_per_call: f64,
    /// What those calls cost.
    pub saving: f64,
    /// The number of functions that call it.
    #[serde(rename = "caller_count")]
    pub callers: usize,
}

/// Analyses all remaining profiles of `reader`.
pub fn inlining(reader: &mut dyn ProfileReader, options: &Options) -> Result<Inlining> {
    let new = |run: &Run| {
        let names = run.metrics.iter().map(|metric| metric.name.as_str());
        let counted = metrics::position(names, "instructions").map(|i| run.metrics[i].name.clone());
        let metric = options.scope.metric.clone().or(counted);
        let compensate = options.scope.compensate.or(Some(true));
        let scope = Scope { metric, compensate, prefers_time: true, ..options.scope.clone() };
        Summarizer::new(run, &SummaryOptions { scope, paths: true, ..Default::default() })
    };
    let summary = accumulate(reader, new, Summarizer::add)?.finish(reader.run())?;
    let graph = Graph::new(&summary, options);
    let (mut clusters, mut utilities) = (graph.clusters(), graph.utilities());
    rank_by(&mut clusters, |cluster| cluster.saving);
    rank_by(&mut utilities, |utility| utility.saving);
    keep_top(&mut utilities, options.top);
    Ok(Inlining {
        run: summary.overview.run.clone(),
        metric: summary.overview.metric.clone(),
        partial: summary.overview.partial.clone(),
        total: summary.overview.total,
        call_cost: graph.call_cost,
        max_work: options.max_work,
        has_paths: summary.overview.has_paths,
        omitted: keep_top(&mut clusters, options.top),
        clusters,
        utilities,
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Large,
    Member,
    Utility,
}

/// The call graph without recursion, which inlining cannot remove.
struct Graph<'a> {
    summary: &'a Summary,
    call_cost: f64,
    /// The edges into each entry.
    callers: Vec<Vec<Edge>>,
    roles: Vec<Role>,
}

fn work_per_call(entry: &Entry) -> f64 {
    let figures = &entry.figures;
    // A lower bound of the calls gives an upper bound of the work, which still proves a function tiny.
    let calls =
        if figures.count == Count::AtLeast { figures.calls } else { figures.covered_calls() };
    share(figures.exclusive, calls as f64)
}

fn calls_in<'a>(edges: impl IntoIterator<Item = &'a Edge>) -> u64 {
    edges.into_iter().fold(0, |sum, edge| edge.calls.saturating_add(sum))
}

impl<'a> Graph<'a> {
    fn new(summary: &'a Summary, options: &Options) -> Self {
        let mut callers = vec![Vec::new(); summary.entries.len()];
        for edge in
            summary.counted_edges().into_iter().filter(|e| e.caller != e.callee && e.calls > 0)
        {
            callers[edge.callee].push(edge);
        }
        let role = |(entry, callers): (&Entry, &Vec<Edge>)| {
            let calls = if callers.is_empty() { entry.figures.calls } else { calls_in(callers) };
            let is_code = entry.activity == Activity::Work && entry.figures.of.name != ROOT_NAME;
            if !is_code
                || calls < options.min_calls.max(1)
                || work_per_call(entry) > options.max_work
            {
                Role::Large
            } else if callers.len() >= options.utility_callers.max(2)
                && callers.iter().all(|edge| edge.calls as f64 <= DOMINANT_CALLER * calls as f64)
            {
                Role::Utility
            } else {
                Role::Member
            }
        };
        let usual_cost = if summary.overview.metric.unit == Unit::Nanoseconds {
            CALL_NANOSECONDS
        } else {
            CALL_INSTRUCTIONS
        };
        let roles = summary.entries.iter().zip(&callers).map(role).collect();
        Self { summary, call_cost: options.call_cost.unwrap_or(usual_cost), callers, roles }
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(move |&entry| self.roles[entry] == role)
    }

    /// The head of each entry's cluster. If members call each other in a cycle, the first one found
    /// is the head.
    fn heads(&self) -> Vec<usize> {
        let mut heads: Vec<Option<usize>> = vec![None; self.roles.len()];
        for start in 0..heads.len() {
            let (mut at, mut chain) = (start, Vec::new());
            let head = loop {
                if let Some(known) = heads[at] {
                    break known;
                }
                heads[at] = Some(at);
                chain.push(at);
                let main_caller = self.callers[at].iter().max_by_key(|edge| edge.calls);
                match main_caller.filter(|_| self.roles[at] == Role::Member) {
                    Some(edge) => at = edge.caller,
                    None => break at,
                }
            };
            chain.into_iter().for_each(|entry| heads[entry] = Some(head));
        }
        heads.into_iter().flatten().collect()
    }

    fn tiny(&self, entry: usize, calls: u64) -> Tiny {
        Tiny {
            function: self.summary.named(entry),
            calls,
            work_per_call: work_per_call(&self.summary.entries[entry]),
            saving: calls as f64 * self.call_cost,
            callers: self.callers[entry].len(),
        }
    }

    fn clusters(&self) -> Vec<Cluster> {
        let heads = self.heads();
        let mut members: BTreeMap<usize, Vec<Tiny>> = BTreeMap::new();
        for entry in self.with_role(Role::Member) {
            let calls = match &self.callers[entry][..] {
                [] => self.summary.entries[entry].figures.calls,
                edges => calls_in(edges.iter().filter(|edge| heads[edge.caller] == heads[entry])),
            };
            members.entry(heads[entry]).or_default().push(self.tiny(entry, calls));
        }
        let mut utility_work = vec![0.0; heads.len()];
        for edge in self.with_role(Role::Utility).flat_map(|utility| &self.callers[utility]) {
            utility_work[heads[edge.caller]] += edge.inclusive;
        }
        let cluster = |(head, mut members): (usize, Vec<Tiny>)| {
            rank_by(&mut members, |member| member.saving);
            let saving = members.iter().map(|member| member.saving).sum();
            Cluster {
                head: self.summary.named(head),
                calls: members.iter().fold(0, |sum, member| member.calls.saturating_add(sum)),
                saving,
                share: share(saving, self.summary.overview.total),
                work: members.iter().map(|member| member.work_per_call * member.calls as f64).sum(),
                utility_work: utility_work[head],
                members,
            }
        };
        members.into_iter().map(cluster).collect()
    }

    fn utilities(&self) -> Vec<Tiny> {
        self.with_role(Role::Utility).map(|e| self.tiny(e, calls_in(&self.callers[e]))).collect()
    }
}

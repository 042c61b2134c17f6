//! The `summary` part: the answer of `tau summary`, with links in place of its commands.

use serde::Serialize;
use tau_analysis::Summary;
use tau_analysis::verdict::{Advice, AdviceKind, Verdict, in_metric};
use tau_render::verdict::{parts, saving, title_of_parts};

use crate::parts::Finding;

/// What the overview says first.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "RunSummary"))]
pub struct VerdictPart<'a> {
    /// What became of a run that did not end normally, in sentences.
    ending: Vec<&'a str>,
    /// The things to fix, for each of the run's metrics.
    advice: Vec<Vec<Fix>>,
    /// Why the first metric has none.
    no_advice: Option<&'a str>,
    notes: &'a [String],
    peak_memory: Option<f64>,
    time_title: String,
    /// Each use of the wall time, with its nanoseconds and its share.
    time: Vec<(&'static str, f64, f64)>,
    /// Each efficiency, with its depth in the tree and its value.
    efficiencies: Vec<(&'static str, usize, f64)>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Fix {
    #[serde(flatten)]
    finding: Finding,
    saving: String,
    place: String,
}

impl<'a> VerdictPart<'a> {
    /// `summaries` are those of the threads, in each metric. The verdict is in the first.
    pub fn new(verdict: &'a Verdict, summaries: &[Summary]) -> Self {
        let of_metric = |(index, summary): (usize, &Summary)| {
            let advice = if index == 0 { verdict.advice.clone() } else { in_metric(summary) };
            let fix = |it: &Advice| Fix {
                finding: finding(it),
                saving: saving(&summary.overview.metric, it),
                place: it.function.place(),
            };
            advice.iter().map(fix).collect()
        };
        let ending = verdict.ending.iter().flat_map(|it| [&it.text].into_iter().chain(&it.details));
        Self {
            ending: ending.map(String::as_str).collect(),
            advice: summaries.iter().enumerate().map(of_metric).collect(),
            no_advice: verdict.no_advice.as_deref(),
            notes: &verdict.notes,
            peak_memory: verdict.peak_memory,
            time_title: title_of_parts(verdict),
            time: parts(verdict).map(|it| (it.used_for.title(), it.time, it.share)).collect(),
            efficiencies: verdict
                .efficiencies
                .iter()
                .map(|it| (it.name, it.depth, it.value))
                .collect(),
        }
    }
}

/// Links some advice to the view that shows what its command would.
fn finding(advice: &Advice) -> Finding {
    let (view, tab) = match (advice.kind, advice.evidence.get(1).map_or("", String::as_str)) {
        (AdviceKind::HeapGrowth, _) => ("memory", "end"),
        (AdviceKind::IdleDevice | AdviceKind::DeviceWork, _) => ("waits", ""),
        (AdviceKind::ContendedLock | AdviceKind::FullChannel, _) => ("waits", "busy"),
        (_, "memory") => ("memory", "allocated"),
        (_, "io") => ("io", "functions"),
        (_, "async") => ("functions", "async"),
        (_, "imbalance") => ("nodes", ""),
        (_, "waits") => ("waits", ""),
        (_, "matrix") => ("matrix", ""),
        _ => ("tree", ""),
    };
    Finding::new(advice.kind.title(), advice.text.clone(), view, &advice.function.name)
        .with("tab", tab)
}

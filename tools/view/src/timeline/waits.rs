//! The layer of messages, waits and the critical path, from `tau-waits` and the message matcher.

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;
use tau_analysis::waits::{Bin, CriticalPath, Interval, OnPath, Open, Options, Waits};
use tau_text::{percent, time};
use tau_trace::Source;

use super::layer::{LaneBuilder, Layer};
use super::store::Writer;
use super::{aligned, arrows};
use crate::parts::{Finding, Parts, Traffic};

/// The rows of each lane.
const WAITS: usize = 0;
const PATH: usize = 1;
/// The stretches of the utilisation strip.
const BINS: usize = 400;
/// Waits that cost less than this share of the threads' time are no finding.
const NOTABLE: f64 = 0.02;

/// What a slice in the row of waits stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
struct Kind {
    name: &'static str,
    partner: u32,
}

/// The part `waits`.
#[derive(Default, Serialize)]
struct Answers {
    findings: Vec<Finding>,
    kinds: Vec<Kind>,
    causes: Vec<tau_analysis::waits::Place>,
    path: Vec<OnPath>,
    utilisation: Vec<Bin>,
    /// The communication matrix, which the profiles that TAU writes beside a trace may lack.
    matrix: Option<Traffic>,
}

impl Answers {
    fn parts(&self) -> Parts {
        let mut parts = Parts::default();
        parts.json("waits", self);
        parts
    }
}

/// Runs the analyses, and writes their marks and answers.
pub fn index(source: &Source, open: Open<'_>, duration: u64, mut out: Writer) -> Result<Layer> {
    let mut trace = aligned(open()?, open)?;
    let origin = tau_trace::start_time(&mut trace);
    let lane = |_| LaneBuilder {
        slices: vec![Default::default(), Default::default()],
        ..Default::default()
    };
    let mut lanes: Vec<_> = trace.streams.iter().map(lane).collect();

    let options = Options { bins: BINS, ..Options::default() };
    let (mut kinds, mut numbers) = (Vec::new(), FxHashMap::default());
    let waits = tau_analysis::waits::waits(open, &options, &mut |wait: &Interval| {
        let kind = Kind { name: tau_render::waits::kind_name(&wait.kind), partner: wait.partner };
        let number = *numbers.entry(kind).or_insert_with(|| {
            kinds.push(kind);
            kinds.len() as u32 - 1
        });
        let [start, end] = [wait.start, wait.end].map(|time| time.saturating_sub(origin));
        if let Some(lane) = lanes.get_mut(wait.location as usize) {
            lane.slices[WAITS].push_span(start, end, number, &mut out);
        }
    })?;
    // Among threads that nothing ties together, it would only be the one that ends last.
    let has_path = waits.overview.has_links();
    let path = tau_analysis::waits::critical_path(
        open,
        &Options { lists_functions: has_path, ..options },
        &[],
    )?;
    for segment in path.segments.iter().filter(|_| has_path) {
        if let Some(lane) = lanes.get_mut(segment.location as usize) {
            lane.slices[PATH].push_span(segment.start, segment.end, 0, &mut out);
        }
    }
    if waits.overview.messages + waits.overview.dependencies > 0 {
        arrows::add(trace, origin, &mut lanes, &mut out);
    }
    let mut matrix = None;
    if waits.overview.messages > 0 && matches!(source, Source::Tau(_)) {
        let communication = Traffic::collector().read(&mut tau_trace::fold(open()?));
        matrix = communication.ok().map(Traffic::from);
    }

    let findings = findings(&waits, &path);
    let (causes, utilisation) = (waits.places, path.utilisation);
    let answers = Answers { findings, kinds, causes, path: path.functions, utilisation, matrix };
    let lanes = lanes.into_iter().map(|lane| lane.finish(&mut out)).collect::<Result<_, _>>()?;
    Ok(Layer::finish(out, duration, lanes, &answers.parts())?)
}

/// An empty layer whose one finding is why there is no other, so that the calls can still be seen.
pub fn failed(error: &anyhow::Error, out: Writer) -> Result<Layer> {
    let text = format!("Waits and the critical path could not be found: {error:#}.");
    let findings = vec![Finding::new("Waits", text, "timeline", "")];
    Ok(Layer::finish(out, 0, Vec::new(), &Answers { findings, ..Answers::default() }.parts())?)
}

fn findings(waits: &Waits, path: &CriticalPath) -> Vec<Finding> {
    let available = waits.overview.wall as f64 * waits.overview.thread_count as f64;
    let notable = waits.places.iter().filter(|found| found.lost as f64 > NOTABLE * available);
    let lost = notable.take(3).map(|found| {
        let cause = found.causes.first().map(|cause| {
            let (name, share) = (&cause.function.name, percent(cause.share));
            let noun = if cause.ranks.len() == 1 { "rank" } else { "ranks" };
            let ranks = format!(" on {noun} {}", cause.ranks.brief());
            let ranks = Some(ranks).filter(|_| waits.overview.rank_count > 1);
            format!(" {share} of that is caused by {name}{}.", ranks.unwrap_or_default())
        });
        let (name, lost) = (&found.waiting_in.name, time(found.lost as f64));
        let text = format!(
            "{lost} is spent waiting in {name} ({}).",
            tau_render::waits::kind_name(&found.kind)
        );
        let function = found.causes.first().map_or(name, |cause| &cause.function.name);
        Finding::new("Waits", text + &cause.unwrap_or_default(), "timeline", function)
    });
    let longest =
        path.functions.first().filter(|_| path.overview.thread_count > 1).map(|on_path| {
            let (name, share) = (&on_path.function.name, percent(on_path.share));
            let gain = on_path.most_gain.map(|gain| {
                format!(
                    " However fast it became, the run would gain at most {}.",
                    time(gain as f64)
                )
            });
            let text =
                format!("{name} is {share} of the critical path.{}", gain.unwrap_or_default());
            Finding::new("Critical path", text, "timeline", name)
        });
    lost.chain(longest).map(|finding| finding.with("range", "")).collect()
}

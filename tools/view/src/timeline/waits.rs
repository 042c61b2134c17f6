//! The layer of messages, waits and the critical path, from the wait analysis and the message matcher.

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;
use tau_analysis::waits::{Interval, Open, Options, Place};
use tau_render::waits::kind_name;
use tau_trace::Source;

use super::layer::{LaneBuilder, Layer};
use super::store::Writer;
use super::{aligned, arrows};
use crate::parts::{Parts, Traffic};
use crate::waiters::Waiter;

/// The indexes of each lane's two rows.
const WAITS: usize = 0;
const PATH: usize = 1;
/// The number of time bins in the utilisation strip.
const BINS: usize = 400;

/// What a slice in the row of waits stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "WaitKind"))]
struct Kind {
    name: &'static str,
    partner: u32,
}

/// The part `waits`.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Waits"))]
pub struct WaitsPart {
    kinds: Vec<Kind>,
    /// The main cause in a sentence, if there is one.
    heading: Vec<String>,
    places: Vec<Waiter>,
    path: Vec<PathShare>,
    utilisation: Vec<Bin>,
    /// The communication matrix, which the profiles that TAU writes beside a trace may lack.
    matrix: Option<Traffic>,
}

/// One function's part in the critical path.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct PathShare {
    name: String,
    on_path: u64,
    share: f64,
    /// How much shorter the run would be if it took no time.
    most_gain: Option<u64>,
}

/// The shares of the threads' time between `start` and `end`.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Bin {
    start: u64,
    end: u64,
    working: f64,
    communicating: f64,
    waiting: f64,
    idle: f64,
}

impl WaitsPart {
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
    let ids = Vec::from_iter(trace.run.locations.iter().map(|location| location.id));
    let (mut longest, length) = (Vec::new(), |span: &[u64; 2]| span[1].saturating_sub(span[0]));
    let waits = tau_analysis::waits::waits(open, &options, &mut |wait: &Interval| {
        let kind = Kind { name: kind_name(&wait.kind), partner: wait.partner };
        let number = *numbers.entry(kind).or_insert_with(|| {
            kinds.push(kind);
            longest.push([0; 2]);
            kinds.len() as u32 - 1
        });
        let [start, end] = [wait.start, wait.end].map(|time| time.saturating_sub(origin));
        if length(&[start, end]) > length(&longest[number as usize]) {
            longest[number as usize] = [start, end];
        }
        if let Some(lane) = lanes.get_mut(wait.location as usize) {
            lane.slices[WAITS].push_span(start, end, number, &mut out);
        }
    })?;
    // Without messages or hand-offs, the critical path would just be the thread that ends last.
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

    let heading = tau_render::waits::headline(&waits).into_iter().collect();
    let waiter = |place: &Place| {
        let (name, worst) = (kind_name(&place.kind), place.causes.first());
        let worst = worst.and_then(|cause| cause.culprits.first());
        let is_for_worst = |kind: &Kind| {
            let id = ids.get(kind.partner as usize).map(|id| (id.node, id.context, id.thread));
            id == worst.map(|it| (it.node, it.context, it.thread))
        };
        let of_kind = kinds.iter().zip(&longest).filter(|(kind, _)| kind.name == name);
        let example = of_kind.max_by_key(|(kind, span)| (is_for_worst(kind), length(span)));
        Waiter { example: example.map(|it| *it.1), ..Waiter::of_trace(&waits, place) }
    };
    let places = waits.places.iter().map(waiter).collect();
    let on_path = path.functions.into_iter().filter(|one| one.on_path > 0).map(|one| PathShare {
        name: one.function.name,
        on_path: one.on_path,
        share: one.share,
        most_gain: one.most_gain,
    });
    let bins = path.utilisation.into_iter().map(|bin| {
        let tau_analysis::waits::Bin { start, end, working, communicating, waiting, idle } = bin;
        Bin { start, end, working, communicating, waiting, idle }
    });
    let (path, utilisation) = (on_path.collect(), bins.collect());
    let answers = WaitsPart { kinds, heading, places, path, utilisation, matrix };
    let lanes = lanes.into_iter().map(|lane| lane.finish(&mut out)).collect::<Result<_, _>>()?;
    Ok(Layer::finish(out, duration, lanes, &answers.parts())?)
}

/// An empty layer with the error as its heading, so that the calls can still be seen.
pub fn failed(error: &anyhow::Error, out: Writer) -> Result<Layer> {
    let text = format!("Waits and the critical path could not be found: {error:#}.");
    Ok(Layer::finish(
        out,
        0,
        Vec::new(),
        &WaitsPart { heading: vec![text], ..WaitsPart::default() }.parts(),
    )?)
}

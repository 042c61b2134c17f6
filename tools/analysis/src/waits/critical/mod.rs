//! Finds the critical path in one pass, and in a second what is on it and what would shorten it.

mod answer;
mod path;
mod scenarios;
mod utilisation;
mod what_if;

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use tau_model::{Count, Error, LocationId, Region, Result, Run};

pub use self::answer::{Bin, CriticalPath, OnPath, Prediction, Segment};
use self::path::{PathFinder, Stretch};
use self::scenarios::{Leads, Scenarios};
use self::utilisation::{State, Utilisation};
pub use self::what_if::WhatIf;
use crate::waits::functions::{Activity, Functions};
use crate::waits::replay::{Need, Observer, Slice, Wait, replay};
use crate::waits::{Open, Options, Overview, aligned, share};

/// How many functions get a slack and a greatest gain. Each costs time at every message.
const EXAMINED: usize = 32;

/// Analyses the critical path of a trace, and predicts the effect of at most 32 changes.
pub fn critical_path(
    open: Open<'_>,
    options: &Options,
    what_ifs: &[WhatIf],
) -> Result<CriticalPath> {
    let (mut trace, alignment) = aligned(open, options)?;
    let named = named_functions(&trace.run, what_ifs)?;
    let tags = |region: &Region| {
        let bits = what_ifs.iter().map(|what_if| u32::from(what_if.function.names_region(region)));
        bits.rev().fold(0, |tags, bit| tags << 1 | bit)
    };
    let functions = Functions::new(&trace.run, open, tags)?;
    let locations = trace.run.locations.clone();
    let start = tau_trace::start_time(&mut trace);
    let mut finder = PathFinder::new(locations.len(), start);
    let outcome = replay(trace, start, &functions, &alignment, &mut finder);
    let cut_off = finder.cut_off(&outcome.run);
    let stretches = finder.stretches(&cut_off);
    let examined = if options.lists_functions { finder.heaviest(EXAMINED) } else { Vec::new() };
    drop(finder);

    let overview = Overview::new(&outcome, &alignment);
    let mut second = SecondPass {
        on_path: vec![VecDeque::new(); locations.len()],
        is_thread: locations.iter().map(|it| !it.is_track && !it.is_service()).collect(),
        times: vec![(0, 0); functions.list.len()],
        utilisation: Utilisation::new(outcome.start, overview.wall, options.bins),
        scenarios: Scenarios::new(what_ifs, &examined, functions.list.len(), cut_off, outcome.end),
    };
    stretches.iter().for_each(|stretch| second.on_path[stretch.location].push_back(*stretch));
    let again = alignment.apply(open()?);
    if again.run.regions.len() != outcome.run.regions.len() || again.run.locations != locations {
        return Err(Error::new(&outcome.run.id, "the trace changed while it was being read"));
    }
    replay(again, start, &functions, &alignment, &mut second);
    second.scenarios.finish();

    let segment = |&Stretch { location, start, end }: &Stretch| {
        let LocationId { node, context, thread } = locations[location].id;
        let (start, end) = (start - outcome.start, end - outcome.start);
        Segment { location: location as u32, node, context, thread, start, end }
    };
    let (overall, utilisation) = second.utilisation.shares(overview.thread_count);
    Ok(CriticalPath {
        functions: match options.lists_functions {
            true => second.rows(&functions, overview.wall),
            false => Vec::new(),
        },
        segments: stretches.iter().map(segment).collect(),
        predictions: predictions(what_ifs, named, &second.scenarios, overview.wall),
        overall,
        utilisation,
        overview,
        omitted: 0,
        problems: outcome.run.problems,
    })
}

/// The functions that each what-if names. It is an error if one names none.
fn named_functions(run: &Run, what_ifs: &[WhatIf]) -> Result<Vec<BTreeSet<String>>> {
    if what_ifs.len() > u32::BITS as usize {
        return Err(Error::new(&run.id, "at most 32 what-ifs can be tried at once"));
    }
    let named = |WhatIf { function, latency_ns, .. }: &WhatIf| {
        let untimed = run.routines.iter().flat_map(|routines| &routines.functions);
        let regions =
            run.regions.iter().chain(untimed).filter(|region| function.names_region(region));
        if *latency_ns > 0 && regions.clone().next().is_some_and(|it| it.count == Count::Unknown) {
            let text = format!(
                "'{function}' has no timer, so its calls are unknown and can get no latency"
            );
            return Err(Error::new(&run.id, text));
        }
        let names: BTreeSet<_> = regions.map(|region| region.function.trim().to_owned()).collect();
        let unknown = || {
            let hint = function.hint_in(run);
            format!("no function is named '{function}'{hint}; '*' stands for any text")
        };
        if names.is_empty() { Err(Error::new(&run.id, unknown())) } else { Ok(names) }
    };
    what_ifs.iter().map(named).collect()
}

fn predictions(
    what_ifs: &[WhatIf],
    named: Vec<BTreeSet<String>>,
    scenarios: &Scenarios<'_>,
    recorded: u64,
) -> Vec<Prediction> {
    let mut changes: Vec<_> = what_ifs.iter().map(WhatIf::to_string).zip(named).collect();
    if changes.len() > 1 {
        let all = changes.iter().flat_map(|(_, names)| names.clone()).collect();
        changes.push(("all together".to_owned(), all));
    }
    let predict = |(index, (what_if, names)): (usize, (String, BTreeSet<String>))| {
        let wall = (recorded as f64 - scenarios.gain(index)).round() as u64;
        let functions = names.into_iter().collect();
        Prediction { what_if, functions, wall, speed_up: share(recorded, wall) }
    };
    changes.into_iter().enumerate().map(predict).collect()
}

/// The observer of the second pass. It sums the time on the path, and runs the scenarios.
struct SecondPass<'a> {
    /// The stretches of the path that each location has yet to pass.
    on_path: Vec<VecDeque<Stretch>>,
    is_thread: Vec<bool>,
    /// Each function's time on the path, and in all.
    times: Vec<(u64, u64)>,
    utilisation: Utilisation,
    scenarios: Scenarios<'a>,
}

impl SecondPass<'_> {
    fn rows(&self, functions: &Functions, length: u64) -> Vec<OnPath> {
        let row = |(&(on_path, exclusive), function): (&(u64, u64), _)| {
            let examined = self.scenarios.of(function);
            (on_path > 0 || examined.is_some()).then(|| OnPath {
                function: functions.get(function),
                on_path,
                share: share(on_path, length),
                exclusive,
                slack: if on_path > 0 { Some(0) } else { examined.map(|(_, slack)| slack) },
                most_gain: examined.map(|(gain, _)| gain),
            })
        };
        let mut rows: Vec<OnPath> = self.times.iter().zip(0..).filter_map(row).collect();
        rows.sort_by_key(|row| Reverse((row.on_path, row.exclusive)));
        rows
    }
}

impl Observer for SecondPass<'_> {
    type Mark = Leads;

    fn spend(&mut self, location: usize, slice: &Slice) {
        let stretches = &mut self.on_path[location];
        while stretches.pop_front_if(|stretch| stretch.end <= slice.start).is_some() {}
        let touched = stretches.iter().take_while(|stretch| stretch.start < slice.end);
        let (on_path, total) = &mut self.times[slice.call.function as usize];
        *on_path += touched.map(|s| s.end.min(slice.end) - s.start.max(slice.start)).sum::<u64>();
        *total = total.saturating_add(slice.length());

        let state = match slice.call.activity {
            Activity::Work => Some(State::Working),
            Activity::Communication => Some(State::Communicating),
            Activity::Blocked => Some(State::Waiting),
            Activity::Idle => None,
        };
        if let Some(state) = state.filter(|_| self.is_thread[location]) {
            self.utilisation.add(state, slice.start, slice.end);
        }
        self.scenarios.spend(location, slice);
    }

    fn pass_point(&mut self, location: usize, _: u64, mark: &Leads) {
        self.scenarios.pass_point(location, mark);
    }

    fn wait(&mut self, wait: &Wait, _: &Leads) {
        if wait.call.site.is_some() && self.is_thread[wait.location] {
            self.utilisation.add(State::Waiting, wait.ready, wait.until);
        }
        self.scenarios.wait(wait);
    }

    fn depend(&mut self, location: usize, slack: u64, need: &Need<Leads>) {
        self.scenarios.depend(location, slack, need);
    }

    fn begin_call(&mut self, location: usize, tags: u32) {
        self.scenarios.defer_latency(location, tags);
    }

    fn finish_call(&mut self, location: usize, tags: u32) {
        self.scenarios.add_latency(location, tags);
    }
}

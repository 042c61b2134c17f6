//! Reads each thread's figures, either from TAU's text files, keeping their names as written, or
//! from any other profile.

use std::collections::VecDeque;

use tau_model::text::{self, Header, NameCache, Queue, TextFiles, TimerLine, Visitor, unescape};
use tau_model::{
    LocationId, LocationProfile, Problem, ProblemKind, ProcessState, ProfileReader, Region, Run,
    Totals, Unit, ValueStats,
};

use super::names::{NameId, Names, normalised, printable};
use super::options::Options;
use super::sheet::{Figures, Sheet};

const ESTIMATE: &str = "these are estimates: `tau report` shows the share of the time counted";

/// The sheets of the chosen nodes and metric, in the order to print them.
pub(super) trait Input {
    /// Fills `sheet` with the next thread's figures, if there is one.
    fn next(&mut self, sheet: &mut Sheet, names: &mut Names) -> bool;

    /// Whether the tables so far should have a column of deviations.
    fn shows_deviations(&self) -> bool;

    /// What was wrong with the data so far.
    fn problems(&self) -> &[Problem];

    /// Whether any row so far has a time that was estimated from looks or samples.
    fn has_sampled_times(&self) -> bool {
        false
    }
}

pub(super) struct TextInput {
    files: TextFiles,
    queue: Queue,
    metric: usize,
    locations: VecDeque<LocationId>,
    state: TextState,
    problems: Vec<Problem>,
}

#[derive(Default)]
struct TextState {
    keep_places: bool,
    has_squares: bool,
    is_ours: bool,
    is_estimate: bool,
    ids: NameCache<NameId>,
}

impl TextInput {
    pub fn new(files: TextFiles, metric: usize, options: &Options) -> Self {
        let mut locations: VecDeque<_> = files.locations().iter().copied().collect();
        if !options.nodes.is_empty() {
            let of_node = |&node| files.locations().iter().filter(move |id| id.node == node);
            locations = options.nodes.iter().flat_map(of_node).copied().collect();
        }
        let state = TextState { keep_places: options.keep_places, ..TextState::default() };
        let queue = files.queue(locations.iter().map(|&location| (metric, location)));
        Self { files, queue, metric, locations, state, problems: Vec::new() }
    }
}

impl Input for TextInput {
    fn next(&mut self, sheet: &mut Sheet, names: &mut Names) -> bool {
        while let Some(location) = self.locations.pop_front() {
            let mut filler =
                Filler { state: &mut self.state, location, sheet, names, is_started: false };
            self.problems.extend(self.files.visit(&mut self.queue, self.metric, &mut filler).err());
            let is_started = filler.is_started;
            if self.state.is_estimate && self.problems.iter().all(|known| known.text != ESTIMATE) {
                self.problems.push(Problem::new(ProblemKind::Note, ESTIMATE));
            }
            if is_started {
                return true;
            }
        }
        false
    }

    fn shows_deviations(&self) -> bool {
        self.state.has_squares
    }

    fn problems(&self) -> &[Problem] {
        &self.problems
    }
}

/// Fills a sheet from one file.
struct Filler<'a> {
    state: &'a mut TextState,
    location: LocationId,
    sheet: &'a mut Sheet,
    names: &'a mut Names,
    is_started: bool,
}

fn spelling(name: &[u8], keep_places: bool, is_ours: bool) -> Vec<u8> {
    let name = normalised(name, keep_places);
    if is_ours { unescape(&String::from_utf8_lossy(&name)).into_bytes() } else { name }
}

impl Visitor for Filler<'_> {
    fn header(&mut self, header: &Header) {
        self.state.has_squares |= header.has_squares;
        self.state.is_estimate |= header.counted.is_some();
        self.state.is_ours = header.run_id.is_some();
        self.sheet.start(self.location, header.partial);
        self.is_started = true;
    }

    #[inline(always)]
    fn timer(&mut self, line: &TimerLine) {
        let TextState { keep_places, is_ours, ref mut ids, .. } = *self.state;
        let TimerLine { name, calls, subrs, exclusive, inclusive, .. } = *line;
        let name = *ids.get(name, || self.names.id(&spelling(name, keep_places, is_ours)));
        let (show_without_calls, spread) =
            (is_ours && inclusive > 0.0, line.spread().unwrap_or_default());
        self.sheet.add(Figures {
            name,
            is_open: false,
            is_throttled: false,
            show_without_calls,
            calls,
            subrs,
            exclusive,
            inclusive,
            spread,
        });
    }

    fn event(&mut self, name: &[u8], stats: ValueStats) {
        let name = spelling(name, self.state.keep_places, self.state.is_ours);
        self.sheet.add_event(printable(&name), stats);
    }
}

pub(super) struct ModelInput {
    reader: Box<dyn ProfileReader>,
    /// The chosen nodes' profiles. They are buffered, so that they can be printed in the order that
    /// the user gave.
    chosen: Option<VecDeque<LocationProfile>>,
    metric: usize,
    keep_places: bool,
    shows_deviations: bool,
    region_names: Vec<Option<NameId>>,
    has_sampled_times: bool,
}

impl ModelInput {
    pub fn new(mut reader: Box<dyn ProfileReader>, metric: usize, options: &Options) -> Self {
        let chosen = (!options.nodes.is_empty()).then(|| of_nodes(&mut *reader, &options.nodes));
        // Scripts count the columns of the classic table, so this column appears only on request.
        let shows_deviations = options.sort == super::options::SortKey::Deviation && metric == 0;
        let keep_places = options.keep_places;
        Self {
            reader,
            chosen,
            metric,
            keep_places,
            shows_deviations,
            region_names: Vec::new(),
            has_sampled_times: false,
        }
    }
}

fn of_nodes(reader: &mut dyn ProfileReader, nodes: &[u32]) -> VecDeque<LocationProfile> {
    let mut kept = Vec::new();
    while let Some(profile) = reader.next_profile() {
        let node = reader.run().locations[profile.location].id.node;
        if nodes.contains(&node) {
            kept.push((node, profile));
        }
    }
    let of_node = |wanted| kept.iter().filter(move |(node, _)| node == wanted);
    nodes.iter().flat_map(of_node).map(|(_, profile)| profile.clone()).collect()
}

fn region_name(region: &Region, keep_places: bool) -> String {
    let Region { name, file, line, .. } = region;
    let has_place = !file.is_empty() && (keep_places || name.contains("Loop:"));
    let prefix = text::name_prefix(region);
    if has_place {
        format!("{prefix}{name} [{{{file}}} {{{line},0}}]")
    } else {
        format!("{prefix}{name}")
    }
}

fn figures(run: &Run, metric: usize, name: NameId, region: &Region, totals: &Totals) -> Figures {
    let unit = if run.metrics[metric].unit == Unit::Nanoseconds { 1000.0 } else { 1.0 };
    let measure = totals.measures[metric];
    Figures {
        name,
        is_open: false,
        is_throttled: region.throttled && totals.untimed_calls > 0,
        show_without_calls: measure.inclusive > 0.0,
        calls: text::calls_in_file(run, region, totals) as f64,
        subrs: totals.subrs as f64,
        exclusive: measure.exclusive / unit,
        inclusive: measure.inclusive / unit,
        spread: if metric == 0 { totals.spread.scaled(1.0 / unit) } else { Default::default() },
    }
}

impl Input for ModelInput {
    fn next(&mut self, sheet: &mut Sheet, names: &mut Names) -> bool {
        let profile =
            self.chosen.as_mut().map_or_else(|| self.reader.next_profile(), VecDeque::pop_front);
        let Some(profile) = profile else { return false };
        let run = self.reader.run();
        let is_partial = run.process_of(profile.location).state != ProcessState::Finished;
        sheet.start(run.locations[profile.location].id, is_partial);
        self.region_names.resize(run.regions.len(), None);
        let name_of = |region| region_name(run.region(region), self.keep_places);
        for row in &profile.rows {
            self.has_sampled_times |= row.totals.measures.variance(self.metric) > 0.0;
            let name = &mut self.region_names[row.region as usize];
            let name = *name.get_or_insert_with(|| names.id(name_of(row.region).as_bytes()));
            sheet.add(Figures {
                is_open: row.partial,
                ..figures(run, self.metric, name, run.region(row.region), &row.totals)
            });
        }
        for path in &profile.paths {
            let frames: Vec<_> = path.regions.iter().copied().map(name_of).collect();
            let name = names.id(frames.join(" => ").as_bytes());
            let Some(&last) = path.regions.last() else { continue };
            sheet.add(figures(run, self.metric, name, run.region(last), &path.totals));
        }
        for &(value, stats) in &profile.values {
            sheet.add_event(printable(run.value_names[value as usize].as_bytes()), stats);
        }
        true
    }

    fn shows_deviations(&self) -> bool {
        self.shows_deviations
    }

    fn problems(&self) -> &[Problem] {
        &self.reader.run().problems
    }

    fn has_sampled_times(&self) -> bool {
        self.has_sampled_times
    }
}

//! A layer of the timeline: the rows of every lane in one file, and the queries on them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::marks::{Arrow, Mark, Number, Sample, Slice};
use super::row::{Row, RowBuilder, Totals};
use super::store::{Extent, Store, Writer};
use crate::parts::Parts;

/// The most pixels, summed over rows, that one window is computed for.
const WINDOW_PIXELS: u64 = 120_000;
/// The width in pixels that the coarsest summary in a written file is made for.
const SCREEN: u64 = 1500;
/// How many marks a written file holds: this many for each lane, within the bounds of `MARKS`.
const MARKS_PER_LANE: u64 = 10_000;
const MARKS: RangeInclusive<u64> = 40_000..=500_000;

/// How a lane's time counts in the profile of a range.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum LaneRole {
    /// All of it counts.
    #[default]
    Main,
    /// Its time outside all timers is idle.
    Worker,
    /// It is a logical track, which is not added to the threads.
    Track,
}

/// For each role of lane and each kind of slice, the slices begun in a range and the time covered.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RangeTotals {
    main: Totals,
    worker: Totals,
    track: Totals,
}

/// The rows of one thread or track, while they are written.
#[derive(Default)]
pub struct LaneBuilder {
    pub role: LaneRole,
    pub slices: Vec<RowBuilder<Slice>>,
    pub pauses: RowBuilder<Slice>,
    pub arrows: RowBuilder<Arrow>,
    pub counters: Vec<RowBuilder<Sample>>,
}

impl LaneBuilder {
    pub fn finish(self, out: &mut Writer) -> io::Result<Lane> {
        fn all<M: Mark>(rows: Vec<RowBuilder<M>>, out: &mut Writer) -> io::Result<Vec<Row<M>>> {
            rows.into_iter().map(|row| row.finish(out)).collect()
        }
        Ok(Lane {
            role: self.role,
            slices: all(self.slices, out)?,
            pauses: self.pauses.finish(out)?,
            arrows: self.arrows.finish(out)?,
            counters: all(self.counters, out)?,
        })
    }
}

/// The rows of one thread or track.
#[derive(Serialize, Deserialize)]
pub struct Lane {
    pub role: LaneRole,
    slices: Vec<Row<Slice>>,
    pauses: Row<Slice>,
    arrows: Row<Arrow>,
    counters: Vec<Row<Sample>>,
}

impl Lane {
    /// The number of marks in each row.
    fn sizes(&self) -> impl Iterator<Item = u64> {
        let slices = self.slices.iter().chain([&self.pauses]).map(|row| row.count);
        slices.chain([self.arrows.count]).chain(self.counters.iter().map(|row| row.count))
    }
}

#[derive(Serialize, Deserialize)]
struct Directory {
    duration: u64,
    lanes: Vec<Lane>,
    parts: BTreeMap<String, Extent>,
}

/// An index that is ready for queries.
pub struct Layer {
    store: Store,
    directory: Directory,
}

/// What some lanes hold in a range of time.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "SentWindow"))]
pub struct Window {
    /// Marks closer than this many nanoseconds are bundled.
    pixel: u64,
    first: usize,
    lanes: Vec<LaneWindow>,
    #[serde(skip)]
    marks: u64,
}

/// Rows of marks, as flat lists of numbers that `page/timeline/marks.js` decodes.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct LaneWindow {
    slices: Vec<Vec<Number>>,
    pauses: Vec<Number>,
    arrows: Vec<Number>,
    counters: Vec<Vec<Number>>,
}

/// Reads the same range from many rows, and counts the marks.
struct WindowReader<'a> {
    store: &'a Store,
    range: Range<u64>,
    pixel: u64,
    marks: u64,
}

impl WindowReader<'_> {
    fn row<M: Mark>(&mut self, row: &Row<M>) -> io::Result<Vec<Number>> {
        Ok(self.numbers(row.window(self.store, &self.range, self.pixel)?))
    }

    fn arrows(&mut self, row: &Row<Arrow>) -> io::Result<Vec<Number>> {
        let mut arrows = row.window(self.store, &self.range, self.pixel)?;
        arrows.retain(|arrow| arrow.at <= self.range.end);
        arrows.extend(row.in_flight(self.store, self.range.end)?);
        Ok(self.numbers(arrows))
    }

    fn numbers<M: Mark>(&mut self, marks: Vec<M>) -> Vec<Number> {
        let (mut numbers, mut after) = (Vec::new(), 0);
        for mark in marks {
            mark.to_numbers(after, &mut numbers);
            after = mark.end();
            self.marks += 1;
        }
        numbers
    }

    fn lane(&mut self, lane: &Lane) -> io::Result<LaneWindow> {
        Ok(LaneWindow {
            slices: lane.slices.iter().map(|row| self.row(row)).collect::<io::Result<_>>()?,
            pauses: self.row(&lane.pauses)?,
            arrows: self.arrows(&lane.arrows)?,
            counters: lane.counters.iter().map(|row| self.row(row)).collect::<io::Result<_>>()?,
        })
    }
}

impl Layer {
    /// Ends the file. `parts` are kept in it, so that a cached layer needs nothing else.
    pub fn finish(
        mut out: Writer,
        duration: u64,
        lanes: Vec<Lane>,
        parts: &Parts,
    ) -> io::Result<Self> {
        let parts = parts.iter().map(|(name, bytes)| (name.to_owned(), out.append(bytes)));
        let directory = Directory { duration, lanes, parts: parts.collect() };
        Ok(Self { store: out.finish(&directory)?, directory })
    }

    pub fn reopen(file: File) -> io::Result<Self> {
        let store = Store::new(file)?;
        Ok(Self { directory: store.directory()?, store })
    }

    pub fn duration(&self) -> u64 {
        self.directory.duration
    }

    pub fn parts(&self) -> io::Result<Parts> {
        let parts = self.directory.parts.iter();
        parts.map(|(name, &extent)| Ok((name.clone(), self.store.read(extent)?))).collect()
    }

    /// Answers `window/FROM/TO/PIXEL/FIRST/END` and `totals/FROM/TO/FIRST/END`, which are about
    /// the lanes `FIRST..END`.
    pub fn answer(&self, query: &str) -> io::Result<Option<Vec<u8>>> {
        let (verb, numbers) = query.split_once('/').unwrap_or_default();
        let numbers: Vec<u64> =
            numbers.split('/').map(str::parse).collect::<Result<_, _>>().unwrap_or_default();
        let lanes = |first: u64, end: u64| {
            let end = end.min(self.directory.lanes.len() as u64);
            first.min(end) as usize..end as usize
        };
        Ok(Some(match (verb, &numbers[..]) {
            ("window", &[from, to, pixel, first, end]) if from <= to => {
                let lanes = lanes(first, end);
                let pixel = pixel.max(self.finest_pixel(to - from, lanes.clone(), WINDOW_PIXELS));
                serde_json::to_vec(&self.window(from..to, pixel, lanes)?)?
            }
            ("totals", &[from, to, first, end]) if from <= to => {
                serde_json::to_vec(&self.totals(from..to, lanes(first, end))?)?
            }
            _ => return Ok(None),
        }))
    }

    /// The shortest pixel at which `length` nanoseconds of these lanes come to about `budget`
    /// marks at most. A row with few marks leaves its share to the others.
    fn finest_pixel(&self, length: u64, lanes: Range<usize>, budget: u64) -> u64 {
        let mut sizes: Vec<u64> =
            self.directory.lanes[lanes].iter().flat_map(Lane::sizes).collect();
        sizes.sort_unstable();
        let mut left = budget;
        for (done, &size) in sizes.iter().enumerate() {
            let share = left / (sizes.len() - done) as u64;
            if size > share {
                return length / share.max(1);
            }
            left -= size;
        }
        0
    }

    fn window(&self, range: Range<u64>, pixel: u64, lanes: Range<usize>) -> io::Result<Window> {
        let mut reader = WindowReader { store: &self.store, range, pixel, marks: 0 };
        let first = lanes.start;
        let lanes = self.directory.lanes[lanes].iter().map(|lane| reader.lane(lane));
        let lanes = lanes.collect::<io::Result<_>>()?;
        Ok(Window { pixel, first, lanes, marks: reader.marks })
    }

    fn totals(&self, range: Range<u64>, lanes: Range<usize>) -> io::Result<RangeTotals> {
        let mut all = RangeTotals::default();
        for lane in &self.directory.lanes[lanes] {
            let totals = match lane.role {
                LaneRole::Main => &mut all.main,
                LaneRole::Worker => &mut all.worker,
                LaneRole::Track => &mut all.track,
            };
            lane.slices.iter().try_for_each(|row| row.add_totals(&self.store, &range, totals))?;
        }
        Ok(all)
    }

    /// Adds the whole layer for a written file: summaries, each four times as fine as the one
    /// before, as far as there is room. A single mark takes half the room of a bundle, so a
    /// layer with up to twice the budget is embedded whole.
    pub fn embed(&self, name: &str, parts: &mut Parts) -> io::Result<()> {
        let Directory { duration, ref lanes, .. } = self.directory;
        let budget = (MARKS_PER_LANE * lanes.len() as u64).clamp(*MARKS.start(), *MARKS.end());
        let all_fit = lanes.iter().flat_map(Lane::sizes).sum::<u64>() <= 2 * budget;
        let lanes = 0..lanes.len();
        let coarsest = self.finest_pixel(duration, lanes.clone(), budget).max(duration / SCREEN);
        let mut pixel = if all_fit { 0 } else { coarsest.max(1) };
        let (mut pixels, mut used) = (Vec::new(), 0);
        loop {
            let level = self.window(0..duration, pixel, lanes.clone())?;
            used += level.marks;
            if used > budget && !pixels.is_empty() {
                break;
            }
            parts.json(format!("{name}/level/{}", pixels.len()), &level);
            pixels.push(pixel);
            if pixel == 0 {
                break;
            }
            pixel /= 4;
        }
        parts.json(format!("{name}/levels"), &pixels);
        Ok(())
    }
}

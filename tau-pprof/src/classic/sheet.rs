//! The rows of one table, and the summaries of many.

use tau_model::{LocationId, Spread, ValueStats};

use super::names::NameId;

/// One row's figures. Times are in microseconds, and counts are fractional in a mean.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Figures {
    pub name: NameId,
    /// Whether a call was open when an unfinished process was last seen.
    pub is_open: bool,
    /// Whether some calls were only counted. Text files say so in the name.
    pub is_throttled: bool,
    /// Whether to show the row even if it has no calls. In our runs the path that launched a task
    /// has time but no calls on the worker. In TAU's files a row without calls is an unused timer.
    pub show_without_calls: bool,
    pub calls: f64,
    pub subrs: f64,
    pub exclusive: f64,
    pub inclusive: f64,
    pub spread: Spread,
}

impl Figures {
    pub fn is_shown(&self) -> bool {
        self.calls > 0.0 || self.show_without_calls
    }

    pub fn deviation(&self) -> f64 {
        self.spread.deviation().unwrap_or(0.0)
    }

    /// Adds other calls. The deviation becomes that of all the calls together.
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.combine(other, |a, b| a + b);
        if other.spread.count > 0 {
            self.spread.merge(&other.spread);
        }
    }

    #[inline]
    fn combine(&mut self, other: &Self, with: impl Fn(f64, f64) -> f64) {
        self.is_open |= other.is_open;
        self.is_throttled |= other.is_throttled;
        self.show_without_calls |= other.show_without_calls;
        self.calls = with(self.calls, other.calls);
        self.subrs = with(self.subrs, other.subrs);
        self.exclusive = with(self.exclusive, other.exclusive);
        self.inclusive = with(self.inclusive, other.inclusive);
    }

    /// Replaces each figure by `pick` of it and the other row's, such as their minimum.
    fn keep(&mut self, other: &Self, pick: fn(f64, f64) -> f64) {
        self.combine(other, pick);
        if pick(self.deviation(), other.deviation()) != self.deviation() {
            self.spread = other.spread;
        }
    }
}

/// The rows of one table.
#[derive(Clone, Default)]
pub(super) struct Table {
    pub rows: Vec<Figures>,
    /// The inclusive value that is 100%.
    pub base: f64,
}

/// One thread's timers and user events: all that is printed under one `NODE` heading.
#[derive(Default)]
pub(super) struct Sheet {
    pub location: LocationId,
    pub is_partial: bool,
    pub table: Table,
    pub events: Option<Vec<(Box<[u8]>, ValueStats)>>,
    /// For each name, where its row was last put.
    positions: Vec<u32>,
}

impl Sheet {
    /// Empties the sheet, keeping its memory.
    pub fn start(&mut self, location: LocationId, is_partial: bool) {
        (self.location, self.is_partial, self.events) = (location, is_partial, None);
        self.table.rows.clear();
        self.table.base = 0.0;
    }

    #[inline(always)]
    pub fn add(&mut self, figures: Figures) {
        let Table { rows, base } = &mut self.table;
        if self.positions.len() <= figures.name as usize {
            self.positions.resize(figures.name as usize + 1, 0);
        }
        let position = &mut self.positions[figures.name as usize];
        let inclusive =
            match rows.get_mut(*position as usize).filter(|row| row.name == figures.name) {
                Some(row) => {
                    row.add(&figures);
                    row.inclusive
                }
                None => {
                    *position = rows.len() as u32;
                    rows.push(figures);
                    figures.inclusive
                }
            };
        if inclusive > *base {
            *base = inclusive;
        }
    }

    pub fn add_event(&mut self, name: Box<[u8]>, stats: ValueStats) {
        self.events.get_or_insert_default().push((name, stats));
    }
}

/// The summaries of the sheets seen so far. Its tables have a row for each name, by id.
#[derive(Default)]
pub(super) struct Summary {
    pub sheets: usize,
    total: Table,
    extremes: Option<Extremes>,
}

#[derive(Default)]
struct Extremes {
    min: Table,
    max: Table,
    /// How many sheets have each name.
    seen: Vec<usize>,
}

impl Table {
    fn cover(&mut self, names: usize) {
        let missing = self.rows.len() as NameId..names as NameId;
        self.rows.extend(missing.map(|name| Figures { name, ..Figures::default() }));
    }
}

impl Summary {
    pub fn new(with_extremes: bool) -> Self {
        Self { extremes: with_extremes.then(Extremes::default), ..Self::default() }
    }

    /// Adds one thread's table, whose names are among the first `names`.
    pub fn add(&mut self, table: &Table, names: usize) {
        self.total.cover(names);
        self.total.base += table.base;
        for row in &table.rows {
            self.total.rows[row.name as usize].add(row);
        }
        if let Some(extremes) = &mut self.extremes {
            extremes.add(table, names, self.sheets == 0);
        }
        self.sheets += 1;
    }

    /// Each summary with its title. A thread without a timer counts as 0 in all of them.
    pub fn tables(self) -> Vec<(&'static str, Table)> {
        let mut mean = self.total.clone();
        let sheets = self.sheets as f64;
        mean.base /= sheets;
        mean.rows
            .iter_mut()
            .for_each(|row| row.combine(&Figures::default(), |sum, _| sum / sheets));
        let mut tables = vec![("total", self.total)];
        if let Some(Extremes { mut min, max, seen }) = self.extremes {
            min.rows.retain(|row| seen[row.name as usize] == self.sheets);
            tables.extend([("min", min), ("max", max)]);
        }
        tables.push(("mean", mean));
        tables
    }
}

impl Extremes {
    fn add(&mut self, table: &Table, names: usize, is_first: bool) {
        let Self { min, max, seen } = self;
        min.cover(names);
        max.cover(names);
        seen.resize(names, 0);
        min.base = if is_first { table.base } else { min.base.min(table.base) };
        max.base = max.base.max(table.base);
        for row in &table.rows {
            let name = row.name as usize;
            if seen[name] == 0 {
                min.rows[name] = *row;
            }
            seen[name] += 1;
            min.rows[name].keep(row, f64::min);
            max.rows[name].keep(row, f64::max);
        }
    }
}

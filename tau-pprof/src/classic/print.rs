//! Lays out the tables.

use std::io::{self, Write};

use tau_model::ValueStats;

use super::names::Names;
use super::number::{self, COUNT_WIDTH};
use super::options::{Options, SortKey};
use super::sheet::{Figures, Table};

const RULE: &str =
    "---------------------------------------------------------------------------------------";
/// How much is gathered before it is written.
const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Printer<'a> {
    options: &'a Options,
    is_time: bool,
    pub shows_deviations: bool,
    out: &'a mut dyn Write,
    buffer: Vec<u8>,
    /// A table's rows in the order to print them: each one's sort key and index.
    order: Vec<(u64, u32)>,
}

impl Write for Printer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.extend_from_slice(bytes);
        self.spill().map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.write_all(&self.buffer)?;
        self.buffer.clear();
        self.out.flush()
    }
}

impl<'a> Printer<'a> {
    pub fn new(out: &'a mut dyn Write, options: &'a Options, is_time: bool) -> Self {
        Self {
            options,
            is_time,
            shows_deviations: false,
            out,
            buffer: Vec::new(),
            order: Vec::new(),
        }
    }

    fn spill(&mut self) -> io::Result<()> {
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    pub fn timers(&mut self, table: &Table, names: &Names) -> io::Result<()> {
        let mut order = std::mem::take(&mut self.order);
        sort(&mut order, table, names, self.options);
        let (first, rest) =
            order.split_at(self.options.limit.unwrap_or(usize::MAX).min(order.len()));
        let row = |&(_, index): &(u64, u32)| &table.rows[index as usize];
        let others = (!rest.is_empty()).then(|| others(rest.iter().map(row), table.base));
        let width = count_width(first.iter().map(row).chain(&others));
        self.heading(width)?;
        for row in first.iter().map(row) {
            self.row(row, &names[row.name], table.base, width)?;
        }
        self.order = order;
        others.map_or(Ok(()), |others| self.row(&others, b"-others-", table.base, width))
    }

    fn heading(&mut self, width: usize) -> io::Result<()> {
        let (standard, deviation) =
            if self.shows_deviations { ("  Standard ", " deviation ") } else { ("", "") };
        let counts = format!("{:>width$} {:>width$}", "#Call", "#Subrs");
        let gap = " ".repeat(counts.len());
        let lines = if self.is_time {
            format!(
                "%Time    Exclusive    Inclusive {counts}  Inclusive {standard}Name\n\
                 {:14}msec   total msec {gap}  usec/call {deviation}",
                ""
            )
        } else {
            let deviation = if self.shows_deviations { "  deviation " } else { "" };
            format!(
                "%Time   Exclusive   Inclusive {counts} Count/Call {standard}Name\n\
                 {:11}counts total counts {gap}    {deviation}",
                ""
            )
        };
        writeln!(self, "{RULE}\n{lines}\n{RULE}")
    }

    #[inline]
    fn row(&mut self, row: &Figures, name: &[u8], base: f64, width: usize) -> io::Result<()> {
        let out = &mut self.buffer;
        let write_value = |out: &mut Vec<u8>, value| {
            out.push(b' ');
            match (self.is_time, self.options.plain_times) {
                (true, false) => number::clock_time(out, value),
                (true, true) => number::plain_time(out, value),
                (false, _) => number::general(out, 11, 4, value),
            }
        };
        let has_value = row.inclusive > 0.0;
        if has_value {
            number::fixed(out, 5, 1, row.inclusive / base * 100.0);
            let start = out.len();
            write_value(out, row.exclusive);
            // Most rows are of timers that call no other, and repeat the value.
            match out[start..].try_into() {
                Ok::<[u8; 13], _>(same) if row.inclusive == row.exclusive => {
                    out.extend_from_slice(&same)
                }
                _ => write_value(out, row.inclusive),
            }
        } else {
            out.extend_from_slice(b"  0.0            0            0");
        }
        for count in [row.calls, row.subrs] {
            out.push(b' ');
            number::count(out, width, count);
        }
        out.push(b' ');
        number::fixed(
            out,
            10,
            0,
            if has_value { per_call(row.inclusive, row).unwrap_or(0.0) } else { 0.0 },
        );
        if self.shows_deviations {
            out.push(b' ');
            number::general(out, 10, 4, row.deviation());
        }
        out.push(b' ');
        out.extend_from_slice(name);
        if row.is_throttled {
            out.extend_from_slice(b" [THROTTLED]");
        }
        if row.is_open {
            out.extend_from_slice(b" [OPEN]");
        }
        out.push(b'\n');
        self.spill()
    }

    /// Prints user events in the order of their names; those of one name become one.
    pub fn events(
        &mut self,
        title: &str,
        mut events: Vec<(Box<[u8]>, ValueStats)>,
    ) -> io::Result<()> {
        events.retain(|(_, stats)| stats.count > 0);
        events.sort_by(|a, b| a.0.cmp(&b.0));
        let heading = "NumSamples   MaxValue   MinValue  MeanValue  Std. Dev.  Event Name";
        writeln!(self, "{RULE}\n\n{title}\n{RULE}\n{heading}\n{RULE}")?;
        for same in events.chunk_by(|a, b| a.0 == b.0) {
            let mut stats = ValueStats::default();
            same.iter().for_each(|(_, part)| stats.merge(part));
            let out = &mut self.buffer;
            match stats.count {
                ..1_000_000 => number::general(out, 10, 4, stats.count as f64),
                count => write!(out, "{count:10}")?,
            }
            for value in [stats.max, stats.min, stats.mean, stats.deviation()] {
                out.push(b' ');
                number::general(out, 10, 4, value);
            }
            self.write_all(&[b"  ", &*same[0].0, b"\n"].concat())?;
        }
        writeln!(self, "{RULE}")
    }
}

fn per_call(value: f64, row: &Figures) -> Option<f64> {
    (row.calls > 0.0).then(|| value / row.calls)
}

/// The rows beyond `-n` as one timer. They may call each other, so their inclusive values cannot
/// be added: the row shows the time spent in them alone.
fn others<'a>(rows: impl Iterator<Item = &'a Figures>, base: f64) -> Figures {
    let mut sum = Figures::default();
    rows.for_each(|row| sum.add(row));
    Figures { inclusive: sum.exclusive.min(base), is_open: false, is_throttled: false, ..sum }
}

fn count_width<'a>(rows: impl Iterator<Item = &'a Figures>) -> usize {
    let is_wide = |count: &f64| *count >= 10u64.pow(COUNT_WIDTH as u32) as f64;
    let wide = rows.map(|row| row.calls.max(row.subrs)).filter(is_wide).fold(0.0, f64::max);
    COUNT_WIDTH.max((wide as u64).max(1).ilog10() as usize + 1)
}

/// Fills `order` with the rows to show. Ties are in the order of their names, also under `-r`.
fn sort(order: &mut Vec<(u64, u32)>, table: &Table, names: &Names, options: &Options) {
    let key = |row: &Figures| {
        let value = match options.sort {
            SortKey::Inclusive => row.inclusive,
            SortKey::Exclusive => row.exclusive,
            SortKey::InclusivePerCall => per_call(row.inclusive, row).unwrap_or(0.0),
            SortKey::ExclusivePerCall => per_call(row.exclusive, row).unwrap_or(0.0),
            SortKey::Calls => row.calls,
            SortKey::Subrs => row.subrs,
            SortKey::Deviation => row.deviation(),
        };
        // The bits of a float, changed so that they order as integers.
        let bits = (value + 0.0).to_bits();
        let rising = if value < 0.0 { !bits } else { bits | 1 << 63 };
        if options.rising { rising } else { !rising }
    };
    order.clear();
    order.extend(
        table.rows.iter().zip(0..).filter(|(row, _)| row.is_shown()).map(|(row, i)| (key(row), i)),
    );
    // Tied rows stay in index order, which is also the order of their names in memory and so is
    // fast to read.
    order.sort_unstable();
    for tied in order.chunk_by_mut(|a, b| a.0 == b.0).filter(|tied| tied.len() > 1) {
        tied.sort_by_key(|&(_, index)| &names[table.rows[index as usize].name]);
    }
}

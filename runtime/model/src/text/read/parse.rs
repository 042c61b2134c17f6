//! Parses one text profile without copying it. A count in the file never decides the size of an
//! allocation, so a damaged file cannot exhaust memory.

use memchr::memchr;

use super::attributes;
use super::rows::{TimerLine, event_line, numbers, timer_line, usual_timer_line};
use crate::text::metadata;
use crate::{Metric, Unit, ValueStats};

/// What a file's first two lines say.
#[derive(Debug)]
pub struct Header<'a> {
    /// What the values measure. In the file, times are in microseconds.
    pub metric: Metric,
    /// Whether rows have the old `SumExclSqr` column.
    pub has_squares: bool,
    /// The id of our run that wrote the file; `None` for another tool's. Only ours have escapes.
    pub run_id: Option<String>,
    /// Whether we wrote the file from a process that had not finished.
    pub partial: bool,
    /// The share of the time that the metric was counted, if we wrote the file from an estimate.
    pub counted: Option<f64>,
    pub(super) metadata: &'a [u8],
}

/// Receives the parts of a file, in the file's order.
pub trait Visitor {
    /// The header.
    fn header(&mut self, header: &Header);
    /// A timer's row.
    fn timer(&mut self, line: &TimerLine);
    /// A user event's row.
    fn event(&mut self, name: &[u8], stats: ValueStats);
}

/// The first thing that is wrong with a file.
#[derive(Debug, PartialEq)]
pub(super) struct Damage {
    pub line: usize,
    pub cause: String,
}

/// Goes through a file's lines, and remembers the first damage.
#[derive(Clone)]
pub(super) struct Parser<'a> {
    rest: &'a [u8],
    line: usize,
    damage: Option<(usize, &'static str)>,
    declared_timers: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(file: &'a [u8]) -> Self {
        Self { rest: file, line: 0, damage: None, declared_timers: 0 }
    }

    /// The next line that is not blank, trimmed.
    #[inline]
    fn next_line(&mut self) -> Option<&'a [u8]> {
        while !self.rest.is_empty() {
            let end = memchr(b'\n', self.rest).map_or(self.rest.len(), |at| at + 1);
            let line;
            (line, self.rest) = self.rest.split_at(end);
            self.line += 1;
            let line = line.trim_ascii();
            if !line.is_empty() {
                return Some(line);
            }
        }
        None
    }

    /// Takes the next line if it is a comment.
    fn next_comment(&mut self) -> Option<&'a [u8]> {
        let mut ahead = self.clone();
        let line = ahead.next_line().filter(|line| line.starts_with(b"#"))?;
        *self = ahead;
        Some(line)
    }

    fn note(&mut self, cause: &'static str) {
        self.damage.get_or_insert((self.line, cause));
    }

    /// Reads the header.
    pub(super) fn header(&mut self) -> Result<Header<'a>, Damage> {
        let first =
            self.next_line().ok_or(Damage { line: 1, cause: "the file is empty".into() })?;
        let Some((count, kind)) = count_of(first, "templated_functions") else {
            let cause = "this is no TAU profile, which starts with `N templated_functions`".into();
            return Err(Damage { line: self.line, cause });
        };
        self.declared_timers = count;
        let second = self.next_comment().unwrap_or_default();
        let (columns, metadata) = second.split_at(memchr(b'<', second).unwrap_or(second.len()));
        let mut columns = columns.split(u8::is_ascii_whitespace);
        let mut header = Header {
            metric: metric_of(kind),
            has_squares: columns.any(|word| word.eq_ignore_ascii_case(b"SumExclSqr")),
            run_id: crate::text::run_id_of(metadata),
            partial: false,
            counted: None,
            metadata,
        };
        if header.run_id.is_some() {
            header.read_own_attributes();
        }
        Ok(header)
    }

    /// Reads all that follows the header. A malformed row is skipped, so that the rest is shown.
    pub(super) fn body(mut self, header: &Header, visitor: &mut impl Visitor) -> Option<Damage> {
        let miscount = self.timers(header.has_squares, visitor).or_else(|| self.events(visitor));
        let malformed = self.damage.map(|(line, cause)| Damage { line, cause: cause.to_owned() });
        malformed.or(miscount.map(|cause| Damage { line: self.line, cause }))
    }

    fn timers(&mut self, has_squares: bool, visitor: &mut impl Visitor) -> Option<String> {
        let (mut found, declared) = (0, self.declared_timers);
        loop {
            while !has_squares && let Some((row, rest)) = usual_timer_line(self.rest) {
                visitor.timer(&row);
                (self.rest, self.line, found) = (rest, self.line + 1, found + 1);
            }
            let Some(line) = self.next_line() else { break };
            if let Some((row, single_calls)) = timer_line(line, has_squares) {
                visitor.timer(&row);
                found += 1;
                self.skip_unquoted(single_calls);
            } else if let Some((aggregates, _)) = count_of(line, "aggregates") {
                (0..aggregates).map_while(|_| self.next_line()).for_each(drop);
                let cause =
                    || format!("{found} timers are listed, but the first line says {declared}");
                return (found != declared).then(cause);
            } else if self.rest.is_empty() {
                break;
            } else {
                self.note(
                    "a timer's row should be `\"name\" calls subrs excl incl 0 GROUP=\"..\"`",
                );
            }
        }
        Some(format!("the file is cut after {found} of {declared} timers, before `0 aggregates`"))
    }

    /// Skips the per-call lines that old files have after a row.
    #[inline]
    fn skip_unquoted(&mut self, lines: u64) {
        for _ in 0..lines {
            let mut ahead = self.clone();
            if ahead.next_line().and_then(numbers::<2>).is_none() {
                return self.note("fewer single calls follow this row than it says");
            }
            *self = ahead;
        }
    }

    fn events(&mut self, visitor: &mut impl Visitor) -> Option<String> {
        let Some((declared, _)) = count_of(self.next_line()?, "userevents") else {
            return Some("only `N userevents` may follow the aggregates".to_owned());
        };
        self.next_comment();
        let mut found = 0;
        while let Some(line) = self.next_line() {
            match event_line(line) {
                Some((name, stats)) => {
                    visitor.event(name, stats);
                    found += 1;
                }
                None => {
                    self.note("a user event's row should be `\"name\" count max min mean sumsqr`")
                }
            }
        }
        (found != declared)
            .then(|| format!("the file ends after {found} of {declared} user events"))
    }
}

impl Header<'_> {
    fn read_own_attributes(&mut self) {
        /// How many metadata entries to search for our own keys, which are written before all
        /// others.
        const OWN_KEYS: usize = 12;
        for (key, value) in attributes::of(self.metadata).take(OWN_KEYS) {
            match &*key {
                metadata::METRIC => self.metric.name = value.into_owned(),
                metadata::PARTIAL => self.partial = value == "yes",
                metadata::COUNTED => {
                    self.counted = value.parse().ok().filter(|share| (0.0..1.0).contains(share))
                }
                metadata::UNIT => {
                    let mut units = [Unit::Nanoseconds, Unit::Count, Unit::Bytes].into_iter();
                    let unit = units.find(|&unit| metadata::unit_name(unit) == value);
                    self.metric.unit = unit.unwrap_or(self.metric.unit);
                }
                _ => {}
            }
        }
    }
}

fn strip_word<'a>(text: &'a [u8], word: &str) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word.as_bytes()).then_some(rest)
}

/// The count of a line such as `3 userevents`, and what follows the word.
fn count_of<'a>(line: &'a [u8], word: &str) -> Option<(usize, &'a [u8])> {
    let (count, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace)?);
    Some((str::from_utf8(count).ok()?.parse().ok()?, strip_word(rest.trim_ascii(), word)?))
}

/// The metric that the end of `templated_functions...` names.
fn metric_of(kind: &[u8]) -> Metric {
    let name = match strip_word(kind, "_MULTI_") {
        Some(name) => String::from_utf8_lossy(name).into_owned(),
        None if strip_word(kind, "_hw_counters").is_some() => "COUNTER".to_owned(),
        None => return Metric::time(),
    };
    metric_named(name)
}

/// The metric that TAU calls so. A ratio or product that ParaProf has derived is no time.
pub fn metric_named(name: String) -> Metric {
    let is_time = name.to_ascii_lowercase().contains("time") && !name.contains(['/', '*']);
    Metric { name, unit: if is_time { Unit::Nanoseconds } else { Unit::Count } }
}

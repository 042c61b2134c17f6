//! The syntax of the rows of timers and user events.

use memchr::{memchr2, memrchr};

use crate::{Spread, ValueStats};

/// A timer's row, in the file's own units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimerLine<'a> {
    /// The name, with its source place or call path.
    pub name: &'a [u8],
    /// The groups, with their separators.
    pub groups: &'a [u8],
    /// The number of calls.
    pub calls: f64,
    /// The number of calls that those made.
    pub subrs: f64,
    /// The value without callees.
    pub exclusive: f64,
    /// The value with callees.
    pub inclusive: f64,
    sum_of_squares: Option<f64>,
}

impl<'a> TimerLine<'a> {
    /// A row with these calls, calls made, exclusive and inclusive value.
    pub fn new(name: &'a [u8], groups: &'a [u8], figures: [f64; 4]) -> Self {
        let [calls, subrs, exclusive, inclusive] = figures;
        Self { name, groups, calls, subrs, exclusive, inclusive, sum_of_squares: None }
    }

    /// How the exclusive value varies between calls, if the file says.
    pub fn spread(&self) -> Option<Spread> {
        let sum = self.sum_of_squares.filter(|_| self.calls >= 1.0)?;
        let mean = self.exclusive / self.calls;
        let squares = squares_about(mean, self.calls, sum);
        Some(Spread { count: self.calls as u64, mean, squares, range: None })
    }
}

/// The sum of squared distances from the mean. The file gives the sum of squares to 16 digits, so a
/// difference in the last two digits is treated as rounding and gives 0.
fn squares_about(mean: f64, count: f64, sum_of_squares: f64) -> f64 {
    let squares = sum_of_squares - mean * mean * count;
    if squares <= sum_of_squares * 1e-14 { 0.0 } else { squares }
}

/// Splits a line at its first and last quote: nothing in a name is escaped.
fn quoted(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = line.strip_prefix(b"\"")?;
    let end = memrchr(b'"', line)?;
    Some((&line[..end], &line[end + 1..]))
}

/// Splits `GROUP="..."` off the end of a row.
fn without_groups(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let Some(line) = line.strip_suffix(b"\"") else { return Some((line, b"")) };
    let start = memrchr(b'"', line)?;
    let (rest, word) = line[..start].split_last_chunk::<6>()?;
    word.eq_ignore_ascii_case(b"GROUP=").then(|| (rest, &line[start + 1..]))
}

/// A timer's row, and how many lines on single calls follow it.
pub(super) fn timer_line(line: &[u8], has_squares: bool) -> Option<(TimerLine<'_>, u64)> {
    let (line, groups) = without_groups(line)?;
    let (name, figures) = quoted(line)?;
    let ([calls, subrs, exclusive, inclusive], sum_of_squares, single_calls) = if has_squares {
        let [first @ .., squares, single_calls] = numbers::<6>(figures)?;
        (first, Some(squares), single_calls)
    } else {
        let [first @ .., single_calls] = numbers::<5>(figures)?;
        (first, None, single_calls)
    };
    let is_sound =
        calls >= 0.0 && subrs >= 0.0 && (calls + subrs + exclusive + inclusive).is_finite();
    let row = TimerLine { name, groups, calls, subrs, exclusive, inclusive, sum_of_squares };
    is_sound.then_some((row, single_calls as u64))
}

pub(super) fn event_line(line: &[u8]) -> Option<(&[u8], ValueStats)> {
    let (name, figures) = quoted(line)?;
    Some((name, event_stats(numbers(figures)?)?))
}

/// A user event's count, maximum, minimum, mean and sum of squares, unless the count is impossible.
pub fn event_stats([count, max, min, mean, sum_of_squares]: [f64; 5]) -> Option<ValueStats> {
    let squares = if min == max { 0.0 } else { squares_about(mean, count, sum_of_squares) };
    let stats = ValueStats { count: count.round() as u64, min, max, mean, squares };
    (count >= 0.0).then_some(stats)
}

/// Exactly `N` numbers.
pub(super) fn numbers<const N: usize>(text: &[u8]) -> Option<[f64; N]> {
    let mut words = str::from_utf8(text).ok()?.split_ascii_whitespace();
    let mut values = [0.0; N];
    for value in &mut values {
        *value = words.next()?.parse().ok()?;
    }
    words.next().is_none().then_some(values)
}

/// A fast path for [`timer_line`], which reads each byte once. Returns the row that `text` starts
/// with, and the text after that line. It handles only the usual spelling: no quote in the name,
/// single spaces and plain decimals.
#[inline(always)]
pub(super) fn usual_timer_line(text: &[u8]) -> Option<(TimerLine<'_>, &[u8])> {
    let (name, text) = until_quote(text.strip_prefix(b"\"")?)?;
    let (calls, text) = decimal(text)?;
    let (subrs, text) = decimal(text)?;
    let (exclusive, text) = decimal(text)?;
    let (inclusive, text) = decimal(text)?;
    let (groups, text) = until_quote(text.strip_prefix(b" 0 GROUP=\"")?)?;
    let rest = text.strip_prefix(b" \n").or_else(|| text.strip_prefix(b"\n"))?;
    Some((
        TimerLine { name, groups, calls, subrs, exclusive, inclusive, sum_of_squares: None },
        rest,
    ))
}

/// What is before and after the first quote, if that is on this line.
#[inline(always)]
fn until_quote(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (before, rest) = text.split_at(memchr2(b'"', b'\n', text)?);
    Some((before, rest.strip_prefix(b"\"")?))
}

const POWERS: [u64; 9] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The number after the space that `text` starts with, and the rest. With at most 15 digits, both
/// sides of the division are exact, so the result is rounded correctly.
#[inline(always)]
fn decimal(text: &[u8]) -> Option<(f64, &[u8])> {
    let (mut value, mut length, mut rest) = digits(text.strip_prefix(b" ")?)?;
    if length == 8 && rest.first()?.is_ascii_digit() {
        let (low, more, after) = digits(rest)?;
        (value, length, rest) = (value * POWERS[more] + low, length + more, after);
    }
    let Some(fraction) = rest.strip_prefix(b".") else { return Some((value as i64 as f64, rest)) };
    let (low, decimals, rest) = digits(fraction).filter(|&(_, more, _)| length + more <= 15)?;
    Some(((value * POWERS[decimals] + low) as f64 / POWERS[decimals] as f64, rest))
}

/// Reads the one to eight digits that `text` starts with, and returns their value, their number and
/// the rest. All eight bytes are handled at once, because the end of a loop would be mispredicted
/// for every number.
#[inline(always)]
fn digits(text: &[u8]) -> Option<(u64, usize, &[u8])> {
    const EACH: u64 = u64::MAX / 0xff;
    let bytes = u64::from_le_bytes(*text.first_chunk()?) ^ (EACH * u64::from(b'0'));
    let above_nine = (bytes.wrapping_add(EACH * 0x76) | bytes) & (EACH * 0x80);
    let length = above_nine.trailing_zeros() as usize / 8;
    let ones = bytes.checked_shl(64 - 8 * length as u32)?;
    let pairs = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, length, &text[length..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default()
        })]

        #[test]
        fn the_usual_row_reads_as_any_other(
            name in "[a \"]{0,2}",
            figures in r"( [0-9]{1,7}){3} [0-9]{1,18}(\.[0-9]{0,10})?[/:E]{0,1}",
        ) {
            let line = format!("\"{name}\"{figures} 0 GROUP=\"A|B\"");
            let general = timer_line(line.as_bytes(), false).map(|(row, _)| row);
            let text = format!("{line} \nnext");
            match usual_timer_line(text.as_bytes()) {
                Some((row, rest)) => prop_assert_eq!((Some(row), rest), (general, &b"next"[..])),
                None => {
                    let last = figures.rsplit(' ').next().unwrap();
                    let is_plain = last.len() < 10 && !last.ends_with(['.', '/', ':', 'E']);
                    prop_assert!(name.contains('"') || !is_plain);
                }
            }
        }
    }
}

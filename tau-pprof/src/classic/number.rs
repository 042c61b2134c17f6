//! Numbers as C's `printf` writes them, right-aligned.
//!
//! A large job has millions of rows, and `std`'s exact formatting would take most of the time. So
//! values are rounded in floating point, and left to `std` only when they are huge or so near a
//! tie that the result could differ.

use std::io::Write;

const POWERS: [f64; 16] = {
    let (mut powers, mut i) = ([1.0; 16], 1);
    while i < powers.len() {
        powers[i] = powers[i - 1] * 10.0;
        i += 1;
    }
    powers
};

const PAIRS: [[u8; 2]; 100] = {
    let (mut pairs, mut i) = ([[0; 2]; 100], 0);
    while i < pairs.len() {
        pairs[i] = [b'0' + (i / 10) as u8, b'0' + (i % 10) as u8];
        i += 1;
    }
    pairs
};

/// The widest column.
pub(super) const WIDEST: usize = 20;

/// Writes text from right to left, over spaces.
struct Backwards<'a> {
    field: &'a mut [u8],
    start: usize,
}

impl Backwards<'_> {
    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        self.start -= 1;
        self.field[self.start] = byte;
    }

    /// Writes the last `count` digits of `value`, and gives the rest.
    #[inline(always)]
    fn digits(&mut self, mut value: u64, count: usize) -> u64 {
        for _ in 0..count {
            self.byte(b'0' + (value % 10) as u8);
            value /= 10;
        }
        value
    }

    #[inline(always)]
    fn whole(&mut self, mut value: u64) {
        while value >= 100 {
            self.start -= 2;
            self.field[self.start..][..2].copy_from_slice(&PAIRS[(value % 100) as usize]);
            value /= 100;
        }
        let [tens, ones] = PAIRS[value as usize];
        self.byte(ones);
        self.byte(if value < 10 { b' ' } else { tens });
        self.start += usize::from(value < 10);
    }

    /// Writes `value` with a point before its last `decimals` digits.
    #[inline(always)]
    fn decimal(&mut self, value: u64, decimals: usize) {
        let whole = self.digits(value, decimals);
        if decimals > 0 {
            self.byte(b'.');
        }
        self.whole(whole);
    }
}

/// Appends what `write` writes, in at least `width` bytes. It may write [`WIDEST`] bytes.
#[inline(always)]
fn aligned(out: &mut Vec<u8>, width: usize, write: impl Fn(&mut Backwards)) {
    let mut field = [b' '; 2 * WIDEST + 1];
    let mut text = Backwards { field: &mut field, start: WIDEST + 1 };
    write(&mut text);
    let length = (WIDEST + 1 - text.start).max(width);
    // A copy of constant size needs no call.
    out.extend_from_slice(&field[WIDEST + 1 - length..][..WIDEST]);
    out.truncate(out.len() - (WIDEST - length));
}

/// The nearest whole number, unless the error of one multiplication could change it.
#[inline(always)]
fn rounded(value: f64) -> Option<u64> {
    let whole = (value + 0.5) as i64;
    let is_safe = (0.0..1e12).contains(&value) && (value - whole as f64).abs() < 0.499;
    is_safe.then_some(whole as u64)
}

/// `%W.Df`.
#[inline(always)]
pub(super) fn fixed(out: &mut Vec<u8>, width: usize, decimals: usize, value: f64) {
    match rounded(value * POWERS[decimals]) {
        Some(digits) => aligned(out, width, |text| text.decimal(digits, decimals)),
        None => exact_fixed(out, width, decimals, value),
    }
}

#[cold]
fn exact_fixed(out: &mut Vec<u8>, width: usize, decimals: usize, value: f64) {
    let _ = write!(out, "{value:width$.decimals$}");
}

/// `%W.PG`: `precision` significant digits without trailing zeros, and an exponent if need be.
#[inline]
pub(super) fn general(out: &mut Vec<u8>, width: usize, precision: usize, value: f64) {
    let least = POWERS[precision - 1];
    let decimals = (0..precision + 4).find(|&decimals| value * POWERS[decimals] >= least);
    let digits = decimals.and_then(|decimals| rounded(value * POWERS[decimals]));
    match (digits.filter(|&digits| (digits as f64) < POWERS[precision]), decimals) {
        (Some(mut digits), Some(mut decimals)) => {
            while decimals > 0 && digits % 10 == 0 {
                (digits, decimals) = (digits / 10, decimals - 1);
            }
            aligned(out, width, |text| text.decimal(digits, decimals));
        }
        _ if value == 0.0 => aligned(out, width, |text| text.whole(0)),
        _ => drop(write!(out, "{:>width$}", exact_general(precision, value))),
    }
}

#[cold]
fn exact_general(precision: usize, value: f64) -> String {
    let scientific = format!("{value:.*E}", precision - 1);
    let Some((mantissa, exponent)) = scientific.split_once('E') else {
        return scientific.to_uppercase();
    };
    let exponent: i32 = exponent.parse().unwrap_or(0);
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    if (-4..precision as i32).contains(&exponent) {
        trimmed(&format!("{value:.*}", (precision as i32 - 1 - exponent) as usize))
    } else {
        format!("{}E{exponent:+03}", trimmed(mantissa))
    }
}

/// A count: `%WG`, but with all its digits from a million up.
#[inline(always)]
pub(super) fn count(out: &mut Vec<u8>, width: usize, value: f64) {
    let whole = value as i64;
    if whole as f64 == value && (0..i64::MAX).contains(&whole) {
        aligned(out, width, |text| text.whole(whole as u64));
    } else if value < 999_999.5 {
        general(out, width, 6, value);
    } else {
        exact_fixed(out, width, usize::from(value < 1e8), value);
    }
}

const TIME_WIDTH: usize = 12;

/// Microseconds as `h:mm:ss.mmm`, `s,mmm` or milliseconds, which TAU cuts rather than rounds.
#[inline(always)]
pub(super) fn clock_time(out: &mut Vec<u8>, microseconds: f64) {
    if !(1e3..1e18).contains(&microseconds) {
        return general(out, TIME_WIDTH, 3, microseconds / 1e3);
    }
    let milliseconds = microseconds as i64 as u64 / 1000;
    let (seconds, minutes) = (milliseconds / 1000, milliseconds / 60_000);
    aligned(out, TIME_WIDTH, |text| {
        if seconds == 0 {
            return text.whole(milliseconds);
        }
        text.digits(milliseconds, 3);
        if minutes == 0 {
            text.byte(b',');
            return text.whole(seconds);
        }
        text.byte(b'.');
        text.digits(seconds % 60, 2);
        text.byte(b':');
        if minutes < 60 {
            return text.whole(minutes);
        }
        text.digits(minutes % 60, 2);
        text.byte(b':');
        text.whole(minutes / 60);
    });
}

/// Microseconds as milliseconds, with decimals below 100.
pub(super) fn plain_time(out: &mut Vec<u8>, microseconds: f64) {
    let decimals = [1e5, 1e4, 1e3].iter().filter(|&&limit| microseconds < limit).count();
    fixed(out, TIME_WIDTH, decimals, microseconds / 1e3);
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn text(write: impl Fn(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        write(&mut out);
        String::from_utf8(out).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000, rng_seed: RngSeed::Fixed(1), ..Default::default()
        })]

        /// Few digits make ties, and powers of ten, common.
        #[test]
        fn the_short_cuts_equal_exact_formatting(
            digits in prop_oneof![-20..20_000i64, 99_940..100_060i64, any::<i64>()],
            exponent in -12..12i32,
            precision in 3..7usize,
        ) {
            let value: f64 = format!("{digits}e{exponent}").parse().unwrap();
            let exact = format!("{:>10}", exact_general(precision, value));
            prop_assert_eq!(text(|out| general(out, 10, precision, value)), exact);
            let decimals = precision - 3;
            prop_assert_eq!(text(|out| fixed(out, 5, decimals, value)), format!("{value:5.decimals$}"));
        }
    }

    #[test]
    fn general_is_cs() {
        for (value, expected) in [
            (2_469_130.0, "2.469E+06"),
            (9999.5, "1E+04"),
            (0.000_123_45, "0.0001234"),
            (0.000_04, "4E-05"),
            (-0.5, "-0.5"),
            (1e100, "1E+100"),
            (f64::INFINITY, "INF"),
        ] {
            assert_eq!(text(|out| general(out, 0, 4, value)), expected);
        }
    }

    #[test]
    fn counts_keep_their_digits() {
        for (value, expected) in [
            (0.333_333_33, "0.333333"),
            (1_234_567.0, "1234567"),
            (1_234_567.5, "1234567.5"),
            (1e19, "10000000000000000000"),
        ] {
            assert_eq!(text(|out| count(out, 0, value)), expected);
        }
    }

    #[test]
    fn times_are_cut_to_milliseconds() {
        for (value, expected) in [
            (481.0, "0.481"),
            (999.6, "1"),
            (1999.0, "1"),
            (59_999_999.0, "59,999"),
            (6e7, "1:00.000"),
            (3.6e9, "1:00:00.000"),
            (9.99e17, "277500000:00:00.000"),
        ] {
            assert_eq!(text(|out| clock_time(out, value)), format!("{expected:>12}"));
        }
    }
}

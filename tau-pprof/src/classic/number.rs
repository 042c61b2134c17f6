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

/// Up to 16 bytes of right-aligned text in a register, the leftmost in the lowest byte. Numbers
/// differ in length unpredictably, so it is built without loops or branches on the length.
#[derive(Clone, Copy)]
struct Field(u128);

const SPACES: u128 = u128::from_le_bytes([b' '; 16]);

/// `value` in eight bytes, of which `least` or more are digits. It is split into halves, quarters and
/// eighths, each step dividing all parts at once by a multiplication.
#[inline(always)]
fn eight_bytes(value: u64, least: usize) -> u64 {
    let halves = (value / 10_000) | ((value % 10_000) << 32);
    let hundreds = ((halves * 10_486) >> 20) & 0x7f_0000_007f;
    let quarters = hundreds | ((halves - 100 * hundreds) << 16);
    let tens = ((quarters * 103) >> 10) & 0x000f_000f_000f_000f;
    let digits = tens | ((quarters - 10 * tens) << 8);
    let blank_bits = (digits | (1 << (64 - 8 * least))).trailing_zeros() & !7;
    digits + SPACES as u64 + (u64::from_le_bytes([b'0' - b' '; 8]) << blank_bits)
}

impl Field {
    /// A value below 10^16, with zeros before it up to `least` digits.
    #[inline(always)]
    fn digits(value: u64, least: usize) -> Self {
        let [left, right] = match value {
            ..100_000_000 if least <= 8 => [SPACES as u64, eight_bytes(value, least)],
            _ => [
                eight_bytes(value / 100_000_000, least.max(9) - 8),
                eight_bytes(value % 100_000_000, 8),
            ],
        };
        Self(u128::from(left) | (u128::from(right) << 64))
    }

    /// Puts `separator` before the last `places` bytes.
    #[inline(always)]
    fn insert(self, places: usize, separator: u8) -> Self {
        let left = u128::MAX >> (8 * places);
        Self(
            (self.0 & !left)
                | (u128::from(separator) << (120 - 8 * places))
                | ((self.0 & left) >> 8),
        )
    }

    /// `value` with a point before its last `decimals` digits.
    #[inline(always)]
    fn decimal(value: u64, decimals: usize) -> Self {
        let digits = Self::digits(value, decimals + 1);
        if decimals == 0 { digits } else { digits.insert(decimals, b'.') }
    }

    /// Appends the text in at least `width` bytes, which may be up to 16.
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>, width: usize) {
        let (bytes, unused) = (self.0.to_le_bytes(), 16 - width);
        if unused == 0 || bytes[unused - 1] == b' ' {
            out.extend_from_slice(&bytes[unused..]);
        } else {
            out.extend_from_slice(bytes.trim_ascii_start());
        }
    }
}

/// The nearest whole number, unless the error of one multiplication could change it.
#[inline(always)]
fn rounded(value: f64) -> Option<u64> {
    /// A float this large has no bits for a fraction, so adding it rounds.
    const WHOLE: f64 = (1u64 << 52) as f64;
    let sum = value + WHOLE;
    let is_safe = (0.0..1e12).contains(&value) && (value - (sum - WHOLE)).abs() < 0.499;
    is_safe.then(|| sum.to_bits() - WHOLE.to_bits())
}

/// `%W.Df`.
#[inline(always)]
pub(super) fn fixed(out: &mut Vec<u8>, width: usize, decimals: usize, value: f64) {
    match rounded(value * POWERS[decimals]) {
        Some(digits) => Field::decimal(digits, decimals).put(out, width),
        None => exact_fixed(out, width, decimals, value),
    }
}

#[cold]
fn exact_fixed(out: &mut Vec<u8>, width: usize, decimals: usize, value: f64) {
    let _ = write!(out, "{value:width$.decimals$}");
}

/// `%W.PG`: `precision` significant digits without trailing zeros, and an exponent if need be.
#[inline(always)]
pub(super) fn general(out: &mut Vec<u8>, width: usize, precision: usize, value: f64) {
    let is_short = |power: &&f64| value * **power < POWERS[precision - 1];
    let mut decimals = POWERS[..precision + 4].iter().filter(is_short).count();
    match rounded(value * POWERS[decimals]) {
        Some(mut digits) if decimals < precision + 4 && digits < POWERS[precision] as u64 => {
            while decimals > 0 && digits % 10 == 0 {
                (digits, decimals) = (digits / 10, decimals - 1);
            }
            Field::decimal(digits, decimals).put(out, width);
        }
        _ if value == 0.0 => Field::digits(0, 1).put(out, width),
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

/// The width of a column of counts, unless one needs more.
pub(super) const COUNT_WIDTH: usize = 11;

/// A count: `%WG`, but with all its digits from a million up.
#[inline(always)]
pub(super) fn count(out: &mut Vec<u8>, width: usize, value: f64) {
    match rounded(value).filter(|&whole| whole as i64 as f64 == value && width == COUNT_WIDTH) {
        Some(whole) => Field::digits(whole, 1).put(out, COUNT_WIDTH),
        None => unusual_count(out, width, value),
    }
}

#[cold]
fn unusual_count(out: &mut Vec<u8>, width: usize, value: f64) {
    if value < 999_999.5 {
        let _ = write!(out, "{:>width$}", exact_general(6, value));
    } else {
        exact_fixed(out, width, usize::from(value < 1e8 && value.fract() != 0.0), value);
    }
}

const TIME_WIDTH: usize = 12;

/// Microseconds as `h:mm:ss.mmm`, `s,mmm` or milliseconds, which TAU cuts rather than rounds.
#[inline(always)]
pub(super) fn clock_time(out: &mut Vec<u8>, microseconds: f64) {
    if !(1e3..1e15).contains(&microseconds) {
        return general(out, TIME_WIDTH, 3, microseconds / 1e3);
    }
    let milliseconds = microseconds as i64 as u64 / 1000;
    let field = match milliseconds {
        ..1000 => Field::digits(milliseconds, 1),
        1000..60_000 => Field::digits(milliseconds, 1).insert(3, b','),
        _ => {
            let (hours, minutes) = (milliseconds / 3_600_000, milliseconds / 60_000 % 60);
            let digits = hours * 10_000_000 + minutes * 100_000 + milliseconds % 60_000;
            let field = Field::digits(digits, 1).insert(3, b'.').insert(6, b':');
            if hours == 0 { field } else { field.insert(9, b':') }
        }
    };
    field.put(out, TIME_WIDTH);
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
            (9.99e14, "277500:00:00.000"),
        ] {
            assert_eq!(text(|out| clock_time(out, value)), format!("{expected:>12}"));
        }
    }
}

//! The values of settings, as the runtime and the tools both read them.

use std::time::Duration;

/// On or off, in any letter case.
pub fn switch(word: &str) -> Option<bool> {
    let among = |words: [&str; 4]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
    let on = among(["1", "on", "yes", "true"]);
    (on || among(["0", "off", "no", "false"])).then_some(on)
}

/// A number that is not negative.
pub fn number(word: &str) -> Option<f64> {
    word.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

/// Reads a number followed by one of `units`, and multiplies it by that unit's factor.
fn with_unit(word: &str, units: &[(&str, f64)]) -> Option<f64> {
    units.iter().find_map(|(unit, factor)| Some(number(word.strip_suffix(unit)?)? * factor))
}

/// The bytes in a size in lower case, such as `200m` or `16 kib`.
pub fn size(word: &str) -> Option<u64> {
    let units = [("k", 10), ("m", 20), ("g", 30), ("t", 40), ("", 0)];
    let word = word.trim_end_matches('b').trim_end_matches('i');
    with_unit(word, &units.map(|(unit, bits)| (unit, 2f64.powi(bits)))).map(|bytes| bytes as u64)
}

/// The nanoseconds in a time with its unit, such as `1.5ms` or `7d`.
pub fn nanoseconds(word: &str) -> Option<u64> {
    const UNITS: [(&str, f64); 9] = [
        ("ns", 1.0),
        ("us", 1e3),
        ("µs", 1e3),
        ("ms", 1e6),
        ("s", 1e9),
        ("min", 6e10),
        ("m", 6e10),
        ("h", 3.6e12),
        ("d", 8.64e13),
    ];
    with_unit(word, &UNITS).map(|time| time.round() as u64)
}

/// A time of a millisecond or more, in seconds if it has no unit.
pub fn period(word: &str) -> Option<Duration> {
    let time = nanoseconds(word).or_else(|| Some((number(word)? * 1e9) as u64))?;
    (time >= 1_000_000).then(|| Duration::from_nanos(time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_times_take_the_usual_units() {
        for word in ["200m", "200mb", "200 mib", "204800k", "209715200"] {
            assert_eq!(size(word), Some(200 << 20), "{word}");
        }
        for word in ["90", "90s", "1.5m", "1.5 min", "90000ms"] {
            assert_eq!(period(word), Some(Duration::from_secs(90)), "{word}");
        }
        assert_eq!(nanoseconds("0.5d"), nanoseconds("12h"));
        assert_eq!((size("-1m"), size("m"), period("0s"), period("inf")), (None, None, None, None));
    }
}

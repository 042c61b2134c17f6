//! Figures in the units that people would choose.

use tau_model::Unit;

/// Three significant digits of a number below 1,000.
fn three_digits(value: f64) -> String {
    let decimals = match value.abs() {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

/// `value` in the largest of `units`, each `step` times the one before, that leaves it about 1 or
/// more. Whole numbers of the smallest unit are exact, so they get no decimals.
fn scaled(value: f64, step: f64, units: &[&str]) -> String {
    if !value.is_finite() {
        return "-".to_owned();
    }
    let (mut value, mut unit) = (value, 0);
    while value.abs() >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let whole = value.abs() >= 999.5 || (unit == 0 && value.fract() == 0.0);
    let digits = if whole { grouped(value) } else { three_digits(value) };
    format!("{digits} {}", units[unit]).trim_end().to_owned()
}

fn with_commas(digits: &str) -> String {
    let mut text = String::new();
    for (i, digit) in digits.chars().enumerate() {
        if i > 0 && (digits.len() - i).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

fn grouped(value: f64) -> String {
    let sign = if value <= -0.5 { "-" } else { "" };
    format!("{sign}{}", with_commas(&format!("{:.0}", value.abs())))
}

/// Nanoseconds as `65 ns`, `458 us`, `41.2 s` or `2,710 s`.
pub fn time(nanoseconds: f64) -> String {
    if nanoseconds == 0.0 {
        return "0".to_owned();
    }
    scaled(nanoseconds, 1000.0, &["ns", "us", "ms", "s"])
}

/// Bytes as `512 B` or `1.50 MiB`.
pub fn bytes(bytes: f64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB"])
}

/// An exact count, as `96,000`.
pub fn count(count: u64) -> String {
    with_commas(&count.to_string())
}

/// A number without a unit: whole ones exactly, others to at least three significant digits.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if !size.is_finite() => "-".to_owned(),
        1e15.. => format!("{value:.2e}"),
        size if size >= 999.5 || size.fract() == 0.0 => grouped(value),
        1.0.. => three_digits(value),
        0.1.. => format!("{value:.3}"),
        0.01.. => format!("{value:.4}"),
        _ => format!("{value:.2e}"),
    }
}

/// A value of a metric. Counts from a million up are rounded, as `1.25 G`.
pub fn value(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Nanoseconds => time(value),
        Unit::Bytes => bytes(value),
        Unit::Count if value.abs() < 1e6 => number(value),
        Unit::Count => scaled(value, 1000.0, &["", "k", "M", "G", "T", "P"]),
    }
}

/// A share of 1 as the height of one character.
pub fn bar(share: f64) -> char {
    const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    BARS[((share * 8.0).round() as usize).min(8)]
}

/// A share of 1 as `58.0%`.
pub fn percent(share: f64) -> String {
    if share.is_finite() { format!("{:.1}%", 100.0 * share + 0.0) } else { "-".to_owned() }
}

/// A formatted change, with `+` before it unless it is negative.
pub fn signed(figure: String) -> String {
    if figure.starts_with('-') || figure == "0" { figure } else { format!("+{figure}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_round_into_the_next_unit() {
        for (shown, expected) in [
            (time(0.0), "0"),
            (time(2.25), "2.25 ns"),
            (time(65.0), "65 ns"),
            (time(458_300.0), "458 us"),
            (time(999_600.0), "1.00 ms"),
            (time(9_996_000.0), "10.0 ms"),
            (time(-41.23e9), "-41.2 s"),
            (time(2710.4e9), "2,710 s"),
            (time(f64::NAN), "-"),
            (bytes(0.0), "0 B"),
            (bytes(1_572_864.0), "1.50 MiB"),
            (count(999), "999"),
            (count(u64::MAX), "18,446,744,073,709,551,615"),
            (number(-1234.6), "-1,235"),
            (number(0.25), "0.250"),
            (number(0.000_123), "1.23e-4"),
            (value(1.25e9, Unit::Count), "1.25 G"),
            (value(96_000.0, Unit::Count), "96,000"),
            (percent(0.58), "58.0%"),
            (signed(percent(0.149)), "+14.9%"),
        ] {
            assert_eq!(shown, expected);
        }
    }
}

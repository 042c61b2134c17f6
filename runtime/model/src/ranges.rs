//! Reads and writes lists of ranks, threads and CPUs, such as `0-3,8`. Nothing here allocates.

use std::fmt;
use std::ops::RangeInclusive;

/// Displays numbers in the order given, with consecutive ones joined into ranges.
pub fn list(numbers: impl Iterator<Item = u32> + Clone) -> impl fmt::Display {
    crate::display_with(move |f| {
        let mut numbers = numbers.clone().peekable();
        let runs = std::iter::from_fn(|| {
            let first = numbers.next()?;
            let mut last = first;
            while let Some(next) = numbers.next_if(|&next| Some(next) == last.checked_add(1)) {
                last = next;
            }
            Some(first..=last)
        });
        write(f, runs)
    })
}

/// Writes ranges as they are.
pub fn write(
    f: &mut fmt::Formatter<'_>,
    ranges: impl Iterator<Item = RangeInclusive<u32>>,
) -> fmt::Result {
    for (i, (first, last)) in ranges.map(RangeInclusive::into_inner).enumerate() {
        write!(f, "{}{first}", if i > 0 { "," } else { "" })?;
        if last > first {
            write!(f, "-{last}")?;
        }
    }
    Ok(())
}

/// Each part of a list as a range, or as its text if it is neither a number nor a rising range.
pub fn parse(text: &str) -> impl Iterator<Item = Result<RangeInclusive<u32>, &str>> {
    text.split(',').map(|part| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
            _ => Err(part),
        }
    })
}

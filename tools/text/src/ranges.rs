//! Sets of ranks or threads, written like `0-36,38-63`.

use std::fmt;
use std::str::FromStr;

/// A set of numbers, kept as ranges. It parses from the text that it displays as.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ranges(Vec<(u32, u32)>);

/// The set of these numbers, which may come in any order.
pub fn ranges(numbers: impl IntoIterator<Item = u32>) -> Ranges {
    Ranges::joined(numbers.into_iter().map(|number| (number, number)).collect())
}

impl Ranges {
    fn joined(mut spans: Vec<(u32, u32)>) -> Self {
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self(spans)
    }

    /// Whether `number` is in the set.
    pub fn contains(&self, number: u32) -> bool {
        let candidate = self.0.partition_point(|&(_, last)| last < number);
        self.0.get(candidate).is_some_and(|&(first, _)| first <= number)
    }

    /// How many numbers there are.
    pub fn len(&self) -> u64 {
        self.0.iter().map(|&(first, last)| u64::from(last - first) + 1).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The numbers below `end` that are not in the set.
    pub fn missing_below(&self, end: u32) -> Self {
        let starts = self.0.iter().map(|&(_, last)| last.saturating_add(1));
        let stops = self.0.iter().map(|&(first, _)| first.min(end)).chain([end]);
        let gaps = [0].into_iter().chain(starts).zip(stops).filter(|(start, stop)| start < stop);
        Self(gaps.map(|(start, stop)| (start, stop - 1)).collect())
    }

    /// The first few ranges and how many numbers follow, for a set that may be scattered.
    pub fn brief(&self) -> String {
        const SHOWN: usize = 6;
        match self.0.split_at_checked(SHOWN) {
            Some((first, rest)) if rest.len() > 1 => {
                let more = super::count(Self(rest.to_vec()).len());
                format!("{} and {more} more", Self(first.to_vec()))
            }
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Ranges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        tau_model::ranges::write(f, self.0.iter().map(|&(first, last)| first..=last))
    }
}

impl FromStr for Ranges {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spans = tau_model::ranges::parse(text).map(|span| span.map(|span| span.into_inner()));
        let wrong = |part| format!("{part:?} is neither a number nor a rising range such as 0-36");
        spans.collect::<Result<_, _>>().map(Self::joined).map_err(wrong)
    }
}

#[cfg(feature = "json")]
impl serde::Serialize for Ranges {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_join_parse_and_invert() {
        let ranks = ranges((0..64).rev().filter(|&rank| rank != 37));
        assert_eq!(ranks.to_string(), "0-36,38-63");
        assert_eq!("38-63, 0-20,10-36".parse(), Ok(ranks.clone()));
        assert!(ranks.contains(36) && !ranks.contains(37) && !ranks.contains(64));
        assert_eq!(ranks.missing_below(66).to_string(), "37,64-65");
        assert_eq!(ranks.missing_below(10).to_string(), "");
        assert_eq!(ranges((0..100).step_by(2)).brief(), "0,2,4,6,8,10 and 44 more");
        assert_eq!("0-4294967295".parse::<Ranges>().map(|all| all.len()), Ok(1 << 32));
        for bad in ["", "3-1", "a", "1,,2", "-1"] {
            assert!(bad.parse::<Ranges>().is_err(), "{bad}");
        }
    }
}

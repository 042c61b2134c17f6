//! The settings that ask for samples.

use tau_model::setting;

/// The allowed sizes of the stack copy. A perf record holds less than 64 KiB, and the kernel's
/// frames need room too.
const STACK_KIB: std::ops::RangeInclusive<u64> = 1..=62;

const EVENTS: &str = "CPU_TIME";
const RATE: u64 = 300;
const DEFAULT_STACK_KIB: u64 = 16;

/// What to sample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The list of sources.
    pub events: String,
    /// Samples a second, for the sources that name no rate of their own.
    pub rate: u64,
    /// How many bytes of its stack each sample looks at.
    pub stack: u32,
    /// How many ranks of the job run on this host, and so share its locked memory.
    pub ranks_on_host: u32,
}

impl Request {
    /// Whether it asks for the default source at the default rate.
    pub fn is_default(&self) -> bool {
        self.events == EVENTS && self.rate == RATE
    }

    /// Whether the user has asked for nothing that needs more memory than the defaults do.
    pub fn has_default_cost(&self) -> bool {
        self.is_default() && u64::from(self.stack) <= DEFAULT_STACK_KIB << 10
    }

    /// Reads the `TAU_SAMPLE_` variables, and adds a warning for each that makes no sense.
    pub fn read(variable: impl Fn(&str) -> Option<String>, warnings: &mut Vec<String>) -> Self {
        let mut get = |name: &str, expected: &str, parse: fn(&str) -> Option<u64>| {
            let value = variable(name)?;
            let parsed = parse(value.trim().to_lowercase().as_str());
            if parsed.is_none() {
                warnings.push(format!("{name}={value} is ignored: expected {expected}"));
            }
            parsed
        };
        let rate = get("TAU_SAMPLE_RATE", "a number of samples a second", |word| {
            word.parse().ok().filter(|&rate| rate > 0)
        });
        let stack_kib = get("TAU_SAMPLE_STACK", "a size from 1K to 62K", |word| {
            setting::size(word).map(|bytes| bytes >> 10).filter(|kib| STACK_KIB.contains(kib))
        });
        Self {
            events: variable("TAU_SAMPLE_EVENTS").unwrap_or_else(|| EVENTS.to_owned()),
            rate: rate.unwrap_or(RATE),
            stack: (stack_kib.unwrap_or(DEFAULT_STACK_KIB) << 10) as u32,
            ranks_on_host: tau_system::launcher::ranks_on_host(variable),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, value: &str) -> (Request, Vec<String>) {
        let mut warnings = Vec::new();
        (Request::read(|asked| (asked == name).then(|| value.to_owned()), &mut warnings), warnings)
    }

    #[test]
    fn a_setting_that_makes_no_sense_leaves_the_default_and_a_warning() {
        for word in ["32K", "32 kib", "32768"] {
            assert_eq!(read("TAU_SAMPLE_STACK", word).0.stack, 32 << 10, "{word}");
        }
        for (name, value) in [("TAU_SAMPLE_STACK", "64K"), ("TAU_SAMPLE_RATE", "0")] {
            let (request, warnings) = read(name, value);
            assert_eq!((request.rate, request.stack), (300, 16 << 10));
            assert!(warnings[0].starts_with(&format!("{name}={value} is ignored")));
        }
    }
}

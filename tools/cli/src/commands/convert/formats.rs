//! The formats, and what the command must know of each.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use tau_export::ProfileFormat;
use tau_model::text;
use tau_trace::export::Format;

use Writer::{Otf2, Profile, Stream, TauTrace};

/// What writes a format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    Stream(Format),
    Otf2,
    TauTrace,
    Profile(ProfileFormat),
}

/// A value of `--to`.
#[derive(Clone, Copy)]
pub struct To {
    name: &'static str,
    pub writer: Writer,
    /// What follows the run's name without `-o`; nothing for standard output.
    ending: &'static str,
    help: &'static str,
}

const fn to(name: &'static str, writer: Writer, ending: &'static str, help: &'static str) -> To {
    To { name, writer, ending, help }
}

#[rustfmt::skip]
const ALL: [To; 19] = {
    use {Format::*, ProfileFormat::*};
    [
        to("text", Stream(Text), "", "A line for each event"),
        to("calls", Stream(Calls), "", "A line for each call, with its inclusive and exclusive time and its call stack"),
        to("otf2", Otf2, "-otf2", "An OTF2 archive (a folder)"),
        to("perfetto", Stream(Perfetto), ".pftrace", "Perfetto's protobuf, with arrows and counter tracks"),
        to("chrome", Stream(Chrome), ".json", "Chrome's JSON"),
        to("tau-trace", TauTrace, "-tau-trace", "TAU's merged tau.trc and tau.edf (a folder; or X.trc and X.edf with -o X.trc)"),
        to("dump", Stream(Dump), "", "As tau_convert -dump"),
        to("dumpname", Stream(DumpName), "", "As tau_convert -dumpname: a dump with whole names"),
        to("alog", Stream(Alog), ".alog", "As tau_convert -alog"),
        to("sddf", Stream(Sddf), ".sddf", "As tau_convert -SDDF"),
        to("vampir", Stream(Vampir), ".vampir", "As tau_convert -vampir"),
        to("pv", Stream(Pv), ".pv", "As tau_convert -pv"),
        to("tau-profile", Profile(TauProfile), "-tau-profile", "The profile as TAU's profile.N.C.T files (a folder)"),
        to("folded", Profile(Folded), "", "The profile as folded stacks, for flame graphs"),
        to("speedscope", Profile(Speedscope), ".speedscope.json", "The profile for speedscope"),
        to("pprof", Profile(Pprof), ".pb.gz", "The profile for Google's pprof"),
        to("callgrind", Profile(Callgrind), ".callgrind", "The profile for callgrind's viewers"),
        to("csv", Profile(Csv), "", "The profile as one table"),
        to("parquet", Profile(Parquet), "-parquet", "The profile, and the trace if there is one, as Parquet tables (a folder)"),
    ]
};

impl ValueEnum for To {
    fn value_variants<'a>() -> &'a [Self] {
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name).help(self.help))
    }
}

impl To {
    /// Where it goes without `-o`.
    pub fn default_output(self, run_id: &str) -> PathBuf {
        if self.ending.is_empty() {
            return "-".into();
        }
        let plain = |c: char| if c.is_alphanumeric() || c == '_' || c == '.' { c } else { '-' };
        let stem: String = run_id.chars().map(plain).take(60).collect();
        let stem = stem.trim_matches(['-', '.']);
        [if stem.is_empty() { "run" } else { stem }, self.ending].concat().into()
    }

    /// For a format that is a folder, a test for the names in it.
    pub fn folder_entries(self) -> Option<fn(&str) -> bool> {
        Some(match self.writer {
            Otf2 => |name| ["traces", "traces.def", "traces.otf2"].contains(&name),
            TauTrace => |name| ["tau.trc", "tau.edf"].contains(&name),
            Profile(ProfileFormat::TauProfile) => |name| {
                text::location_of(name, "profile").is_some()
                    || name.starts_with(text::METRIC_FOLDER_PREFIX)
            },
            Profile(ProfileFormat::Parquet) => |name| ["profile", "trace"].contains(&name),
            _ => return None,
        })
    }

    /// How often the trace is read: these headers count the records.
    pub fn passes(self) -> u64 {
        use Format::*;
        let counts = matches!(self.writer, Stream(Dump | DumpName | Alog | Sddf | Vampir | Pv));
        1 + u64::from(counts)
    }

    /// Why a trace of about this size may be of no use in this format.
    pub fn warning(self, events: u64, locations: usize) -> Option<String> {
        const GIGABYTE: u64 = 1_000_000_000;
        const BIG: &str = "is a lot to store and to read";
        if self.writer == Otf2 && locations > 1000 {
            return Some(format!(
                "OTF2 readers open a file for each of these {locations} threads at once, which `ulimit -n` may not allow"
            ));
        }
        let (bytes_per_event, limit, why) = match self.writer {
            Stream(Format::Perfetto) => {
                (20, GIGABYTE / 2, "may be more than Perfetto's web viewer can hold")
            }
            Stream(Format::Chrome) => {
                (70, GIGABYTE / 4, "may be more than a browser can open as JSON")
            }
            Otf2 => (11, 2 * GIGABYTE, "may be more than viewers that load it whole can hold"),
            TauTrace => (24, 2 * GIGABYTE, BIG),
            Stream(Format::Calls) => (100, 2 * GIGABYTE, BIG),
            _ => (70, 2 * GIGABYTE, BIG),
        };
        let bytes = events.saturating_mul(bytes_per_event);
        let (size, events) = (tau_text::bytes(bytes as f64), events as f64 / 1e6);
        (bytes > limit)
            .then(|| format!("some {events:.0} million events make about {size}, which {why}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str) -> To {
        To::from_str(name, false).unwrap()
    }

    #[test]
    fn only_what_viewers_cannot_open_gets_a_warning() {
        assert_eq!(named("perfetto").warning(10_000_000, 5000), None);
        assert!(named("perfetto").warning(100_000_000, 1).unwrap().starts_with("some 100 million"));
        assert!(named("chrome").warning(10_000_000, 1).unwrap().contains("browser"));
        assert!(named("otf2").warning(10, 5000).unwrap().contains("ulimit"));
    }

    #[test]
    fn a_default_name_stays_in_the_current_folder() {
        assert_eq!(named("chrome").default_output("../a b/c"), PathBuf::from("a-b-c.json"));
        assert_eq!(named("otf2").default_output(""), PathBuf::from("run-otf2"));
    }
}

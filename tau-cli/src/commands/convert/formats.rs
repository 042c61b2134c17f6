//! The formats, and what the command must know of each.

use std::path::PathBuf;

use tau_export::ProfileFormat;
use tau_model::text;
use tau_report::show;
use tau_trace::export::Format;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum To {
    /// A line for each event
    Text,
    /// A line for each call, with its inclusive and exclusive time and its call stack
    Calls,
    /// An OTF2 archive (a folder)
    Otf2,
    /// Perfetto's protobuf, with arrows and counter tracks
    Perfetto,
    /// Chrome's JSON
    Chrome,
    /// TAU's merged tau.trc and tau.edf (a folder; or X.trc and X.edf with -o X.trc)
    TauTrace,
    /// As tau_convert -dump
    Dump,
    /// As tau_convert -dumpname: a dump with whole names
    Dumpname,
    /// As tau_convert -alog
    Alog,
    /// As tau_convert -SDDF
    Sddf,
    /// As tau_convert -vampir
    Vampir,
    /// As tau_convert -pv
    Pv,
    /// The profile as TAU's profile.N.C.T files (a folder)
    TauProfile,
    /// The profile as folded stacks, for flame graphs
    Folded,
    /// The profile for speedscope
    Speedscope,
    /// The profile for Google's pprof
    Pprof,
    /// The profile for callgrind's viewers
    Callgrind,
    /// The profile as one table
    Csv,
    /// The profile, and the trace if there is one, as Parquet tables (a folder)
    Parquet,
}

/// What writes a format.
pub enum Writer {
    Stream(Format),
    Otf2,
    TauTrace,
    Profile(ProfileFormat),
}

impl To {
    pub fn writer(self) -> Writer {
        match self {
            Self::Text => Writer::Stream(Format::Text),
            Self::Calls => Writer::Stream(Format::Calls),
            Self::Otf2 => Writer::Otf2,
            Self::Perfetto => Writer::Stream(Format::Perfetto),
            Self::Chrome => Writer::Stream(Format::Chrome),
            Self::TauTrace => Writer::TauTrace,
            Self::Dump => Writer::Stream(Format::Dump),
            Self::Dumpname => Writer::Stream(Format::DumpName),
            Self::Alog => Writer::Stream(Format::Alog),
            Self::Sddf => Writer::Stream(Format::Sddf),
            Self::Vampir => Writer::Stream(Format::Vampir),
            Self::Pv => Writer::Stream(Format::Pv),
            Self::TauProfile => Writer::Profile(ProfileFormat::TauProfile),
            Self::Folded => Writer::Profile(ProfileFormat::Folded),
            Self::Speedscope => Writer::Profile(ProfileFormat::Speedscope),
            Self::Pprof => Writer::Profile(ProfileFormat::Pprof),
            Self::Callgrind => Writer::Profile(ProfileFormat::Callgrind),
            Self::Csv => Writer::Profile(ProfileFormat::Csv),
            Self::Parquet => Writer::Profile(ProfileFormat::Parquet),
        }
    }

    /// Where it goes without `-o`.
    pub fn default_output(self, run_id: &str) -> PathBuf {
        let ending = match self {
            Self::Text | Self::Calls | Self::Dump | Self::Dumpname => return "-".into(),
            Self::Folded | Self::Csv => return "-".into(),
            Self::Otf2 => "-otf2",
            Self::Perfetto => ".pftrace",
            Self::Chrome => ".json",
            Self::TauTrace => "-tau-trace",
            Self::Alog => ".alog",
            Self::Sddf => ".sddf",
            Self::Vampir => ".vampir",
            Self::Pv => ".pv",
            Self::TauProfile => "-tau-profile",
            Self::Speedscope => ".speedscope.json",
            Self::Pprof => ".pb.gz",
            Self::Callgrind => ".callgrind",
            Self::Parquet => "-parquet",
        };
        let plain = |c: char| if c.is_alphanumeric() || c == '_' || c == '.' { c } else { '-' };
        let stem: String = run_id.chars().map(plain).take(60).collect();
        let stem = stem.trim_matches(['-', '.']);
        [if stem.is_empty() { "run" } else { stem }, ending].concat().into()
    }

    /// For a format that is a folder, a test for the names in it.
    pub fn folder_entries(self) -> Option<fn(&str) -> bool> {
        Some(match self {
            Self::Otf2 => |name| ["traces", "traces.def", "traces.otf2"].contains(&name),
            Self::TauTrace => |name| ["tau.trc", "tau.edf"].contains(&name),
            Self::TauProfile => |name| {
                text::location_of(name, "profile").is_some()
                    || name.starts_with(text::METRIC_FOLDER_PREFIX)
            },
            Self::Parquet => |name| ["profile", "trace"].contains(&name),
            _ => return None,
        })
    }

    /// How often the trace is read: these headers count the records.
    pub fn passes(self) -> u64 {
        use To::*;
        if matches!(self, Dump | Dumpname | Alog | Sddf | Vampir | Pv) { 2 } else { 1 }
    }

    /// Why a trace of about this size may be of no use in this format.
    pub fn warning(self, events: u64, locations: usize) -> Option<String> {
        const GIGABYTE: u64 = 1_000_000_000;
        const BIG: &str = "is a lot to store and to read";
        if self == Self::Otf2 && locations > 1000 {
            return Some(format!(
                "OTF2 readers open a file for each of these {locations} threads at once, which `ulimit -n` may not allow"
            ));
        }
        let (bytes_per_event, limit, why) = match self {
            Self::Perfetto => (20, GIGABYTE / 2, "may be more than Perfetto's web viewer can hold"),
            Self::Chrome => (70, GIGABYTE / 4, "may be more than a browser can open as JSON"),
            Self::Otf2 => {
                (11, 2 * GIGABYTE, "may be more than viewers that load it whole can hold")
            }
            Self::TauTrace => (24, 2 * GIGABYTE, BIG),
            Self::Calls => (100, 2 * GIGABYTE, BIG),
            _ => (70, 2 * GIGABYTE, BIG),
        };
        let bytes = events.saturating_mul(bytes_per_event);
        let (size, events) = (show::bytes(bytes as f64), events as f64 / 1e6);
        (bytes > limit)
            .then(|| format!("some {events:.0} million events make about {size}, which {why}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_viewers_cannot_open_gets_a_warning() {
        assert_eq!(To::Perfetto.warning(10_000_000, 5000), None);
        assert!(To::Perfetto.warning(100_000_000, 1).unwrap().starts_with("some 100 million"));
        assert!(To::Chrome.warning(10_000_000, 1).unwrap().contains("browser"));
        assert!(To::Otf2.warning(10, 5000).unwrap().contains("ulimit"));
    }

    #[test]
    fn a_default_name_stays_in_the_current_folder() {
        assert_eq!(To::Chrome.default_output("../a b/c"), PathBuf::from("a-b-c.json"));
        assert_eq!(To::Otf2.default_output(""), PathBuf::from("run-otf2"));
    }
}

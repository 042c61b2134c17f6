//! The table of formats. `tau convert` knows nothing about a format but its row here.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tau_model::{Error, Problem, ProfileReader, Result, Run, Trace, text};
use tau_trace::Input;

use crate::parquet;
use crate::profile::{callgrind, csv, folded, pprof, speedscope, tau_profile};
use crate::trace::{Output, classic, listing, otf2, timeline};

const GIGABYTE: u64 = 1_000_000_000;

/// Every format, in the order of `tau convert --help`.
#[rustfmt::skip]
pub static FORMATS: &[Format] = &[
    trace_file("text", "", "A line for each event", listing::events),
    trace_file("calls", "", "A line for each call, with its inclusive and exclusive time and its call stack", listing::calls)
        .bytes_per_event(100),
    trace_folder("otf2", "-otf2", "An OTF2 archive (a folder)", otf2::write, otf2::is_entry)
        .bytes_per_event(11)
        .warn_above(2 * GIGABYTE, "may be more than viewers that load it whole can hold")
        .read_with_a_file_per_thread(),
    trace_file("perfetto", ".pftrace", "Perfetto's protobuf, with arrows and counter tracks", timeline::perfetto)
        .binary()
        .bytes_per_event(20)
        .warn_above(GIGABYTE / 2, "may be more than Perfetto's web viewer can hold"),
    trace_file("chrome", ".json", "Chrome's JSON", timeline::chrome)
        .warn_above(GIGABYTE / 4, "may be more than a browser can open as JSON"),
    trace_folder("tau-trace", "-tau-trace", "TAU's merged tau.trc and tau.edf (a folder; or X.trc and X.edf with -o X.trc)", classic::merged, classic::is_entry)
        .bytes_per_event(24)
        .or_pair("trc", "edf"),
    trace_file("dump", "", "As tau_convert -dump", classic::dump).two_passes(),
    trace_file("dumpname", "", "As tau_convert -dumpname: a dump with whole names", classic::dumpname).two_passes(),
    trace_file("alog", ".alog", "As tau_convert -alog", classic::alog).two_passes(),
    trace_file("sddf", ".sddf", "As tau_convert -SDDF", classic::sddf).two_passes(),
    trace_file("vampir", ".vampir", "As tau_convert -vampir", classic::vampir).two_passes(),
    trace_file("pv", ".pv", "As tau_convert -pv", classic::pv).two_passes(),
    profile_folder("tau-profile", "-tau-profile", "The profile as TAU's profile.N.C.T files (a folder)", tau_profile::write, is_tau_profile),
    profile_file("folded", "", "The profile as folded stacks, for flame graphs", folded::write),
    profile_file("speedscope", ".speedscope.json", "The profile for speedscope", speedscope::write),
    profile_file("pprof", ".pb.gz", "The profile for Google's pprof", pprof::write).binary(),
    profile_file("callgrind", ".callgrind", "The profile for callgrind's viewers", callgrind::write),
    profile_file("csv", "", "The profile as one table", csv::write),
    profile_folder("parquet", "-parquet", "The profile, and the trace if there is one, as Parquet tables (a folder)", parquet::write_profile, parquet::is_entry)
        .with_trace(parquet::write_trace),
];

fn is_tau_profile(name: &str) -> bool {
    text::location_of(name, "profile").is_some() || name.starts_with(text::METRIC_FOLDER_PREFIX)
}

/// A format that `tau convert` can write.
pub struct Format {
    /// The value of `--to`.
    pub name: &'static str,
    /// Its line in `--help`.
    pub help: &'static str,
    /// For a format that is a folder, a test for the names that belong in it.
    pub folder_entries: Option<IsEntry>,
    /// The extensions of two files that can be written side by side in place of the folder. The
    /// user asks for that by naming the first.
    pub pair: Option<(&'static str, &'static str)>,
    /// How often the writer reads the trace.
    pub passes: u64,
    /// For a format of profiles that can hold the trace too, what adds the trace to its folder.
    pub add_trace: Option<AddTrace>,
    /// Whether it is a file of bytes that are not text.
    pub is_binary: bool,
    writer: Writer,
    /// What follows the run's name in the default output. Empty means standard output.
    ending: &'static str,
    bytes_per_event: u64,
    /// The size above which the user is warned, and the end of the warning.
    warn_above: (u64, &'static str),
    /// Whether its readers keep a file open for each thread.
    file_per_thread: bool,
}

// The writers of traces return the run, with the problems that they met. The `usize` is the metric
// to write, for the formats that hold only one.
type TraceFile = fn(&Input, &mut Output) -> io::Result<Run>;
type TraceFolder = fn(&Input, &Path) -> io::Result<Run>;
type ProfileFile = fn(&mut dyn ProfileReader, usize, &mut BufWriter<File>) -> io::Result<()>;
type ProfileFolder = fn(&mut dyn ProfileReader, &Path) -> Result<()>;
type AddTrace = fn(Trace, &Path) -> Result<Run>;
type IsEntry = fn(&str) -> bool;
type Text = &'static str;

#[derive(Clone, Copy)]
enum Writer {
    TraceFile(TraceFile),
    TraceFolder(TraceFolder),
    ProfileFile(ProfileFile),
    ProfileFolder(ProfileFolder),
}

const fn trace_file(name: Text, ending: Text, help: Text, write: TraceFile) -> Format {
    Format::new(name, ending, help, Writer::TraceFile(write), None)
}

const fn trace_folder(
    name: Text,
    ending: Text,
    help: Text,
    write: TraceFolder,
    is: IsEntry,
) -> Format {
    Format::new(name, ending, help, Writer::TraceFolder(write), Some(is))
}

const fn profile_file(name: Text, ending: Text, help: Text, write: ProfileFile) -> Format {
    Format::new(name, ending, help, Writer::ProfileFile(write), None)
}

const fn profile_folder(
    name: Text,
    ending: Text,
    help: Text,
    write: ProfileFolder,
    is: IsEntry,
) -> Format {
    Format::new(name, ending, help, Writer::ProfileFolder(write), Some(is))
}

/// What builds the rows of the table.
impl Format {
    const fn new(
        name: Text,
        ending: Text,
        help: Text,
        writer: Writer,
        folder_entries: Option<IsEntry>,
    ) -> Self {
        Self {
            name,
            help,
            folder_entries,
            pair: None,
            passes: 1,
            is_binary: false,
            add_trace: None,
            writer,
            ending,
            bytes_per_event: 70,
            warn_above: (2 * GIGABYTE, "is a lot to store and to read"),
            file_per_thread: false,
        }
    }

    const fn bytes_per_event(self, bytes_per_event: u64) -> Self {
        Self { bytes_per_event, ..self }
    }

    const fn warn_above(self, bytes: u64, why: Text) -> Self {
        Self { warn_above: (bytes, why), ..self }
    }

    const fn read_with_a_file_per_thread(self) -> Self {
        Self { file_per_thread: true, ..self }
    }

    const fn binary(self) -> Self {
        Self { is_binary: true, ..self }
    }

    /// The header counts the records, which takes a pass of its own.
    const fn two_passes(self) -> Self {
        Self { passes: 2, ..self }
    }

    const fn or_pair(self, named: Text, beside: Text) -> Self {
        Self { pair: Some((named, beside)), ..self }
    }

    const fn with_trace(self, add_trace: AddTrace) -> Self {
        Self { add_trace: Some(add_trace), ..self }
    }
}

impl Format {
    /// The format with this name, in any case.
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name.eq_ignore_ascii_case(name))
    }

    /// Whether it is written from a trace, and not from a profile.
    pub fn needs_trace(&self) -> bool {
        matches!(self.writer, Writer::TraceFile(_) | Writer::TraceFolder(_))
    }

    /// Writes a trace in a format that is one file. `out` needs no buffer, and may be a pipe.
    /// Returns the problems of reading and writing.
    pub fn write_trace_file(
        &self,
        input: &Input,
        out: &mut (dyn Write + Send),
    ) -> io::Result<Vec<Problem>> {
        let Writer::TraceFile(write) = self.writer else { return Err(self.is_not("a trace file")) };
        Ok(Output::to(out, |out| write(input, out))?.problems)
    }

    /// Writes a trace into a new or empty folder, or as a [`pair`](Self::pair) whose first file is
    /// `out`. Returns the problems of reading and writing.
    pub fn write_trace_folder(&self, input: &Input, out: &Path) -> io::Result<Vec<Problem>> {
        let Writer::TraceFolder(write) = self.writer else {
            return Err(self.is_not("a trace folder"));
        };
        Ok(write(input, out)?.problems)
    }

    /// Writes all that is left in `reader` to the file or folder `out`. Folded stacks and
    /// speedscope hold only `metric`, and the other formats hold every metric.
    pub fn write_profile(
        &self,
        reader: &mut dyn ProfileReader,
        metric: usize,
        out: &Path,
    ) -> Result<()> {
        if metric >= reader.run().metrics.len() {
            return Err(Error::new(out, "the profile has no such metric"));
        }
        match self.writer {
            Writer::ProfileFile(write) => crate::to_file(out, |file| write(reader, metric, file)),
            Writer::ProfileFolder(write) => write(reader, out),
            _ => Err(Error::io(out)(self.is_not("a profile"))),
        }
    }

    fn is_not(&self, what: &str) -> io::Error {
        io::Error::other(format!("the format {} is not {what}", self.name))
    }

    /// Where the output goes without `-o`: a name in the current folder, or `-`.
    pub fn default_output(&self, run_id: &str) -> PathBuf {
        const LONGEST_STEM: usize = 60;
        if self.ending.is_empty() {
            return "-".into();
        }
        let plain = |c: char| if c.is_alphanumeric() || c == '_' || c == '.' { c } else { '-' };
        let stem: String = run_id.chars().map(plain).take(LONGEST_STEM).collect();
        let stem = stem.trim_matches(['-', '.']);
        [if stem.is_empty() { "run" } else { stem }, self.ending].concat().into()
    }

    /// Why a trace of about this size may be of no use in this format.
    pub fn warning(&self, events: u64, locations: usize) -> Option<String> {
        /// Just below the usual limit of 1,024 open files.
        const MOST_FILES: usize = 1000;
        if self.file_per_thread && locations > MOST_FILES {
            return Some(format!(
                "{} readers open a file for each of these {locations} threads at once, which `ulimit -n` may not allow",
                self.name.to_uppercase()
            ));
        }
        let (bytes, (limit, why)) = (events.saturating_mul(self.bytes_per_event), self.warn_above);
        let (size, events) = (tau_text::bytes(bytes as f64), events as f64 / 1e6);
        (bytes > limit)
            .then(|| format!("some {events:.0} million events make about {size}, which {why}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str) -> &'static Format {
        Format::named(name).unwrap()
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

//! The settings in the environment. They are read once, when recording begins.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tau_model::groups;
use tau_model::selection::Selection;
use tau_model::setting::{number, period, size, switch};
use tau_perf::Request;
use tau_system::Once;

use super::clock::Source;
use super::os::{self, Mapping};
use super::{loader, variables};

/// The name that selects all groups.
pub const ALL_GROUPS: &str = "all";

/// The smallest limit on a trace's size: room for a few threads' windows and a few segments.
const MIN_TRACE_LIMIT: u64 = 512 << 10;

pub struct Settings {
    /// The absolute folder of the text profiles and of `tau-runs`.
    pub folder: PathBuf,
    pub text_profiles: bool,
    pub trace: Option<TraceSettings>,
    pub call_paths: bool,
    /// How many innermost regions must repeat for recursion to fold.
    pub fold_depth: u32,
    pub clock: Source,
    /// When to throttle timers that are marked by hand, and those that a tool has put in.
    pub throttle: Option<Throttle>,
    pub throttle_automatic: Option<Throttle>,
    /// Whether no site may be switched off, however hot it is.
    pub exact_counts: bool,
    /// Whether the program's calls of the C library are recorded: its allocations, I/O and waits.
    pub interposes: bool,
    /// Whether every allocation is recorded, and not a sample of them.
    pub exact_memory: bool,
    pub select_file: Option<Selection>,
    pub async_ready: bool,
    pub snapshots: Snapshots,
    pub sampling: Option<Request>,
    /// Whether the samples are only a default of `cargo tau` or `tau run`. The program's output then never
    /// mentions them.
    pub samples_by_default: bool,
    /// What was wrong with any of them.
    pub warnings: Vec<String>,
}

pub struct TraceSettings {
    pub folder: PathBuf,
    /// The most bytes in a process's trace file.
    pub limit: u64,
    pub keep: Keep,
}

/// Which end of a trace is kept when it reaches its limit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    First,
    Last,
}

/// A timer is throttled after more than `calls` calls that average less than `per_call_ns`.
#[derive(Clone, Copy)]
pub struct Throttle {
    pub calls: u64,
    pub per_call_ns: f64,
}

/// Whether the run file is written whole from time to time, and not mapped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Snapshots {
    WhereNeeded,
    Never,
    Every(Duration),
}

impl Snapshots {
    /// How often to write `file` whole, or `None` if it is to be mapped.
    pub fn period_for(self, file: &File) -> Option<Duration> {
        match (self, os::mapping_of(file)) {
            (Self::Every(period), _) => Some(period),
            (Self::Never, _) | (_, Mapping::Safe) => None,
            (_, Mapping::Unreserved) => Some(Duration::from_secs(2)),
            (_, Mapping::Remote) => Some(Duration::from_secs(60)),
        }
    }
}

static SETTINGS: Once<Settings> = Once::new();

#[inline]
pub fn get() -> &'static Settings {
    SETTINGS.get_or_init(Settings::read)
}

/// The settings, unless recording has not begun.
#[inline]
pub fn if_read() -> Option<&'static Settings> {
    SETTINGS.get()
}

/// A variable that is set to more than blanks.
pub fn text(name: &str) -> Option<String> {
    let value = variable(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn variable(name: &str) -> Option<OsString> {
    let built_in = || built_in().find(|setting| setting.0 == name).map(|setting| setting.1.into());
    variables::get(name).or_else(built_in)
}

/// The names and values of the settings that were compiled in.
pub fn built_in() -> impl Iterator<Item = (&'static str, &'static str)> {
    built_in_text().unwrap_or_default().lines().filter_map(|line| line.split_once('='))
}

/// Lines of `NAME=value` that `cargo tau` links in. Each stands in for a variable that is unset.
/// `None` means that this process is a step of a build, and must not record.
#[cfg_attr(tau_built_in, allow(unsafe_code))]
fn built_in_text() -> Option<&'static str> {
    // SAFETY: only `cargo tau` sets this `cfg`, and it links a function of this name and type.
    #[cfg(tau_built_in)]
    unsafe extern "Rust" {
        safe fn __tau_built_in_settings() -> Option<&'static str>;
    }
    #[cfg(tau_built_in)]
    return __tau_built_in_settings();
    #[cfg(not(tau_built_in))]
    Some("")
}

/// Whether a list of groups takes in `group`.
pub fn selects(list: &str, group: &str) -> bool {
    groups::split(list)
        .any(|name| name.eq_ignore_ascii_case(ALL_GROUPS) || groups::same(name, group))
}

/// Whether a variable is set to anything but off.
pub fn is_given(name: &str) -> bool {
    text(name).is_some_and(|value| switch(&value) != Some(false))
}

/// The groups that the environment asks to record, if it asks.
pub fn requested_groups() -> Option<String> {
    built_in_text()?;
    let asked = text("TAU_GROUPS").is_some()
        || is_given("TAU_SAMPLING")
        || text("TAU_SAMPLING").is_none() && text("TAU_SAMPLE_EVENTS").is_some()
        || ["TAU_PROFILE", "TAU_CALLPATH", "TAU_SNAPSHOT", "TAU_SELECT_FILE", "TAU_METRICS"]
            .into_iter()
            .any(is_given);
    // With `TAU_PROFILE=0`, only `TAU_TRACE` starts a recording, and not if it is merely built in.
    let traced = is_given("TAU_TRACE");
    let off = text("TAU_PROFILE").is_some() && !is_given("TAU_PROFILE");
    let wanted =
        if off { traced && variables::get("TAU_TRACE").is_some() } else { traced || asked };
    wanted.then(|| text("TAU_GROUPS").unwrap_or_else(|| ALL_GROUPS.to_owned()))
}

/// Reads variables, and keeps a warning for each one that makes no sense.
#[derive(Default)]
pub struct Reader {
    warnings: Vec<String>,
}

impl Reader {
    /// The value of a variable, parsed from lower case.
    pub fn get<T>(
        &mut self,
        name: &str,
        expected: &str,
        parse: fn(&str) -> Option<T>,
    ) -> Option<T> {
        let value = text(name)?;
        let parsed = parse(&value.to_lowercase());
        if parsed.is_none() {
            self.warnings.push(format!("{name}={value} is ignored: expected {expected}"));
        }
        parsed
    }

    pub fn switch(&mut self, name: &str) -> Option<bool> {
        self.get(name, "1 or 0", switch)
    }

    fn trace(&mut self, profile_folder: &Path) -> Option<TraceSettings> {
        self.switch("TAU_TRACE").filter(|&on| on)?;
        let limit = self.get("TAU_TRACE_LIMIT", "a size such as 200M", size).unwrap_or(u64::MAX);
        if limit < MIN_TRACE_LIMIT {
            self.warnings.push("TAU_TRACE_LIMIT is raised to its least value, 512K".to_owned());
        }
        let keep = self.get("TAU_TRACE_KEEP", "first or last", |word| match word {
            "first" => Some(Keep::First),
            "last" => Some(Keep::Last),
            _ => None,
        });
        Some(TraceSettings {
            folder: folder("TRACEDIR").unwrap_or_else(|| profile_folder.to_owned()),
            limit: limit.max(MIN_TRACE_LIMIT),
            keep: keep.unwrap_or(Keep::First),
        })
    }

    /// The limits for timers that are marked by hand, and for automatic ones.
    ///
    /// The first are TAU's. With every function timed, a short run would be dominated by overhead
    /// before those took effect, and functions that are worth timing would then be throttled. So
    /// they are lower for the timers of `cargo tau` and `tau compile`. A run with samples has looks
    /// anyway, so it is ready for a library with such timers that is loaded later.
    fn throttle(&mut self, has_samples: bool) -> (Option<Throttle>, Option<Throttle>) {
        let asked = self.switch("TAU_THROTTLE");
        let has_automatic = cfg!(tau_built_in) || has_samples || loader::has_hooks();
        if !asked.unwrap_or(has_automatic) {
            return (None, None);
        }
        let calls = self.get("TAU_THROTTLE_NUMCALLS", "a number of calls", number);
        let per_call = self.get("TAU_THROTTLE_PERCALL", "a number of microseconds", number);
        let with_defaults = |default_calls: f64, default_per_call: f64| Throttle {
            calls: calls.unwrap_or(default_calls) as u64,
            per_call_ns: per_call.unwrap_or(default_per_call) * 1e3,
        };
        let by_hand = with_defaults(1e5, 10.0);
        let automatic = if has_automatic { with_defaults(2000.0, 1.0) } else { by_hand };
        (asked.map(|_| by_hand), Some(automatic))
    }

    /// The request for samples, and whether it is only a default.
    fn sampling(&mut self, interposes: bool) -> (Option<Request>, bool) {
        let asked = self.switch("TAU_SAMPLING").or(text("TAU_SAMPLE_EVENTS").map(|_| true));
        let is_selected = text("TAU_GROUPS").is_none_or(|list| selects(&list, groups::SAMPLES));
        let by_default = cfg!(tau_built_in) || interposes && is_selected;
        let is_on = asked.unwrap_or(by_default && cfg!(target_os = "linux"));
        (is_on.then(|| Request::read(text, &mut self.warnings)), asked.is_none())
    }

    fn select_file(&mut self) -> Option<Selection> {
        let path = variable("TAU_SELECT_FILE")?;
        let warn = |error| self.warnings.push(format!("TAU_SELECT_FILE is ignored: {error}"));
        Selection::read(path.as_ref()).map_err(warn).ok()
    }
}

impl Settings {
    /// Whether a thread of the runtime's looks at where the others are.
    pub fn takes_looks(&self) -> bool {
        self.throttle_automatic.is_some() || self.sampling.is_some()
    }

    /// Whether threads keep a cursor. The copies of the hot path that do so also pass over the timers
    /// that a selection file excludes.
    pub fn has_cursors(&self) -> bool {
        self.takes_looks() || self.select_file.is_some()
    }

    fn read() -> Self {
        let mut reader = Reader::default();
        reader.warnings.extend(variables::misspellings().chain(variables::unsupported(is_given)));
        // Only the tools use this setting. It is read here to warn early about a bad value.
        reader.switch("TAU_COMPENSATE");
        let folder =
            folder("PROFILEDIR").or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        let trace = reader.trace(&folder);
        let text_profiles = reader.switch("TAU_PROFILE") != Some(false) || trace.is_none();
        let call_paths = reader.switch("TAU_CALLPATH").unwrap_or(false);
        let depth =
            reader.get("TAU_CALLPATH_DEPTH", "a number of timers", |word| word.parse().ok());
        let clock = reader.get("TAU_CLOCK", "fenced, fast or system", |word| match word {
            "fenced" => Some(Source::Fenced),
            "fast" => Some(Source::Fast),
            "system" => Some(Source::System),
            _ => None,
        });
        let snapshots =
            reader.get("TAU_SNAPSHOT", "a period such as 60s, or off", |word| match word {
                "0" | "off" | "no" | "false" => Some(Snapshots::Never),
                _ => period(word).map(Snapshots::Every),
            });
        let interposes = reader.switch("TAU_INTERPOSE").unwrap_or(cfg!(tau_built_in));
        let (sampling, samples_by_default) = reader.sampling(interposes);
        let (throttle, throttle_automatic) = reader.throttle(sampling.is_some());
        Self {
            folder: trace.as_ref().filter(|_| !text_profiles).map_or(folder, |t| t.folder.clone()),
            text_profiles,
            trace,
            call_paths,
            fold_depth: if call_paths { depth.unwrap_or(2u32).max(1) } else { 1 },
            clock: clock.unwrap_or(Source::Fenced),
            throttle,
            throttle_automatic,
            exact_counts: reader.switch("TAU_EXACT_COUNTS").unwrap_or(false),
            interposes,
            exact_memory: reader.switch("TAU_EXACT_MEMORY").unwrap_or(false),
            select_file: reader.select_file(),
            async_ready: reader.switch("TAU_ASYNC_READY").unwrap_or(false),
            snapshots: snapshots.unwrap_or(Snapshots::WhereNeeded),
            sampling,
            samples_by_default,
            warnings: reader.warnings,
        }
    }
}

/// A folder as an absolute path, which stays right if the program changes its own.
fn folder(name: &str) -> Option<PathBuf> {
    std::path::absolute(variable(name)?).ok()
}

/// This process's rank and the number of ranks (0 if unknown), if an MPI launcher started it.
pub fn launcher_rank() -> Option<(u32, u32)> {
    static RANK: Once<Option<(u32, u32)>> = Once::new();
    *RANK.get_or_init(|| tau_system::launcher::rank(text))
}

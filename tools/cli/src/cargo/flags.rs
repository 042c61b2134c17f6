//! Our own options of the commands that build.

use tau_instrument::{Options, Settings};

use super::Selection;
use super::arguments::{CargoArguments, Verb};
use crate::commands::samples::SampleFlag;
use crate::environment::cache_folder;

/// What every instrumented program does unless its environment says otherwise. TAU's own limits
/// for throttling, 100,000 calls and 10 µs, would let a short run drown in timers before they act,
/// and would then take the rows of functions that are well worth one. Calls that stay timed are
/// then too long for the clock's fence to matter.
const DEFAULTS: [(&str, &str); 5] = [
    ("TAU_CLOCK", "fast"),
    ("TAU_PROFILE", "1"),
    ("TAU_THROTTLE", "1"),
    ("TAU_THROTTLE_NUMCALLS", "2000"),
    ("TAU_THROTTLE_PERCALL", "1"),
];

#[derive(clap::Args)]
pub struct Flags {
    /// Time only these groups, as in `solver+io`; each crate and module is a group
    #[arg(long, value_name = "LIST")]
    groups: Option<String>,
    /// Record a trace as well
    #[arg(long)]
    trace: bool,
    /// What to measure, as in TIME,CPU_TIME,instructions; `tau events` lists the names
    #[arg(long, value_name = "LIST")]
    metrics: Vec<String>,
    #[command(flatten)]
    pub sample: SampleFlag,
    /// Time MPI calls and record their messages
    #[arg(long)]
    pub mpi: bool,
    /// Time the outermost loops of the functions that this picks, as in `Stencil::apply`
    #[arg(long, value_name = "PATTERN")]
    loops: Vec<String>,
    /// Leave out what the last run showed to cost more to time than it tells
    #[arg(long)]
    pub refine: bool,
    #[command(flatten)]
    pub selection: Selection,
}

impl Flags {
    /// The runtime's settings that the flags stand for.
    pub fn settings(&self) -> Vec<(&'static str, String)> {
        let settings = [
            ("TAU_GROUPS", self.groups.clone()),
            ("TAU_TRACE", self.trace.then(|| "1".to_owned())),
            ("TAU_METRICS", (!self.metrics.is_empty()).then(|| self.metrics.join(","))),
        ];
        let given = settings.into_iter().filter_map(|(name, value)| Some((name, value?)));
        given.chain(self.sample.settings()).collect()
    }

    pub fn options(&self, cargo: &CargoArguments) -> Options {
        Options {
            loops: self.loops.clone(),
            resolving: cargo.for_resolving(),
            ..self.selection.options()
        }
    }

    pub fn for_build(&self, verb: Verb) -> Settings {
        // For a single run the environment carries the flags, since building them in costs a rebuild.
        let mut built_in = DEFAULTS.map(|(name, value)| (name, value.to_owned())).to_vec();
        built_in.extend(self.settings().into_iter().filter(|_| verb == Verb::Build));
        Settings { built_in, mpi: self.mpi, refine: self.refine, cache: cache_folder() }
    }
}

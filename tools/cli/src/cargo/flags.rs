//! Our own options of the commands that build.

use tau_instrument::{Options, Settings};

use super::Selection;
use super::arguments::{CargoArguments, Verb};
use crate::commands::samples::SampleFlag;
use crate::environment::cache_folder;

/// The settings of every instrumented program, unless its environment says otherwise.
///
/// TAU throttles a function after 100,000 calls that average under 10 µs. With every function
/// timed, a short run would be dominated by overhead before that took effect, and functions that
/// are worth timing would then be throttled. So both limits are lower here. The calls that stay
/// timed are long enough that reading the clock without a fence does no harm.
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
        // Only `build` compiles the flags into the program. The other commands pass them in the
        // environment, because changing a built-in setting causes a rebuild.
        let mut built_in = DEFAULTS.map(|(name, value)| (name, value.to_owned())).to_vec();
        built_in.extend(self.settings().into_iter().filter(|_| verb == Verb::Build));
        Settings { built_in, mpi: self.mpi, refine: self.refine, cache: cache_folder() }
    }
}

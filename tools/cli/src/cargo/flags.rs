//! Our own options of the commands that build.

use tau_instrument::{Options, Settings};
use tau_model::setting::switch;
use tau_perf::{Event, Machine, Request};

use super::Selection;
use super::arguments::{CargoArguments, Verb};
use crate::commands::samples::SampleFlag;
use crate::environment::{cache_folder, variable};

/// The settings of every instrumented program, unless its environment says otherwise.
///
/// The calls that stay timed are long enough that reading the clock without a fence does no harm.
/// The runtime that `cargo tau` builds has its own defaults for throttling and sampling.
const DEFAULTS: [(&str, &str); 2] = [("TAU_CLOCK", "fast"), ("TAU_PROFILE", "1")];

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
    /// Count every call of every function, also of tiny ones, whatever it costs
    #[arg(long)]
    pub exact_counts: bool,
    /// Record every allocation, and not a sample of them
    #[arg(long)]
    exact_memory: bool,
    /// Take out the probes that cost the most in the last run
    #[arg(long, conflicts_with = "exact_counts")]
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
            ("TAU_EXACT_MEMORY", self.exact_memory.then(|| "1".to_owned())),
            ("TAU_METRICS", (!self.metrics.is_empty()).then(|| self.metrics.join(","))),
        ];
        let given = settings.into_iter().filter_map(|(name, value)| Some((name, value?)));
        given.chain(self.sample.settings()).collect()
    }

    /// A setting as the program will get it, from the flags or else from the environment.
    pub fn setting(&self, name: &str) -> Option<String> {
        let given = self.settings().into_iter().find(|setting| setting.0 == name);
        given.map(|setting| setting.1).or_else(|| variable(name))
    }

    /// Whether a program that runs here gets samples of its CPU time.
    fn gives_samples(&self) -> bool {
        let is_off = self.setting("TAU_SAMPLING").and_then(|it| switch(&it)) == Some(false);
        let sources = Request::read(|name| self.setting(name), &mut Vec::new()).events;
        let machine = Machine::this();
        let open = |clock: Event| clock.into_openable(&machine, |attr| attr);
        !is_off
            && sources.contains("CPU_TIME")
            && Event::named("cpu-clock", &machine).and_then(open).is_ok()
    }

    pub fn options(&self, cargo: &CargoArguments) -> Options {
        Options {
            loops: self.loops.clone(),
            exact_counts: self.exact_counts,
            resolving: cargo.for_resolving(),
            ..self.selection.options()
        }
    }

    pub fn for_build(&self, verb: Verb, cargo: &CargoArguments) -> Settings {
        // Only `build` compiles the flags into the program. The other commands pass them in the
        // environment, because changing a built-in setting causes a rebuild.
        let mut built_in = DEFAULTS.map(|(name, value)| (name, value.to_owned())).to_vec();
        built_in.extend(self.settings().into_iter().filter(|_| verb == Verb::Build));
        built_in.extend(self.exact_counts.then(|| ("TAU_EXACT_COUNTS", "1".to_owned())));
        let only_programs = verb != Verb::Build || cargo.names_only_programs();
        Settings {
            built_in,
            mpi: self.mpi,
            refine: self.refine,
            only_programs,
            // What `build` makes, or what is made for another target, may run anywhere.
            is_sampled: verb != Verb::Build && !cargo.has(&["--target"]) && self.gives_samples(),
            cache: cache_folder(),
        }
    }
}

//! The names of the settings in the environment, and warnings about names that are misspelt or
//! unsupported.

use tau_system::Once;
pub use tau_system::environment::variable as get;
use tau_system::environment::{PREFIX, prefixed as all};
use tau_system::spelling::nearest;

/// Every setting, without the prefix.
const KNOWN: &[&str] = &[
    "ASYNC_READY",
    "CALLPATH",
    "CALLPATH_DEPTH",
    "CLOCK",
    "COMPENSATE",
    "CUPTI",
    "EXACT_COUNTS",
    "EXACT_MEMORY",
    "GROUPS",
    "INTERPOSE",
    "METRICS",
    "MPI_WRAPPERS",
    "PROFILE",
    "RUN_ID",
    "SAMPLE_EVENTS",
    "SAMPLE_RATE",
    "SAMPLE_STACK",
    "SAMPLING",
    "SCRIPT",
    "SELECT_FILE",
    "SNAPSHOT",
    "THROTTLE",
    "THROTTLE_NUMCALLS",
    "THROTTLE_PERCALL",
    "TRACE",
    "TRACE_KEEP",
    "TRACE_LIMIT",
];

/// The settings that have no prefix.
const FOLDERS: [&str; 2] = ["PROFILEDIR", "TRACEDIR"];

/// Prefixes of the settings that only the original TAU has, each with what to use here instead.
const ORIGINAL_TAU: &[(&str, &str)] = &[
    ("COMM_MATRIX TRACK_MESSAGE", "messages are always counted; see `tau matrix`"),
    ("PROFILE_FORMAT TRACE_FORMAT PERFETTO_", "`tau convert` writes other formats"),
    ("EBS_", "see TAU_SAMPLE_EVENTS, TAU_SAMPLE_RATE and TAU_SAMPLE_STACK"),
    ("TRACK_HEAP TRACK_MEMORY_ MEM_", "`tau run` records the heap; see `tau memory`"),
    ("TRACK_SIGNALS SIGUSR1_ SIGNALS_ ECHO_BACKTRACE", "see `tau stacks` and `tau snapshot`"),
    ("SYNCHRONIZE_CLOCKS", "the tools align the clocks when they read a trace"),
    ("MAX_RECORDS", "a thread's buffer has a fixed size"),
    ("RECYCLE_THREADS", "the profiles of ended threads are always reused"),
    (
        "SET_NODE",
        if cfg!(tau_prebuilt) { "call TAU_PROFILE_SET_NODE" } else { "call `tau::set_node`" },
    ),
    ("METADATA", if cfg!(tau_prebuilt) { "call TAU_METADATA" } else { "call `tau::metadata`" }),
    ("PROFILE_PREFIX", "use PROFILEDIR or TAU_RUN_ID"),
    ("DISABLE_INSTRUMENTATION", "use TAU_PROFILE=0"),
    ("LITE", "TAU_CLOCK=fast makes timers cheaper"),
    (
        "ANONYMIZE BFD_ CALLSITE CHILD_FORKDIRS CONTROL_FILE CUDA_ CUPTI_ CURRENT_TIMER_ \
         DEPTH_LIMIT DISABLE_METADATA ENABLE_THREAD_CONTEXT EVENT_THRESHOLD INTERRUPT_INTERVAL L0_ \
         MEASURE_TAU MEMDBG_ MEMMGR_ MERGE_METADATA MPI_T_ NCCL_ OMPT_ OPENMP_ OUTPUT_CUDA_ PAPI_ \
         PLUGINS PTHREAD_STACK_SIZE REGION_ADDRESSES ROCM_ SASS_ SHOW_MEMORY_ STAT_PRECOMPUTE \
         SUMMARY THREAD_PER_GPU_ TRACK_ USE_ROCPROFILER VERBOSE",
        "",
    ),
];

/// Our settings that are set, with their values. Other variables with the prefix may belong to the
/// program and hold anything, so they are never stored.
pub fn settings() -> impl Iterator<Item = (String, String)> {
    let all = all().map(|(name, value)| (name.to_ascii_uppercase(), value));
    all.filter(|(name, _)| KNOWN.contains(&&name[PREFIX.len()..]))
        .map(|(name, value)| (name, value.to_string_lossy().into_owned()))
}

/// The variables that have the prefix but are not spelt exactly as a setting is. The environment is
/// searched only once.
fn unknown_names() -> impl Iterator<Item = &'static str> {
    static NAMES: Once<Vec<String>> = Once::new();
    let is_known = |name: &str| name.strip_prefix(PREFIX).is_some_and(|it| KNOWN.contains(&it));
    let names = || all().map(|(name, _)| name).filter(|name| !is_known(name)).collect();
    NAMES.get_or_init(names).iter().map(String::as_str)
}

/// A variable that has the prefix but is not one of our settings.
enum Unknown {
    OriginalTau { remedy: &'static str },
    Misspelt { meant: String },
}

fn identify(name: &str) -> Option<Unknown> {
    let name = name[PREFIX.len()..].to_ascii_uppercase();
    if name.is_empty() || KNOWN.contains(&name.as_str()) {
        return None;
    }
    let begins = |list: &str| list.split(' ').any(|beginning| name.starts_with(beginning));
    if let Some(&(_, remedy)) = ORIGINAL_TAU.iter().find(|(beginnings, _)| begins(beginnings)) {
        return Some(Unknown::OriginalTau { remedy });
    }
    let folder = FOLDERS.into_iter().find(|&folder| name.replace('_', "") == folder);
    let setting = || nearest(&name, KNOWN).map(|near| format!("{PREFIX}{near}"));
    // Anything else may belong to the program or to an installation, as `TAU_ROOT` does.
    folder.map(str::to_owned).or_else(setting).map(|meant| Unknown::Misspelt { meant })
}

/// A sentence for each variable that looks like a misspelt setting.
pub fn misspellings() -> impl Iterator<Item = String> {
    unknown_names().filter_map(|name| match identify(name)? {
        Unknown::Misspelt { meant } => Some(format!("{name} is ignored: did you mean {meant}?")),
        Unknown::OriginalTau { .. } => None,
    })
}

/// A sentence for each of the original TAU's settings that does nothing here and `is_set`.
pub fn unsupported(is_set: impl Fn(&str) -> bool) -> impl Iterator<Item = String> {
    unknown_names().filter(move |name| is_set(name)).filter_map(|name| match identify(name)? {
        Unknown::OriginalTau { remedy: "" } => {
            Some(format!("{name} is ignored: it is not supported"))
        }
        Unknown::OriginalTau { remedy } => Some(format!("{name} is ignored: {remedy}")),
        Unknown::Misspelt { .. } => None,
    })
}

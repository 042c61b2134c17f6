//! The names that mean the same on every machine: the kernel's generic events and two of PAPI's presets.

/// `PERF_TYPE_HARDWARE`: the kind of the processor's generic events.
pub const HARDWARE: u32 = 0;
/// `PERF_TYPE_SOFTWARE`: the kind of the events that the kernel counts itself.
pub const SOFTWARE: u32 = 1;
/// `PERF_TYPE_HW_CACHE`: the kind of the generic cache events.
pub const HW_CACHE: u32 = 3;

/// For each hardware event, in the kernel's order: the suffix of its constant, then the names that
/// `perf` has for it.
const HARDWARE_NAMES: [&[&str]; 10] = [
    &["CPU_CYCLES", "cycles", "cpu-cycles"],
    &["INSTRUCTIONS", "instructions"],
    &["CACHE_REFERENCES", "cache-references"],
    &["CACHE_MISSES", "cache-misses"],
    &["BRANCH_INSTRUCTIONS", "branches", "branch-instructions"],
    &["BRANCH_MISSES", "branch-misses"],
    &["BUS_CYCLES", "bus-cycles"],
    &["STALLED_CYCLES_FRONTEND", "stalled-cycles-frontend", "idle-cycles-frontend"],
    &["STALLED_CYCLES_BACKEND", "stalled-cycles-backend", "idle-cycles-backend"],
    &["REF_CPU_CYCLES", "ref-cycles"],
];

/// The same for software events. The two empty entries are events that count nothing.
const SOFTWARE_NAMES: [&[&str]; 12] = [
    &["CPU_CLOCK", "cpu-clock"],
    &["TASK_CLOCK", "task-clock"],
    &["PAGE_FAULTS", "page-faults", "faults"],
    &["CONTEXT_SWITCHES", "context-switches", "cs"],
    &["CPU_MIGRATIONS", "cpu-migrations", "migrations"],
    &["PAGE_FAULTS_MIN", "minor-faults"],
    &["PAGE_FAULTS_MAJ", "major-faults"],
    &["ALIGNMENT_FAULTS", "alignment-faults"],
    &["EMULATION_FAULTS", "emulation-faults"],
    &[],
    &[],
    &["CGROUP_SWITCHES", "cgroup-switches"],
];

/// The three parts of a cache event's name, in the kernel's order. Each entry lists its spellings,
/// with the usual one first.
const CACHES: [&[&str]; 7] = [
    &["L1-dcache", "l1-d", "l1d", "l1-data"],
    &["L1-icache", "l1-i", "l1i", "l1-instruction"],
    &["LLC", "ll"],
    &["dTLB", "d-tlb", "data-tlb"],
    &["iTLB", "i-tlb", "instruction-tlb"],
    &["branch", "bpu", "btb", "bpc"],
    &["node"],
];
const OPERATIONS: [&[&str]; 3] =
    [&["load", "loads", "read"], &["store", "stores", "write"], &["prefetch", "prefetches"]];
const RESULTS: [&[&str]; 2] = [&["refs", "reference", "ops", "access"], &["misses", "miss"]];

/// The presets of PAPI that are one of the kernel's generic events on every x86-64 and Arm CPU.
pub const COMMON_PRESETS: [(&str, &str); 2] =
    [("PAPI_TOT_CYC", "cycles"), ("PAPI_TOT_INS", "instructions")];

/// One of the kernel's generic events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generic {
    /// [`HARDWARE`], [`SOFTWARE`] or [`HW_CACHE`].
    pub kind: u32,
    /// Which of that kind.
    pub config: u64,
}

impl Generic {
    /// The event of this name, in any case and spelling, with or without `perf::`.
    pub fn named(name: &str) -> Option<Self> {
        let name = without_category(name).to_ascii_lowercase();
        let plain = |kind, prefix, table: &[&[&str]]| {
            let is_named = |names: &&[&str]| match name.strip_prefix(prefix) {
                Some(rest) => names.first().is_some_and(|first| first.eq_ignore_ascii_case(rest)),
                None => names.iter().skip(1).any(|known| *known == name.replace('_', "-")),
            };
            table.iter().position(is_named).map(|config| Self { kind, config: config as u64 })
        };
        plain(HARDWARE, "perf_count_hw_", &HARDWARE_NAMES)
            .or_else(|| plain(SOFTWARE, "perf_count_sw_", &SOFTWARE_NAMES))
            .or_else(|| cache(&name).map(|config| Self { kind: HW_CACHE, config }))
    }

    /// Every generic event.
    pub fn all() -> impl Iterator<Item = Self> {
        let plain = |kind, table: &'static [&[&str]]| {
            let named = (0..).zip(table).filter(|(_, names)| !names.is_empty());
            named.map(move |(config, _)| Self { kind, config })
        };
        let caches = (0..CACHES.len() as u64 * 6)
            .map(|n| Self { kind: HW_CACHE, config: cache_config(n / 6, n / 2 % 3, n % 2) });
        plain(HARDWARE, &HARDWARE_NAMES).chain(caches).chain(plain(SOFTWARE, &SOFTWARE_NAMES))
    }

    /// The name that perf lists it under.
    pub fn name(self) -> String {
        let [low, operation, missed, ..] = self.config.to_le_bytes().map(usize::from);
        match self.kind {
            HARDWARE => HARDWARE_NAMES[low][1].to_owned(),
            SOFTWARE => SOFTWARE_NAMES[low][1].to_owned(),
            _ if missed == 0 => format!("{}-{}", CACHES[low][0], OPERATIONS[operation][1]),
            _ => format!("{}-{}-misses", CACHES[low][0], OPERATIONS[operation][0]),
        }
    }
}

/// A name without the optional `perf::`.
pub fn without_category(name: &str) -> &str {
    without_prefix(name, "perf::").unwrap_or(name)
}

/// What follows `prefix`, in any case.
pub fn without_prefix<'a>(name: &'a str, prefix: &str) -> Option<&'a str> {
    name.split_at_checked(prefix.len()).filter(|(a, _)| a.eq_ignore_ascii_case(prefix)).map(|x| x.1)
}

fn cache_config(cache: u64, operation: u64, result: u64) -> u64 {
    cache | operation << 8 | result << 16
}

/// Reads `l1-dcache-load-misses`, `llc-misses` or `perf_count_hw_cache_l1d:read:miss`.
fn cache(name: &str) -> Option<u64> {
    let constant = name.strip_prefix("perf_count_hw_cache_");
    let name = constant.map_or_else(|| name.to_owned(), |rest| rest.replace(':', "-"));
    let name = name.replace('_', "-") + "-";
    let mut rest = name.as_str();
    let mut take = |table: &[&[&str]]| {
        let mut words = (0..).zip(table).flat_map(|(n, all)| all.iter().map(move |one| (n, one)));
        let after = |word| without_prefix(rest, word)?.strip_prefix('-');
        let (number, after) = words.find_map(|(n, word)| Some((n, after(word)?)))?;
        rest = after;
        Some(number)
    };
    let (cache, operation, result) = (take(&CACHES)?, take(&OPERATIONS), take(&RESULTS));
    let operation = operation.or_else(|| take(&OPERATIONS));
    let is_whole = rest.is_empty() && (constant.is_some() || operation.or(result).is_some());
    is_whole.then(|| cache_config(cache, operation.unwrap_or(0), result.unwrap_or(0)))
}

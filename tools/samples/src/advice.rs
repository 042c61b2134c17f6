//! Says what is missing from a run's samples, and how to get it.

use std::collections::BTreeMap;

use tau_model::{Problem, ProblemKind, Run};

use crate::frames::Known;
use crate::recorded::{CPU_TIME, Recorded};

/// CPU time without samples is reported only if it is longer than this many sampling periods.
const LEAST_MISSING_PERIODS: f64 = 10.0;

/// Less CPU time than this is not reported as missing, since the kernel may count it in coarse
/// ticks.
const LEAST_MISSING_NS: f64 = 3e7;

/// A shortcoming that affects fewer samples than this is not reported.
const FEWEST_SAMPLES: f64 = 3.0;

/// A shortcoming is reported if it affects at least this share of the samples.
const NOTABLE: f64 = 0.05;

/// The CPU time that was used, and the part of it that samples stand for, in nanoseconds.
#[derive(Default)]
struct Coverage {
    sampled: f64,
    /// `visible` is the CPU time in the modes that were sampled. `hidden` is the time in kernel
    /// mode, if that was not sampled.
    visible: f64,
    hidden: f64,
    period: f64,
}

impl Coverage {
    fn add(&mut self, file: &Recorded) {
        let source = file.sources.iter().position(|source| source.name == CPU_TIME);
        // Lost samples are reported separately, and would be mistaken for missing coverage here.
        let Some((source, [user, system])) = source.zip(file.cpu_time).filter(|_| file.lost == 0)
        else {
            return;
        };
        for sampled in file.samples.iter().filter(|sampled| sampled.source == source) {
            self.sampled += sampled.weight as f64;
            self.period = sampled.weight as f64 / sampled.count.max(1) as f64;
        }
        self.visible += user as f64;
        *if file.sources[source].in_kernel { &mut self.visible } else { &mut self.hidden } +=
            system as f64;
    }

    fn sentences(&self) -> impl Iterator<Item = String> {
        let whole = self.visible + self.hidden;
        let notable = |part: f64| {
            (part
                > (2.0 * NOTABLE * whole)
                    .max(LEAST_MISSING_PERIODS * self.period)
                    .max(LEAST_MISSING_NS))
            .then(|| percent(part / whole))
        };
        let hidden = notable(self.hidden).map(|share| {
            format!(
                "{share} of the CPU time was in the kernel, which this user may not sample. That needs \
                 `sysctl kernel.perf_event_paranoid=1`, or CAP_PERFMON"
            )
        });
        let missed = notable(self.visible - self.sampled).map(|share| {
            format!(
                "{share} of the CPU time has no samples. A thread gets its first after a whole period, \
                 so short threads and processes need a higher TAU_SAMPLE_RATE"
            )
        });
        hidden.into_iter().chain(missed)
    }
}

/// Whether a binary was written in Rust. Even a stripped one has the paths of the standard library's
/// source in it. So has a C program that is linked with our static library, and only the run can tell then.
fn is_rust(binary: &str, run: &Run) -> bool {
    let is_file = std::fs::metadata(binary).is_ok_and(|about| about.is_file());
    let bytes = is_file.then(|| std::fs::read(binary).ok()).flatten().unwrap_or_default();
    let has = |text: &str| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
    let is_said_to_be = run.processes.iter().any(|process| process.is_rust());
    has("/rustc/") && (is_said_to_be || !has("TAU_THROTTLE_PERCALL"))
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

/// What has been missing from the samples so far.
#[derive(Default)]
pub struct Advice {
    coverage: Coverage,
    pub lost: u64,
    total: f64,
    cut_short: f64,
    /// For each module, its samples that have no line: those without a name, and those with one.
    without_lines: BTreeMap<String, [f64; 2]>,
}

impl Advice {
    pub fn add_file(&mut self, file: &Recorded) {
        self.coverage.add(file);
        self.lost = self.lost.saturating_add(file.lost);
    }

    /// Adds `count` samples, with the frames that are shown of them.
    pub fn add_samples(&mut self, frames: &[&Known], is_cut_short: bool, count: f64) {
        self.total += count;
        self.cut_short += if is_cut_short { count } else { 0.0 };
        let own = frames.iter().rfind(|known| !known.is_system);
        let shown = own.or_else(|| frames.iter().rfind(|it| it.frame.module.starts_with('/')));
        if let Some(known) = shown.filter(|it| it.frame.file.is_empty() && !it.is_profiler) {
            let counts = self.without_lines.entry(known.frame.module.clone()).or_default();
            counts[usize::from(!known.is_unnamed())] += count;
        }
    }

    /// Adds a note to the run for each notable shortcoming of its samples.
    pub fn add_notes(self, run: &mut Run) {
        let Self { coverage, lost, total, cut_short, without_lines: by_module } = self;
        let notable = |count: f64| {
            (count >= (NOTABLE * total).max(FEWEST_SAMPLES)).then(|| percent(count / total))
        };
        let problems = &run.problems;
        let is_lost =
            |module: &str| problems.iter().any(|problem| problem.text.starts_with(module));
        let mut sentences = Vec::new();
        for (module, [nameless, named]) in by_module.iter().filter(|(module, _)| !is_lost(module)) {
            let Some(share) = notable(nameless + named) else { continue };
            let [unstripped, debug] = match is_rust(module, run) {
                true => ["`strip = false` in Cargo's profile", "CARGO_PROFILE_RELEASE_DEBUG=1"],
                false => ["neither `-s` nor `strip`", "-g"],
            };
            sentences.push(match nameless > named {
                true => format!(
                    "{module} has no symbols, for {share} of the samples. Build it with {unstripped}, \
                     or install its debug package"
                ),
                false => format!(
                    "{module} has no lines or inlined frames, for {share} of the samples. Build it with \
                     debug information ({debug}), which does not slow it"
                ),
            });
        }
        let any_is_lost =
            problems.iter().any(|problem| problem.text.ends_with("its frames have no names"));
        sentences.extend(notable(cut_short).filter(|_| !any_is_lost).map(|share| {
            format!(
                "the callers of {share} of the samples are unknown. If stacks are deep or threads many, raise \
             TAU_SAMPLE_STACK, up to 62K; code without unwinding tables needs frame pointers"
            )
        }));
        for text in sentences.into_iter().chain(coverage.sentences()) {
            run.report(Problem::new(ProblemKind::Note, text));
        }
        if lost > 0 {
            let text = format!(
                "{lost} samples came faster than they could be written, and are missing from the estimates. Lower \
             the rate or TAU_SAMPLE_STACK"
            );
            run.report(Problem::new(ProblemKind::Lost, text));
        }
    }
}

//! What stands out in a summary, in sentences.

use serde::Serialize;
use tau_model::{Count, ROOT_NAME, setting};

use super::{Entry, Named, Summary};
use crate::{Activity, share};
use tau_text::{brief, percent, plural};

/// A serial function is reported from this share of the wall time up.
const NOTABLE_SERIAL: f64 = 0.1;

/// Waiting is reported from this share of the total up.
const NOTABLE_WAITING: f64 = 0.2;

/// Time in libraries is reported from this share of the total up, with at most so many callers.
const NOTABLE_LIBRARIES: f64 = 0.25;
const CALLERS_OF_LIBRARIES: usize = 3;

/// Overhead is reported from this share of the busy time up.
const NOTABLE_OVERHEAD: f64 = 0.1;

/// By how much a serial function may exceed the time in which no other thread worked.
const SERIAL_TOLERANCE: f64 = 0.05;

/// Something worth a look.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// Its kind.
    pub kind: FindingKind,
    /// The function that it is about.
    pub function: Named,
    /// The finding as a complete sentence.
    pub text: String,
}

/// The kinds of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// One thread works while the others have nothing to do.
    Serial,
    /// Communication and synchronisation take much of the time.
    Waiting,
    /// Much of the time is in libraries and the kernel, which the function calls.
    Libraries,
    /// Much of the time is in calls on files, sockets and pipes, which the function makes.
    Io,
    /// The probes distort the figures.
    Overhead,
}

impl Summary {
    /// What stands out.
    pub fn findings(&self) -> Vec<Finding> {
        [self.libraries(), self.io(), self.serial(), self.waiting(), self.distortion()]
            .into_iter()
            .flatten()
            .collect()
    }

    fn largest(&self, value: impl Fn(&Entry) -> Option<f64>) -> Option<(&Entry, f64)> {
        let valued = self.timed().filter_map(|(_, entry)| Some((entry, value(entry)?)));
        valued.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Whether a function on one thread may have run while no other thread worked. A profile has no
    /// timeline, so this checks that its time fits into the time for which even the busiest other
    /// thread did no work. That rules out a main thread that merely waits for the others.
    pub(crate) fn can_have_run_alone(&self, entry: &Entry) -> bool {
        let own = self.over_threads(entry).exclusive.max_at;
        let others = self.threads.iter().filter(|thread| thread.id().to_string() != own);
        let busiest = others.map(|thread| thread.work).fold(0.0, f64::max);
        self.overview.wall.is_some_and(|wall| {
            entry.figures.exclusive <= (1.0 + SERIAL_TOLERANCE) * (wall - busiest)
        })
    }

    /// If much of the total is in what `below` gives: its share, its largest caller, and a list of its callers.
    fn callers(&self, below: fn(&Entry) -> f64) -> Option<(String, Named, String)> {
        let part = |entry: &Entry| share(below(entry), self.overview.total);
        let mut callers: Vec<_> = self.ran().map(|(_, entry)| entry).collect();
        let all: f64 = callers.iter().map(|entry| part(entry)).sum();
        callers.retain(|it| part(it) >= all / 10.0 && it.figures.of.name != ROOT_NAME);
        crate::rank_by(&mut callers, |entry| below(entry));
        let function = callers.first().filter(|_| all >= NOTABLE_LIBRARIES)?.figures.of.clone();
        let named = |entry: &&Entry| {
            format!("{} ({})", brief(&entry.figures.of.name), percent(part(entry)))
        };
        let names: Vec<_> = callers.iter().take(CALLERS_OF_LIBRARIES).map(named).collect();
        Some((percent(all), function, names.join(", ")))
    }

    /// A ranking that is led by `malloc` does not say which of the program's functions to change.
    fn libraries(&self) -> Option<Finding> {
        let (all, function, names) = self.callers(|entry| entry.in_libraries)?;
        let text = format!(
            "Libraries: {all} of the total is in libraries and the kernel, called by {names}."
        );
        Some(Finding { kind: FindingKind::Libraries, function, text })
    }

    /// Nor does one that is led by `write`.
    fn io(&self) -> Option<Finding> {
        let (all, function, names) = self.callers(|entry| entry.in_io)?;
        let text = format!(
            "I/O: {all} of the total is in calls on files, sockets and pipes, made by {names}."
        );
        Some(Finding { kind: FindingKind::Io, function, text })
    }

    fn serial(&self) -> Option<Finding> {
        let wall = self.overview.wall.filter(|_| self.overview.measures_wall_time())?;
        let (entry, time) = self.largest(|entry| {
            let is_work = entry.activity == Activity::Work && entry.figures.of.name != ROOT_NAME;
            let is_large = entry.figures.exclusive >= NOTABLE_SERIAL * wall;
            let on_one = || self.over_threads(entry).exclusive.count == 1 && self.threads.len() > 1;
            (is_work && is_large && on_one() && self.can_have_run_alone(entry))
                .then_some(entry.figures.exclusive)
        })?;
        let (function, name) = (entry.figures.of.clone(), brief(&entry.figures.of.name));
        Some(Finding {
            kind: FindingKind::Serial,
            function,
            text: format!(
                "Serial: {name} runs on 1 of {} for {} of the wall time.",
                plural(self.overview.thread_count, "thread"),
                percent(time / wall)
            ),
        })
    }

    fn waiting(&self) -> Option<Finding> {
        let waiting = share(self.overview.waiting, self.overview.total);
        let is_waiting = |entry: &Entry| entry.activity == Activity::Waiting;
        let (entry, _) = self.largest(|e| is_waiting(e).then_some(e.figures.exclusive))?;
        let (function, name) = (entry.figures.of.clone(), brief(&entry.figures.of.name));
        // It is normal for a main thread to wait for its workers, so that alone is not reported.
        let is_shared =
            self.over_threads(entry).exclusive.count > 1 || self.overview.rank_count > 1;
        (waiting >= NOTABLE_WAITING && is_shared).then(|| Finding {
            kind: FindingKind::Waiting,
            function,
            text: format!(
                "Waiting: {} of the total is blocked time, communication or synchronisation, most in {name}.",
                percent(waiting)
            ),
        })
    }

    fn distortion(&self) -> Option<Finding> {
        let overhead =
            self.overview.overhead.filter(|overhead| overhead.distortion >= NOTABLE_OVERHEAD)?;
        let cost = |Entry { figures, probe_cost, .. }: &Entry| {
            probe_cost.of_calls(figures.calls, figures.untimed_calls)
        };
        let counting =
            |entry: &Entry| entry.figures.untimed_calls as f64 * entry.probe_cost.throttled;
        let (entry, _) = self.largest(|entry| Some(cost(entry)))?;
        let throttle = self.overview.metadata.get("TAU_THROTTLE");
        let is_throttling = throttle.and_then(|word| setting::switch(word.trim())) == Some(true);
        let of_calls: f64 = self.timed().map(|(_, entry)| cost(entry)).sum();
        let is_of_calls = entry.figures.of.name != ROOT_NAME && of_calls >= overhead.time / 4.0;
        // A probe is switched off because it is costly, and most of its calls are then missing from that sum.
        let switched_off = self.largest(|Entry { figures, is_automatic, .. }| {
            (*is_automatic && figures.count == Count::AtLeast).then_some(figures.calls as f64)
        });
        let entry = switched_off.filter(|_| !is_of_calls).map_or(entry, |it| it.0);
        let (function, name) = (entry.figures.of.clone(), brief(&entry.figures.of.name));
        if !is_of_calls && switched_off.is_none() {
            // `--groups samples` would also leave out the probes.
            let has_probes = self.timed().any(|(_, it)| it.is_automatic && !it.is_interposed);
            let remedy = if has_probes { "TAU_INTERPOSE=0" } else { "`--groups samples`" };
            let text = format!(
                "Overhead: little of it comes from timers. {remedy} leaves out the heap, I/O, locks and MPI."
            );
            return Some(Finding { kind: FindingKind::Overhead, function, text });
        }
        let remedy = match entry.figures.untimed_calls {
            _ if entry.is_interposed => {
                "Such calls are always timed. To leave them out, name the other groups with `--groups`."
            }
            _ if entry.is_automatic
                && !function.file.is_empty()
                && !function.file.ends_with(".rs") =>
            {
                "`tau refine` lists such timers for the next build to leave out."
            }
            _ if entry.is_automatic => "`cargo tau run --refine` removes such probes.",
            _ if entry.is_phase => "A phase is always timed, so mark a longer stretch as one.",
            0 if !is_throttling => {
                "Record with TAU_THROTTLE=1, which only counts short calls, or remove its timer."
            }
            _ if 2.0 * counting(entry) > cost(entry) => {
                "Its calls are only counted, and that alone costs so much. Remove its timer."
            }
            _ => "Remove its timer.",
        };
        Some(Finding {
            kind: FindingKind::Overhead,
            function,
            text: format!("Overhead: much of it comes from calls of {name}. {remedy}"),
        })
    }
}

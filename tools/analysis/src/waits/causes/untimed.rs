//! Names the code without a timer that a cause's time was really in.
//!
//! A trace holds only timed calls, so it blames those. The run's profile knows how looks and samples
//! divide each timer's exclusive time.

use std::collections::BTreeMap;

use serde::Serialize;
use tau_model::{LocationId, ProfileReader, Region};

use super::answer::{Cause, Waits};
use crate::waits::functions::{Function, yields_to_samples};

/// Untimed code is named if it has at least this share of a cause's exclusive time.
const LEAST_SHARE: f64 = 0.25;

/// The largest part of a timer's exclusive time that was in a counted or sampled function.
#[derive(Clone, Debug, Serialize)]
pub struct Untimed {
    /// That function.
    #[serde(flatten)]
    pub function: Function,
    /// Its share of the timer's exclusive time, over the whole run of the threads that are blamed.
    pub share: f64,
}

/// The time of one cause on the threads that are blamed, by the function that had it.
type Parts = BTreeMap<(String, String, u32), f64>;

impl Waits {
    /// Fills in [`Cause::untimed`] for the causes over all places, from the profile of the same run.
    pub fn name_untimed_code(&mut self, reader: &mut dyn ProfileReader) {
        let mut parts = vec![Parts::new(); self.causes.len()];
        while let Some(profile) = reader.next_profile() {
            let run = reader.run();
            let id = run.locations[profile.location].id;
            let blamed = self.causes.iter().zip(&mut parts).filter(|(cause, _)| cause.blames(id));
            for (cause, parts) in blamed {
                let of_cause = |&&(timer, _, _): &&(_, _, _)| {
                    let timer = run.region(timer);
                    cause.is_of(timer) && !(self.has_samples && yields_to_samples(timer))
                };
                for &(_, owner, time) in profile.divided.iter().filter(of_cause) {
                    let Region { function, file, line, .. } = run.region(owner);
                    *parts
                        .entry((function.trim_end().to_owned(), file.clone(), *line))
                        .or_default() += time;
                }
            }
        }
        for (cause, parts) in self.causes.iter_mut().zip(parts) {
            let whole: f64 = parts.values().sum();
            let others = parts.into_iter().filter(|((name, ..), _)| *name != cause.function.name);
            cause.untimed = others
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|((name, file, line), time)| Untimed {
                    function: Function { name, file, line },
                    share: crate::share(time, whole),
                })
                .filter(|untimed| untimed.share >= LEAST_SHARE);
        }
    }
}

impl Cause {
    fn blames(&self, id: LocationId) -> bool {
        let LocationId { node, context, thread } = id;
        self.culprits.iter().any(|it| (it.node, it.context, it.thread) == (node, context, thread))
    }

    fn is_of(&self, region: &Region) -> bool {
        region.function.trim_end() == self.function.name && region.line == self.function.line
    }
}

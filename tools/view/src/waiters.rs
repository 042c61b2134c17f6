//! Who waits for whom, in one form for the waits of a trace and those of a profile.

use serde::Serialize;
use tau_analysis::waits::{Cause, Kind, Place, Releaser, WaitingPlace, Waits};
use tau_render::waits::kind_name;
use tau_text::Ranges;

/// The waits of one function on one thing.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Waiter {
    pub kind: &'static str,
    pub function: String,
    pub place: String,
    /// The library's call inside the function, or empty.
    pub call: String,
    /// The name of the lock or the queue, or empty.
    pub object: String,
    /// The ranks or threads that waited, in words, or empty.
    pub who: String,
    pub waits: u64,
    /// Summed over the threads that waited.
    pub time: f64,
    pub still_waiting: u64,
    /// Most first.
    pub causes: Vec<Blame>,
    /// The start and the end in the timeline of a long wait of this kind for the main cause.
    pub example: Option<[u64; 2]>,
}

/// A function that made others wait.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Blame {
    function: String,
    place: String,
    /// The ranks or threads that ran it, in words.
    who: String,
    /// The id of the thread that is most to blame, or empty.
    thread: String,
    time: f64,
    share: f64,
}

impl Waiter {
    pub fn of_trace(waits: &Waits, place: &Place) -> Self {
        let has_ranks = waits.overview.rank_count > 1;
        Self {
            kind: kind_name(&place.kind),
            function: place.waiting_in.name.clone(),
            place: place.waiting_in.place(),
            call: place.call.clone().unwrap_or_default(),
            object: place.object.clone().unwrap_or_default(),
            who: if has_ranks { in_words("rank", &place.ranks) } else { String::new() },
            waits: place.waits,
            time: place.lost as f64,
            causes: place.causes.iter().map(|cause| Blame::of_trace(waits, cause)).collect(),
            ..Self::default()
        }
    }

    pub fn of_profile(place: &WaitingPlace, has_ranks: bool) -> Self {
        let blame = |Releaser { function, threads, time, share, .. }: &Releaser| Blame {
            function: function.name.clone(),
            place: function.place(),
            who: in_words("thread", threads),
            thread: String::new(),
            time: *time,
            share: *share,
        };
        Self {
            kind: place.kind.as_ref().map_or("", |kind: &Kind| kind_name(kind)),
            function: place.waiting_in.name.clone(),
            place: place.waiting_in.place(),
            call: place.call.clone(),
            object: place.object.clone().unwrap_or_default(),
            who: match has_ranks {
                true => in_words("rank", &place.ranks),
                false => in_words("thread", &place.threads),
            },
            waits: place.waits,
            time: place.time,
            still_waiting: place.still_waiting,
            causes: place.released_by.iter().map(blame).collect(),
            example: None,
        }
    }
}

impl Blame {
    fn of_trace(waits: &Waits, cause: &Cause) -> Self {
        let worst = cause.culprits.first();
        Self {
            function: cause.function.name.clone(),
            place: cause.function.place(),
            who: tau_render::waits::culprits(waits, cause),
            thread: worst
                .map_or(String::new(), |it| format!("{}.{}.{}", it.node, it.context, it.thread)),
            time: cause.lost as f64,
            share: cause.share,
        }
    }
}

fn in_words(noun: &str, numbers: &Ranges) -> String {
    format!("{noun}{} {}", if numbers.len() == 1 { "" } else { "s" }, numbers.brief())
}

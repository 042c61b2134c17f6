//! The process's tracks, which are timelines for work that belongs to no thread.

use tau_model::EventKind;
use tau_system::Fnv;

use super::context::{self, Launch};
use super::named;
use crate::on::recording::lane::{LaneCall, Lanes, Moment};
use crate::on::recording::local;
use crate::on::storage::process::Process;
use crate::on::storage::region::{Derived, Region};
use crate::on::system::table::{Key, Table};

/// Names can come from data, so past this many tracks all new names share one.
const MAX_TRACKS: u32 = 1000;

/// Tracks by the hash of their name.
static TRACKS: Table<Track> = Table::new();

/// Queued calls have lanes of their own. A device that runs one call at a time then needs only one
/// lane for its running calls.
pub struct Track {
    running: Lanes,
    queue: Lanes,
}

impl Track {
    pub fn named(name: &str) -> Option<&'static Self> {
        let is_new = || TRACKS.get(Key::new(Fnv::of(name))).is_none();
        let name = if TRACKS.length() >= MAX_TRACKS && is_new() { "[other tracks]" } else { name };
        let key = Key::new(Fnv::of(name));
        let create = |process: &mut Process| {
            let running = Lanes::new(process.arena.text(name)?);
            let queue = Lanes::new(process.arena.text(format_args!("{name} queue"))?);
            let track = process.arena.keep(Self { running, queue })?;
            TRACKS.insert(key, track, &mut process.arena).map(|()| track)
        };
        let find_or_create = |process: &mut Process| TRACKS.get(key).or_else(|| create(process));
        TRACKS.get(key).or_else(|| local::with_process(find_or_create)?)
    }

    /// Begins a call of `timer` under the launcher's path, or with `queued` its wait in the queue.
    pub fn open(
        &self,
        launch: Launch,
        timer: &'static Region,
        queued: bool,
        at: Moment,
    ) -> Option<LaneCall> {
        let parent = launch.parent().filter(|_| !timer.excluded)?;
        if queued {
            self.queue.open(Some(parent), named::derived(timer, Derived::Queued)?, at)
        } else {
            self.running.open(Some(parent), timer, at)
        }
    }

    /// Begins a call of `timer` under the launcher's path, or under the root if that is unknown.
    pub fn open_under(
        &self,
        launch: Launch,
        timer: &'static Region,
        at: Moment,
    ) -> Option<LaneCall> {
        self.running.open(launch.parent(), timer, at)
    }
}

/// Ends a call. With `begins_flow`, a flow begins at its end, and its id is returned.
pub fn close(call: &mut LaneCall, at: Moment, begins_flow: bool) -> u64 {
    let flow = if begins_flow && !call.is_inherited() { context::new_flow_id() } else { 0 };
    if flow != 0 {
        call.trace(at, EventKind::FlowOut(flow));
    }
    call.close(at);
    flow
}

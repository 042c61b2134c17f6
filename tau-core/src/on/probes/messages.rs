//! Records communication between processes: messages, collectives and the call that is pending.

use tau_model::runfile::layout::kind;
use tau_model::{CommunicatorId, EventKind, ranges};

use super::named;
use crate::definition::Kind;
use crate::on::recording::local;
use crate::on::recording::row::Row;
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::storage::region::{Region, SiteInfo};
use crate::on::system::cell::{Link, Word};
use crate::on::system::{clock, settings};

pub fn define_communicator(key: u64, name: &str, world_ranks: &[u32]) -> CommunicatorId {
    static COUNT: Word = Word::new(0);
    let id = COUNT.count_shared() - 1;
    let members = ranges::list(world_ranks.iter().copied());
    local::with_process(|process| {
        process.define(kind::COMMUNICATOR, [key, id], &[&name, &members])
    });
    id as CommunicatorId
}

/// Updates this thread's row of the pending call.
#[inline(always)]
pub fn set_pending(figures: [u64; 3]) {
    let known = thread::recorder().and_then(|recorder| recorder.pending.get());
    known.or_else(add_pending_row).inspect(|row| row.set_pending(figures));
}

#[cold]
fn add_pending_row() -> Option<&'static Row> {
    RecorderGuard::enter()?.add_pending_row()
}

/// The present time if there is a trace, and otherwise 0.
#[inline]
pub fn stamp() -> u64 {
    settings::if_read().and_then(|settings| settings.trace.as_ref()).map_or(0, |_| clock::now())
}

/// Traces an event at `stamp`, or now if that is 0. A message also goes into the profile.
#[inline]
pub fn record(stamp: u64, event: EventKind) {
    static SENT: SizeEvent = SizeEvent::new("Message size sent to all nodes");
    static RECEIVED: SizeEvent = SizeEvent::new("Message size received from all nodes");
    let Some(recorder) = RecorderGuard::enter() else { return };
    if recorder.is_tracing() {
        recorder.trace(if stamp == 0 { clock::now() } else { stamp }, &event);
    }
    let (message, size) = match &event {
        EventKind::Send(sent) => (sent, &SENT),
        EventKind::Recv(received) => (received, &RECEIVED),
        _ => return,
    };
    recorder.message(message, &event);
    let name = size.region.get().or_else(|| size.define());
    name.and_then(|name| recorder.value(name, message.bytes as f64));
}

/// The user event under which TAU keeps the sizes of messages.
struct SizeEvent {
    site: SiteInfo,
    region: Link<Region>,
}

impl SizeEvent {
    const fn new(name: &'static str) -> Self {
        Self { site: SiteInfo::new(Kind::Value, "", name), region: Link::none() }
    }

    #[cold]
    fn define(&'static self) -> Option<&'static Region> {
        self.region.set(named::at_site(&self.site, self.site.name));
        self.region.get()
    }
}

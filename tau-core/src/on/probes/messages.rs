//! Records communication between processes: messages, collectives and the call that is pending.

use tau_model::runfile::layout::{kind, row};
use tau_model::{CommunicatorId, EventKind, Message, ranges};

use super::named;
use crate::definition::{Definition, Kind};
use crate::on::recording::local;
use crate::on::recording::row::Row;
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::storage::region::{Region, SiteInfo, Token};
use crate::on::system::cell::{Link, Word};
use crate::on::system::{clock, settings};

/// A function of MPI.
pub enum Callee {
    Timer(&'static Region),
    /// The site that has a region for each native stack.
    ByStack(&'static SiteInfo),
}

impl Callee {
    pub fn define(definition: &Definition) -> Option<&'static Self> {
        let settings = settings::if_read()?;
        let lists = settings.select_file.as_ref();
        let is_excluded = lists.is_some_and(|lists| !lists.allows_routine(&[definition.name]));
        let callee = match settings.interposes && !is_excluded {
            true => Self::ByStack(thread::define(|it| named::add_library_site(definition, it))??),
            false => Self::Timer(named::define(definition)?),
        };
        thread::define(|process| process.arena.keep(callee))?
    }

    #[inline(always)]
    pub fn begin(&self) -> Token {
        match *self {
            Self::Timer(timer) => named::begin(timer),
            Self::ByStack(site) => begin_by_stack(site),
        }
    }
}

#[inline(never)]
fn begin_by_stack(site: &'static SiteInfo) -> Token {
    match thread::recorder().filter(|_| local::top().is_real()) {
        Some(recorder) => recorder.native_stack().timer(site).map_or(0, named::begin),
        None => named::begin_library_call(site).unwrap_or(0),
    }
}

pub fn define_communicator(key: u64, name: &str, world_ranks: &[u32]) -> CommunicatorId {
    add_communicator(key, &[&name, &ranges::list(world_ranks.iter().copied())])
}

pub fn join_communicator(key: u64, name: &str, (rank, world_rank): (u32, u32)) -> CommunicatorId {
    add_communicator(key, &[&name, &world_rank, &rank])
}

fn add_communicator(key: u64, texts: &[&dyn std::fmt::Display]) -> CommunicatorId {
    static COUNT: Word = Word::new(0);
    let id = COUNT.count_shared() - 1;
    local::with_process(|process| process.define(kind::COMMUNICATOR, [key, id], texts));
    id as CommunicatorId
}

/// Fills this thread's rows of requests with results of [`row::word_of`], and ends them with a zero.
pub fn set_awaited_requests(words: &[u64]) -> Option<()> {
    let (recorder, mut words) = (RecorderGuard::enter()?, words.iter().copied());
    for figure in (0..).map_while(|index| recorder.figures(row::REQUESTS, index, 0)).flatten() {
        let word = words.next();
        figure.set(word.unwrap_or(0));
        word?;
    }
    Some(())
}

/// Updates this thread's row of the pending call.
#[inline(always)]
pub fn set_pending(figures: [u64; 3]) {
    let known = thread::recorder().and_then(|recorder| recorder.pending.get());
    known.or_else(add_pending_row).inspect(|row| row.set_pending(figures));
}

#[cold]
#[inline(never)]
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
pub fn record(stamp: u64, mut event: EventKind) {
    let Some(recorder) = RecorderGuard::enter() else { return };
    let mut has_size = true;
    if let EventKind::Recv(Message { bytes: bytes @ Message::UNKNOWN_SIZE, .. }) = &mut event {
        (*bytes, has_size) = (0, false);
    }
    if recorder.is_tracing() {
        recorder.trace(if stamp == 0 { clock::now() } else { stamp }, &event);
    }
    let (message, size) = match &event {
        EventKind::Send(sent) if !sent.is_internal() => (sent, &SENT),
        EventKind::Recv(received) if !received.is_internal() => (received, &RECEIVED),
        _ => return,
    };
    recorder.message(message, &event);
    let name = size.region.get().or_else(|| size.define()).filter(|_| has_size);
    name.and_then(|name| recorder.message_size(std::ptr::eq(size, &SENT), name, message.bytes));
}

/// Counts a message of a run that has no trace, and ends the pending call.
#[inline(always)]
pub fn count(is_sent: bool, (peer, tag): (u32, i32), bytes: u64) {
    let counted = thread::recorder().and_then(|recorder| {
        recorder.pending.get().inspect(|row| row.set_pending([0; 3]));
        recorder.known_message(is_sent, (peer, tag), bytes)
    });
    if counted.is_none() {
        count_first(is_sent, peer, tag, bytes);
    }
}

#[cold]
#[inline(never)]
fn count_first(is_sent: bool, peer: u32, tag: i32, bytes: u64) {
    let message = Message { peer, tag, bytes, ..Message::default() };
    record(0, if is_sent { EventKind::Send(message) } else { EventKind::Recv(message) });
}

static SENT: SizeEvent = SizeEvent::new("Message size sent to all nodes");
static RECEIVED: SizeEvent = SizeEvent::new("Message size received from all nodes");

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

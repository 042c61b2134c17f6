//! Lends buffers to CUPTI, and reads the records in those that it gives back.
//!
//! CUPTI keeps a buffer until all the work in it has ended. So that a killed job loses little, each
//! buffer is made to hold about as many records as the device finishes in a tenth of a second. Where the work
//! has suddenly become slower, the records that are complete are read from a copy of the buffer.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tau_system::Once;

use super::cupti::{Cupti, Failure};
use super::layout::{self, activity, copy, fill, kernel, peer_copy, transfer};
use super::shared::{HAS_ENDED, lock};
use crate::panics::contained;

/// The least and the most records in a buffer, the room for each, and the nanoseconds that they should span.
const MIN_RECORDS: usize = 1;
const MAX_RECORDS: usize = 4096;
const RECORD_SIZE: usize = 320;
/// The further bytes of each buffer, which are more than any record has.
const SPARE: usize = 4096;
const BUFFER_SPAN: u64 = 100_000_000;
/// A buffer that has been away for this long is read early.
const OVERDUE: Duration = Duration::from_millis(500);
/// So many buffers are kept for reuse. The page faults of a new one would slow the program's launches.
const MAX_UNUSED: usize = 16;
/// Records are dropped while this many wait to be put on tracks.
const MAX_WAITING: usize = 1 << 19;
/// The reading of CUPTI's clock at the start. It is not 0, which marks a missing time.
const ORIGIN: u64 = 1 << 40;

static STARTED: Once<Instant> = Once::new();
static SHARED: Mutex<Shared> = Mutex::new(Shared {
    lent: BTreeMap::new(),
    unused: Vec::new(),
    has_lent: false,
    capacity: MIN_RECORDS,
    kernels: BTreeMap::new(),
    delivery: Delivery { records: Vec::new(), dropped: 0 },
});

struct Shared {
    /// The buffers that CUPTI has, by their addresses.
    lent: BTreeMap<usize, Lent>,
    /// Buffers of the largest size, filled with zeros.
    unused: Vec<Vec<u64>>,
    has_lent: bool,
    /// How many records the next buffer takes.
    capacity: usize,
    /// Copies of kernels' names, by the addresses of CUPTI's.
    kernels: BTreeMap<usize, Arc<CStr>>,
    delivery: Delivery,
}

struct Lent {
    room: Vec<u64>,
    since: Instant,
    /// The offsets of the records that have been read early.
    read: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Delivery {
    pub records: Vec<Record>,
    /// How many there was no room for.
    pub dropped: u64,
}

pub enum What {
    /// Its mangled name, and its grid followed by its block.
    Kernel(Arc<CStr>, [i32; 6]),
    /// A `CUpti_ActivityMemcpyKind`.
    Copy(u8),
    Fill,
}

pub struct Record {
    pub what: What,
    pub device: u32,
    pub stream: u32,
    pub correlation: u32,
    pub bytes: u64,
    pub start: u64,
    pub end: u64,
}

pub fn start(cupti: &Cupti) -> Result<(), Failure> {
    STARTED.get_or_init(Instant::now);
    cupti.start_records(now, lend, take_back)
}

extern "C" fn now() -> u64 {
    ORIGIN + STARTED.get().map_or(0, |started| started.elapsed().as_nanos() as u64)
}

/// Converts a record's time. Returns `None` if it is missing, or cannot be on our clock.
pub fn instant(time: u64) -> Option<Instant> {
    let since = time.checked_sub(ORIGIN).filter(|_| time < now() + 1_000_000_000)?;
    STARTED.get()?.checked_add(Duration::from_nanos(since))
}

pub fn have_been_lent() -> bool {
    lock(&SHARED).has_lent
}

/// Takes the records that have been read since the last call.
pub fn take() -> Delivery {
    std::mem::take(&mut lock(&SHARED).delivery)
}

const fn words_for(records: usize) -> usize {
    (SPARE + records * RECORD_SIZE) / 8
}

extern "C" fn lend(buffer: &mut *mut u8, size: &mut usize, max_records: &mut usize) {
    (*buffer, *size, *max_records) = (std::ptr::null_mut(), 0, 0);
    contained(|| {
        let mut shared = lock(&SHARED);
        shared.has_lent = true;
        let words = words_for(shared.capacity);
        let mut room = shared.unused.pop_if(|room| room.len() == words).unwrap_or_default();
        if room.try_reserve_exact(words - room.len()).is_ok() {
            room.resize(words, 0);
            (*buffer, *size, *max_records) = (room.as_mut_ptr().cast(), words * 8, shared.capacity);
            shared
                .lent
                .insert(buffer.addr(), Lent { room, since: Instant::now(), read: BTreeSet::new() });
        }
    });
}

extern "C" fn take_back(_: *mut c_void, _: u32, buffer: *mut u8, _: usize, filled: usize) {
    let Some(cupti) = Cupti::in_use().filter(|_| !HAS_ENDED.load(Relaxed)) else { return };
    contained(|| {
        // A buffer that is not ours was lent by a tool that used CUPTI before us.
        let Some(mut lent) = lock(&SHARED).lent.remove(&buffer.addr()) else { return };
        // SAFETY: CUPTI has just given it back. No lock is held, because CUPTI may be asking for the next.
        let raw: Vec<_> = unsafe { cupti.records(buffer, filled) }.collect();
        let mut shared = lock(&SHARED);
        let new =
            raw.into_iter().filter(|record| !lent.read.contains(&(record.addr() - buffer.addr())));
        // SAFETY: these are records of a known version of CUPTI, and `lent` keeps them alive.
        let records: Vec<_> = new.filter_map(|it| unsafe { shared.read(it) }).collect();
        shared.adapt(&records);
        match shared.delivery.records.len() < MAX_WAITING {
            true => shared.delivery.records.extend(records),
            false => shared.delivery.dropped += records.len() as u64,
        }
        if lent.room.len() == words_for(MAX_RECORDS) && shared.unused.len() < MAX_UNUSED {
            drop(shared);
            lent.room.fill(0);
            lock(&SHARED).unused.push(lent.room);
        }
    });
}

/// Reads the complete records in buffers that CUPTI has kept for too long. Call it just after a flush, which
/// fills in the times of the work that has ended.
pub fn read_overdue(cupti: &Cupti) {
    /// Buffers fill in order, so later ones rarely hold work that has ended.
    const MOST: usize = 8;
    let mut overdue = Vec::from_iter(lock(&SHARED).lent.iter().map(|(&at, lent)| (lent.since, at)));
    overdue.retain(|(since, _)| since.elapsed() > OVERDUE);
    overdue.sort_unstable();
    for (since, address) in overdue.into_iter().take(MOST) {
        let is_same = |lent: &&mut Lent| lent.since == since;
        let Some(mut copy) =
            lock(&SHARED).lent.get_mut(&address).filter(is_same).map(|it| it.copy())
        else {
            continue;
        };
        let (start, filled) = (copy.as_mut_ptr().cast::<u8>(), copy.len() * 8);
        // SAFETY: the copy holds CUPTI's records, followed by zeros, which are no record.
        let raw: Vec<_> =
            unsafe { cupti.records(start, filled - SPARE) }.take(MAX_RECORDS).collect();
        let shared = &mut *lock(&SHARED);
        for record in raw {
            // SAFETY: it is a record in the copy.
            if !unsafe { has_ended(record) } {
                continue;
            }
            let Some(lent) = shared.lent.get_mut(&address).filter(is_same) else { break };
            if lent.read.insert(record.addr() - start.addr()) {
                // SAFETY: CUPTI fills in the times last, so the record is whole.
                let record = unsafe { shared.read(record) };
                shared.delivery.records.extend(record);
            }
        }
    }
}

/// Whether a record has both of its times, on our clock.
///
/// # Safety
/// `record` is one of CUPTI's, whose kind says which struct it is.
unsafe fn has_ended(record: *const c_void) -> bool {
    // SAFETY: each field is read only from the kinds that have it.
    let (start, end) = unsafe {
        match activity::KIND.of(record) {
            layout::KIND_KERNEL => (kernel::START.of(record), kernel::END.of(record)),
            layout::KIND_COPY | layout::KIND_PEER_COPY | layout::KIND_FILL => {
                (transfer::START.of(record), transfer::END.of(record))
            }
            _ => return false,
        }
    };
    ORIGIN <= start && start <= end && end <= now()
}

impl Lent {
    fn copy(&self) -> Vec<u64> {
        // SAFETY: the word is within the buffer. CUPTI may be writing to it, so it is read once, as a whole.
        let word = |index| unsafe { self.room.as_ptr().add(index).read_volatile() };
        (0..self.room.len()).map(word).collect()
    }
}

impl Shared {
    fn adapt(&mut self, records: &[Record]) {
        let timed = || records.iter().filter(|record| record.start != 0);
        if let Some((first, last)) =
            timed().map(|it| it.start).min().zip(timed().map(|it| it.end).max())
        {
            let fitting = records.len() as u64 * BUFFER_SPAN / last.saturating_sub(first).max(1);
            self.capacity =
                (fitting as usize).min(2 * records.len()).clamp(MIN_RECORDS, MAX_RECORDS);
        }
    }

    /// # Safety
    /// `record` is one of CUPTI's, whose kind says which struct it is.
    unsafe fn read(&mut self, record: *const c_void) -> Option<Record> {
        // SAFETY: each field is read only from the kinds that have it. A kernel's name is a C string.
        unsafe {
            let (what, correlation) = match activity::KIND.of(record) {
                layout::KIND_COPY => (What::Copy(copy::DIRECTION.of(record)), copy::CORRELATION),
                layout::KIND_PEER_COPY => {
                    (What::Copy(layout::PEER_TO_PEER), peer_copy::CORRELATION)
                }
                layout::KIND_FILL => (What::Fill, fill::CORRELATION),
                layout::KIND_KERNEL => {
                    use kernel::*;
                    let name = Some(NAME.of(record)).filter(|name| !name.is_null());
                    let name = self.kernel(name.map_or(c"[unnamed]", |name| CStr::from_ptr(name)));
                    let shape = [GRID_X, GRID_Y, GRID_Z, BLOCK_X, BLOCK_Y, BLOCK_Z];
                    return Some(Record {
                        what: What::Kernel(name, shape.map(|field| field.of(record))),
                        device: DEVICE.of(record),
                        stream: STREAM.of(record),
                        correlation: CORRELATION.of(record),
                        bytes: 0,
                        start: START.of(record),
                        end: END.of(record),
                    });
                }
                _ => return None,
            };
            Some(Record {
                what,
                device: transfer::DEVICE.of(record),
                stream: transfer::STREAM.of(record),
                correlation: correlation.of(record),
                bytes: transfer::BYTES.of(record),
                start: transfer::START.of(record),
                end: transfer::END.of(record),
            })
        }
    }

    /// A copy of a name. Another name may have had its address, in a module that was unloaded.
    fn kernel(&mut self, name: &CStr) -> Arc<CStr> {
        const MAX_KEPT: usize = 1 << 14;
        if self.kernels.len() > MAX_KEPT {
            self.kernels.clear();
        }
        let kept = self.kernels.entry(name.as_ptr().addr()).or_insert_with(|| name.into());
        if **kept != *name {
            *kept = name.into();
        }
        Arc::clone(kept)
    }
}

//! The bytes of a trace file, and the writing of one record. `docs/run-file.md` describes them.
//!
//! Each record holds the ticks since the one before. No record begins with a zero byte, so a
//! segment ends at the first zero. A stored length could be out of date after a kill.

use crate::{EventKind, Message, PollOutcome};

/// The first eight bytes of a slot that holds a segment.
pub const MAGIC: [u8; 8] = *b"TAU-TRC\n";
/// The format version that is written. All versions from 1 on can be read.
pub const VERSION: u64 = 2;
/// The size of a slot. It is a multiple of every system's page size.
pub const SLOT: usize = 64 << 10;
/// No record is longer.
pub const MAX_RECORD: usize = 80;
/// A window with this many bytes in it is full.
pub const FULL: usize = SLOT - MAX_RECORD;

/// The words at the start of a segment.
pub mod header {
    /// Their length in bytes.
    pub const BYTES: usize = 48;
    /// Their length in version 1, which has no [`CHECK`].
    pub const BYTES_IN_VERSION_1: usize = 40;
    /// [`MAGIC`](super::MAGIC).
    pub const MAGIC: usize = 0;
    /// [`VERSION`](super::VERSION).
    pub const VERSION: usize = 1;
    /// The thread's number, and the bits below.
    pub const THREAD_AND_FLAGS: usize = 2;
    /// The segment's number among those of its thread, from 1.
    pub const SEQUENCE: usize = 3;
    /// The tick that its first record counts from.
    pub const TIME: usize = 4;
    /// Its [check word](crate::tracefile::check), or 0 in a window that has none yet.
    pub const CHECK: usize = 5;
    /// This slot is the thread's *window*, the one that it is writing into. It is newer than a
    /// saved copy with the same sequence number.
    pub const WINDOW: u32 = 1;
    /// The thread's later events were dropped.
    pub const CUT: u32 = 2;
    /// The window has been saved and is being emptied, so its records are not to be read.
    pub const EMPTYING: u32 = 4;
    /// The file reuses its oldest slots, so the thread's first segments may be gone.
    pub const RING: u32 = 8;
}

/// The low two bits of a record's first byte.
pub mod tag {
    /// A record whose kind is in the other six bits.
    pub const LONG: u32 = 0;
    /// Three bytes: 14 bits of ticks, then 8 of region.
    pub const ENTER_3: u32 = 1;
    /// Four bytes: 14 bits of ticks, then 16 of region.
    pub const ENTER_4: u32 = 2;
    /// Two bytes: 14 bits of ticks.
    pub const EXIT_2: u32 = 3;
}

/// The ticks in a short record are below this.
pub const SHORT_TICKS: u64 = 1 << 14;

/// The kinds of long record. The ticks and then the operands follow as LEB128 numbers.
#[expect(missing_docs, reason = "each is the `EventKind` of that name")]
pub mod kind {
    pub const ENTER: u8 = 1;
    pub const EXIT: u8 = 2;
    pub const SUSPEND: u8 = 3;
    pub const RESUME: u8 = 4;
    pub const POLL_PENDING: u8 = 5;
    pub const POLL_READY: u8 = 6;
    pub const POLL_CANCELLED: u8 = 7;
    pub const VALUE: u8 = 8;
    pub const METRIC: u8 = 9;
    pub const SEND: u8 = 10;
    pub const RECV: u8 = 11;
    pub const SEND_COMPLETE: u8 = 12;
    pub const RECV_POSTED: u8 = 13;
    pub const CANCELLED: u8 = 14;
    pub const COLLECTIVE_BEGIN: u8 = 15;
    pub const COLLECTIVE_END: u8 = 16;
    pub const FLOW_OUT: u8 = 17;
    pub const FLOW_IN: u8 = 18;
    pub const FLUSH: u8 = 19;
    /// A frame that was open when the segment began, innermost first; its operand is the region.
    pub const OPEN_FRAME: u8 = 20;
    pub const WAITED: u8 = 21;
    pub const POLLING: u8 = 22;
    /// This kind and all above are a three-byte exit, with 21 bits of ticks: the low five in the
    /// kind and the rest in the two bytes that follow.
    pub const EXIT_3: u8 = 32;
}

/// The short record for entering `region` with a tick count of zero, as a little-endian number. It
/// is 0 if the region's number is too large. The record's length in bytes is its tag plus two.
pub const fn short_enter(region: u32) -> u32 {
    match region {
        0..0x100 => region << 16 | tag::ENTER_3,
        0x100..0x1_0000 => region << 16 | tag::ENTER_4,
        _ => 0,
    }
}

/// The bytes of one record.
pub struct Record {
    bytes: [u8; MAX_RECORD],
    length: usize,
}

impl Record {
    /// An event `ticks` after the one before. Its ids and times are the process's own.
    #[inline]
    pub fn new(ticks: u64, event: &EventKind) -> Self {
        let short = (ticks as u32) << 2;
        let long = |kind, operands: &[u64]| Self::long(kind, ticks, operands);
        let optional = |number: Option<u32>| number.map_or(0, |number| u64::from(number) + 1);
        let message = |kind, m: &Message| {
            let communicator = optional(m.communicator);
            long(kind, &[m.peer.into(), (m.tag as u32).into(), communicator, m.bytes, m.request])
        };
        match *event {
            EventKind::Enter(region) => match short_enter(region) {
                code if code != 0 && ticks < SHORT_TICKS => Self::short(code | short, code % 4 + 2),
                _ => long(kind::ENTER, &[region.into()]),
            },
            EventKind::Exit(_) if ticks < SHORT_TICKS => Self::short(tag::EXIT_2 | short, 2),
            EventKind::Exit(_) if ticks < 1 << 21 => {
                Self::short(short & 0x7c | u32::from(kind::EXIT_3) << 2 | (short >> 7) << 8, 3)
            }
            EventKind::Exit(_) => long(kind::EXIT, &[]),
            EventKind::Suspend(_) => long(kind::SUSPEND, &[]),
            EventKind::Resume { region, inclusive, exclusive } => {
                long(kind::RESUME, &[region.into(), inclusive, exclusive])
            }
            EventKind::Poll(PollOutcome::Pending) => long(kind::POLL_PENDING, &[]),
            EventKind::Poll(PollOutcome::Ready(elapsed)) => long(kind::POLL_READY, &[elapsed]),
            EventKind::Poll(PollOutcome::Cancelled(after)) => long(kind::POLL_CANCELLED, &[after]),
            // Round numbers end in zero bytes, which the swap lets LEB128 leave out.
            EventKind::Value { name, value } => {
                long(kind::VALUE, &[name.into(), value.to_bits().swap_bytes()])
            }
            EventKind::Metric { metric, value } => long(kind::METRIC, &[metric.into(), value]),
            EventKind::Send(ref sent) => message(kind::SEND, sent),
            EventKind::Recv(ref received) => message(kind::RECV, received),
            EventKind::SendComplete(request) => long(kind::SEND_COMPLETE, &[request]),
            EventKind::RecvPosted(request) => long(kind::RECV_POSTED, &[request]),
            EventKind::Cancelled(request) => long(kind::CANCELLED, &[request]),
            EventKind::CollectiveBegin(request) => long(kind::COLLECTIVE_BEGIN, &[request]),
            EventKind::CollectiveEnd(c) => {
                let (operation, root) = (c.code(), optional(c.root));
                let operands =
                    [operation, c.communicator.into(), root, c.sent, c.received, c.request];
                long(kind::COLLECTIVE_END, &operands)
            }
            EventKind::FlowOut(id) => long(kind::FLOW_OUT, &[id]),
            EventKind::FlowIn(id) => long(kind::FLOW_IN, &[id]),
            EventKind::Polling(has_ended) => long(kind::POLLING, &[has_ended.into()]),
            EventKind::Waited(wait) => {
                let (of, object) = (wait.kind.code().into(), optional(wait.object));
                let release = wait.released_by.map_or(0, |id| id.wrapping_add(1));
                long(kind::WAITED, &[wait.length, of, object, release])
            }
            // A reader works out gaps from missing segments, so a gap is written only as a pause.
            EventKind::Flush(length) | EventKind::Gap(length) => long(kind::FLUSH, &[length]),
        }
    }

    /// A frame that is open at the start of a segment.
    pub fn open_frame(region: u32) -> Self {
        Self::long(kind::OPEN_FRAME, 0, &[region.into()])
    }

    fn short(word: u32, length: u32) -> Self {
        let mut bytes = [0; MAX_RECORD];
        bytes[..4].copy_from_slice(&word.to_le_bytes());
        Self { bytes, length: length as usize }
    }

    fn long(kind: u8, ticks: u64, operands: &[u64]) -> Self {
        let mut record = Self::short(u32::from(kind) << 2 | tag::LONG, 1);
        for mut number in std::iter::once(ticks).chain(operands.iter().copied()) {
            while number >= 0x80 {
                record.push(number as u8 | 0x80);
                number >>= 7;
            }
            record.push(number as u8);
        }
        record
    }

    fn push(&mut self, byte: u8) {
        self.bytes[self.length] = byte;
        self.length += 1;
    }

    /// Its bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

//! The kernel's records: which fields to ask for, and reading them. See `linux/perf_event.h`.

use super::heap::{List, Text};
use super::ring::Ring;
use crate::{Attr, flag};

const IP: u64 = 1 << 0;
const TID: u64 = 1 << 1;
const TIME: u64 = 1 << 2;
const CALLCHAIN: u64 = 1 << 5;
const PERIOD: u64 = 1 << 8;
const REGS_USER: u64 = 1 << 12;
const STACK_USER: u64 = 1 << 13;
const IDENTIFIER: u64 = 1 << 16;

const MMAP: u32 = 1;
const LOST: u32 = 2;
const COMM: u32 = 3;
const EXIT: u32 = 4;
const THROTTLE: u32 = 5;
const FORK: u32 = 7;
const SAMPLE: u32 = 9;
const LOST_SAMPLES: u32 = 13;

/// Bits of a header's `misc` field: the mask of the CPU mode, its value for user mode, and the flag
/// that marks a name change as caused by `exec`.
const MODE: u16 = 7;
const USER: u16 = 2;
const COMM_EXEC: u16 = 1 << 13;
/// `PERF_CONTEXT_MAX`: call-chain entries from this value up are markers, not addresses.
const CONTEXT_MAX: u64 = 4095u64.wrapping_neg();

/// The registers to ask for, from `asm/perf_regs.h`. They arrive in the order of their bits: the
/// frame pointer, on AArch64 the link register, the stack pointer, and the instruction pointer.
/// Other processors give only the instruction, in the field [`IP`].
const REGISTERS: u64 = if cfg!(target_arch = "x86_64") {
    0b111 << 6
} else if cfg!(target_arch = "aarch64") {
    0b1111 << 29
} else {
    0
};

/// Sets the options that all events share, so that their records can be told apart and sorted by
/// time.
fn common(attr: Attr) -> Attr {
    Attr { sample_type: IDENTIFIER | TID | TIME, clockid: libc::CLOCK_MONOTONIC, ..attr }
        .with(flag::SAMPLE_ID_ALL | flag::USE_CLOCKID)
}

/// Sets up an event for side-band records, which report new threads, names and code mappings.
pub fn for_sideband(attr: Attr) -> Attr {
    common(attr).with(flag::TASK | flag::COMM | flag::COMM_EXEC | flag::MMAP | flag::USER_ONLY)
}

/// Sets up an event to take samples, each with `stack` bytes of the thread's stack.
pub fn for_samples(attr: Attr, stack: u32) -> Attr {
    let mut attr = common(attr).with(flag::EXCLUDE_CALLCHAIN_USER);
    attr.sample_type |= IP;
    // Some kernels refuse call chains to a user who may not see the kernel's frames.
    attr.sample_type |= if attr.flags & flag::EXCLUDE_KERNEL == 0 { CALLCHAIN } else { 0 };
    // With a fixed period this field would make a software event take a sample every time.
    attr.sample_type |= if attr.flags & flag::FREQ != 0 { PERIOD } else { 0 };
    if REGISTERS != 0 {
        attr.sample_type |= REGS_USER | STACK_USER;
        (attr.sample_regs_user, attr.sample_stack_user) = (REGISTERS, stack);
    }
    attr
}

/// The same samples, for a process that may not see the kernel.
pub fn without_kernel(attr: Attr) -> Attr {
    Attr { sample_type: attr.sample_type & !CALLCHAIN, ..attr.with(flag::USER_ONLY) }
}

/// A thread's registers in user mode. An unknown register is 0.
#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub code: u64,
    pub link: u64,
    pub stack: u64,
    pub frame: u64,
}

pub struct Sample {
    pub pid: u32,
    pub tid: u32,
    pub period: u64,
    pub registers: Registers,
}

/// What a record says.
pub enum Payload {
    /// A sample of the event with this id, for [`Entry::sample`] to read.
    Sample(u64),
    Code {
        pid: u32,
        start: u64,
        length: u64,
        offset: u64,
        path: List<u8>,
    },
    Name {
        pid: u32,
        tid: u32,
        name: Text,
        is_exec: bool,
    },
    Began {
        pid: u32,
        tid: u32,
        parent_pid: u32,
        parent_tid: u32,
    },
    Ended {
        tid: u32,
    },
    /// The number of records that were lost because the ring was full.
    Lost(u64),
    /// Samples that the hardware dropped.
    Discarded(u64),
    Throttled,
    Other,
}

/// A record that is still in its ring.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    ring: &'a Ring,
    pub position: u64,
    kind: u32,
    misc: u16,
    words: u64,
}

impl<'a> Entry<'a> {
    /// The records from the ring's tail up to `head`.
    pub fn all(ring: &'a Ring, head: u64) -> impl Iterator<Item = Self> {
        let at = move |position: u64| {
            let [a, b, c, d, e, f, g, h] =
                (position < head).then(|| ring.word(position))?.to_ne_bytes();
            let (kind, misc) = (u32::from_ne_bytes([a, b, c, d]), u16::from_ne_bytes([e, f]));
            let words = u64::from(u16::from_ne_bytes([g, h]) / 8);
            (words >= 4).then_some(Self { ring, position, kind, misc, words })
        };
        std::iter::successors(at(ring.tail()), move |entry| at(entry.position + entry.words * 8))
    }

    fn word(&self, index: u64) -> u64 {
        if index < self.words { self.ring.word(self.position + index * 8) } else { 0 }
    }

    fn halves(&self, index: u64) -> (u32, u32) {
        let [a, b, c, d, e, f, g, h] = self.word(index).to_ne_bytes();
        (u32::from_ne_bytes([a, b, c, d]), u32::from_ne_bytes([e, f, g, h]))
    }

    fn text(&self, from: u64) -> List<u8> {
        let bytes = (from..self.words).flat_map(|index| self.word(index).to_ne_bytes());
        bytes.take_while(|&byte| byte != 0).collect()
    }

    pub fn time(&self) -> u64 {
        self.word(if self.kind == SAMPLE { 4 } else { self.words - 2 })
    }

    pub fn payload(&self) -> Payload {
        let (first, second) = self.halves(1);
        match self.kind {
            SAMPLE => Payload::Sample(self.word(1)),
            MMAP => {
                let [start, length, offset] = [2, 3, 4].map(|index| self.word(index));
                Payload::Code { pid: first, start, length, offset, path: self.text(5) }
            }
            COMM => {
                let name = Text::lossy(&self.text(2));
                Payload::Name { pid: first, tid: second, name, is_exec: self.misc & COMM_EXEC != 0 }
            }
            FORK => {
                let (tid, parent_tid) = self.halves(2);
                Payload::Began { pid: first, tid, parent_pid: second, parent_tid }
            }
            EXIT => Payload::Ended { tid: self.halves(2).0 },
            LOST => Payload::Lost(self.word(2)),
            LOST_SAMPLES => Payload::Discarded(self.word(1)),
            THROTTLE => Payload::Throttled,
            _ => Payload::Other,
        }
    }

    /// Reads a sample of the event `attr`. It fills `kernel` with the kernel's frames, innermost
    /// first, and `stack` with the words from the stack pointer up.
    pub fn sample(&self, attr: &Attr, kernel: &mut List<u64>, stack: &mut List<u64>) -> Sample {
        let ((pid, tid), mut at) = (self.halves(3), 5);
        let mut take = |count: u64| {
            let start = at;
            at = count.saturating_add(at).min(self.words);
            start..at
        };
        let has_period = attr.sample_type & PERIOD != 0;
        let period = if has_period { self.word(take(1).start) } else { attr.sample_period };
        let frames = if attr.sample_type & CALLCHAIN != 0 { self.word(take(1).start) } else { 0 };
        kernel.clear();
        kernel.extend(take(frames).map(|i| self.word(i)).filter(|&entry| entry < CONTEXT_MAX));

        let mut registers = Registers::default();
        stack.clear();
        // The word before the registers is 0 if the thread has none for user mode.
        if REGISTERS != 0 && self.word(take(1).start) != 0 {
            let given = take(REGISTERS.count_ones().into());
            registers = Registers {
                frame: self.word(given.start),
                link: if cfg!(target_arch = "aarch64") { self.word(given.start + 1) } else { 0 },
                stack: self.word(given.end - 2),
                code: self.word(given.end - 1),
            };
            let room = self.word(take(1).start) / 8;
            let room = take(room);
            let copied = (self.word(room.end) / 8).min(room.end - room.start);
            stack.extend((room.start..room.start + copied).map(|i| self.word(i)));
        }
        if self.misc & MODE == USER {
            // A precise event knows the instruction better than the registers do.
            registers.code = self.word(2);
        }
        Sample { pid, tid, period, registers }
    }
}

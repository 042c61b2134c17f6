//! The bytes of a sample file, for its writer and its reader. `docs/run-file.md` describes them.
//!
//! After [`MAGIC`] come records. Each is three bytes (its kind, and how many numbers and strings it
//! has), then the numbers as LEB128, then each string as its length and its bytes.

use std::fs::File;
use std::io::Read;

use crate::Unit;
use crate::runfile::layout::UNITS;

/// The first eight bytes.
pub const MAGIC: [u8; 8] = *b"TAU-SMP\n";
/// The format version. It changes only when an older reader would get wrong figures.
pub const VERSION: u64 = 1;
/// How the name of a sample file ends, after a dot.
pub const EXTENSION: &str = "samples";

/// The source whose samples say on which stacks the looks found threads blocked. Their node is the
/// innermost open one, timed or not. They are taken only at times, so they are no measure of their own.
pub const INNER_BLOCKING: &str = "INNER_BLOCKING";

/// The module of the kernel's code. Its offsets are the low bits of addresses.
pub const KERNEL: &str = "[kernel]";
/// The start of the path of a module that is one function of the kernel's, whose name follows.
pub const KERNEL_FUNCTION: &str = "[kernel] ";

/// A place in a program's code that means the same in every process: a module and an offset in its
/// file. Modules are numbered from 1 in file order, and module 0 is unknown code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Code {
    /// The module's number.
    pub module: u32,
    /// The offset, of at most [`OFFSET_BITS`](Self::OFFSET_BITS) bits.
    pub offset: u64,
}

impl Code {
    /// The bits of an offset that count.
    pub const OFFSET_BITS: u32 = 40;

    /// Cuts `offset` down to the bits that count.
    pub fn new(module: u32, offset: u64) -> Self {
        Self { module, offset: offset & ((1 << Self::OFFSET_BITS) - 1) }
    }

    /// Both in one word, as a run file has them.
    pub fn to_word(self) -> u64 {
        u64::from(self.module) << Self::OFFSET_BITS | self.offset
    }

    /// The reverse of [`to_word`](Self::to_word).
    pub fn from_word(word: u64) -> Self {
        Self::new((word >> Self::OFFSET_BITS) as u32, word)
    }
}

/// A word of a stack that unwinding may need. Words are numbered from 1 in file order, and stacks
/// share their outer ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Word {
    /// The number of the next word outwards, or 0.
    pub outer: u32,
    /// Its address. Like all stack addresses here, it is relative to the stack pointer rounded
    /// down.
    pub address: u32,
    /// The code that it points to. If the module is 0, it points to the stack instead, and the
    /// offset is a stack address.
    pub value: Code,
}

/// The registers and stack words that a thread's native frames are unwound from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    /// The instruction that it was at in user mode.
    pub code: Code,
    /// The link register, on processors that have one.
    pub link: Code,
    /// The stack pointer.
    pub stack_pointer: u32,
    /// The frame pointer, or 0 if it is unknown or points elsewhere.
    pub frame_pointer: u32,
    /// The innermost [`Word`] of its stack, or 0.
    pub stack: u32,
    /// The innermost of the words that are its kernel frames, or 0.
    pub kernel: u32,
}

/// Where a sample came from. Samples with the same origin share one record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The thread's number among the file's, from 0.
    pub thread: u32,
    /// The source's number among the file's, from 0.
    pub source: u32,
    /// The call-tree node that was running, as the position of its block in the run file. It is 0
    /// on a thread without timers.
    pub place: u32,
    /// Where the thread was.
    pub context: Context,
}

/// How often a source is sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    /// So many times a second.
    Frequency(u64),
    /// Once in so many events or nanoseconds.
    Period(u64),
}

/// The first record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Start<Text = String> {
    /// [`VERSION`].
    pub version: u64,
    /// The host's boot id.
    pub boot: u64,
    /// The process that sampled itself, or 0 if processes were sampled from outside.
    pub pid: u32,
    /// The MPI rank of processes that were sampled from outside.
    pub node: u32,
    /// When sampling began, in nanoseconds since 1970.
    pub started: u64,
    /// The processor, as Rust names it.
    pub machine: Text,
    /// The host's name.
    pub host: Text,
}

/// A record that was read.
pub type Record = RecordOf<String, Vec<u8>>;
/// A record that is about to be written.
pub type BorrowedRecord<'a> = RecordOf<&'a str, &'a [u8]>;

/// One record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each kind says what its fields are")]
pub enum RecordOf<Text, Bytes> {
    /// See [`Start`].
    Start(Start<Text>),
    /// Something that is sampled, and whether in kernel mode too.
    Source { name: Text, unit: Unit, rate: Rate, in_kernel: bool },
    /// A file of code with its [`fingerprint`], or a name in brackets for other code.
    Module { path: Bytes, fingerprint: u64 },
    /// A thread. One that changes its name gets another record.
    Thread { pid: u32, tid: u32, name: Text },
    /// See [`Word`].
    Word(Word),
    /// Some samples, and how much of their source they stand for.
    Samples { origin: Origin, count: u64, weight: u64 },
    /// A number of samples that were lost.
    Lost(u64),
    /// A sentence about something that went wrong.
    Note(Text),
    /// The last record: the nanoseconds of CPU time that the sampled threads had in each mode, and
    /// when sampling ended, in nanoseconds since 1970, or 0.
    End { user: u64, system: u64, ended: u64 },
    /// When the one sample of the next record was taken, in nanoseconds after sampling began.
    Time(u64),
    /// A kind from a later release.
    Unknown,
}

impl<Text: AsRef<str>, Bytes: AsRef<[u8]>> RecordOf<Text, Bytes> {
    /// Appends its bytes.
    pub fn write(&self, out: &mut impl Extend<u8>) {
        let mut put = |kind: u8, numbers: &[u64], strings: &[&[u8]]| {
            let used = numbers.iter().rposition(|&number| number != 0).map_or(0, |last| last + 1);
            out.extend([kind, used as u8, strings.len() as u8]);
            numbers[..used].iter().for_each(|&number| put_number(number, out));
            for string in strings {
                put_number(string.len() as u64, out);
                out.extend(string.iter().copied());
            }
        };
        match self {
            Self::Start(Start { version, boot, pid, node, started, machine, host }) => {
                let numbers = [*version, *boot, (*pid).into(), (*node).into(), *started];
                put(1, &numbers, &[machine, host].map(|text| text.as_ref().as_bytes()));
            }
            Self::Source { name, unit, rate, in_kernel } => {
                let unit = UNITS.iter().position(|known| known == unit).unwrap_or(0) as u64;
                let (frequency, period) = match *rate {
                    Rate::Frequency(frequency) => (frequency, 0),
                    Rate::Period(period) => (0, period),
                };
                put(
                    2,
                    &[unit, frequency, period, (*in_kernel).into()],
                    &[name.as_ref().as_bytes()],
                );
            }
            Self::Module { path, fingerprint } => put(3, &[*fingerprint], &[path.as_ref()]),
            Self::Thread { pid, tid, name } => {
                put(4, &[*pid, *tid].map(u64::from), &[name.as_ref().as_bytes()]);
            }
            Self::Word(Word { outer, address, value }) => {
                put(
                    5,
                    &[(*outer).into(), (*address).into(), value.offset, value.module.into()],
                    &[],
                );
            }
            Self::Samples {
                origin: Origin { thread, source, place, context: at },
                count,
                weight,
            } => {
                let numbers = [
                    *count,
                    *weight,
                    (*thread).into(),
                    (*source).into(),
                    (*place).into(),
                    at.code.module.into(),
                    at.code.offset,
                    at.stack_pointer.into(),
                    at.stack.into(),
                    at.frame_pointer.into(),
                    at.kernel.into(),
                    at.link.module.into(),
                    at.link.offset,
                ];
                put(6, &numbers, &[]);
            }
            Self::Lost(count) => put(7, &[*count], &[]),
            Self::Note(text) => put(8, &[], &[text.as_ref().as_bytes()]),
            Self::End { user, system, ended } => put(9, &[*user, *system, *ended], &[]),
            Self::Time(time) => put(10, &[*time], &[]),
            Self::Unknown => put(u8::MAX, &[], &[]),
        }
    }
}

impl Record {
    /// Takes a record off the front of `bytes`, if a whole one is there. Numbers and strings that
    /// it lacks are zero and empty, and further ones are skipped.
    pub fn read(bytes: &mut &[u8]) -> Option<Self> {
        let (&[kind, numbers, strings], mut rest) = bytes.split_first_chunk()?;
        let (mut n, mut s) = ([0; 13], [&[][..]; 2]);
        for i in 0..usize::from(numbers) {
            let number = take_number(&mut rest)?;
            n.get_mut(i).into_iter().for_each(|known| *known = number);
        }
        for i in 0..usize::from(strings) {
            let length = usize::try_from(take_number(&mut rest)?).ok()?;
            let string = rest.split_off(..length)?;
            s.get_mut(i).into_iter().for_each(|known| *known = string);
        }
        let text = |i: usize| String::from_utf8_lossy(s[i]).into_owned();
        let half = |i: usize| n[i] as u32;
        let record = match kind {
            // After a crash, a file system may leave zeros in place of data that it had not written
            // yet.
            0 => return None,
            1 => Self::Start(Start {
                version: n[0],
                boot: n[1],
                pid: half(2),
                node: half(3),
                started: n[4],
                machine: text(0),
                host: text(1),
            }),
            2 => Self::Source {
                name: text(0),
                unit: *UNITS.get(n[0] as usize).unwrap_or(&Unit::Count),
                rate: if n[1] > 0 { Rate::Frequency(n[1]) } else { Rate::Period(n[2]) },
                in_kernel: n[3] != 0,
            },
            3 => Self::Module { path: s[0].to_vec(), fingerprint: n[0] },
            4 => Self::Thread { pid: half(0), tid: half(1), name: text(0) },
            5 => Self::Word(Word {
                outer: half(0),
                address: half(1),
                value: Code::new(half(3), n[2]),
            }),
            6 => {
                let context = Context {
                    code: Code::new(half(5), n[6]),
                    stack_pointer: half(7),
                    stack: half(8),
                    frame_pointer: half(9),
                    kernel: half(10),
                    link: Code::new(half(11), n[12]),
                };
                let origin = Origin { thread: half(2), source: half(3), place: half(4), context };
                Self::Samples { origin, count: n[0], weight: n[1] }
            }
            7 => Self::Lost(n[0]),
            8 => Self::Note(text(0)),
            9 => Self::End { user: n[0], system: n[1], ended: n[2] },
            10 => Self::Time(n[0]),
            _ => Self::Unknown,
        };
        *bytes = rest;
        Some(record)
    }
}

fn put_number(mut number: u64, out: &mut impl Extend<u8>) {
    while number >= 0x80 {
        out.extend([number as u8 | 0x80]);
        number >>= 7;
    }
    out.extend([number as u8]);
}

fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|&byte| byte < 0x80)? + 1;
    let digits = bytes.split_off(..length)?.iter().rev();
    Some(digits.fold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f)))
}

/// Identifies one build of a binary by a hash of its size and its first 4 KiB. Those hold the
/// layout of its segments and, with most linkers, its build id.
pub fn fingerprint(file: &File) -> Option<u64> {
    let (size, mut start) = (file.metadata().ok()?.len(), [0; 4096]);
    let start = &mut start[..size.min(4096) as usize];
    file.take(size).read_exact(start).ok()?;
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    Some(start.iter().fold(size, mix))
}

//! The bytes of a record, and the message that one can hold.

use tau_model::Message;

/// One record as it is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stored {
    /// The id of its definition.
    pub id: i64,
    /// The MPI rank.
    pub node: u16,
    /// The thread within the node.
    pub thread: u16,
    /// See [`Record::parameter`].
    pub parameter: i64,
    /// When it happened.
    pub microseconds: u64,
}

impl Stored {
    /// The bytes in the usual layout: little-endian, with a 32-bit id.
    #[inline]
    pub fn to_bytes(self) -> [u8; 24] {
        let mut bytes = [0; 24];
        bytes[..4].copy_from_slice(&(self.id as i32).to_le_bytes());
        bytes[4..6].copy_from_slice(&self.node.to_le_bytes());
        bytes[6..8].copy_from_slice(&self.thread.to_le_bytes());
        bytes[8..16].copy_from_slice(&self.parameter.to_le_bytes());
        bytes[16..].copy_from_slice(&self.microseconds.to_le_bytes());
        bytes
    }
}

/// The parameter of the record that begins every file.
pub(crate) const FIRST_PARAMETER: i64 = 3;

/// How a file stores its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    big_endian: bool,
    /// Old releases wrote 64-bit ids, and padding.
    wide: bool,
}

impl Layout {
    pub const USUAL: Self = Self { big_endian: false, wide: false };
    /// How many bytes [`Layout::of`] may need.
    pub const HEAD: usize = 32;
    /// What to say of a file that has no layout.
    pub const UNKNOWN: &str = "it does not begin with TAU's start-up record";

    /// The layout in which `head` begins with the start-up record.
    pub fn of(head: &[u8]) -> Option<Self> {
        let all = [(false, false), (true, false), (false, true), (true, true)];
        all.into_iter().map(|(big_endian, wide)| Self { big_endian, wide }).find(|layout| {
            head.len() >= layout.size() && layout.parse(head).parameter == FIRST_PARAMETER
        })
    }

    /// The bytes of one record.
    pub fn size(self) -> usize {
        if self.wide { 32 } else { 24 }
    }

    #[inline(always)]
    fn field<const N: usize>(self, bytes: &[u8], at: usize) -> [u8; N] {
        let mut field: [u8; N] = std::array::from_fn(|i| bytes[at..at + N][i]);
        if self.big_endian {
            field.reverse();
        }
        field
    }

    /// The record that `bytes` begins with.
    #[inline(always)]
    pub fn parse(self, bytes: &[u8]) -> Stored {
        let (id, place, rest) = match self.wide {
            true => (i64::from_le_bytes(self.field(bytes, 0)), 8, 16),
            false => (i32::from_le_bytes(self.field(bytes, 0)).into(), 4, 8),
        };
        Stored {
            id,
            node: u16::from_le_bytes(self.field(bytes, place)),
            thread: u16::from_le_bytes(self.field(bytes, place + 2)),
            parameter: i64::from_le_bytes(self.field(bytes, rest)),
            microseconds: u64::from_le_bytes(self.field(bytes, rest + 8)),
        }
    }
}

/// A record of a known thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// In nanoseconds, so that events within one microsecond keep their order in a merge.
    pub time: u64,
    /// 1 for an entry and -1 for an exit; otherwise a value, or a packed message.
    pub parameter: i64,
    /// An index into [`Edf::definitions`](super::Edf::definitions).
    pub position: u32,
}

/// The message in a record's parameter.
pub fn unpack(parameter: i64) -> Message {
    let bits = |from: u32, count: u32| (parameter as u64 >> from) & ((1 << count) - 1);
    Message {
        peer: (bits(24, 8) | bits(56, 8) << 8) as u32,
        tag: (bits(16, 8) | bits(48, 8) << 8) as i32,
        bytes: bits(0, 16) | bits(32, 10) << 16,
        ..Message::default()
    }
}

/// The parameter for a message. Lengths wrap at 64 MiB, tags and peers at 65536.
pub(crate) fn pack(message: &Message) -> i64 {
    let (peer, tag, bytes) = (u64::from(message.peer), message.tag as u64, message.bytes);
    let low = bytes & 0xffff | (tag & 0xff) << 16 | (peer & 0xff) << 24;
    let high = bytes >> 16 & 0x3ff | (tag >> 8 & 0xff) << 16 | (peer >> 8 & 0xff) << 24;
    (high << 32 | low) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_has_the_bits_that_tau_gives_it() {
        let message = Message { bytes: 70_000, tag: 300, peer: 2, ..Message::default() };
        assert_eq!(pack(&message), 0x0001_0001_022C_1170);
        let largest = Message { bytes: (64 << 20) - 1, tag: 65_535, peer: 65_535, ..message };
        assert_eq!([message, largest].map(|message| unpack(pack(&message))), [message, largest]);
    }
}

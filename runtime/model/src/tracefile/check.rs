//! The check word of a segment, by which readers notice damage.
//!
//! It holds a checksum of the segment's first bytes, how many those are, and the low bits of the
//! segment's number. A thread only appends to its window, so a check stays right as the window
//! fills, and probes need not keep it up to date.

use super::layout::{MAX_RECORD, SLOT, header};
use crate::runfile::layout::{halves, pair};

fn word(bytes: &[u8], index: usize) -> u64 {
    u64::from_le_bytes(bytes.as_chunks().0[index])
}

/// The check word for the first `length` bytes of a slot. The flags are left out, as they change.
pub fn of(slot: &[u8], length: usize) -> u64 {
    // Each step is a bijection of the lane, so a change to any one word changes the lane for good.
    let mix = |lane: u64, word: [u8; 8]| {
        (lane ^ u64::from_le_bytes(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
    };
    let (thread, sequence) = (word(slot, header::THREAD_AND_FLAGS), word(slot, header::SEQUENCE));
    // Four lanes keep the processor's multiplier busy.
    let mut lanes = [halves(thread).0.into(), sequence, word(slot, header::TIME), 1];
    let (words, rest) = slot[header::BYTES..length].as_chunks::<8>();
    let (blocks, last_words) = words.as_chunks::<4>();
    for &[a, b, c, d] in blocks {
        lanes = [mix(lanes[0], a), mix(lanes[1], b), mix(lanes[2], c), mix(lanes[3], d)];
    }
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    let all =
        lanes.into_iter().map(u64::to_le_bytes).chain(last_words.iter().copied()).chain([last]);
    let (low, high) = halves(all.fold(0, mix));
    pair(low ^ high, (sequence as u32) << 16 | length as u32)
}

/// The length of a slot without the zeros at its end.
pub fn used(slot: &[u8]) -> usize {
    slot.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)
}

/// The check word of a full window that is being saved. Its last byte is always zero.
pub fn of_full(slot: &[u8]) -> u64 {
    of(slot, SLOT - 1)
}

/// The check word for a copy of a window whose thread may be writing. `used_before` is what [`used`]
/// gave for an earlier copy. Only the last record in that one can be unfinished, and it then still
/// begins with a zero, so the check stops at the first zero near the end.
pub fn of_growing(slot: &[u8], used_before: usize) -> u64 {
    let settled = used_before.saturating_sub(MAX_RECORD).max(header::BYTES);
    let more = slot[settled..SLOT - 1].iter().take_while(|&&byte| byte != 0);
    of(slot, settled + more.take(MAX_RECORD).count())
}

/// Whether a whole slot agrees with its check word. A window may have none, or one that was meant
/// for the segment before.
pub fn holds(slot: &[u8]) -> bool {
    let stored = word(slot, header::CHECK);
    let (length, sequence) = (halves(stored).1 as u16 as usize, (stored >> 48) as u16);
    let is_window = halves(word(slot, header::THREAD_AND_FLAGS)).1 & header::WINDOW != 0;
    is_window && (stored == 0 || sequence != word(slot, header::SEQUENCE) as u16)
        || length >= header::BYTES && of(slot, length) == stored
}

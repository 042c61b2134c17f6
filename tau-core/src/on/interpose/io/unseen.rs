//! Finds out how much I/O has gone past the stand-ins, by the kernel's own counts.

use std::fs::File;
use std::io::Read;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tau_model::io::{IoOperation, KERNEL_COUNT_KEYS};
use tau_model::runfile::layout::flag;

use super::names;
use crate::on::recording::local;
use crate::on::storage::files;
use crate::on::system::cell::Word;
use crate::on::system::descriptors;

/// The bytes read and written that are left out on purpose: those of the runtime, of MPI's own calls, and from
/// before the recording.
static LEFT_OUT: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
/// The process that those are of. In a forked child the kernel's counts start anew.
static PROCESS: Word = Word::new(0);

pub fn start() {
    if let Some(counts) = kernel_counts() {
        LEFT_OUT.iter().zip(counts).for_each(|(sum, count)| sum.store(count, Relaxed));
        PROCESS.set(std::process::id().into());
    }
}

pub fn leave_out(operation: IoOperation, bytes: Option<u64>) {
    if let Some((sum, bytes)) = LEFT_OUT.get(operation as usize).zip(bytes) {
        sum.fetch_add(bytes, Relaxed);
    }
}

fn kernel_counts() -> Option<[u64; 2]> {
    let mut buffer = [0; 256];
    let length = File::open("/proc/self/io").and_then(|mut it| it.read(&mut buffer)).ok()?;
    let text = str::from_utf8(&buffer[..length]).ok()?;
    let count = |key| text.lines().find_map(|line| line.strip_prefix(key)?.parse().ok());
    Some([count("rchar: ")?, count("wchar: ")?])
}

/// Notes the kernel's counts, and whether one of the first descriptors is an io_uring. The caller ignores probes.
pub fn note() {
    const SEARCHED: i32 = 24;
    if files::WATCHED.get() & flag::IO == 0 {
        return;
    }
    let is_ring = |descriptor| {
        descriptors::kind_of(descriptor).is_some()
            && descriptors::link_of(descriptor, &mut [0; 32]) == Some("anon_inode:[io_uring]")
    };
    if (3..SEARCHED).any(is_ring) {
        names::note_io_uring();
    }
    let is_comparable =
        PROCESS.get() == std::process::id().into() && !descriptors::has_had_children();
    let counts = is_comparable.then(kernel_counts).flatten().unwrap_or_default();
    for ((key, count), left_out) in KERNEL_COUNT_KEYS.into_iter().zip(counts).zip(&LEFT_OUT) {
        if let count @ 1.. = count.saturating_sub(left_out.load(Relaxed)) {
            local::with_process(|process| process.metadata(key, &count));
        }
    }
}

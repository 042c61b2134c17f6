//! The I/O that a run is known to have missed.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tau_model::io::{
    FileKind, IO_URING_KEY, IoInterface, IoOperation, KERNEL_COUNT_KEYS, NOT_SEEN_KEY,
};
use tau_model::{LocationProfile, Run};

/// A process's bytes are missed only beyond this many, which the loader and the C library read for themselves.
const USUAL_BYTES: u64 = 1 << 20;

/// What is missing from the figures of the whole run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct NotSeen {
    /// Why the I/O of some process is not recorded at all.
    pub reason: Option<String>,
    /// The script that started the programs. Its own I/O and that of its helpers is not recorded.
    pub script: Option<String>,
    /// Whether some process has used io_uring.
    pub io_uring: bool,
    /// The number of files that were mapped into memory.
    pub mapped_files: usize,
    /// The bytes of those mappings.
    pub mapped_bytes: u64,
    /// The kernel has counted at least so many more bytes as read. It is 0 if they are few, or cannot be known.
    pub read_bytes: u64,
    /// The same for those that were written.
    pub written_bytes: u64,
}

#[derive(Default)]
pub struct Seen {
    /// For each process, the bytes that its own system calls have read and written.
    bytes: BTreeMap<usize, [u64; 2]>,
    mapped_files: BTreeSet<String>,
    mapped_bytes: u64,
}

impl Seen {
    pub fn add(&mut self, process: usize, profile: &LocationProfile) {
        let sums = self.bytes.entry(process).or_default();
        let is_direct = |interface| matches!(interface, IoInterface::Posix | IoInterface::Stdio);
        for calls in profile.io.iter().filter(|it| is_direct(it.interface) && it.figures.bytes > 0)
        {
            let sum = match calls.operation {
                IoOperation::Read => &mut sums[0],
                IoOperation::Write => &mut sums[1],
                IoOperation::Map if calls.file.kind == FileKind::File => {
                    self.mapped_files.insert(calls.file.name.clone());
                    &mut self.mapped_bytes
                }
                _ => continue,
            };
            *sum = sum.saturating_add(calls.figures.bytes);
        }
    }

    pub fn finish(&self, run: &Run) -> NotSeen {
        let missed = |which: usize| {
            let of_process = |(&process, seen): (&usize, &[u64; 2])| {
                let counted: u64 =
                    run.processes[process].metadata(KERNEL_COUNT_KEYS[which])?.parse().ok()?;
                counted
                    .checked_sub(seen[which])
                    .filter(|&more| more > USUAL_BYTES.max(seen[which] / 100))
            };
            self.bytes.iter().filter_map(of_process).fold(0, u64::saturating_add)
        };
        NotSeen {
            reason: run
                .processes
                .iter()
                .find_map(|it| it.metadata(NOT_SEEN_KEY))
                .map(str::to_owned),
            script: run.script().map(str::to_owned),
            io_uring: run.processes.iter().any(|process| process.metadata(IO_URING_KEY).is_some()),
            mapped_files: self.mapped_files.len(),
            mapped_bytes: self.mapped_bytes,
            read_bytes: missed(0),
            written_bytes: missed(1),
        }
    }
}

//! What a run says of the calls on files, sockets and pipes.

use std::sync::Arc;

use crate::meaning::coded;

/// The metadata key that a process has if it has used io_uring, whose operations are not seen.
pub const IO_URING_KEY: &str = "Uses io_uring";
/// The key under which a process says why its I/O is not recorded.
pub const NOT_SEEN_KEY: &str = "I/O Not Recorded";
/// The keys of the kernel's counts of the bytes that the program has read and written.
pub const KERNEL_COUNT_KEYS: [&str; 2] = ["Bytes Read (kernel)", "Bytes Written (kernel)"];

/// The smallest size in each bin of a histogram of sizes.
pub const SIZE_BINS: [u64; 8] = [0, 8, 64, 512, 4 << 10, 32 << 10, 256 << 10, 2 << 20];

/// The index in [`SIZE_BINS`] for a size.
#[inline(always)]
pub fn size_bin(bytes: u64) -> usize {
    ((bytes | 1).ilog2() as usize / 3).min(SIZE_BINS.len() - 1)
}

coded! {
    /// What a descriptor stands for.
    FileKind {
        /// Anything else, such as an event counter.
        #[default]
        Other = 0, "other";
        /// A file or a folder.
        File = 1, "file";
        /// A device, or a file of the kernel's such as those in `/proc`.
        Device = 2, "device";
        /// A socket.
        Socket = 3, "socket";
        /// A pipe, with or without a name.
        Pipe = 4, "pipe";
        /// A terminal.
        Terminal = 5, "terminal";
    }
}

impl FileKind {
    /// Whether another party decides when its calls can go on.
    pub fn is_stream(self) -> bool {
        !matches!(self, Self::File | Self::Device)
    }
}

coded! {
    /// What a call does with a file.
    IoOperation {
        /// It reads or receives.
        #[default]
        Read = 0, "read";
        /// It writes or sends.
        Write = 1, "write";
        /// It waits until what was written is on the disk.
        Sync = 2, "sync";
        /// It opens the file.
        Open = 3, "open";
        /// It closes the file.
        Close = 4, "close";
        /// It maps a part of the file into memory. What is done with that is not seen.
        Map = 5, "map";
    }
}

coded! {
    /// Through which interface a call was made.
    IoInterface {
        /// The system's own calls, such as `write`.
        #[default]
        Posix = 0, "posix";
        /// The system calls with which C's streams fill and empty their buffers.
        Stdio = 1, "stdio";
        /// A call of MPI-IO that a rank makes by itself.
        MpiIndependent = 2, "mpi_independent";
        /// One that all ranks which have opened the file make together.
        MpiCollective = 3, "mpi_collective";
    }
}

/// A file, or several that are counted together.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct File {
    /// What it is.
    pub kind: FileKind,
    /// Its path, or a description such as `TCP socket`. That of several files in a folder ends in `/*`.
    pub name: String,
}

/// The sums over some calls.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct IoFigures {
    /// The calls that have returned.
    pub calls: u64,
    /// Those that returned an error, even if it only said that nothing was ready.
    pub failed: u64,
    /// The bytes that they moved.
    pub bytes: u64,
    /// Their nanoseconds, with those of a call that has not returned.
    pub time: f64,
    /// For each of [`SIZE_BINS`], the calls that succeeded with so many bytes.
    pub sizes: [u64; SIZE_BINS.len()],
}

/// The calls of one kind that one site has made on one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileCalls {
    /// An index into [`LocationProfile::sites`](crate::LocationProfile::sites).
    pub site: usize,
    /// The file.
    pub file: Arc<File>,
    /// What they did.
    pub operation: IoOperation,
    /// How they were made.
    pub interface: IoInterface,
    /// Their sums.
    pub figures: IoFigures,
}

impl FileCalls {
    /// Whether they take as long as it takes another party to send something.
    pub fn wait_for_input(&self) -> bool {
        self.operation == IoOperation::Read && self.file.kind.is_stream()
    }
}

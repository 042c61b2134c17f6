//! A thread's figures about its calls on files, sockets and pipes.

use tau_model::Paradigm;
use tau_model::io::{FileKind, IoInterface, IoOperation, size_bin};
use tau_model::runfile::layout::row::io as figure;
use tau_model::runfile::layout::{flag, pair, row};

use super::local::{self, IgnoreProbes};
use super::node::Node;
use super::recorder::Recorder;
use super::row::{Figures, Row};
use super::thread;
use crate::on::storage::files;
use crate::on::storage::used_files::{self, OTHER_FILES, UsedFile};
use crate::on::system::clock;
use crate::on::system::table::Key;

/// After so many rows, a thread's new ones name no file.
const MAX_ROWS: u32 = 16_384;

/// What a call does, and through which interface.
pub type How = (IoOperation, IoInterface);

/// The figures of one site's calls on one file.
#[derive(Clone, Copy)]
pub struct FileRow(&'static Figures);

impl FileRow {
    /// Makes its time run from the tick `start` on, so that readers see a call that never returns.
    #[inline(always)]
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "no call is redirected"))]
    pub fn begin(self, start: u64) {
        self.0[figure::TIME].sub(start);
    }

    /// Adds the tick at which such a call has ended, or the whole length of another.
    #[inline(always)]
    pub fn add_time(self, ticks: u64) {
        self.0[figure::TIME].add(ticks);
    }

    /// Counts a call that has moved so many bytes, or has failed.
    #[inline(always)]
    pub fn count(self, bytes: Option<u64>) {
        self.0[figure::CALLS].add(1);
        self.0[figure::BYTES].add(bytes.unwrap_or(0));
        self.0[bytes.map_or(figure::FAILED, |bytes| figure::SIZES + size_bin(bytes))].add(1);
    }
}

/// The entry that a file with this name counts for. `kind` is called only if that is new.
pub fn file_named(name: &str, kind: impl FnOnce() -> FileKind) -> Option<&'static UsedFile> {
    used_files::find(name).or_else(|| {
        let kind = kind();
        thread::define(|process| used_files::define(name, kind, process))?
    })
}

#[inline(always)]
fn key_of(node: &Node, subject: u32, stack: u32) -> Key {
    let stack = u64::from(stack).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    Key::new(pair(node.detail().place, subject) ^ stack)
}

impl Recorder {
    /// The row for calls at `node`. `stack` is the place of their native stack, unless the node has its own.
    #[inline(always)]
    pub fn file_row(&self, node: &Node, stack: u32, file: &UsedFile, how: How) -> Option<FileRow> {
        let key = key_of(node, figure::subject(file.number, how.0, how.1), stack);
        let known = self.rows[row::IO as usize].get(key);
        known.or_else(|| self.new_file_row(node, stack, file, how)).map(|row| FileRow(&row.figures))
    }

    /// Adds to the profiler's stated overhead.
    #[cold]
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "no call is redirected"))]
    pub fn spent_on_io(&self, ticks: u64) {
        let _ignore = IgnoreProbes::as_missed();
        self.spent_on_library_call(ticks);
    }

    #[cold]
    fn new_file_row(
        &self,
        node: &Node,
        stack: u32,
        file: &UsedFile,
        how: How,
    ) -> Option<&'static Row> {
        let rows = &self.rows[row::IO as usize];
        let is_full = rows.length() >= MAX_ROWS && !file.kind.is_stream();
        let file = if is_full { file_named(OTHER_FILES, || FileKind::File)? } else { file };
        let subject = figure::subject(file.number, how.0, how.1);
        let key = key_of(node, subject, stack);
        rows.get(key).or_else(|| {
            let (_ignore, row) = (IgnoreProbes::as_missed(), Row::default());
            row.key.set(pair(node.detail().place, subject));
            row.figures[figure::STACK].set(stack.into());
            self.uncounted(|| self.add_row(row::IO, key, row))
        })
    }
}

/// The entry for a file that an adapter names, if I/O is being recorded.
pub fn define_for_adapter(path: &str) -> Option<&'static UsedFile> {
    (files::WATCHED.get() & flag::IO != 0).then(|| file_named(path, || FileKind::File))?
}

/// Records a call that began at the tick `began`. The innermost timer is the adapter's for that call.
pub fn add_for_adapter(
    file: &UsedFile,
    codes: (u8, u8),
    began: u64,
    bytes: Option<u64>,
) -> Option<()> {
    let (length, node) = (clock::now().saturating_sub(began), local::current());
    // Its timer may not be selected. The system calls beneath it are then recorded instead.
    let is_adapters = || node.region().site.paradigm != Paradigm::User;
    let recorder = thread::recorder().filter(|_| node.is_real() && began != 0 && is_adapters())?;
    let how = (IoOperation::from_code(codes.0)?, IoInterface::from_code(codes.1)?);
    let row = recorder.file_row(node, recorder.native_stack().place(), file, how)?;
    row.add_time(length);
    row.count(bytes);
    Some(())
}

//! MPI-IO: which file each handle stands for, and what each call does with it.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::path::Path;
use std::sync::Mutex;

use tau::__private::adapter::{self, File, IoInterface, IoOperation};

use crate::arguments::{FileHandle, FileHandles, Handle, Statuses, Text};
use crate::call::{Code, SUCCESS, lock};
use crate::library;
use crate::transfers::Transfer;

/// What a call does, and whether all ranks make it together.
pub type How = (IoOperation, IoInterface);

/// The open files, and how each was opened.
static OPEN: Mutex<BTreeMap<FileHandle, (File, IoInterface)>> = Mutex::new(BTreeMap::new());

fn find(handle: FileHandle) -> Option<(File, IoInterface)> {
    lock(&OPEN).get(&handle).copied()
}

/// The name that the kernel would give the file, so that it is one file however it is used.
fn full_path(name: &str) -> String {
    // ROMIO takes the kind of file system before a colon.
    let plain = name.split_once(':').filter(|it| !it.0.contains('/')).map_or(name, |it| it.1);
    let found = [name, plain].into_iter().find_map(|name| Path::new(name).canonicalize().ok());
    let path = found.or_else(|| std::path::absolute(name).ok());
    path.map_or_else(|| name.to_owned(), |path| path.to_string_lossy().into_owned())
}

pub fn open(comm: Handle, name: Text, new: FileHandles, call: impl FnOnce() -> Code) -> Code {
    let (start, code) = (adapter::begin_wait(), call());
    let record = || {
        let (handle, (_, ranks)) = (new.get()?, library::rank_and_size(comm)?);
        let interface =
            if ranks > 1 { IoInterface::MpiCollective } else { IoInterface::MpiIndependent };
        let file = File::named(&full_path(&name.get()?))?;
        file.record(start, (IoOperation::Open, interface), Some(0));
        lock(&OPEN).insert(handle, (file, interface))
    };
    (code == SUCCESS).then(record);
    code
}

pub fn close(handle: FileHandles, call: impl FnOnce() -> Code) -> Code {
    let file = handle.get().and_then(|handle| lock(&OPEN).remove(&handle));
    by_all_that_opened(file, IoOperation::Close, call)
}

pub fn sync(handle: FileHandle, call: impl FnOnce() -> Code) -> Code {
    by_all_that_opened(find(handle), IoOperation::Sync, call)
}

fn by_all_that_opened(
    file: Option<(File, IoInterface)>,
    operation: IoOperation,
    call: impl FnOnce() -> Code,
) -> Code {
    let (start, code) = (adapter::begin_wait(), call());
    file.inspect(|(file, interface)| {
        file.record(start, (operation, *interface), (code == SUCCESS).then_some(0))
    });
    code
}

/// `bytes` is asked only if the call succeeds.
fn transfer(
    how: How,
    handle: FileHandle,
    call: impl FnOnce() -> Code,
    bytes: impl FnOnce() -> u64,
) -> Code {
    let (file, start, code) = (find(handle), adapter::begin_wait(), call());
    let bytes = (code == SUCCESS).then(bytes);
    file.inspect(|(file, _)| file.record(start, how, bytes));
    let event = if how.0 == IoOperation::Read { Transfer::Read } else { Transfer::Write };
    bytes.and_then(|bytes| event.record(bytes));
    code
}

/// A call that only begins a transfer, and so counts what was asked for.
pub fn requested(
    how: How,
    handle: FileHandle,
    (count, datatype): (c_int, Handle),
    call: impl FnOnce() -> Code,
) -> Code {
    transfer(how, handle, call, || library::bytes(count, datatype))
}

/// A call whose status says how much it moved, which is less at the end of a file.
pub fn done(
    how: How,
    handle: FileHandle,
    status: Statuses,
    call: impl FnOnce(Statuses) -> Code,
) -> Code {
    status.or_ours(1, |status| transfer(how, handle, || call(status), || library::bytes_in(status)))
}

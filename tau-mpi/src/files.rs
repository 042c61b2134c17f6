//! MPI-IO: which file each handle stands for, and what each call does with it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use tau::__private::adapter::IoInterface::{MpiCollective, MpiIndependent};
use tau::__private::adapter::{self, File, IoInterface, IoOperation, Operation};

use crate::arguments::{FileHandle, FileHandles, Handle, Handles, Statuses, Text};
use crate::call::{Code, SUCCESS, after, lock};
use crate::communicators::Communicator;
use crate::transfers::Transfer;
use crate::work::Work;
use crate::{collectives, library, requests};

/// What a call does, and whether all ranks make it together.
pub type How = (IoOperation, IoInterface);

static OPEN: Mutex<BTreeMap<FileHandle, Opened>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Default)]
struct Opened {
    /// It is `None` if I/O is not being recorded.
    file: Option<File>,
    /// The ranks that opened it together, if there are several.
    communicator: Option<Communicator>,
}

fn find(handle: FileHandle) -> Opened {
    lock(&OPEN).get(&handle).cloned().unwrap_or_default()
}

impl Opened {
    fn interface(&self) -> IoInterface {
        if self.communicator.is_some() { MpiCollective } else { MpiIndependent }
    }

    /// Makes a call. In a collective one, the ranks may exchange data in any pattern.
    fn call(&self, interface: IoInterface, call: impl FnOnce() -> Code) -> Code {
        let ranks = self.communicator.as_ref().filter(|_| interface == MpiCollective);
        collectives::meet(Operation::Alltoallv, ranks, call)
    }

    /// `bytes` is asked only if the call succeeds.
    fn record(&self, how: How, call: impl FnOnce() -> Code, bytes: impl FnOnce() -> u64) -> Code {
        let (start, code) = (adapter::begin_wait(), call());
        let bytes = (code == SUCCESS).then(bytes);
        self.file.inspect(|file| file.record(start, how, bytes));
        match how.0 {
            IoOperation::Read => bytes.and_then(|bytes| Transfer::Read.record(bytes)),
            IoOperation::Write => bytes.and_then(|bytes| Transfer::Write.record(bytes)),
            _ => None,
        };
        code
    }

    /// A call without data, which all that opened the file make.
    fn record_by_all(&self, operation: IoOperation, call: impl FnOnce() -> Code) -> Code {
        self.record((operation, self.interface()), || self.call(MpiCollective, call), || 0)
    }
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
    let start = adapter::begin_wait();
    after(
        || collectives::synchronise(Operation::CreateHandle, comm, call),
        || {
            let is_shared = library::rank_and_size(comm)?.1 > 1;
            let communicator = is_shared.then(|| Communicator::attached(comm, "a file")).flatten();
            let opened = Opened { file: File::named(&full_path(&name.get()?)), communicator };
            let how = (IoOperation::Open, opened.interface());
            opened.file.inspect(|file| file.record(start, how, Some(0)));
            lock(&OPEN).insert(new.get()?, opened).map(drop)
        },
    )
}

pub fn close(handle: FileHandles, call: impl FnOnce() -> Code) -> Code {
    let opened = handle.get().and_then(|handle| lock(&OPEN).remove(&handle));
    opened.unwrap_or_default().record_by_all(IoOperation::Close, call)
}

pub fn sync(handle: FileHandle, call: impl FnOnce() -> Code) -> Code {
    find(handle).record_by_all(IoOperation::Sync, call)
}

/// A collective call that moves no data of its own.
pub fn together(handle: FileHandle, call: impl FnOnce() -> Code) -> Code {
    find(handle).call(MpiCollective, call)
}

/// A call that only begins a transfer, and so counts what was asked for. That of a split collective has
/// no request.
pub fn requested(
    how: How,
    (handle, request): (FileHandle, Option<Handles>),
    (count, datatype): (i64, Handle),
    call: impl FnOnce() -> Code,
) -> Code {
    let opened = find(handle);
    let ranks = opened.communicator.as_ref().filter(|_| how.1 == MpiCollective);
    let work = || Some(Work::Collective(collectives::loose(Operation::Alltoallv, ranks?)));
    let call = || match request {
        Some(request) => requests::begin(request, call, work),
        None => opened.call(how.1, call),
    };
    opened.record(how, call, || library::bytes(count, datatype))
}

/// A call whose status says how much it moved, which is less at the end of a file.
pub fn done(
    how: How,
    handle: FileHandle,
    status: Statuses,
    call: impl FnOnce(Statuses) -> Code,
) -> Code {
    let opened = find(handle);
    status.or_ours(1, |status| {
        opened.record(how, || opened.call(how.1, || call(status)), || library::bytes_in(status))
    })
}

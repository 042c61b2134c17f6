//! Remembers which file each descriptor stands for.
//!
//! The kernel is asked at a descriptor's first use, so those that are inherited or made in unknown ways work too.
//! It is forgotten when it is closed, and again when its number is given out anew, since either may go unseen.

use std::ffi::c_int;

use tau_model::io::{FileKind, IO_URING_KEY};

use super::paths::Given;
use crate::on::recording::io::file_named;
use crate::on::recording::{local, thread};
use crate::on::storage::used_files::{OTHER_FILES, UsedFile};
use crate::on::system::cell::Link;
use crate::on::system::{clock, descriptors, fork_page, os};

const PAGE: usize = 1024;
type Page = [Link<UsedFile>; PAGE];

/// Linux allows no higher numbers by default. Any that there are, are looked up at each call.
static PAGES: [Link<Page>; 1024] = [const { Link::none() }; 1024];

#[inline(always)]
fn entry(descriptor: c_int) -> Option<&'static Link<UsedFile>> {
    let number = descriptor.cast_unsigned() as usize;
    Some(&PAGES.get(number / PAGE)?.get()?[number % PAGE])
}

#[inline(always)]
pub fn known(descriptor: c_int) -> Option<&'static UsedFile> {
    entry(descriptor)?.get()
}

/// A child of `vfork` may call this too, although it changes its parent's table. The runtime's threads have
/// descriptors of their own, whose numbers the program may be using too.
#[inline(always)]
pub fn forget(descriptor: c_int) {
    entry(descriptor).filter(|_| !local::is_runtime_thread()).inspect(|entry| entry.set(None));
}

/// Forgets this descriptor and all higher ones.
pub fn forget_from(first: c_int) {
    let first = first.max(0) as usize;
    for (page, start) in PAGES.iter().zip((0..).step_by(PAGE)) {
        let entries = page.get().into_iter().flatten().skip(first.saturating_sub(start));
        entries.for_each(|entry| entry.set(None));
    }
}

/// The entry for the descriptors that are not open, or were closed without having been used.
pub fn unused() -> Option<&'static UsedFile> {
    file_named("[unused descriptors]", || FileKind::Other)
}

/// The entry for the files that could not be opened.
pub fn not_opened() -> Option<&'static UsedFile> {
    file_named("[failed opens]", || FileKind::File)
}

/// Asks the kernel, unless this is a child of `vfork`, whose descriptors are not those of the table.
#[cold]
#[inline(never)]
pub fn look_up(descriptor: c_int) -> Option<&'static UsedFile> {
    fork_page::is_own_memory().then(|| look_up_own(descriptor, None))?
}

/// `path` is that by which the descriptor has just been opened.
#[inline(never)]
pub fn look_up_own(descriptor: c_int, path: Option<Given>) -> Option<&'static UsedFile> {
    let (_errno, began) = (os::ErrnoGuard::new(), clock::rough());
    let file = path.and_then(Given::known_file).or_else(|| ask_kernel(descriptor));
    thread::recorder().inspect(|it| it.spent_on_io(clock::rough().saturating_sub(began)));
    let Some(file) = file else { return unused() };
    if let Some(page) = PAGES.get(descriptor as usize / PAGE).filter(|page| page.get().is_none()) {
        thread::define(|process| {
            page.set(page.get().or_else(|| process.arena.keep([const { Link::none() }; PAGE])));
        });
    }
    entry(descriptor).inspect(|entry| entry.set(Some(file)));
    Some(file)
}

fn ask_kernel(descriptor: c_int) -> Option<&'static UsedFile> {
    // This may be on the small stack of a signal handler.
    let mut buffer = [0; 768];
    let link = descriptors::link_of(descriptor, &mut buffer);
    let kind = match link.unwrap_or_default() {
        path if path.starts_with('/') => return file_at(path, descriptor),
        link if link.starts_with("socket:") => FileKind::Socket,
        link if link.starts_with("pipe:") => FileKind::Pipe,
        "" => descriptors::kind_of(descriptor)?,
        _ => FileKind::Other,
    };
    let name = match (kind, link.and_then(|link| link.strip_prefix("anon_inode:"))) {
        (FileKind::Socket, _) => descriptors::socket_name(descriptor),
        (FileKind::Pipe, _) => "pipe",
        (FileKind::Terminal, _) => "terminal",
        (FileKind::File | FileKind::Device, _) => {
            return file_named(OTHER_FILES, || FileKind::File);
        }
        (_, Some(name)) => name.trim_matches(['[', ']']),
        (_, None) => "other descriptor",
    };
    file_named(name, || {
        if name == "io_uring" {
            note_io_uring();
        }
        kind
    })
}

fn file_at(path: &str, descriptor: c_int) -> Option<&'static UsedFile> {
    let path = path.strip_suffix(" (deleted)").unwrap_or(path);
    let is_of_kernel = path.starts_with("/proc/") || path.starts_with("/sys/");
    file_named(path, || match is_of_kernel {
        true => FileKind::Device,
        false => descriptors::kind_of(descriptor).unwrap_or(FileKind::File),
    })
}

pub fn note_io_uring() {
    thread::before_library_call(|| true);
    thread::define(|process| process.metadata(IO_URING_KEY, &"yes"));
}

//! Descriptors that are kept for a program that gives up its user or its root folder, after which it
//! could not open its files by name.
//!
//! They have high numbers, to be out of the program's way. It may still close them and get the same
//! numbers for files of its own, so each use first checks that the file is the same.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};

use super::cell::Word;

/// The run file, the trace, the list of processes that could not record, and the file for children.
static KEPT: [Kept; 4] = [const { Kept::new() }; 4];

struct Kept {
    /// A hash of the file's path, or 0 if this entry is free.
    key: Word,
    number: Word,
    /// The file's device and inode.
    identity: [Word; 2],
}

/// The device and inode of the file with this descriptor, unless the file has been removed.
#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
fn identity_at(number: i32) -> Option<[u64; 2]> {
    // SAFETY: zeros are a valid place for the result, and any number may be asked about.
    let (result, facts) = unsafe {
        let mut facts: libc::stat = std::mem::zeroed();
        (libc::fstat(number, &raw mut facts), facts)
    };
    (result == 0 && facts.st_nlink > 0).then_some([facts.st_dev as u64, facts.st_ino as u64])
}

fn duplicate(number: i32, lowest: i32) -> Option<i32> {
    // SAFETY: this makes a new descriptor, and touches no other.
    Some(unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, lowest) }).filter(|&new| new >= 0)
}

impl Kept {
    const fn new() -> Self {
        Self { key: Word::new(0), number: Word::new(0), identity: [const { Word::new(0) }; 2] }
    }

    /// Its descriptor, if that still stands for its file.
    fn number(&self) -> Option<i32> {
        let number = (self.key.acquire() != 0).then(|| self.number.get() as i32)?;
        (identity_at(number)? == self.identity.each_ref().map(Word::get)).then_some(number)
    }
}

/// Keeps a descriptor of `file`. The caller holds the lock on files.
pub fn keep(key: u64, file: &File) -> Option<()> {
    let entry = KEPT.iter().find(|entry| entry.number().is_none())?;
    // SAFETY: the call takes no pointer.
    let limit = unsafe { libc::sysconf(libc::_SC_OPEN_MAX) }.clamp(0, 1024) as i32;
    let number = duplicate(file.as_raw_fd(), (limit - 2 * KEPT.len() as i32).max(3))?;
    entry.number.set(number as u64);
    entry.identity.iter().zip(identity_at(number)?).for_each(|(word, value)| word.set(value));
    entry.key.publish(key);
    Some(())
}

/// The descriptor of a file that is kept. `key` is called only if any is.
pub fn number(key: impl Fn() -> u64) -> Option<i32> {
    let in_use = KEPT.iter().filter(|entry| entry.key.acquire() != 0);
    in_use.filter(|entry| entry.key.get() == key()).find_map(Kept::number)
}

/// A new descriptor of that file.
pub fn open(key: impl Fn() -> u64) -> Option<File> {
    // SAFETY: the descriptor is new, so nothing else owns it.
    duplicate(number(key)?, 0).map(|new| unsafe { File::from_raw_fd(new) })
}

/// Closes those that a forked child does not share with its parent.
pub fn close_all_but(is_shared: impl Fn(u64) -> bool) {
    for entry in KEPT.iter().filter(|entry| entry.key.get() != 0 && !is_shared(entry.key.get())) {
        // SAFETY: the descriptor is still ours, and is not used again.
        entry.number().inspect(|&number| _ = unsafe { libc::close(number) });
        entry.key.set(0);
    }
}

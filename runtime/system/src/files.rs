//! What work with files needs beyond the standard library of Rust 1.88.
#![cfg_attr(unix, allow(unsafe_code))]

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

/// Whether a file may have this many bytes. Writing past `ulimit -f` would kill the process.
pub fn may_have_size(_bytes: usize) -> bool {
    #[cfg(unix)]
    {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: `limit` is a valid place for the result.
        unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) };
        _bytes as libc::rlim_t <= limit.rlim_cur
    }
    #[cfg(not(unix))]
    true
}

/// Closes a file that was written. A network file system may report a failed write only now.
pub fn close(file: File) -> std::io::Result<()> {
    #[cfg(unix)]
    {
        // SAFETY: the descriptor is ours, and is not used again.
        let result = unsafe { libc::close(std::os::fd::IntoRawFd::into_raw_fd(file)) };
        let error = std::io::Error::last_os_error();
        if result == 0 || error.kind() == std::io::ErrorKind::Interrupted {
            Ok(())
        } else {
            Err(error)
        }
    }
    #[cfg(not(unix))]
    file.sync_data()
}

/// Like [`std::fs::write`], but it also fails if [`close`] does.
pub fn write(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let mut file = File::create(path)?;
    std::io::Write::write_all(&mut file, bytes)?;
    close(file)
}

/// An advisory lock on a folder. Some file systems have no locks, or lock only within one host, so
/// it can make a race rarer but cannot rule it out.
pub struct FolderLock(File);

/// What to do with a lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    /// Others may hold it too, if none of them is exclusive.
    Shared,
    /// Nobody else may hold it.
    Exclusive,
}

impl FolderLock {
    /// Waits for the lock, but no longer than `patience`, because its holder may have been stopped.
    pub fn take(folder: &Path, lock: Lock, patience: Duration) -> Option<Self> {
        let (this, since) = (Self(File::open(folder).ok()?), Instant::now());
        while this.is_refused(Some(lock)) && since.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(1));
        }
        Some(this)
    }

    /// Tries to take the lock, or with `None` releases it. Says whether another process holds it.
    #[cfg(unix)]
    fn is_refused(&self, lock: Option<Lock>) -> bool {
        let operation = match lock {
            Some(Lock::Shared) => libc::LOCK_SH,
            Some(Lock::Exclusive) => libc::LOCK_EX,
            None => libc::LOCK_UN,
        };
        let file = std::os::fd::AsRawFd::as_raw_fd(&self.0);
        // SAFETY: the call takes no pointer.
        let result = unsafe { libc::flock(file, operation | libc::LOCK_NB) };
        result != 0 && std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock
    }

    #[cfg(not(unix))]
    fn is_refused(&self, _: Option<Lock>) -> bool {
        let _ = &self.0;
        false
    }
}

impl Drop for FolderLock {
    /// Closing the file is not enough, as a child that was forked meanwhile shares the lock.
    fn drop(&mut self) {
        self.is_refused(None);
    }
}

//! Stands in for `alone` on systems where no call needs a process of one thread.

pub fn stop_threads() -> bool {
    false
}

pub fn restart_threads() {}

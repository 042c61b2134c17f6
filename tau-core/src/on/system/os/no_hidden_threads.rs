//! Stands in for `hidden_threads` where the C library's control block of a thread is not known.

pub fn allow() {}

pub fn spawn(_: fn()) -> Option<()> {
    None
}

#[cfg(target_os = "linux")]
pub fn user_changed() {}

pub fn follow_user() {}

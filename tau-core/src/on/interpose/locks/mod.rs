//! Records waits for locks, signals and threads, and the functions that end them.
//!
//! A wait is a timed call under its native stack. A thread that lets a waiting one go on leaves a note in
//! `releases`, but only while somebody waits at that address.

mod futex;
#[cfg(target_env = "gnu")]
mod glibc;
#[cfg(target_env = "gnu")]
mod owners;
#[cfg(target_env = "gnu")]
mod plain_mutex;
#[cfg(target_env = "gnu")]
mod pthread;
pub(super) mod releases;
mod section;
mod supply;
mod threads;
mod wait;

pub use self::futex::futex;
use crate::on::system::bindings::Binding;
use crate::on::system::statics;

pub fn bindings() -> Vec<&'static Binding> {
    statics::prepare();
    futex::IS_WATCHED.set(true);
    #[cfg(target_env = "gnu")]
    return [pthread::bindings(), vec![&threads::CREATE]].concat();
    #[cfg(not(target_env = "gnu"))]
    vec![&threads::CREATE]
}

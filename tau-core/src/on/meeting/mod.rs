//! Keeps to one runtime in a process that holds several copies of it.
//!
//! An executable, a preloaded library and each plugin may bring their own. They share no symbols,
//! so each carries an ELF note that points to a table of C functions. The copy that was loaded
//! first leads, and records. The others follow: they test their own sites against the leader's
//! selection, and pass on what is selected.

pub mod follower;
pub mod mpi_hint;
pub mod services;
mod wire;

#[cfg_attr(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    path = "elf.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "alone.rs"
)]
mod objects;

use std::fmt::Display;

use tau_system::Once;

use services::Services;

use crate::on::output::finish;
use crate::on::process;

/// The copy that records, unless it is this one.
#[inline]
pub fn leader() -> Option<&'static Services> {
    static LEADER: Once<Option<&Services>> = Once::new();
    *LEADER.get_or_init(objects::other_leader)
}

/// Whether to look at the environment when loaded, and not only at the first probe.
///
/// A preloaded copy also gets into the shells and launchers around a program, which should leave
/// no recording. A follower must not wake a leader whose own constructors have yet to run.
pub fn wakes_at_load() -> bool {
    leader().is_none() && (!objects::is_in_library() || mpi_hint::library().is_some())
}

/// Tells the followers what is selected now.
pub fn announce(groups: &str) {
    objects::for_each_other_copy(|copy| (copy.selected)(groups.into()));
}

pub fn set_node(node: u32) {
    match leader() {
        Some(leader) => (leader.set_node)(node),
        None => process::set_node(node),
    }
}

pub fn metadata(key: &str, value: &dyn Display) {
    match leader() {
        Some(leader) => (leader.metadata)(key.into(), value.to_string().as_str().into()),
        None => process::metadata(key, value),
    }
}

pub fn dump() {
    match leader() {
        Some(leader) => (leader.dump)(),
        None => finish::dump(),
    }
}

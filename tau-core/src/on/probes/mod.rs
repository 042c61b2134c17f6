//! Starts and stops timers on the calling thread, and decides which call sites are selected.
//!
//! `fast` is the hot path and `slow` handles the rest. `mode` picks a copy of the hot path, and
//! `selection` points the sites at it.

pub mod bypass;
pub mod compact;
pub mod context;
pub mod devices;
pub mod early;
mod fast;
pub mod functions;
pub mod hot_sites;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub mod inline;
pub mod instantiation;
pub mod messages;
pub mod mode;
pub mod named;
pub mod overhead;
pub mod resumable;
pub mod selection;
pub mod site;
pub mod slow;
pub mod tracks;

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
pub use compact::CompactScope as InlineScope;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub use inline::InlineScope;

/// Prepares the probes of `cargo tau`. Call it before any site is selected.
pub fn prepare() {
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    inline::prepare();
}

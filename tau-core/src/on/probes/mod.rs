//! Starts and stops timers on the calling thread, and decides which call sites are selected.
//!
//! `fast` is the hot path and `slow` handles the rest. `mode` picks a copy of the hot path, and
//! `selection` points the sites at it.

pub mod compact;
pub mod context;
pub mod early;
mod fast;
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

//! Linux's perf events: finding them by name, opening them, and taking samples with them.
//!
//! The runtime and `tau run` both use this crate. It promises no Rust API.
//!
//! Names resolve on any system. Only Linux has [`sys`]; elsewhere [`Event::into_openable`] says so.

mod attr;
mod event;
mod list;
mod machine;
mod refusal;
mod request;
mod resolve;
#[cfg(target_os = "linux")]
mod symbols;
pub mod top_down;

#[cfg(target_os = "linux")]
pub mod collect;
pub mod metrics;
pub mod papi;
#[cfg(target_os = "linux")]
pub mod pfm;
#[cfg(target_os = "linux")]
pub mod sys;

pub use attr::{Attr, flag, kind};
pub use event::{Event, Family};
pub use list::split;
pub use machine::{Machine, Pmu};
pub use refusal::{Cause, Refusal};
pub use request::Request;

/// What to say where samples cannot be taken.
pub const ONLY_ON_LINUX: &str = "no samples are taken: sampling works only on Linux";

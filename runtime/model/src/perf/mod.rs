//! Linux's perf events: their names, opening them, and why one does not open.
//!
//! Names resolve on any system. Only Linux has [`sys`]; elsewhere [`Event::settle`] says so.

mod attr;
mod event;
mod list;
mod machine;
mod refusal;
mod resolve;
#[cfg(target_os = "linux")]
mod symbols;

pub mod names;
#[cfg(target_os = "linux")]
pub mod pfm;
#[cfg(target_os = "linux")]
pub mod sys;

pub use attr::{Attr, flag, kind};
pub use event::{Event, Family};
pub use list::split;
pub use machine::{Machine, Pmu};
pub use refusal::{Cause, Refusal};

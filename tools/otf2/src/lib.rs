//! Reads and writes OTF2 archives, in pure Rust.
//!
//! [`open`] gives a [`Trace`](tau_model::Trace) of an archive from Score-P or from [`Writer`]. OTF2
//! documents its C API but not its bytes, so the tests check our files with its own readers.
//!
//! This crate promises no Rust API.

mod anchor;
mod fields;
mod format;
mod meaning;
mod read;
mod write;

pub use read::{find, open};
pub use write::Writer;

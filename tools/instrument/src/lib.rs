//! Instruments and indexes the source of a Cargo workspace.
//!
//! A [`Build`] runs Cargo on the real [`Workspace`], with the [`wrapper`] around the compiler,
//! which inserts the timers. A [`Project`] has parsed every file and decided which functions to
//! time, and a [`Database`] holds what the source browsers show of it.
//!
//! This crate promises no Rust API.

pub mod database;
pub mod wrapper;

mod build;
mod outline;
mod paths;
mod plan;
mod program;
mod project;
mod resolve;
mod rewrite;
mod workspace;

pub use build::{Build, FunctionCounts, Settings, Toolchain};
pub use database::Database;
pub use plan::{Pattern, Reason, refine};
pub use project::{Options, Project};
pub use workspace::Workspace;

//! Instruments and indexes the source of a Cargo workspace.
//!
//! A [`Workspace`] is read into a [`Project`], which has parsed each file once and decided which
//! functions to time. From there, [`Project::compile`] builds an instrumented shadow copy, and
//! [`Database`] holds what the [`browse`]rs show.
//!
//! This crate promises no Rust API.

pub mod browse;
pub mod database;
pub mod embedded;

mod compile;
mod outline;
mod paths;
mod plan;
mod program;
mod project;
mod resolve;
mod rewrite;
mod shadow;
mod workspace;

pub use compile::{Build, Built};
pub use database::Database;
pub use plan::Reason;
pub use project::{Census, Options, Project};
pub use workspace::Workspace;

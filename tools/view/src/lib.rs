//! The offline viewer of TAU for Rust.
//!
//! A [`Viewer`] turns a run into named pieces of data, called parts, which the page in `page/` draws. A [`Server`] hands
//! them out on request, and [`Viewer::write`] puts them into one file with the page. The figures
//! come from the analyses of the other crates.
//!
//! This crate promises no Rust API.

mod comparison;
mod lines;
mod names;
mod page;
mod parts;
mod profile;
mod samples;
mod scaling;
mod server;
mod source;
mod timeline;
#[cfg(test)]
mod types;
mod viewer;
mod waiters;

pub use page::SIGNATURE;
pub use server::Server;
pub use viewer::{Options, Viewer};

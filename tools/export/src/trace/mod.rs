//! The writers of traces. None holds more than a batch of events for each location.

pub mod classic;
pub mod listing;
pub mod otf2;
mod output;
pub mod timeline;

pub use output::Output;

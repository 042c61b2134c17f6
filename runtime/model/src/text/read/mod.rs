//! Reads the text profiles of every TAU release, and ours.
//!
//! There are two levels. [`TextFiles::visit`] hands over the rows as they are spelled, which
//! `pprof` must print byte for byte; [`TextReader`] turns them into the model.

mod attributes;
mod files;
mod location;
mod names;
mod parse;
mod reader;
mod rows;
mod tree;

pub use super::escape::unescape;
pub use files::{Queue, TextFiles};
pub use names::{NameCache, own_region_of, region_of};
pub use parse::{Header, Visitor};
pub use reader::TextReader;
pub use rows::TimerLine;

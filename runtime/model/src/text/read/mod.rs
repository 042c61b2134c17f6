//! Reads the text profiles of every TAU release, and ours.
//!
//! There are two levels. [`TextFiles::visit`] hands over the rows as they are spelled, which
//! `pprof` must print byte for byte; [`TextReader`] turns them into the model. The readers
//! of TAU's other formats give their rows to the same [`Builder`].

mod attributes;
mod builder;
mod files;
mod location;
mod names;
mod parse;
mod reader;
mod rows;
mod samples;
mod tree;

pub use super::escape::unescape;
pub use builder::Builder;
pub use files::{Queue, TextFiles, metric_order};
pub use names::{NameCache, own_region_of, region_of};
pub use parse::{Header, Visitor, metric_named};
pub use reader::TextReader;
pub use rows::{TimerLine, event_stats};

//! How every command shows figures, names, tables and JSON. This crate promises no Rust API.

#[cfg(feature = "json")]
mod json;
mod phrases;
mod ranges;
mod shorten;
mod table;
mod terminal;
mod units;

#[cfg(feature = "json")]
pub use json::{ProblemJson, write_json};
pub use phrases::{line, omitted, place, plural};
pub use ranges::{Ranges, ranges};
pub use shorten::{brief, shorten, without_argument_paths};
pub use table::{Column, Table};
pub use terminal::{Escaping, safe};
pub use units::{bar, bytes, count, number, percent, signed, time, value};

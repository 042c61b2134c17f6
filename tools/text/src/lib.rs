//! How every command shows figures, names, tables and JSON. This crate promises no Rust API.

mod json;
mod ranges;
mod table;
mod text;
mod units;

pub use json::{ProblemJson, write_json};
pub use ranges::{Ranges, ranges};
pub use table::{Column, Table};
pub use text::{brief, line, omitted, place, plural, safe, shorten};
pub use units::{bytes, count, number, percent, signed, time, value};

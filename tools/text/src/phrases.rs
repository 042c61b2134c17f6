//! Small pieces of text that many commands print.

use std::io::{self, Write};

use crate::safe;

/// Writes a line that may hold users' text.
pub fn line(out: &mut dyn Write, text: &str) -> io::Result<()> {
    writeln!(out, "{}", safe(text))
}

/// Says how many rows a table leaves out, if any.
pub fn omitted(out: &mut dyn Write, rows: usize) -> io::Result<()> {
    if rows == 0 {
        Ok(())
    } else {
        writeln!(out, "and {} (--all)", plural(rows as u64, "more row"))
    }
}

/// A source place as `file:line`; empty where the file is unknown. A dependency from a registry is
/// shown from its own folder on, as in `serde-1.0.9/src/lib.rs`.
pub fn place(file: &str, line: u32) -> String {
    let in_registry = file.split_once("/registry/src/").and_then(|(_, rest)| rest.split_once('/'));
    let file = in_registry.filter(|_| file.starts_with('/')).map_or(file, |(_, own)| own);
    if line == 0 || file.is_empty() { file.to_owned() } else { format!("{file}:{line}") }
}

/// A count with its noun, as `1 rank` or `1,024 ranks`.
pub fn plural(count: u64, noun: &str) -> String {
    let ending = match (count, noun.ends_with('s')) {
        (1, _) => "",
        (_, true) => "es",
        (_, false) => "s",
    };
    format!("{} {noun}{ending}", super::count(count))
}

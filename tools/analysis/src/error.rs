//! The error type of the analyses.

use std::fmt;

/// The result of an analysis.
pub type Result<T> = std::result::Result<T, Error>;

/// An analysis cannot be done with this data. The text says why, and what would help.
#[derive(Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&tau_text::safe(&self.0))
    }
}

impl std::error::Error for Error {}

/// The first few of `names`, for a message that says what the choices are.
pub fn choices<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 12;
    let names: std::collections::BTreeSet<_> = names.into_iter().collect();
    let listed = names.iter().take(SHOWN).copied().collect::<Vec<_>>().join(", ");
    match names.len() {
        0 => "none".to_owned(),
        1..=SHOWN => listed,
        count => format!("{listed} and {} more", count - SHOWN),
    }
}

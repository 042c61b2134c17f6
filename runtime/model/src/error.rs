//! The error of every reader and writer.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

/// The result of reading or writing a file.
pub type Result<T> = std::result::Result<T, Error>;

/// A file could not be used at all. If a damaged file still has something to show, that is a
/// [`Problem`](crate::Problem) instead.
#[derive(Debug)]
pub struct Error {
    path: PathBuf,
    cause: String,
}

impl Error {
    /// An error about `path`. The `cause` names the place in the file, if there is one.
    pub fn new(path: impl Into<PathBuf>, cause: impl fmt::Display) -> Self {
        Self { path: path.into(), cause: cause.to_string() }
    }

    /// For `map_err` on an operation on `path`.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::new(path, error)
    }
}

/// Why a file of a later format cannot be read.
pub fn too_new(version: u64, latest: u64) -> String {
    format!("it is too new: its format has version {version} and this release reads {latest}")
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.cause)
    }
}

impl std::error::Error for Error {}

//! The files. None is kept open: a program may close or reuse any descriptor, or run out of them.

pub mod files;
pub mod finish;
pub mod hints;
pub mod snapshot;
pub mod store;
mod text_profiles;
pub mod trace_file;

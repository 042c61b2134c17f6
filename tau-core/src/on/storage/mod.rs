//! The files, and the definitions that all threads share.
//!
//! No file is kept open, because a program may close or reuse any descriptor, or run out of them. The
//! exception is a program that gives up its user or its root folder.

mod disk_space;
pub mod files;
mod metadata;
pub mod metrics;
mod names;
mod problems;
pub mod process;
pub mod region;
pub mod shared_file;
pub mod stacks;
pub mod state;
pub mod store;
mod text_folder;
pub mod text_profiles;
pub mod trace_file;
pub mod used_files;

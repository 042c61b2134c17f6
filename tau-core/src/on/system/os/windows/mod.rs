//! Windows.

mod endings;
mod files;
mod process;

pub use endings::*;
pub use files::*;
pub use process::*;

//! Samples: what to take, the file that holds them, and on Linux the code that takes them.
//!
//! The runtime and `tau run` both collect, so it is here. Stacks are unwound and named only by the
//! tools, in `tau-samples`.

#[cfg(target_os = "linux")]
pub mod collect;
pub mod file;
#[cfg(feature = "import")]
mod model;
mod request;

#[cfg(feature = "import")]
pub use model::*;
pub use request::Request;

/// What to say where samples cannot be taken.
pub const ONLY_ON_LINUX: &str = "no samples are taken: sampling works only on Linux";

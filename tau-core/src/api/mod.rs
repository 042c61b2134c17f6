//! The public functions and types. Each is written once, over whichever runtime is compiled in.

mod allocator;
#[cfg(feature = "std")]
pub(crate) mod arguments;
mod context;
mod process;
mod timer;
mod track;

#[doc(hidden)]
pub use allocator::__Watched;
pub use allocator::Allocator;
pub use context::{Context, Dependency, carry, carry_future};
pub use process::*;
pub use timer::{Scope, Timer};
pub use track::{Interval, Queued, Track};

//! The trace file. Each process has one, made of slots of equal size. A slot holds one segment of
//! one thread's events. The definitions are in the process's run file.

pub mod check;
pub mod layout;
#[cfg(feature = "import")]
mod open;
#[cfg(feature = "import")]
mod operands;
#[cfg(feature = "import")]
mod segments;
#[cfg(feature = "import")]
mod stream;
#[cfg(feature = "import")]
mod totals;

#[cfg(feature = "import")]
pub use open::{TraceIndex, open_trace, open_trace_in_ticks};

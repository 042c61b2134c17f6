//! The trace file: one for each process, made of equal slots that each hold one segment of one
//! thread's events. Its definitions are in the process's run file.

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

//! Collections that take their memory from the kernel, and never from the program's allocator.
//!
//! The collector must not use that allocator. The program may count its allocations, a failed one
//! would abort it, and the C library may not know of the collector's thread and so take no lock.
//!
//! When memory runs out, a collection leaves out what was being added, and [`has_failed`] says so.

mod blocks;
mod list;
mod map;

pub use blocks::has_failed;
pub use list::{List, Text};
pub use map::Map;

/// Like `format!`, for a [`Text`].
macro_rules! text {
    ($($argument:tt)*) => { $crate::collect::heap::Text::of(format_args!($($argument)*)) };
}
pub(crate) use text;

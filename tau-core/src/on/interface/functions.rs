//! What the hooks that compilers put into C, C++ and Fortran use.
//!
//! They hold the primary's own timers, so that a call costs the same whichever copy records.

use super::abi::RawDefinition;
use super::table;
use crate::definition::Definition;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub use crate::on::probes::inline::LAYOUT as COUNTING_LAYOUT;
use crate::on::storage::region::{Region, Token};
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub use crate::on::system::registers::call_keeping_registers;

/// The timer of a function that has hooks. Its address is its key among a node's children.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct HookedFunction(&'static Region);

impl HookedFunction {
    /// Call this only while recording. It fails inside the runtime, and if memory has run out.
    /// Short calls of an `automatic` one are counted and not timed. `is_partly_counted` says that some
    /// calls have no hooks, so that its count is a lower bound.
    pub fn define(
        definition: &Definition,
        automatic: bool,
        is_partly_counted: bool,
    ) -> Option<Self> {
        let definition = RawDefinition::new(definition);
        table::define_function(&definition, automatic, is_partly_counted).map(Self)
    }

    /// Whether a selection file excludes it.
    pub fn is_excluded(self) -> bool {
        table::is_excluded(self.0)
    }

    /// Begins a call. Give the result to `end`. It is 0 if the call is not recorded.
    #[inline]
    pub fn begin(self) -> Token {
        table::begin(Some(self.0), false, false)
    }

    /// Ends a call.
    #[inline]
    pub fn end(token: Token) {
        table::end(token);
    }
}

/// Hooks whose cost can be measured.
pub trait Hooks {
    /// Whether their timers are automatic ones.
    const AUTOMATIC: bool;

    /// Makes `count` calls of an empty function that has these hooks and this timer.
    fn call(timer: HookedFunction, count: u64);

    /// Measures them, so that reports state their true cost. Returns whether that could be done now.
    fn measure() -> bool
    where
        Self: Sized,
    {
        extern "C" fn calls<H: Hooks>(timer: &'static Region, count: u64) {
            H::call(HookedFunction(timer), count);
        }
        table::measure_hooks(Self::AUTOMATIC, calls::<Self>)
    }
}

/// The addresses of this thread's pointer to its cursor and of the fork page, if the primary has the
/// [`COUNTING_LAYOUT`] of this copy. `probes::inline` shows how to count a call with them.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub fn inline_counting() -> Option<[usize; 2]> {
    let mut addresses = [0; 2];
    table::inline_counting(COUNTING_LAYOUT[..].into(), &mut addresses);
    (addresses[0] != 0).then_some(addresses)
}

/// Ends a call that was counted in that way. `before` is what the cursor held until then.
pub fn end_inline(before: usize) {
    table::end_inline(before);
}

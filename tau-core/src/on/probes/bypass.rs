//! Keeps the compiler from moving a timed function's arithmetic past the end of its timer.
//!
//! It moves arithmetic to where its value is first needed, which is at the return or in the caller. So the attribute
//! adds an early return that is never taken and has no instruction. What the function computes is then one of two
//! alternatives, and must be known where they meet. `cargo tau` has options of the compiler for this instead.
#![allow(unsafe_code)]

/// The way to that return. No value of this type is ever made.
pub struct Bypass(());

impl Bypass {
    /// Returns `None`, which the compiler cannot tell.
    #[inline(always)]
    pub fn taken() -> Option<Self> {
        #[cfg(all(tau_optimised, any(target_arch = "x86_64", target_arch = "aarch64")))]
        // SAFETY: it has no instruction.
        unsafe {
            std::arch::asm!(
                "/* {} */",
                label { return Some(Self(())) },
                options(nomem, nostack, preserves_flags),
            );
        }
        None
    }

    /// A value that the compiler knows nothing about.
    #[inline]
    pub fn value<T>(self) -> T {
        // SAFETY: this never runs, since there is no `self` to call it with.
        unsafe { std::ptr::with_exposed_provenance::<T>(align_of::<T>()).read() }
    }
}

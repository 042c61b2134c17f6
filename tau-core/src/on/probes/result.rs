//! Keeps an inlined function's work before the end of its probe.
//!
//! The compiler moves arithmetic and loads to where their value is first needed, which may be in the caller. Samples
//! still know whose instructions those are, but looks would give the function no time.
#![allow(unsafe_code)]

use std::mem::{MaybeUninit, needs_drop};

/// The most words that are held in registers. A larger value is made in memory, by stores that do not move.
const WORDS: usize = 4;

/// Returns `value`, which has by then been computed.
#[inline(always)]
pub fn computed<T>(value: T) -> T {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    if const { !needs_drop::<T>() && size_of::<T>() > 0 && size_of::<T>() <= 8 * WORDS } {
        let mut words = [MaybeUninit::<u64>::uninit(); WORDS];
        macro_rules! need {
            ($($at:literal)*) => {
                std::arch::asm!(
                    $(concat!("/* {} ", $at, " */"),)*
                    $(in(reg) words[$at],)*
                    options(nomem, nostack, preserves_flags),
                )
            };
        }
        // SAFETY: the words have room for the bytes, which may be padding, and the `asm!` has no instruction.
        unsafe {
            let from = (&raw const value).cast::<u8>();
            from.copy_to_nonoverlapping(words.as_mut_ptr().cast(), size_of::<T>());
            match const { size_of::<T>().div_ceil(8) } {
                1 => need!(0),
                2 => need!(0 1),
                3 => need!(0 1 2),
                _ => need!(0 1 2 3),
            }
        }
    }
    value
}

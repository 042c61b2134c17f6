//! Loads and stores of memory that one thread writes while another copies it.
//!
//! The writer's accesses have several sizes and need not be aligned, and Rust's atomics allow neither. A single
//! instruction does, and acts like a relaxed atomic access to each of its bytes.
#![allow(unsafe_code)]

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use std::arch::asm;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

/// Loads a whole word at once.
///
/// # Safety
/// It is mapped and aligned.
#[inline(always)]
pub unsafe fn load(from: *const u64) -> u64 {
    let word;
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, [{}]", lateout(reg) word, in(reg) from, options(nostack, preserves_flags, readonly));
        #[cfg(target_arch = "aarch64")]
        asm!("ldr {}, [{}]", lateout(reg) word, in(reg) from, options(nostack, preserves_flags, readonly));
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        {
            word = AtomicU64::from_ptr(from.cast_mut()).load(Ordering::Relaxed);
        }
    }
    word
}

/// Stores 1, 2, 4 or 8 bytes at `start + at`, so that a kill leaves all of them or not the first.
///
/// # Safety
/// They are mapped, and other threads read them only with [`load`].
#[inline(always)]
pub unsafe fn store<const N: usize>(start: *mut u8, at: usize, bytes: [u8; N]) {
    const { assert!(N.is_power_of_two() && N <= 8) };
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        let mut word = [0; 8];
        word[..N].copy_from_slice(&bytes);
        let word = u64::from_le_bytes(word);
        macro_rules! store {
            ($x86_64:literal, $aarch64:literal) => {
                // SAFETY: the caller's promise.
                unsafe {
                    #[cfg(target_arch = "x86_64")]
                    asm!($x86_64, in(reg) start, in(reg) at, in(reg) word, options(nostack, preserves_flags));
                    #[cfg(target_arch = "aarch64")]
                    asm!($aarch64, in(reg) start, in(reg) at, in(reg) word, options(nostack, preserves_flags));
                }
            };
        }
        match N {
            1 => store!("mov [{0} + {1}], {2:l}", "strb {2:w}, [{0}, {1}]"),
            2 => store!("mov [{0} + {1}], {2:x}", "strh {2:w}, [{0}, {1}]"),
            4 => store!("mov [{0} + {1}], {2:e}", "str {2:w}, [{0}, {1}]"),
            _ => store!("mov [{0} + {1}], {2}", "str {2}, [{0}, {1}]"),
        }
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    for (index, byte) in bytes.into_iter().enumerate().rev() {
        // SAFETY: the caller's promise.
        unsafe { AtomicU8::from_ptr(start.add(at + index)) }.store(byte, Ordering::Release);
    }
}

/// Zeroes `words` words from `start` on.
///
/// # Safety
/// As for [`store`].
pub unsafe fn clear(start: *mut u8, words: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("rep stosq", inout("rdi") start => _, inout("rcx") words => _, in("rax") 0u64, options(nostack, preserves_flags));
        #[cfg(not(target_arch = "x86_64"))]
        (0..words).for_each(|word| store(start, word * 8, [0; 8]));
    }
}

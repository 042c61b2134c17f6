//! Finds the return addresses on the calling thread's stack, with the system's unwinder.
#![allow(unsafe_code)]

use std::arch::asm;
use std::ffi::{c_int, c_void};
use std::ptr;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

/// An address in the unwinder's code.
pub fn address() -> usize {
    _Unwind_Backtrace as *const () as usize
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: this only reads a register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    pointer
}

/// The place on a stack where a function keeps its return address.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Slot(usize);

impl Slot {
    /// The word that is there now.
    ///
    /// # Safety
    /// The place is in the calling thread's stack.
    #[inline(always)]
    pub unsafe fn read(self) -> usize {
        // SAFETY: the caller promises that the word is mapped. Any bits are a number.
        let word = unsafe { ptr::with_exposed_provenance::<usize>(self.0).read_volatile() };
        // AArch64 signs return addresses in their upper bits.
        if cfg!(target_arch = "aarch64") { word & ((1 << 48) - 1) } else { word }
    }
}

/// Visits the return addresses that are kept at or above the stack address `lowest`, innermost first, until
/// `visit` returns false. Returns whether it has reached the thread's first function.
///
/// It ends early at a frame whose caller was not called but interrupted by a signal, or is on another stack.
pub fn return_addresses(lowest: usize, mut visit: impl FnMut(Slot, usize) -> bool) -> bool {
    /// No frame is taken to be larger.
    const MAX_FRAME: usize = 64 << 20;
    const GO_ON: c_int = 0;
    const END_OF_STACK: c_int = 5;
    type Step<'a> = &'a mut dyn FnMut(usize, usize) -> bool;
    extern "C" fn on_frame(context: *mut c_void, step: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes its context, and the pointer that it was given below.
        let goes_on =
            unsafe { (*step.cast::<Step>())(_Unwind_GetIP(context), _Unwind_GetCFA(context)) };
        if goes_on { GO_ON } else { END_OF_STACK }
    }

    let (mut bottom, mut is_cut_short) = (lowest, false);
    // `top` is the end of the frame that returns to `address`.
    let mut step: Step = &mut |address, top| {
        if top <= lowest && bottom == lowest || address == 0 {
            return true;
        }
        let frame = std::mem::replace(&mut bottom, top)..top;
        // SAFETY: the slots are in a frame of this thread's.
        let holds_it = |slot: &Slot| unsafe { slot.read() } == address;
        let mut slots = frame.clone().step_by(8).map(Slot).rev();
        let slot = match frame.len() {
            0 | MAX_FRAME.. => None,
            _ if cfg!(target_arch = "x86_64") => slots.next().filter(holds_it),
            // Compilers keep it near either end of the frame.
            _ => slots.clone().take(32).chain(slots.rev().take(32)).find(holds_it),
        };
        is_cut_short = !slot.is_some_and(|slot| visit(slot, address));
        !is_cut_short
    };
    // SAFETY: `on_frame` casts the pointer back to its real type, and uses it only during this call.
    unsafe { _Unwind_Backtrace(on_frame, (&raw mut step).cast()) };
    !is_cut_short
}

//! Notices `longjmp`, after which compilers' hooks do not tell which inlined calls have been left.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};

use tau_system::Once;

use crate::on::system::bindings::{self, Binding, Lifetime, stand_ins};

static BEFORE_JUMP: Once<fn(usize)> = Once::new();

static FUNCTIONS: &[&Binding] = stand_ins! {
    fn longjmp | _longjmp | siglongjmp | __longjmp_chk: (buffer: usize, value: c_int) -> ()
        = |call| (note(buffer), call()).1;
};

/// Has `before_jump` called with the stack pointer that each `longjmp` is about to restore.
pub fn watch(before_jump: fn(usize)) {
    BEFORE_JUMP.get_or_init(|| before_jump);
    bindings::install(FUNCTIONS.iter().copied(), Lifetime::ForGood);
}

/// Whether the executable sets handlers and jumps with `siglongjmp`, or a `longjmp` that may stand for it.
pub fn may_jump_from_handlers() -> bool {
    let calls_any = |names: &[&CStr]| names.iter().copied().any(bindings::executable_calls);
    calls_any(&[c"signal", c"sigaction", c"__sysv_signal"])
        && calls_any(&[c"__sigsetjmp", c"sigsetjmp"])
        && calls_any(&[c"siglongjmp", c"longjmp", c"__longjmp_chk"])
}

fn note(buffer: usize) {
    let target = stack_pointer_in(buffer);
    // If the C library has changed its way of hiding, this is a random number.
    if target.is_multiple_of(16) && target >> 48 == 0 {
        BEFORE_JUMP.get().inspect(|before_jump| before_jump(target));
    }
}

/// glibc hides the pointers in a `jmp_buf` with a secret, which on x86-64 each thread has at `fs:0x30`.
#[cfg(target_arch = "x86_64")]
fn stack_pointer_in(buffer: usize) -> usize {
    let secret: usize;
    // SAFETY: the word is in this thread's control block.
    unsafe { std::arch::asm!("mov {}, fs:0x30", out(reg) secret, options(nostack, readonly)) };
    word_of(buffer, 6).rotate_right(17) ^ secret
}

/// glibc hides the pointers in a `jmp_buf` with a secret, which it takes from the kernel's random bytes.
#[cfg(target_arch = "aarch64")]
fn stack_pointer_in(buffer: usize) -> usize {
    // SAFETY: it only reads the auxiliary vector, in which the kernel always gives the address of 16 such bytes.
    word_of(buffer, 13) ^ word_of(unsafe { libc::getauxval(libc::AT_RANDOM) } as usize, 1)
}

fn word_of(address: usize, index: usize) -> usize {
    // SAFETY: the callers stay within the program's `jmp_buf`, which `longjmp` reads too, or within those bytes.
    unsafe { std::ptr::with_exposed_provenance::<usize>(address).add(index).read_unaligned() }
}

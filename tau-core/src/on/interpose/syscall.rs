//! Stands in for the C library's `syscall`, through which programs make the system calls that have no function.
//!
//! Calls such as `clone`, `vfork` and `rt_sigreturn` must not return through a frame of ours. So the stand-in has
//! none: it compares the call's number, and jumps to a handler or to the real function.
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::ffi::c_long;

use super::locks;
use crate::on::recording::upcalls::{AROUND_NAMESPACES, BEFORE_CONFINEMENT};
use crate::on::system::bindings::Binding;
use crate::on::system::os;

pub static BINDING: Binding = Binding::new("syscall\0", stand_in as *const ());

/// The six arguments that follow the number. Those that the program did not pass hold anything.
pub type Arguments = [usize; 6];

/// It has Rust's convention for the reason that is given in `stand_ins`.
type Function = fn(c_long, usize, usize, usize, usize, usize, usize) -> c_long;

/// Makes the stand-in from a list of numbers and their handlers. A handler gets the arguments, and a
/// closure that makes the real call.
macro_rules! dispatch {
    ($($number:ident => $entry:ident: $handler:path;)*) => {
        $(extern "C-unwind" fn $entry(number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long {
            // SAFETY: this is the function that the program called, with the program's own arguments. On Linux, a
            // variadic function takes integers as any other does.
            let call = move || unsafe { std::mem::transmute::<usize, Function>(BINDING.real())(number, a, b, c, d, e, f) };
            $handler([a, b, c, d, e, f], call)
        })*

        // SAFETY: it changes no argument and not the stack, and jumps to a function of the same type.
        #[unsafe(naked)]
        extern "C" fn stand_in() {
            #[cfg(target_arch = "x86_64")]
            naked_asm!(
                $(concat!("cmp edi, {", stringify!($number), "}"), concat!("je {", stringify!($entry), "}"),)*
                ".hidden {binding}",
                "jmp [rip + {binding} + {real}]",
                $($number = const libc::$number, $entry = sym $entry,)*
                binding = sym BINDING,
                real = const Binding::OFFSET_OF_REAL,
            );
            #[cfg(target_arch = "aarch64")]
            naked_asm!(
                "hint #34", // bti c
                $(concat!("cmp w0, #{", stringify!($number), "}"), "b.ne 2f", concat!("b {", stringify!($entry), "}"), "2:",)*
                ".hidden {binding}",
                "adrp x16, {binding} + {real}",
                "ldr x16, [x16, :lo12:{binding} + {real}]",
                "br x16",
                $($number = const libc::$number, $entry = sym $entry,)*
                binding = sym BINDING,
                real = const Binding::OFFSET_OF_REAL,
            );
        }
    };
}

dispatch! {
    SYS_unshare => enter_unshare: namespaces;
    SYS_setns => enter_setns: namespaces;
    SYS_futex => futex_entry: locks::futex;
    SYS_io_uring_setup => io_uring_entry: io_uring_setup;
    SYS_seccomp => seccomp_entry: seccomp;
}

/// Notes that the program has I/O which no stand-in sees.
fn io_uring_setup(_: Arguments, call: impl FnOnce() -> c_long) -> c_long {
    let descriptor = call();
    if descriptor >= 0 && super::call::recorder().is_some() {
        let _errno = os::ErrnoGuard::new();
        super::io::note_io_uring();
    }
    descriptor
}

fn seccomp([operation, flags, filter, ..]: Arguments, call: impl FnOnce() -> c_long) -> c_long {
    // Libraries make calls that cannot succeed, to ask what the kernel supports.
    let confines = match operation as u32 {
        libc::SECCOMP_SET_MODE_STRICT => flags as u32 == 0,
        libc::SECCOMP_SET_MODE_FILTER => filter != 0,
        _ => false,
    };
    BEFORE_CONFINEMENT.get().filter(|_| confines).inspect(|end_recording| end_recording());
    call()
}

fn namespaces(_: Arguments, call: impl Fn() -> c_long) -> c_long {
    AROUND_NAMESPACES.get().map_or_else(&call, |around| around(&|| call() as i32).into())
}

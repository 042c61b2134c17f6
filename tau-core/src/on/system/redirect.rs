//! Redirects the program's calls of `_exit`, `exec`, `setuid`, `unshare` and their like through the runtime.
//!
//! The system gives no other notice of them.
#![allow(unsafe_code)]

use std::ffi::c_int;

use ProcessCall::{End, Enter, Exec, SetRoot, SetUser, Unshare};
use tau_system::Once;

use super::bindings::{self, Binding, Lifetime};
use super::cell::Flag;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProcessCall {
    /// It ends the program without running the exit handlers, as `_exit` and `daemon` do.
    End,
    /// It runs another program in this one's place.
    Exec,
    /// It changes the user.
    SetUser,
    /// It changes the root folder.
    SetRoot,
    /// It moves the process to new namespaces.
    Unshare,
    /// It moves the process to a namespace that exists, which may have another root folder.
    Enter,
}

/// Makes such a call by running its second argument, and returns the call's result.
pub type Around = fn(ProcessCall, &dyn Fn() -> i32) -> i32;

/// All these functions take at most five integers or pointers, which are passed in registers.
type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize) -> c_int;

/// Stands in for a function that takes a list of arguments, such as `execl`. It puts the arguments that
/// came in registers next to those on the stack, which makes them the array that `execv` takes.
macro_rules! with_list {
    ($target:expr) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn list(_: usize, _: usize, _: usize, _: usize, _: usize) -> c_int {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                "endbr64; pop r11; push r9; push r8; push rcx; push rdx; push rsi",
                "mov rsi, rsp; push r11",
                "call qword ptr [rip + {target}@GOTPCREL]",
                "pop r11; add rsp, 40; push r11; ret",
                target = sym from_list::<{ $target }>,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                // `hint #34` is the landing pad `bti c`.
                "hint #34; stp x6, x7, [sp, #-16]!; stp x4, x5, [sp, #-16]!",
                "stp x2, x3, [sp, #-16]!; stp x30, x1, [sp, #-16]!; add x1, sp, #8",
                "bl {target}",
                "ldr x30, [sp], #64; ret",
                target = sym from_list::<{ $target }>,
            );
        }
        list
    }};
}

/// The indexes in `FUNCTIONS` of those that the ones with a list are turned into.
const EXECV: usize = 0;
const EXECVP: usize = 1;
const EXECVE: usize = 2;

/// Each function, and what it does.
static FUNCTIONS: [(Binding, ProcessCall); 21] = [
    (Binding::new("execv\0", stand_in::<EXECV> as *const ()), Exec),
    (Binding::new("execvp\0", stand_in::<EXECVP> as *const ()), Exec),
    (Binding::new("execve\0", stand_in::<EXECVE> as *const ()), Exec),
    (Binding::new("execvpe\0", stand_in::<3> as *const ()), Exec),
    (Binding::new("execveat\0", stand_in::<4> as *const ()), Exec),
    (Binding::new("fexecve\0", stand_in::<5> as *const ()), Exec),
    (Binding::new("_exit\0", stand_in::<6> as *const ()), End),
    (Binding::new("_Exit\0", stand_in::<7> as *const ()), End),
    (Binding::new("daemon\0", stand_in::<8> as *const ()), End),
    (Binding::new("setuid\0", stand_in::<9> as *const ()), SetUser),
    (Binding::new("seteuid\0", stand_in::<10> as *const ()), SetUser),
    (Binding::new("setreuid\0", stand_in::<11> as *const ()), SetUser),
    (Binding::new("setresuid\0", stand_in::<12> as *const ()), SetUser),
    (Binding::new("setfsuid\0", stand_in::<13> as *const ()), SetUser),
    (Binding::new("chroot\0", stand_in::<14> as *const ()), SetRoot),
    (Binding::new("pivot_root\0", stand_in::<15> as *const ()), SetRoot),
    (Binding::new("unshare\0", stand_in::<16> as *const ()), Unshare),
    (Binding::new("setns\0", stand_in::<17> as *const ()), Enter),
    (Binding::new("execl\0", with_list!(EXECV) as *const ()), Exec),
    (Binding::new("execlp\0", with_list!(EXECVP) as *const ()), Exec),
    (Binding::new("execle\0", with_list!(EXECVE) as *const ()), Exec),
];

static MUST_UNDO: Flag = Flag::new();
static AROUND: Once<Around> = Once::new();

unsafe extern "C" fn stand_in<const INDEX: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
) -> c_int {
    // SAFETY: no call is redirected before the real function is known. The arguments are the program's
    // own, and the function ignores the registers of any that it does not take.
    let call = || unsafe {
        std::mem::transmute::<usize, Function>(FUNCTIONS[INDEX].0.real())(a, b, c, d, e)
    };
    AROUND.get().map_or_else(call, |around| around(FUNCTIONS[INDEX].1, &call))
}

unsafe extern "C" fn from_list<const INDEX: usize>(path: usize, list: *const usize) -> c_int {
    // SAFETY: the list ends with a null pointer, which for `execle` is followed by the environment.
    unsafe {
        let end = (0..).find(|&index| *list.add(index) == 0).unwrap_or_default();
        let environment = if INDEX == EXECVE { *list.add(end + 1) } else { 0 };
        stand_in::<INDEX>(path, list.expose_provenance(), environment, 0, 0)
    }
}

/// A static executable has no tables to change. These two calls would fail because of the runtime's
/// threads, so there the linker is given functions of their names.
#[cfg(target_feature = "crt-static")]
mod linked {
    use super::*;

    fn make(kind: ProcessCall, number: libc::c_long, arguments: [c_int; 2]) -> c_int {
        // SAFETY: the call takes no pointer, and is the one that the program asked for.
        let call = || unsafe { libc::syscall(number, arguments[0], arguments[1]) } as c_int;
        AROUND.get().map_or_else(call, |around| around(kind, &call))
    }

    #[unsafe(no_mangle)]
    extern "C" fn unshare(flags: c_int) -> c_int {
        make(Unshare, libc::SYS_unshare, [flags, 0])
    }

    #[unsafe(no_mangle)]
    extern "C" fn setns(descriptor: c_int, kind: c_int) -> c_int {
        make(Enter, libc::SYS_setns, [descriptor, kind])
    }
}

/// Makes the program's calls go through `around`.
pub fn install(around: Around, lifetime: Lifetime) {
    AROUND.get_or_init(|| around);
    if !cfg!(target_feature = "crt-static") {
        MUST_UNDO.set(lifetime == Lifetime::UntilUndone);
        bindings::install(FUNCTIONS.iter().map(|function| &function.0), lifetime);
    }
}

/// Puts the real functions back, if this code may be about to be unloaded.
pub fn undo() {
    if MUST_UNDO.get() {
        bindings::undo(FUNCTIONS.iter().map(|function| &function.0));
    }
}

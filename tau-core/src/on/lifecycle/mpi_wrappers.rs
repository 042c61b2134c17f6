//! Loads the MPI wrappers into a process that has an MPI library, and tells them of later libraries.
//! It also notices an OpenMP runtime that is loaded later.
//!
//! A program that loads either, or a plugin that uses it, must then ask `dlsym` for a function. So a stand-in for
//! `dlsym` is early enough to see every call.
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;

use tau_system::Once;

use crate::on::interpose;
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::system::bindings::{self, Binding, Lifetime};
use crate::on::system::cell::Word;
use crate::on::system::{loader, may_have_mpi, mpi_library, os, settings, variables};

/// The function of the wrappers' that binds them to the libraries that are loaded.
static BIND: Once<extern "C" fn()> = Once::new();
/// The library that holds the wrappers.
static PATH: Once<Option<CString>> = Once::new();
/// The loader's count of loads, when the libraries were last looked at.
static LOADS: Word = Word::new(0);

static DLSYM: Binding = Binding::new("dlsym\0", before_dlsym as *const ());

/// Notes that the wrappers are loaded. It may be called before this copy of the runtime has started.
pub fn register(bind: extern "C" fn()) {
    BIND.get_or_init(|| bind);
}

/// Begins to look for MPI, unless nothing suggests that the process will have it, and for OpenMP.
pub fn watch() {
    let is_possible = settings::get().interposes && !cfg!(target_feature = "crt-static");
    let looks_for_mpi = is_possible && (BIND.get().is_some() || may_have_mpi());
    if looks_for_mpi {
        // SAFETY: this only reads a value. It says whether the program has rights that its user lacks.
        let is_privileged = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
        let path = variables::get("TAU_MPI_WRAPPERS").filter(|_| !is_privileged);
        PATH.get_or_init(|| CString::new(path?.into_vec()).ok());
    }
    if looks_for_mpi || interpose::awaits_openmp() {
        look_at_libraries();
        bindings::install([&DLSYM].into_iter(), Lifetime::ForGood);
    }
}

fn look_at_libraries() {
    let loads = loader::count_of_loads();
    if loads == LOADS.get() {
        return;
    }
    interpose::look_for_openmp();
    if let Some(bind) = BIND.get() {
        bind();
    } else if let Some(Some(path)) = PATH.get()
        && mpi_library().is_some()
    {
        // SAFETY: the path is a C string. The library's constructor registers the wrappers, and binds them.
        // If it fails, the error is cleared, and the run says at its end that calls were not recorded.
        unsafe {
            libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_NODELETE);
            libc::dlerror();
        }
    }
    LOADS.set(loads);
}

extern "C" fn look_unless_inside() {
    if !local::is_inside() {
        let _guards = (os::ErrnoGuard::new(), os::NoCancelGuard::begin(), IgnoreProbes::begin());
        look_at_libraries();
    }
}

/// What `dlsym` finds depends on who calls it. So this jumps to it, with the caller's return address in place.
// SAFETY: it restores both arguments and the stack before the jump.
#[unsafe(naked)]
extern "C" fn before_dlsym() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, 24",
        ".cfi_def_cfa_offset 32",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "call {look}",
        "mov rdi, [rsp]",
        "mov rsi, [rsp + 8]",
        "add rsp, 24",
        ".cfi_def_cfa_offset 8",
        ".hidden {binding}",
        "jmp [rip + {binding} + {real}]",
        ".cfi_endproc",
        look = sym look_unless_inside,
        binding = sym DLSYM,
        real = const Binding::OFFSET_OF_REAL,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        "hint #34", // bti c
        "stp x29, x30, [sp, #-32]!",
        ".cfi_def_cfa_offset 32",
        ".cfi_offset x29, -32",
        ".cfi_offset x30, -24",
        "stp x0, x1, [sp, #16]",
        "bl {look}",
        "ldp x0, x1, [sp, #16]",
        "ldp x29, x30, [sp], #32",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        ".hidden {binding}",
        "adrp x16, {binding} + {real}",
        "ldr x16, [x16, :lo12:{binding} + {real}]",
        "br x16",
        ".cfi_endproc",
        look = sym look_unless_inside,
        binding = sym DLSYM,
        real = const Binding::OFFSET_OF_REAL,
    );
}

//! Makes this library's thread-locals nearly as cheap as an executable's.
//!
//! Code in a library asks the loader's `__tls_get_addr` for each of them, which takes several nanoseconds and may
//! allocate. But those of a library that is loaded at start-up are at a fixed distance from the thread pointer.
//! Stable Rust has no option for that, so this library has a private function of the same name.
#![allow(unsafe_code)]

// The argument points to the module's number, which is always ours, and the offset in its block.
std::arch::global_asm!(
    ".pushsection .tbss.tau_anchor, \"awT\", @nobits",
    "tau_anchor: .zero 1",
    ".popsection",
    ".pushsection .text.tau_tls_get_addr, \"ax\", @progbits",
    ".globl __tls_get_addr",
    ".hidden __tls_get_addr",
    ".type __tls_get_addr, @function",
    "__tls_get_addr:",
    ".cfi_startproc",
    "movq %fs:0, %rax",
    "addq tau_anchor@gottpoff(%rip), %rax",
    "subq $tau_anchor@dtpoff, %rax",
    "addq 8(%rdi), %rax",
    "ret",
    ".cfi_endproc",
    ".size __tls_get_addr, . - __tls_get_addr",
    ".popsection",
    options(att_syntax),
);

//! Makes Linux's system calls directly. The C library's `read` is a point of cancellation and is
//! wrapped by other tools, and each wrapper adds a return that the processor cannot predict once it
//! has been in the kernel.
#![allow(unsafe_code)]

/// Makes a call, and returns its result, which is negative if it failed. `errno` is left alone.
///
/// # Safety
/// As for the system call of this number.
#[inline(always)]
pub unsafe fn call(number: libc::c_long, [first, second, third]: [usize; 3]) -> isize {
    #[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
    // SAFETY: the caller guarantees that the call is sound, which changes only the registers that are named.
    unsafe {
        let result;
        std::arch::asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") first, in("rsi") second, in("rdx") third,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
        result
    }
    #[cfg(not(all(target_arch = "x86_64", target_pointer_width = "64")))]
    // SAFETY: the caller guarantees that the call is sound.
    unsafe {
        let _errno = crate::on::system::os::ErrnoGuard::new();
        libc::syscall(number, first, second, third) as isize
    }
}

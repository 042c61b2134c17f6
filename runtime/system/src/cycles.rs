//! The processor's cycle counter. The runtime times with it, and a reader on the same host reads
//! it to tell how long a running job's timers have been open.
#![allow(unsafe_code)]

/// The counter, read after every earlier instruction has finished.
#[inline(always)]
pub fn fenced() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: `lfence` is part of SSE2, which every x86-64 processor has, and touches no memory.
    unsafe {
        std::arch::x86_64::_mm_lfence();
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: `isb` is allowed in user space and changes no register or memory.
    unsafe {
        std::arch::asm!("isb", options(nostack, preserves_flags));
    }
    bare()
}

/// Like [`fenced`], but later instructions need not wait for the read, so a probe's other work
/// overlaps with it. On x86-64 this is `rdtscp`, so call it only if [`trusted`] returns true.
#[inline(always)]
pub fn ordered() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: `rdtscp` writes only the three registers named; where it is missing it traps.
    return unsafe {
        let (low, high): (u64, u64);
        std::arch::asm!("rdtscp", out("rax") low, out("rdx") high, out("rcx") _, options(nostack));
        high << 32 | low
    };
    #[cfg(not(target_arch = "x86_64"))]
    fenced()
}

/// Whether [`ordered`] makes a cheaper probe than [`fenced`]. It does on Intel's processors; on
/// AMD's, `rdtscp` alone takes 15% longer than the fence and the read together.
pub fn ordered_is_cheaper() -> bool {
    #[cfg(target_arch = "x86_64")]
    return cpuid(0).ebx.to_le_bytes() == *b"Genu";
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Whether the counter runs at a constant rate and agrees between cores. The processor's own flag
/// for this is not reliable. So on x86-64 the kernel, which tests the counter at boot, must also
/// offer it as a clock source.
pub fn trusted() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        const SOURCES: &str = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
        let offered = |list: String| list.split_whitespace().any(|source| source == "tsc");
        let has_rdtscp = || cpuid(0x8000_0001).edx & 1 << 27 != 0;
        let invariant = || cpuid(0x8000_0007).edx & 1 << 8 != 0;
        let tested =
            cfg!(target_os = "linux") && std::fs::read_to_string(SOURCES).is_ok_and(offered);
        tested && has_rdtscp() && invariant()
    }
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(target_arch = "aarch64")
}

/// The counter, read without a fence. This is cheaper, but the processor may read it early, so a
/// stall can be charged to the code that follows.
#[inline(always)]
pub fn bare() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has `rdtsc`, which touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the virtual counter is readable from user space; only `count` is written.
    return unsafe {
        let count: u64;
        std::arch::asm!("mrs {}, cntvct_el0", out(reg) count, options(nostack, preserves_flags));
        count
    };
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    0
}

#[cfg(target_arch = "x86_64")]
#[allow(unused_unsafe, reason = "`__cpuid` is an unsafe function in Rust 1.88")]
fn cpuid(leaf: u32) -> std::arch::x86_64::CpuidResult {
    // SAFETY: every x86-64 processor has `cpuid`, which touches no memory.
    unsafe { std::arch::x86_64::__cpuid(leaf) }
}

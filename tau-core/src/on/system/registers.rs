//! Calls a function from inline assembly, and keeps the registers that the function may change.
#![allow(unsafe_code)]

use std::arch::naked_asm;

use super::cell::HalfWord;

/// How the processor can save its vector registers. It is 0 until that is first needed.
static SAVING: HalfWord = HalfWord::new(0);
const ONLY_SSE: u32 = 1;
/// One more than this means that it also says which parts of them are in use.
const XSAVE: u32 = 2;

/// The rest of a trampoline. It calls the function in `rax`, and keeps the other general
/// registers and the first 16 vector registers.
///
/// `xsave` is several times as slow as a timed call, so it is used only if the upper parts may be in use.
///
/// # Safety
/// The trampoline has pushed `rax`, `rcx`, `rdx` and `rsi`, and jumps here. Above its return address is the
/// function's argument, which the result replaces.
#[unsafe(naked)]
pub unsafe extern "C" fn call_keeping_registers() {
    naked_asm!(
        "endbr64",
        "push rdi; push r8; push r9; push r10; push r11; push rbx",
        "mov r11, rax",
        "mov rdi, [rip + {saving}@GOTPCREL]",
        "cmp dword ptr [rdi], 0",
        "jne 3f",
        // Bit 27 of leaf 1 is OSXSAVE, and bit 2 of leaf 13.1 is XGETBV1.
        "mov esi, {only_sse}",
        "mov eax, 1; cpuid",
        "bt ecx, 27; jnc 2f",
        "mov eax, 13; mov ecx, 1; cpuid",
        "mov esi, {xsave}",
        "bt eax, 2; adc esi, 0",
        "2: mov [rdi], esi",
        "3: mov rbx, rsp",
        "cmp dword ptr [rdi], {xsave}",
        "jb 4f",
        "je 5f",
        "mov ecx, 1; xgetbv",
        "test eax, {upper_parts}",
        "jnz 5f",
        "4: sub rsp, 256; and rsp, -16",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        r"movaps [rsp + 16 * \n], xmm\n",
        ".endr",
        "mov rdi, [rbx + 88]; call r11; mov [rbx + 88], rax",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        r"movaps xmm\n, [rsp + 16 * \n]",
        ".endr",
        "jmp 6f",
        // `xrstor` needs the area's header to be zero where `xsave` does not write it.
        "5: sub rsp, {area}; and rsp, -64",
        "xor edx, edx",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        r"mov [rsp + 512 + 8 * \n], rdx",
        ".endr",
        "mov eax, {components}; xsave64 [rsp]",
        "mov rdi, [rbx + 88]; call r11; mov [rbx + 88], rax",
        "mov eax, {components}; xor edx, edx; xrstor64 [rsp]",
        "6: mov rsp, rbx",
        "pop rbx; pop r11; pop r10; pop r9; pop r8; pop rdi",
        "pop rsi; pop rdx; pop rcx; pop rax",
        "ret",
        saving = sym SAVING,
        only_sse = const ONLY_SSE,
        xsave = const XSAVE,
        upper_parts = const UPPER_PARTS,
        components = const SSE | UPPER_PARTS,
        // The last of those components ends here.
        area = const 1664,
    )
}

/// Components of `xsave`: the SSE registers, and the upper parts that AVX and AVX-512 give them.
const SSE: u32 = 1 << 1;
const UPPER_PARTS: u32 = 1 << 2 | 1 << 6;

#[cfg(test)]
mod tests {
    use std::arch::asm;

    use super::*;

    #[unsafe(naked)]
    unsafe extern "C" fn double_and_spoil(_: u64) -> u64 {
        naked_asm!("lea rax, [2 * rdi]; xor esi, esi; xor r11d, r11d; vzeroall; ret")
    }

    #[unsafe(naked)]
    unsafe extern "C" fn trampoline() {
        naked_asm!(
            "push rax; push rcx; push rdx; push rsi; lea rax, [rip + {}]; jmp {}",
            sym double_and_spoil,
            sym call_keeping_registers,
        )
    }

    #[test]
    fn registers_are_kept_whether_or_not_their_upper_parts_are_in_use() {
        if !is_x86_feature_detected!("avx") {
            return eprintln!("SKIPPED: this processor has no AVX");
        }
        for (is_wide, expected) in [(0, [1, 2, 0, 0]), (1, [1, 2, 3, 4])] {
            let (mut vector, mut words) = ([1u64, 2, 3, 4], [21u64, 5, 6]);
            // SAFETY: the pointer is to 32 bytes, and all that a call may change is declared.
            unsafe {
                asm!(
                    "vzeroupper; movups xmm15, [r12]; test r13, r13; jz 2f; vmovups ymm15, [r12]",
                    "2: push rax; call {}; pop rax",
                    "vmovups [r12], ymm15; vzeroupper",
                    sym trampoline,
                    in("r12") &raw mut vector,
                    in("r13") is_wide as u64,
                    inout("rax") words[0],
                    inout("rsi") words[1],
                    inout("r11") words[2],
                    clobber_abi("C"),
                );
            }
            assert_eq!((vector, words), (expected, [42, 5, 6]));
        }
    }
}

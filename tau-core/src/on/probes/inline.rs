//! The probe that `cargo tau` puts into thousands of functions, for x86-64 Linux.
//!
//! Its entry and its exit are one `asm!` statement each, which counts a call with no function call.
//! To the compiler such a statement is a single instruction that keeps nearly all
//! registers. So it inlines and allocates registers much as it would without the probe, which matters more
//! to the program's speed than the probe's own instructions do. Even testing the site in Rust is enough to
//! change what is inlined. All but that test lies after the function's end, so a site that is off takes no
//! jump. Whatever is not a counted call goes through a trampoline that saves the registers.
//!
//! `recording::cursor` explains what the probe does to the thread's cursor. It reaches the cursor at
//! a fixed offset from the thread pointer, which a thread-local has only in an executable. In a library
//! every call would take the trampoline, so `cargo tau build` uses `compact` for those.
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::ptr;

use super::mode;
use super::site::{CURSOR_OFFSET, Describe, Site};
use crate::on::recording::cursor::{Call, Cursor, INLINE};
use crate::on::recording::local;
use crate::on::recording::node::Node;
use crate::on::recording::thread::RecorderGuard;
use crate::on::storage::region::Token;
use crate::on::system::registers::call_keeping_registers;
use crate::on::system::table::layout as table;
use crate::on::system::{clock, fork_page, loader, statics};

/// The bytes below the stack pointer that the function may be using.
const RED_ZONE: usize = 128;
const ENTRIES: usize = offset_of!(Node, children) + table::ENTRIES;
const MASK: usize = offset_of!(Node, children) + table::MASK;
const REVIEW_AT: usize = offset_of!(Node, review_at);
const UNTIMED: usize = offset_of!(Node, untimed);
const IN_PROBE: usize = offset_of!(Cursor, is_in_probe);
const _: () = assert!(INLINE == 0 && Call::TAG_BITS == 3 && Node::COUNTED == 0);

/// What code in another crate must know to count a call as this probe does: the hash's factor and shift,
/// the offsets of a node's entries, mask, `review_at` and count, that of the word of a site that is 0
/// while the site is off, and that of a cursor's `is_in_probe`.
pub const LAYOUT: [u64; 8] = [
    table::FACTOR,
    table::SHIFT as u64,
    ENTRIES as u64,
    MASK as u64,
    REVIEW_AT as u64,
    UNTIMED as u64,
    offset_of!(Site, inline) as u64,
    IN_PROBE as u64,
];

/// An `asm!` statement that may call a trampoline, and so loses the registers that AVX-512 adds.
///
/// It is declared not to touch the stack, and steps over the red zone before it pushes anything.
macro_rules! probe_asm {
    ($($given:tt)*) => {
        std::arch::asm!(
            $($given)*
            red_zone = const RED_ZONE,
            out("zmm16") _, out("zmm17") _, out("zmm18") _, out("zmm19") _, out("zmm20") _, out("zmm21") _,
            out("zmm22") _, out("zmm23") _, out("zmm24") _, out("zmm25") _, out("zmm26") _, out("zmm27") _,
            out("zmm28") _, out("zmm29") _, out("zmm30") _, out("zmm31") _, out("k0") _, out("k1") _,
            out("k2") _, out("k3") _, out("k4") _, out("k5") _, out("k6") _, out("k7") _,
            options(nostack),
        )
    };
}

/// Ends a basic block, as any `asm!` with a label does. Within a block the compiler reorders arithmetic around the
/// probes at will, so that looks would find one function's work in another. An `asm!` with an output can have no label.
#[inline(always)]
fn end_block() {
    // SAFETY: it has no instruction.
    unsafe { std::arch::asm!("/* {} */", label {}, options(nomem, nostack, preserves_flags)) };
}

/// Lets the probes count by themselves, if this copy of the runtime is in the executable.
pub fn prepare() {
    if !loader::is_in_library(ptr::from_ref(&CURSOR_OFFSET).addr()) {
        CURSOR_OFFSET.set(local::cursor_address().wrapping_sub(statics::thread_pointer()) as u64);
    }
}

/// A call that ends when this is dropped.
///
/// It holds 0 if there is nothing to end. For an inline call it holds the call that was the innermost
/// before, which is positive. Otherwise it holds the complement of a token.
pub struct InlineScope(isize, PhantomData<*const ()>);

impl InlineScope {
    /// Begins a call. The site must compute no name, so that none of the program's code runs.
    #[inline(always)]
    pub(in crate::on) fn begin(site: &Site, describe: Describe) -> Self {
        let state: isize;
        // SAFETY: a site's word is negative only if it is the offset of the thread's pointer to its
        // cursor, and `fork_page` masks that in a child. Cursors, nodes and tables are never freed. The
        // lookup is that of `Table::get`, with the same order of loads. The trampoline keeps the
        // registers, and puts its result in place of its argument. `nomem` holds for the surrounding code,
        // which can reach the runtime's memory only through calls that are not inlined.
        unsafe {
            probe_asm!(
                "mov {state}, [{state}]",
                "test {state}, {state}",
                "jnz 4f",
                "3:",
                ".subsection 1",
                "4: mov {node}, [rip + {fork_page}@GOTPCREL]",
                "test [{node}], {state:e}",
                "jns 2f",
                "mov {cursor}, fs:[{state}]",
                "mov byte ptr [{cursor} + {in_probe}], 1",
                "mov {state}, [{cursor}]",
                "imul {entry}, {key}, {factor}",
                "shr {entry}, {shift}",
                "mov {node}, {state}",
                "and {node}, -4",
                "and {entry:e}, [{node} + {mask}]",
                "add {entry}, [{node} + {entries}]",
                "cmp {key}, [{entry}]",
                "jne 2f",
                "mov {node}, [{entry} + 8]",
                "cmp qword ptr [{node} + {review_at}], 0",
                "jne 2f",
                "inc qword ptr [{node} + {untimed}]",
                "mov [{cursor}], {node}",
                "mov byte ptr [{cursor} + {in_probe}], 0",
                "jmp 3b",
                "2: lea rsp, [rsp - {red_zone}]",
                "push {key}",
                "call qword ptr [rip + {trampoline}@GOTPCREL]",
                "pop {state}",
                "lea rsp, [rsp + {red_zone}]",
                "jmp 3b",
                ".subsection 0",
                state = inout(reg) ptr::from_ref(&site.inline).expose_provenance() => state,
                key = in(reg) describe as usize,
                cursor = out(reg) _,
                node = out(reg) _,
                entry = out(reg) _,
                factor = const table::FACTOR,
                shift = const table::SHIFT,
                mask = const MASK,
                entries = const ENTRIES,
                review_at = const REVIEW_AT,
                untimed = const UNTIMED,
                in_probe = const IN_PROBE,
                fork_page = sym fork_page::PAGE,
                trampoline = sym enter_trampoline,
                options(nomem),
            );
        }
        end_block();
        Self(state, PhantomData)
    }
}

impl Drop for InlineScope {
    #[inline(always)]
    fn drop(&mut self) {
        // With `nomem`, the compiler would move an inlined function's loads, and so its cache misses, past its end.
        // The label is as in `end_block`.
        // SAFETY: as in `begin`. The state is positive only if the offset has been set, and is then
        // a call that a cursor has held.
        unsafe {
            probe_asm!(
                "test {state}, {state}",
                "jnz 4f",
                "3:",
                ".subsection 1",
                "4: js 2f",
                "mov {cursor}, [rip + {offset}@GOTPCREL]",
                "mov {cursor}, [{cursor}]",
                "mov {cursor}, fs:[{cursor}]",
                "test byte ptr [{cursor}], 3",
                "jnz 2f",
                "mov [{cursor}], {state}",
                "jmp 3b",
                "2: lea rsp, [rsp - {red_zone}]",
                "push {state}",
                "call qword ptr [rip + {trampoline}@GOTPCREL]",
                "lea rsp, [rsp + {red_zone} + 8]",
                "jmp 3b",
                ".subsection 0",
                "/* {end_of_block} */",
                end_of_block = label {},
                state = in(reg) self.0,
                cursor = out(reg) _,
                offset = sym CURSOR_OFFSET,
                trampoline = sym exit_trampoline,
            );
        }
    }
}

#[expect(improper_ctypes_definitions, reason = "only the trampoline calls it")]
extern "C" fn enter(describe: Describe) -> isize {
    match describe().site.begin(describe) {
        0 => 0,
        token => !(token as isize),
    }
}

/// Ends a call with the state of an [`InlineScope`].
pub extern "C" fn exit(state: isize) {
    if state < 0 {
        mode::end(!state as Token);
    } else if let Some(recorder) = RecorderGuard::enter() {
        recorder.end_inline(state as usize, clock::now());
    }
}

/// Finishes the lookup if the key was not in the first entry tried, and otherwise calls [`enter`].
///
/// # Safety
/// The argument is on the stack, above the return address. The result replaces it.
#[unsafe(naked)]
unsafe extern "C" fn enter_trampoline() {
    naked_asm!(
        "endbr64",
        "push rax; push rcx; push rdx; push rsi",
        "mov rsi, [rip + {offset}@GOTPCREL]",
        "mov rsi, [rsi]",
        "mov rax, [rip + {fork_page}@GOTPCREL]",
        "test [rax], esi",
        "jns 6f",
        "mov rsi, fs:[rsi]",
        "mov rdx, [rsp + 40]",
        "imul rax, rdx, {factor}",
        "shr rax, {shift}",
        "2: mov rcx, [rsi]",
        "and rcx, -4",
        "and eax, [rcx + {mask}]",
        "mov rcx, [rcx + {entries}]",
        "add rcx, rax",
        "cmp rdx, [rcx]",
        "je 3f",
        "add eax, 16",
        "cmp qword ptr [rcx], 0",
        "jne 2b",
        "5: mov byte ptr [rsi + {in_probe}], 0",
        "6: mov rax, [rip + {enter}@GOTPCREL]",
        "jmp qword ptr [rip + {call}@GOTPCREL]",
        "3: mov rcx, [rcx + 8]",
        "xor eax, eax",
        "cmp qword ptr [rcx + {review_at}], {excluded}",
        "je 4f",
        "cmp qword ptr [rcx + {review_at}], 0",
        "jne 5b",
        "inc qword ptr [rcx + {untimed}]",
        "mov rax, [rsi]",
        "mov [rsi], rcx",
        "4: mov [rsp + 40], rax",
        "mov byte ptr [rsi + {in_probe}], 0",
        "pop rsi; pop rdx; pop rcx; pop rax",
        "ret",
        offset = sym CURSOR_OFFSET,
        factor = const table::FACTOR,
        shift = const table::SHIFT,
        mask = const MASK,
        entries = const ENTRIES,
        review_at = const REVIEW_AT,
        excluded = const Node::EXCLUDED as i64,
        untimed = const UNTIMED,
        in_probe = const IN_PROBE,
        fork_page = sym fork_page::PAGE,
        enter = sym enter,
        call = sym call_keeping_registers,
    )
}

/// Calls [`exit`].
///
/// # Safety
/// As for [`enter_trampoline`].
#[unsafe(naked)]
unsafe extern "C" fn exit_trampoline() {
    naked_asm!(
        "endbr64",
        "push rax; push rcx; push rdx; push rsi",
        "mov rax, [rip + {exit}@GOTPCREL]",
        "jmp qword ptr [rip + {call}@GOTPCREL]",
        exit = sym exit,
        call = sym call_keeping_registers,
    )
}

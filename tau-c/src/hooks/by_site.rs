//! The hooks that `tau compile` writes into a function's assembly, on x86-64.
//!
//! A function begins with a call of `tau_c_enter`, followed by a `nop` whose operand is its [`Site`]. It
//! calls `tau_c_leave` before each return, and `tau_c_land` where it goes on after `longjmp` or an
//! exception. The compiler does not know of these calls, so they keep the registers.
//!
//! A short call is counted right here, in the way of `tau-core`'s `probes/inline.rs`. All else goes to Rust.
#![allow(unsafe_code)]

use std::arch::{asm, global_asm, naked_asm};
use std::ffi::{CStr, c_char};
use std::mem::{offset_of, transmute};
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tau::__private::adapter::{self, COUNTING_LAYOUT, Definition, HookedFunction, Hooks, Kind};

use super::frames::{self, Frame, Frames};
use super::recording::{self, ALWAYS};
use crate::switches::IS_PAUSED;

/// What `tau compile` says of a function. Its name and its file follow, each ended by a zero byte.
#[repr(C)]
struct Site {
    /// [`UNDEFINED`], [`EXCLUDED`], or the function's timer.
    timer: AtomicUsize,
    /// It is not 0 if the compiler has also inlined the function somewhere.
    is_inlined: usize,
    line: u64,
}

const UNDEFINED: usize = 0;
const EXCLUDED: usize = 1;
/// The bytes of the `nop`. Its last four are the distance from its end to the site.
const NOP: usize = 7;

/// Where each thread has its [`Frames`], from the thread pointer. It is 0 until the first call, and
/// for good if the assembly cannot count.
static FRAMES_OFFSET: AtomicUsize = AtomicUsize::new(0);
/// The address of a word that is 0 in a forked child, until that has a recording of its own.
static FORK_PAGE: AtomicUsize = AtomicUsize::new(0);

/// Saves the four registers that a hook uses, which is also what `call_keeping_registers` expects.
macro_rules! save {
    () => {
        ".irp r, rax, rcx, rdx, rsi\npush \\r\n.cfi_adjust_cfa_offset 8\n.endr"
    };
}

macro_rules! restore {
    () => {
        ".irp r, rsi, rdx, rcx, rax\npop \\r\n.cfi_adjust_cfa_offset -8\n.endr"
    };
}

/// Returns, but leaves the description of the frame as it was for the code that follows.
macro_rules! finish {
    () => {
        concat!(".cfi_remember_state\n", restore!(), "\nret\n.cfi_restore_state")
    };
}

/// Goes to label 8 unless a recording may be under way.
macro_rules! unless_recording_finish {
    () => {
        "mov rax, [rip + {always}@GOTPCREL]\ncmp qword ptr [rax + {site_word}], 0\nje 8f"
    };
}

/// Calls `{slow}` with the address of the hook's return address, and returns.
macro_rules! call_rust {
    () => {
        concat!(
            ".cfi_remember_state\n",
            restore!(),
            "\npush rsp\n.cfi_adjust_cfa_offset 8\ncall 6f\n",
            "add rsp, 8\n.cfi_adjust_cfa_offset -8\nret\n6:\n",
            save!(),
            "\nmov rax, [rip + {slow}@GOTPCREL]\njmp qword ptr [rip + {keep}@GOTPCREL]\n",
            ".cfi_restore_state"
        )
    };
}

/// # Safety
/// It is called first thing in a function, and the `nop` follows the call.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn tau_c_enter() {
    naked_asm!(
        ".cfi_startproc",
        "endbr64",
        save!(),
        ".hidden {offset}, {fork_page}, {is_paused}",
        "mov rax, [rsp + 32]",
        "movsxd rdx, dword ptr [rax + {nop} - 4]",
        "mov rdx, [rax + rdx + {nop}]",
        "cmp rdx, {excluded}",
        "je 8f",
        "jb 7f",
        "cmp byte ptr [rip + {is_paused}], 0",
        "jne 8f",
        "mov rsi, [rip + {offset}]",
        "test rsi, rsi",
        "jz 7f",
        // There must be room for a frame, no abandoned one, a cursor, and no fork since the last call.
        "mov rax, fs:[rsi + {top}]",
        "cmp rax, fs:[rsi + {last}]",
        "jae 7f",
        "lea rcx, [rsp + 40]",
        "cmp [rax + {height}], rcx",
        "jbe 7f",
        "mov rcx, [rip + {fork_page}]",
        "cmp dword ptr [rcx], 0",
        "je 7f",
        "mov rcx, fs:[rsi + {cursor}]",
        "test rcx, rcx",
        "jz 7f",
        "mov rsi, [rcx]",
        "mov byte ptr [rsi + {in_probe}], 1",
        // Find the timer among the children of the cursor's node.
        "imul rax, rdx, {factor}",
        "shr rax, {shift}",
        "2: mov rcx, [rsi]",
        "and rcx, -4",
        "and eax, [rcx + {mask}]",
        "mov rcx, [rcx + {entries}]",
        "add rcx, rax",
        "cmp rdx, [rcx]",
        "jne 3f",
        "mov rcx, [rcx + 8]",
        "cmp qword ptr [rcx + {review_at}], 0",
        "jne 6f",
        "inc qword ptr [rcx + {untimed}]",
        "mov rax, [rsi]",
        "push rcx",
        ".cfi_adjust_cfa_offset 8",
        // Push the frame, as `Frames::begin` does. The cursor moves last, since a handler may jump away.
        "mov rsi, [rip + {offset}]",
        "mov rcx, fs:[rsi + {top}]",
        "add rcx, {frame}",
        "lea rdx, [rsp + 48]",
        "mov [rcx + {height}], rdx",
        "mov [rcx + {state}], rax",
        "mov fs:[rsi + {top}], rcx",
        "mov [rcx + {height}], rdx",
        "mov [rcx + {state}], rax",
        "mov qword ptr [rcx + {function}], 0",
        "mov rsi, fs:[rsi + {cursor}]",
        "mov rsi, [rsi]",
        "pop rcx",
        ".cfi_adjust_cfa_offset -8",
        "mov [rsi], rcx",
        "mov byte ptr [rsi + {in_probe}], 0",
        finish!(),
        "3: add eax, 16",
        "cmp qword ptr [rcx], 0",
        "jne 2b",
        "6: mov byte ptr [rsi + {in_probe}], 0",
        "7:",
        unless_recording_finish!(),
        call_rust!(),
        "8:",
        finish!(),
        ".cfi_endproc",
        nop = const NOP,
        excluded = const EXCLUDED,
        top = const offset_of!(Frames, top),
        last = const offset_of!(Frames, last),
        cursor = const offset_of!(Frames, cursor),
        frame = const size_of::<Frame>(),
        height = const offset_of!(Frame, height),
        state = const offset_of!(Frame, state),
        function = const offset_of!(Frame, function),
        factor = const COUNTING_LAYOUT[0],
        shift = const COUNTING_LAYOUT[1],
        entries = const COUNTING_LAYOUT[2],
        mask = const COUNTING_LAYOUT[3],
        review_at = const COUNTING_LAYOUT[4],
        untimed = const COUNTING_LAYOUT[5],
        in_probe = const COUNTING_LAYOUT[7],
        site_word = const COUNTING_LAYOUT[6],
        offset = sym FRAMES_OFFSET,
        fork_page = sym FORK_PAGE,
        is_paused = sym IS_PAUSED,
        always = sym ALWAYS,
        slow = sym enter,
        keep = sym adapter::call_keeping_registers,
    )
}

/// # Safety
/// It is called just before a function returns.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn tau_c_leave() {
    naked_asm!(
        ".cfi_startproc",
        "endbr64",
        save!(),
        "mov rsi, [rip + {offset}]",
        "test rsi, rsi",
        "jz 7f",
        "mov rax, fs:[rsi + {top}]",
        "test rax, rax",
        "jz 8f",
        // If the innermost frame is higher, this call has none.
        "lea rcx, [rsp + 40]",
        "cmp [rax + {height}], rcx",
        "ja 8f",
        "jb 7f",
        "mov rdx, [rax + {state}]",
        "test rdx, rdx",
        "js 7f",
        "mov rcx, fs:[rsi + {cursor}]",
        "mov rcx, [rcx]",
        "test byte ptr [rcx], 3",
        "jnz 7f",
        "sub rax, {frame}",
        "mov [rcx], rdx",
        "mov fs:[rsi + {top}], rax",
        finish!(),
        "7:",
        unless_recording_finish!(),
        call_rust!(),
        "8:",
        finish!(),
        ".cfi_endproc",
        top = const offset_of!(Frames, top),
        cursor = const offset_of!(Frames, cursor),
        frame = const size_of::<Frame>(),
        height = const offset_of!(Frame, height),
        state = const offset_of!(Frame, state),
        site_word = const COUNTING_LAYOUT[6],
        offset = sym FRAMES_OFFSET,
        always = sym ALWAYS,
        slow = sym leave,
        keep = sym adapter::call_keeping_registers,
    )
}

/// # Safety
/// It is called just after a call has returned.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn tau_c_land() {
    naked_asm!(
        ".cfi_startproc",
        "endbr64",
        save!(),
        unless_recording_finish!(),
        call_rust!(),
        "8:",
        finish!(),
        ".cfi_endproc",
        site_word = const COUNTING_LAYOUT[6],
        always = sym ALWAYS,
        slow = sym land,
        keep = sym adapter::call_keeping_registers,
    )
}

/// `hook` is the address of the hook's return address. That of the function is just above it.
extern "C" fn enter(hook: *const *const u8) {
    let height = hook.wrapping_add(1).addr();
    // SAFETY: the `nop` is at the return address, and leads to a site that lives as long as the code.
    let site = unsafe {
        let end = hook.read().add(NOP);
        end.offset(end.cast::<i32>().sub(1).read_unaligned() as isize).cast::<Site>()
    };
    with_default_floats(|| {
        let _uninterrupted = recording::uninterrupted();
        if recording::is_on()
            && !adapter::is_inside()
            && let Some(timer) = timer_of(site)
        {
            frames::with(|frames| {
                frames.end_abandoned(height, |frame| frame.height <= height);
                frames.begin(timer, Frame { height, ..Frame::default() });
                if frames.cursor.get() == 0 {
                    let_assembly_count(frames);
                }
            });
        }
    });
}

extern "C" fn leave(hook: usize) {
    end_up_to(hook + size_of::<usize>(), false);
}

extern "C" fn land(height: usize) {
    end_up_to(height, true);
}

#[inline(always)]
fn end_up_to(height: usize, has_jumped: bool) {
    let _uninterrupted = recording::uninterrupted();
    with_default_floats(|| {
        frames::with(|frames| {
            has_jumped.then(|| frames.end_those_of_handler(height));
            frames.end_abandoned(height, |it| it.height <= height);
        });
    });
}

/// The runtime's arithmetic must neither trap, as under `-ffpe-trap`, nor leave flags for the program.
#[inline(always)]
fn with_default_floats(work: impl FnOnce()) {
    const ALL_MASKED: u32 = 0x1f80;
    let mut own = 0u32;
    // SAFETY: it sets the state that Rust expects, and then the program's again.
    unsafe {
        asm!("stmxcsr [{}]", in(reg) &raw mut own, options(nostack));
        asm!("ldmxcsr [{}]", in(reg) &(ALL_MASKED | own & 0x3f), options(nostack));
        work();
        asm!("ldmxcsr [{}]", in(reg) &own, options(nostack));
    }
}

#[inline]
fn timer_of(place: *const Site) -> Option<HookedFunction> {
    // SAFETY: the place is that of a site, with its two strings, and only timers are stored in it.
    unsafe {
        let site = &*place;
        match site.timer.load(Acquire) {
            UNDEFINED => {
                let name = CStr::from_ptr(place.add(1).cast::<c_char>());
                let file = CStr::from_ptr(name.as_ptr().add(name.count_bytes() + 1));
                define(site, name.to_str().ok()?, file.to_str().ok()?)
            }
            EXCLUDED => None,
            timer => Some(transmute::<usize, HookedFunction>(timer)),
        }
    }
}

#[cold]
fn define(site: &Site, name: &str, file: &str) -> Option<HookedFunction> {
    let definition =
        Definition { file, line: site.line as u32, ..Definition::new(Kind::Timer, name) };
    let timer = HookedFunction::define(&definition, true, site.is_inlined != 0)?;
    recording::measure_once::<BySite>();
    let timer = Some(timer).filter(|timer| !timer.is_excluded());
    site.timer.store(timer.map_or(EXCLUDED, word_of), Release);
    timer
}

fn word_of(timer: HookedFunction) -> usize {
    // SAFETY: a timer is one pointer.
    unsafe { transmute::<HookedFunction, *const ()>(timer) }.expose_provenance()
}

// Its TLS descriptor tells whether this library's thread-locals are at a fixed distance from the thread
// pointer. They are unless it was loaded late and the loader had no room left for them.
global_asm!(
    ".pushsection .tbss.tau_c_anchor, \"awT\", @nobits",
    ".globl tau_c_anchor",
    ".hidden tau_c_anchor",
    "tau_c_anchor: .zero 1",
    ".popsection",
);

#[cold]
fn let_assembly_count(frames: &Frames) {
    let Some([cursor, fork_page]) = adapter::inline_counting() else { return };
    frames.cursor.set(cursor);
    let (descriptor, offset, thread_pointer): (*const usize, usize, usize);
    // SAFETY: this is the ABI's sequence. The linker replaces the descriptor with the offset in an
    // executable. Otherwise its second word is that offset if and only if it is fixed.
    let is_fixed = unsafe {
        asm!(
            "leaq tau_c_anchor@tlsdesc(%rip), %rax",
            "movq %rax, %r12",
            "call *tau_c_anchor@tlscall(%rax)",
            "movq %fs:0, %r13",
            out("rax") offset,
            out("r12") descriptor,
            out("r13") thread_pointer,
            clobber_abi("C"),
            options(att_syntax),
        );
        descriptor.addr() == offset || descriptor.add(1).read() == offset
    };
    if is_fixed {
        FORK_PAGE.store(fork_page, Relaxed);
        let address = ptr::from_ref(frames).expose_provenance();
        FRAMES_OFFSET.store(address.wrapping_sub(thread_pointer), Release);
    }
}

struct BySite;

impl Hooks for BySite {
    const AUTOMATIC: bool = true;

    fn call(timer: HookedFunction, count: u64) {
        static SITE: Site = Site { timer: AtomicUsize::new(EXCLUDED), is_inlined: 0, line: 0 };
        #[unsafe(naked)]
        extern "C" fn empty() {
            naked_asm!(
                ".hidden {site}",
                "call qword ptr [rip + {enter}@GOTPCREL]",
                "nop dword ptr [rip + {site}]",
                "call qword ptr [rip + {leave}@GOTPCREL]",
                "ret",
                site = sym SITE,
                enter = sym tau_c_enter,
                leave = sym tau_c_leave,
            )
        }
        SITE.timer.store(word_of(timer), Release);
        (0..count).for_each(|_| empty());
    }
}

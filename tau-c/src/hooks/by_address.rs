//! The hooks of `-finstrument-functions`, which get the address of the function.
//!
//! They run in a frame of unknown size, and also for functions that were inlined. So the height of a call
//! is found by looking for its return address on the stack.
#![allow(unsafe_code)]

use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tau::__private::adapter::{self, Definition, HookedFunction, Hooks, Kind};
use tau_system::{Fnv, Once};

use super::frames::{self, Frame, Frames};
use super::{recording, symbols};
use crate::list::Table;
use crate::panics::contained;

const WORD: usize = size_of::<usize>();

/// What is at an address.
struct Known {
    /// It is `None` for a function that is excluded.
    timer: Option<HookedFunction>,
    name_hash: u64,
    /// The count of unloaded libraries when it was last found there.
    found_at: AtomicU64,
}

static KNOWN: Table<Known, 8192> = Table::new();

#[inline]
fn known(function: usize) -> Option<Option<HookedFunction>> {
    let is_current = |it: &&Known| it.found_at.load(Relaxed) == adapter::unloaded_libraries();
    KNOWN.get(function).filter(is_current).map(|it| it.timer)
}

fn remember(
    function: usize,
    name_hash: u64,
    timer: Option<HookedFunction>,
) -> Option<HookedFunction> {
    let found_at = adapter::unloaded_libraries().into();
    KNOWN.add(function, Known { timer, name_hash, found_at })?.timer
}

/// Naming a function allocates, and the program's allocator may be instrumented too.
fn naming<T>(work: impl FnOnce() -> T) -> Option<T> {
    frames::with(|frames| frames.is_naming.set(true));
    let result = frames::keeping_errno(|| contained(work));
    frames::with(|frames| frames.is_naming.set(false));
    result
}

#[cold]
fn define(function: usize) -> Option<HookedFunction> {
    /// More than finding and demangling a name takes.
    const NAMING_BYTES: usize = 64 << 10;
    if adapter::is_inside() {
        return None;
    }
    let _no_cancel = adapter::NoCancelGuard::begin();
    let timer = naming(|| {
        if !tau_system::can_allocate(NAMING_BYTES) {
            adapter::warn("memory ran out, so the calls of some functions were not recorded");
            return None;
        }
        static WATCHING: Once<()> = Once::new();
        WATCHING.get_or_init(|| (adapter::watch_unloading(), adapter::watch_jumps(before_jump)).0);
        let symbols::Function { name, file, line } = symbols::function_at(function);
        let name_hash = Fnv::of(format_args!("{name} {file}"));
        if let Some(same) = KNOWN.get(function).filter(|it| it.name_hash == name_hash) {
            same.found_at.store(adapter::unloaded_libraries(), Relaxed);
            return same.timer;
        }
        // Clang puts hooks into OpenMP's outlined functions too. Their constructs have timers of their own.
        if tau_model::openmp::parent_in(&name).is_some() {
            return remember(function, name_hash, None);
        }
        let definition = Definition { file: &file, line, ..Definition::new(Kind::Timer, &name) };
        let timer = HookedFunction::define(&definition, false, false)?;
        remember(function, name_hash, Some(timer).filter(|it| !it.is_excluded()))
    })??;
    recording::measure_once::<ByAddress>();
    Some(timer)
}

/// `stack` and `hook` are the stack pointer and the place in the code from which the hook was called.
extern "C" fn enter(function: usize, return_address: usize, stack: usize, hook: usize) {
    if !recording::is_on() {
        return;
    }
    frames::with(|frames| {
        if frames.is_naming.get() {
            return;
        }
        let _uninterrupted = recording::uninterrupted();
        let Some(timer) = known(function).unwrap_or_else(|| define(function)) else { return };
        let height = height_of(return_address, stack, frames);
        let call = Frame { height, state: 0, function, return_address, hook: [stack, hook] };
        // The calls with the same return address may be those that this one is inlined into. They are
        // over only from where this very hook has run before.
        let is_around = |open: &Frame| open.function != 0 && open.return_address == return_address;
        frames.end_abandoned(height, |open| open.height <= height && !is_around(open));
        let around =
            frames.open().rev().take_while(|open| is_around(open) && open.height <= height);
        end_up_to(frames, { around }.position(|open| open.hook == call.hook));
        frames.begin(timer, call);
    });
}

/// Ends the calls that a `longjmp` to this stack pointer leaves. A function that calls `setjmp` is never inlined, so
/// those include all that are inlined into it.
fn before_jump(target: usize) {
    frames::with(|frames| {
        let is_inlined = |call: &Frame| {
            let place = |it: Frame| (it.function != 0, it.return_address, it.height);
            frames.open().rev().nth(1).map(place) == Some(place(*call))
        };
        let is_left = |call: Frame| match call.function {
            0 => call.height < target,
            _ => call.hook[0] < target || call.hook[0] == target && is_inlined(&call),
        };
        let (_uninterrupted, signal_stack) = (recording::uninterrupted(), frames::signal_stack());
        let is_on_it = |call: &Frame| signal_stack.contains(&call.height);
        let is_over = |call: Frame| match (is_on_it(&call), signal_stack.contains(&target)) {
            (true, false) => true,
            (false, true) => false,
            _ => is_left(call),
        };
        while frames.innermost().is_some_and(is_over) {
            frames.end();
        }
    });
}

/// Ends the call that has so many others inside it, and those.
#[inline]
fn end_up_to(frames: &Frames, inside: Option<usize>) {
    (0..inside.map_or(0, |inside| inside + 1)).for_each(|_| frames.end());
}

/// Where the return address is on the stack, or a lower place in the function's frame.
#[inline]
fn height_of(return_address: usize, stack: usize, frames: &Frames) -> usize {
    /// The search gives up in a frame that is larger than this.
    const LARGE_FRAME: usize = 4096;
    if !cfg!(target_arch = "x86_64") {
        return stack;
    }
    // SAFETY: it reads from the stack pointer up to the return address, which the call has pushed. A guess
    // is nearer than a page, and was once the top of a stack.
    let holds_it = |place: &usize| unsafe {
        std::ptr::with_exposed_provenance::<usize>(*place).read_volatile() == return_address
    };
    let is_near = |place: &usize| place.wrapping_sub(stack) < LARGE_FRAME;
    // The frame may hold old copies of the address. So first try where each open call would have put it.
    for open in frames.open().rev().filter(|open| open.function != 0) {
        let is_same_call = open.return_address == return_address && open.hook[0] == stack;
        let guess = if is_same_call { open.height } else { open.hook[0] - WORD };
        if is_near(&guess) && holds_it(&guess) {
            return guess;
        }
        if open.return_address == return_address || guess >= stack + LARGE_FRAME {
            break;
        }
    }
    (stack..stack + LARGE_FRAME).step_by(WORD).find(holds_it).unwrap_or(stack + LARGE_FRAME)
}

#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_enter(function: usize, return_address: usize) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "endbr64",
        "lea rdx, [rsp + 8]",
        "mov rcx, [rsp]",
        ".hidden {enter}",
        "jmp {enter}",
        ".cfi_endproc",
        enter = sym enter,
    )
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_enter(function: usize, return_address: usize) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "hint #34", // bti c
        "mov x2, sp",
        "mov x3, x30",
        ".hidden {enter}",
        "b {enter}",
        ".cfi_endproc",
        enter = sym enter,
    )
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_enter(function: usize, return_address: usize) {
    // A variable of this frame is at a fixed distance below the caller's stack pointer.
    let here = 0u8;
    enter(function, return_address, (&raw const here).addr(), function);
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_exit(function: usize, return_address: usize) {
    let is_it = |open: Frame| open.function == function && open.return_address == return_address;
    let _uninterrupted = recording::uninterrupted();
    frames::with(|frames| {
        if frames.innermost().is_some_and(is_it) && !frames.is_naming.get() {
            frames.end();
        } else if recording::is_on()
            && !frames.is_naming.get()
            && KNOWN.get(function).is_some_and(|it| it.timer.is_some())
        {
            end_up_to(frames, frames.open().rev().position(is_it));
        }
    });
}

struct ByAddress;

impl Hooks for ByAddress {
    const AUTOMATIC: bool = false;

    fn call(timer: HookedFunction, count: u64) {
        /// No function has this address.
        const FUNCTION: usize = 1;
        /// Calls the hooks as a compiler does. `return_address` is on its stack, as a real one is.
        #[inline(never)]
        fn calls(count: u64) {
            let hooks = black_box([__cyg_profile_func_enter, __cyg_profile_func_exit]);
            let return_address = black_box([usize::MAX]);
            for _ in 0..count {
                hooks[0](FUNCTION, return_address[0]);
                hooks[1](FUNCTION, return_address[0]);
            }
            black_box(&return_address);
        }
        known(FUNCTION).flatten().or_else(|| remember(FUNCTION, 0, Some(timer)));
        calls(count);
    }
}

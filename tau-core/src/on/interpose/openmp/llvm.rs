//! The functions that the code of Clang, Flang and Intel's compilers calls.
//!
//! Each has a source location and the thread's number as its first two parameters.
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::mem::transmute;
use std::ptr;

use tau_model::WaitKind;

use super::frame::{Frame, begin_loop, end_loop};
use super::locks;
use super::regions::{LOOP, REDUCTION};
use super::tasks::{self, Spawn, fitting};
use super::team::{self, Team};
use crate::on::system::bindings::{Binding, stand_ins};

pub static LAUNCHES: &[&Binding] = &[&FORK, &NEW_TASK];

static FORK: Binding = Binding::new("__kmpc_fork_call\0", fork_entry as *const ());
static NEW_TASK: Binding = Binding::new("__kmpc_omp_task_alloc\0", new_task as *const ());

pub static FUNCTIONS: &[&Binding] = stand_ins! {
    fn __kmpc_barrier | __kmpc_cancel_barrier | __kmpc_copyprivate:
        (a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize = |call| team::barrier(call);
    // Whether these hold a barrier depends on how the runtime chooses to reduce.
    fn __kmpc_reduce | __kmpc_reduce_nowait | __kmpc_end_reduce:
        (a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize) -> usize
        = |call| (locks::pass_turn(), locks::wait_for_turn(&REDUCTION, WaitKind::Barrier, call)).1;
    fn __kmpc_serialized_parallel: (a: usize, b: usize) -> ()
        = |call| (Frame::change(|frame| frame.serialized += 1), call()).1;
    fn __kmpc_end_serialized_parallel: (a: usize, b: usize) -> ()
        = |call| (Frame::change(|frame| frame.serialized = frame.serialized.saturating_sub(1)), call()).1;

    fn __kmpc_for_static_init_4 | __kmpc_for_static_init_4u | __kmpc_for_static_init_8 | __kmpc_for_static_init_8u
        | __kmpc_dispatch_init_4 | __kmpc_dispatch_init_4u | __kmpc_dispatch_init_8 | __kmpc_dispatch_init_8u:
        (a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize, i: usize) -> ()
        = |call| (begin_loop(&LOOP), call()).1;
    fn __kmpc_for_static_fini: (a: usize, b: usize) -> () = |call| (end_loop(), call()).1;
    fn __kmpc_dispatch_next_4 | __kmpc_dispatch_next_4u | __kmpc_dispatch_next_8 | __kmpc_dispatch_next_8u:
        (a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> i32 = |call| {
        let has_chunk = call();
        (has_chunk == 0).then(end_loop);
        has_chunk
    };

    fn __kmpc_ordered: (a: usize, b: usize) -> () = |call| locks::begin_ordered(call);
    fn __kmpc_end_ordered: (a: usize, b: usize) -> () = |call| (locks::end_ordered(), call()).1;
    fn __kmpc_doacross_wait: (a: usize, b: usize, c: usize) -> () = |call| locks::wait_for_iteration(call);
    fn __kmpc_doacross_post: (a: usize, b: usize, c: usize) -> () = |call| (locks::end_iteration(), call()).1;
    fn __kmpc_critical | __kmpc_critical_with_hint: (a: usize, b: usize, name: usize, hint: usize) -> ()
        = |call| locks::begin_critical(name, call);
    fn __kmpc_end_critical: (a: usize, b: usize, name: usize) -> () = |call| (locks::end_critical(name), call()).1;

    fn __kmpc_omp_taskwait: (a: usize, b: usize) -> usize = |call| tasks::wait_for_children(call);
    fn __kmpc_omp_wait_deps | __kmpc_omp_taskwait_deps_51:
        (a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize) -> ()
        = |call| tasks::wait_for_some_children(call);
    fn __kmpc_taskgroup: (a: usize, b: usize) -> () = |call| (tasks::begin_group(), call()).1;
    fn __kmpc_end_taskgroup: (a: usize, b: usize) -> () = |call| tasks::end_group(call);
};

/// How many arguments are passed in registers.
const REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };

/// A call of an outlined function, which takes two pointers to the thread's numbers and then any number of words.
#[repr(C)]
struct Call {
    /// The first two are filled in by each thread.
    in_registers: [usize; REGISTERS],
    on_stack: *const usize,
    count_on_stack: usize,
    body: usize,
}

/// Stands in for `__kmpc_fork_call`, whose arguments after the third are the outlined function's. It tells
/// [`fork`] where those on the stack are, through a register that no integer uses.
// SAFETY: it changes only registers that hold no argument, and jumps with the stack that it got.
#[unsafe(naked)]
extern "C" fn fork_entry() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!("lea r11, [rsp + 8]", "movq xmm0, r11", "jmp {}", sym fork);
    #[cfg(target_arch = "aarch64")]
    naked_asm!("hint #34", "mov x9, sp", "fmov d0, x9", "b {}", sym fork);
}

#[allow(clippy::too_many_arguments, reason = "there is one for each register")]
extern "C" fn fork(
    location: usize,
    count: i32,
    body: usize,
    first: usize,
    second: usize,
    third: usize,
    #[cfg(target_arch = "aarch64")] fourth: usize,
    #[cfg(target_arch = "aarch64")] fifth: usize,
    stack: f64,
) {
    let stack = ptr::with_exposed_provenance::<usize>(stack.to_bits() as usize);
    let given_on_stack = (count as usize).saturating_sub(REGISTERS - 3);
    // SAFETY: the program has put this many words on the stack.
    let last = if given_on_stack > 0 { unsafe { stack.read() } } else { 0 };
    #[cfg(target_arch = "x86_64")]
    let in_registers = [0, 0, first, second, third, last];
    #[cfg(target_arch = "aarch64")]
    let in_registers = [0, 0, first, second, third, fourth, fifth, last];
    let (on_stack, count_on_stack) = (stack.wrapping_add(1), given_on_stack.saturating_sub(1));
    let (call, team) = (Call { in_registers, on_stack, count_on_stack, body }, Team::begin(body));
    type Real = unsafe extern "C" fn(usize, i32, *const (), ...);
    // SAFETY: this is the function that the program called, and `run_region` takes these two arguments. The
    // threads have finished with them when it returns.
    unsafe {
        let team = team.map_or(ptr::null(), ptr::from_ref);
        transmute::<usize, Real>(FORK.real())(location, 2, run_region as _, &raw const call, team);
    }
    team.inspect(|team| team.end());
}

extern "C" fn run_region(global: usize, bound: usize, call: &Call, team: Option<&'static Team>) {
    let mut call = Call { ..*call };
    call.in_registers[..2].copy_from_slice(&[global, bound]);
    // SAFETY: the master waits inside the program's call, so the arguments on its stack are still there.
    let body = || unsafe { run_outlined(&call) };
    match team {
        Some(team) => team.run(body),
        None => _ = Frame::EMPTY.during(body),
    }
}

/// # Safety
/// The function takes these arguments.
// SAFETY: it keeps the stack aligned and restores the frame pointer, the one preserved register that it uses.
#[unsafe(naked)]
unsafe extern "C" fn run_outlined(call: &Call) {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov r10, rdi",
        "mov rsi, [r10 + 48]",
        "mov rcx, [r10 + 56]",
        "test cl, 1",
        "jz 2f",
        "push rax",
        "2: jrcxz 3f",
        "dec rcx",
        "push qword ptr [rsi + 8 * rcx]",
        "jmp 2b",
        "3: mov rdi, [r10]",
        "mov rsi, [r10 + 8]",
        "mov rdx, [r10 + 16]",
        "mov rcx, [r10 + 24]",
        "mov r8, [r10 + 32]",
        "mov r9, [r10 + 40]",
        "call qword ptr [r10 + 64]",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        ".cfi_def_cfa x29, 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x9, x0",
        "ldp x10, x11, [x9, #64]",
        "add x12, x11, #1",
        "and x12, x12, #-2",
        "sub sp, sp, x12, lsl #3",
        "2: cbz x11, 3f",
        "sub x11, x11, #1",
        "ldr x12, [x10, x11, lsl #3]",
        "str x12, [sp, x11, lsl #3]",
        "b 2b",
        "3: ldp x0, x1, [x9]",
        "ldp x2, x3, [x9, #16]",
        "ldp x4, x5, [x9, #32]",
        "ldp x6, x7, [x9, #48]",
        "ldr x16, [x9, #80]",
        "blr x16",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        "ret",
        ".cfi_endproc",
    );
}

/// Allocates a task that has its [`Spawn`] after its private data.
extern "C" fn new_task(
    location: usize,
    thread: usize,
    flags: usize,
    size: usize,
    shared_size: usize,
    body: usize,
) -> *mut u8 {
    type Real = extern "C" fn(usize, usize, usize, usize, usize, usize) -> *mut u8;
    // SAFETY: this is the function that the program called.
    let real = unsafe { transmute::<usize, Real>(NEW_TASK.real()) };
    let fitting = fitting!(run_task, size);
    let Some(((padded, run), spawn)) = fitting.and_then(|it| Some((it, Spawn::new(body)?))) else {
        return real(location, thread, flags, size, shared_size, body);
    };
    let task = real(location, thread, flags, padded + size_of::<Spawn>(), shared_size, run);
    // SAFETY: the task has the size that was asked for, and is aligned for pointers. The runtime aborts if it has no memory.
    unsafe { task.add(padded).cast::<Spawn>().write(spawn) };
    task
}

extern "C" fn run_task<const PADDED: usize>(thread: i32, task: *mut u8) -> i32 {
    // SAFETY: the runtime passes a task from `new_task`, or a copy of one.
    let (spawn, mut result) = (unsafe { task.add(PADDED).cast::<Spawn>().read() }, 0);
    // SAFETY: the program has given a function of this type.
    let body = unsafe { transmute::<usize, extern "C" fn(i32, *mut u8) -> i32>(spawn.body) };
    spawn.run(|| result = body(thread, task));
    result
}

//! The functions that GCC's code calls, and OpenMP's locks. LLVM's runtime has them too.
//!
//! Functions that differ only in their last parameters share a stand-in, which passes all of them on.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::{MaybeUninit, transmute};
use std::ptr;

use tau_model::WaitKind;

use super::frame::{begin_loop, end_loop};
use super::locks;
use super::regions::{BARRIER, LOOP, SECTIONS};
use super::tasks::{self, Spawn, fitting};
use super::team::{self, Team};
use crate::on::system::bindings::{Binding, stand_ins};

/// What stands for the addresses of the locks that the runtime keeps to itself.
const UNNAMED_CRITICAL: usize = 8;
const ATOMIC: usize = 16;

/// Flags of a task loop.
const NO_GROUP: usize = 1 << 11;

/// Functions that get other arguments than the program's. The closure's parameter takes those that change.
macro_rules! with_new_arguments {
    ($($($name:ident)|+ ($($changed:ident),*; $($kept:ident),*) = |$call:ident| $body:expr;)*) => {
        with_new_arguments!(@all $([$($name)+] (($($changed),*) ($($kept),*)) $call $body;)*)
    };
    (@all $([$($name:ident)+] $parameters:tt $call:ident $body:expr;)*) => {
        &[$($(with_new_arguments!(@one $name $parameters $call $body),)+)*]
    };
    (@one $name:ident (($($changed:ident),*) ($($kept:ident),*)) $call:ident $body:expr) => {{
        static BINDING: Binding = Binding::new(concat!(stringify!($name), "\0"), stand_in as *const ());
        extern "C-unwind" fn stand_in($($changed: usize,)* $($kept: usize),*) -> usize {
            type Real = fn($($changed: usize,)* $($kept: usize),*) -> usize;
            // SAFETY: this is the function that the program called. `stand_ins` says why it has this convention.
            let real = unsafe { transmute::<usize, Real>(BINDING.real()) };
            let $call = |[$($changed),*]: [usize; [$(stringify!($changed)),*].len()]| real($($changed,)* $($kept),*);
            $body
        }
        &BINDING
    }};
}

pub static LAUNCHES: &[&Binding] = with_new_arguments! {
    GOMP_parallel | GOMP_parallel_sections (body, data; a, b, c) = |call| parallel([body, data, 0], call);
    // The runtime reads the first word of the data.
    // SAFETY: the program has put a pointer there.
    GOMP_parallel_reductions (body, data; a, b) = |call| parallel([body, data, unsafe { *(data as *const usize) }], call);
    GOMP_parallel_loop_static | GOMP_parallel_loop_dynamic | GOMP_parallel_loop_guided | GOMP_parallel_loop_runtime
        | GOMP_parallel_loop_nonmonotonic_dynamic | GOMP_parallel_loop_nonmonotonic_guided
        | GOMP_parallel_loop_nonmonotonic_runtime | GOMP_parallel_loop_maybe_nonmonotonic_runtime
        (body, data; a, b, c, d, e, f) = |call| parallel([body, data, 0], call);

    // A task whose `if` clause is false is an ordinary call.
    GOMP_task (body, data, copy, size, alignment; may_defer, a, b, c, d) = |call| {
        let spawn = if may_defer as u8 == 0 { None } else { Spawn::new(body) };
        task(spawn, [body, data, copy, size, alignment], call)
    };
    GOMP_taskloop | GOMP_taskloop_ull (body, data, copy, size, alignment; flags, a, b, c, d, e) = |call| {
        let has_group = flags & NO_GROUP == 0;
        has_group.then(tasks::begin_group);
        let spawn = Spawn::new(body);
        let create = || task(spawn, [body, data, copy, size, alignment], call);
        if has_group { tasks::end_group(create) } else { create() }
    };
};

pub static FUNCTIONS: &[&Binding] = stand_ins! {
    fn GOMP_barrier | GOMP_barrier_cancel | GOMP_loop_end | GOMP_loop_end_cancel | GOMP_sections_end
        | GOMP_sections_end_cancel: () -> usize = |call| team::barrier(call);
    fn GOMP_loop_end_nowait | GOMP_sections_end_nowait: () -> () = |call| (end_loop(), call()).1;
    fn GOMP_sections_start | GOMP_sections2_start: (a: usize, b: usize, c: usize) -> usize
        = |call| (begin_loop(&SECTIONS), call()).1;
    fn GOMP_loop_start | GOMP_loop_static_start | GOMP_loop_dynamic_start | GOMP_loop_guided_start
        | GOMP_loop_runtime_start | GOMP_loop_nonmonotonic_dynamic_start | GOMP_loop_nonmonotonic_guided_start
        | GOMP_loop_nonmonotonic_runtime_start | GOMP_loop_maybe_nonmonotonic_runtime_start
        | GOMP_loop_ordered_start | GOMP_loop_ordered_static_start | GOMP_loop_ordered_dynamic_start
        | GOMP_loop_ordered_guided_start | GOMP_loop_ordered_runtime_start
        | GOMP_loop_doacross_start | GOMP_loop_doacross_static_start | GOMP_loop_doacross_dynamic_start
        | GOMP_loop_doacross_guided_start | GOMP_loop_doacross_runtime_start
        | GOMP_loop_ull_start | GOMP_loop_ull_static_start | GOMP_loop_ull_dynamic_start | GOMP_loop_ull_guided_start
        | GOMP_loop_ull_runtime_start | GOMP_loop_ull_nonmonotonic_dynamic_start
        | GOMP_loop_ull_nonmonotonic_guided_start | GOMP_loop_ull_nonmonotonic_runtime_start
        | GOMP_loop_ull_maybe_nonmonotonic_runtime_start
        | GOMP_loop_ull_ordered_start | GOMP_loop_ull_ordered_static_start | GOMP_loop_ull_ordered_dynamic_start
        | GOMP_loop_ull_ordered_guided_start | GOMP_loop_ull_ordered_runtime_start
        | GOMP_loop_ull_doacross_start | GOMP_loop_ull_doacross_static_start | GOMP_loop_ull_doacross_dynamic_start
        | GOMP_loop_ull_doacross_guided_start | GOMP_loop_ull_doacross_runtime_start:
        (a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize, i: usize, j: usize) -> usize
        = |call| (begin_loop(&LOOP), call()).1;

    fn GOMP_ordered_start: () -> () = |call| locks::begin_ordered(call);
    fn GOMP_ordered_end: () -> () = |call| (locks::end_ordered(), call()).1;
    // GCC's runtime passes the turn on only at the end of a chunk.
    fn GOMP_loop_ordered_static_next | GOMP_loop_ordered_dynamic_next | GOMP_loop_ordered_guided_next
        | GOMP_loop_ordered_runtime_next | GOMP_loop_ull_ordered_static_next | GOMP_loop_ull_ordered_dynamic_next
        | GOMP_loop_ull_ordered_guided_next | GOMP_loop_ull_ordered_runtime_next: (a: usize, b: usize) -> usize
        = |call| (locks::pass_turn(), call()).1;
    // It has a parameter for each loop of the nest, and Fortran allows arrays 15 dimensions.
    fn GOMP_doacross_wait | GOMP_doacross_ull_wait: (a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
        g: usize, h: usize, i: usize, j: usize, k: usize, l: usize, m: usize, n: usize, o: usize, p: usize) -> ()
        = |call| locks::wait_for_iteration(call);
    fn GOMP_doacross_post | GOMP_doacross_ull_post: (a: usize) -> () = |call| (locks::end_iteration(), call()).1;
    fn GOMP_single_copy_start: () -> usize = |call| locks::wait_for_turn(&BARRIER, WaitKind::Barrier, call);
    fn GOMP_single_copy_end: (data: usize) -> ()
        = |call| (locks::pass_turn(), locks::wait_for_turn(&BARRIER, WaitKind::Barrier, call)).1;

    fn GOMP_critical_start: () -> () = |call| locks::begin_critical(UNNAMED_CRITICAL, call);
    fn GOMP_critical_end: () -> () = |call| (locks::end_critical(UNNAMED_CRITICAL), call()).1;
    fn GOMP_critical_name_start: (name: usize) -> () = |call| locks::begin_critical(name, call);
    fn GOMP_critical_name_end: (name: usize) -> () = |call| (locks::end_critical(name), call()).1;
    fn GOMP_atomic_start: () -> () = |call| locks::set(ATOMIC, call);
    fn GOMP_atomic_end: () -> () = |call| (locks::unset(ATOMIC), call()).1;
    fn omp_set_lock | omp_set_lock_ | omp_set_nest_lock | omp_set_nest_lock_: (lock: usize) -> ()
        = |call| locks::set(lock, call);
    fn omp_unset_lock | omp_unset_lock_ | omp_unset_nest_lock | omp_unset_nest_lock_: (lock: usize) -> ()
        = |call| (locks::unset(lock), call()).1;
    fn omp_test_lock | omp_test_lock_ | omp_test_nest_lock | omp_test_nest_lock_: (lock: usize) -> i32
        = |call| locks::tested(lock, call());

    fn GOMP_taskwait: () -> () = |call| tasks::wait_for_children(call);
    fn GOMP_taskwait_depend: (list: usize) -> () = |call| tasks::wait_for_some_children(call);
    fn GOMP_taskgroup_start: () -> () = |call| (tasks::begin_group(), call()).1;
    fn GOMP_taskgroup_end: () -> () = |call| tasks::end_group(call);
};

#[inline(always)]
fn parallel([body, data, first]: [usize; 3], call: impl FnOnce([usize; 2]) -> usize) -> usize {
    let Some(team) = Team::begin(body) else { return call([body, data]) };
    team.words.iter().zip([first, body, data]).for_each(|(word, value)| word.set(value as u64));
    let result = call([run_region as *const () as usize, ptr::from_ref(team).expose_provenance()]);
    team.end();
    result
}

/// Calls an outlined function.
///
/// # Safety
/// The program has given the function, and `data` is its data or a copy of that.
#[inline(always)]
unsafe fn call_body(body: usize, data: usize) {
    // SAFETY: every outlined function takes one pointer. `stand_ins` says why it has this convention.
    unsafe { transmute::<usize, fn(usize)>(body)(data) }
}

extern "C-unwind" fn run_region(team: &'static Team) {
    let [_, body, data] = team.words.each_ref().map(|word| word.get() as usize);
    // SAFETY: `parallel` has stored the two, and they do not change until the region has ended.
    team.run(|| unsafe { call_body(body, data) });
}

/// Data of up to this size is put together on the stack.
const SMALL: usize = 512;

#[repr(C, align(64))]
struct SmallTask([u8; SMALL + size_of::<Spawn>()]);

/// A task that is being created, with the program's function that copies its data or 0, that data's size, and
/// the size that it is padded to.
type Creation = (Spawn, usize, usize, usize);

thread_local!(static CREATING: Cell<Option<Creation>> = const { Cell::new(None) });

/// Creates a task that has its [`Spawn`] after its data.
#[inline(always)]
fn task(spawn: Option<Spawn>, given: [usize; 5], call: impl FnOnce([usize; 5]) -> usize) -> usize {
    let [_, data, copy, size, alignment] = given;
    let fitting = fitting!(run_task, size);
    let Some((spawn, (padded, run))) = spawn.zip(fitting) else { return call(given) };
    let (whole, alignment) = (padded + size_of::<Spawn>(), alignment.max(align_of::<Spawn>()));
    // The runtime does not discard a cancelled task whose data a function has copied. So that is the last resort.
    if copy == 0 && padded <= SMALL && alignment <= align_of::<SmallTask>() {
        let mut small = MaybeUninit::<SmallTask>::uninit();
        // SAFETY: there is room for both parts, and the program has given this much data.
        unsafe { fill(small.as_mut_ptr().cast(), data, (spawn, copy, size, padded)) };
        return call([run, small.as_mut_ptr().expose_provenance(), 0, whole, alignment]);
    }
    let outer = CREATING.replace(Some((spawn, copy, size, padded)));
    let result = call([run, data, copy_task as *const () as usize, whole, alignment]);
    CREATING.set(outer);
    result
}

/// # Safety
/// `to` is aligned as the task asks, and has room for it. `data` is the program's.
#[inline(always)]
unsafe fn fill(to: *mut u8, data: usize, (spawn, copy, size, padded): Creation) {
    // SAFETY: the caller promises that. The program's function takes the destination and the source.
    unsafe {
        match (copy, size) {
            (0, 0) => {}
            (0, _) => to.copy_from_nonoverlapping(ptr::with_exposed_provenance(data), size),
            _ => transmute::<usize, fn(*mut u8, usize)>(copy)(to, data),
        }
        to.add(padded).cast::<Spawn>().write(spawn);
    }
}

extern "C-unwind" fn copy_task(to: *mut u8, data: usize) {
    // SAFETY: the runtime calls this during `task`, with the memory that it was asked for.
    CREATING.get().inspect(|&creation| unsafe { fill(to, data, creation) });
}

extern "C-unwind" fn run_task<const PADDED: usize>(data: *mut u8) {
    // SAFETY: the runtime passes what `fill` has written, or a copy of it.
    let spawn = unsafe { data.add(PADDED).cast::<Spawn>().read() };
    // SAFETY: as above.
    spawn.run(|| unsafe { call_body(spawn.body, data.expose_provenance()) });
}

//! Begins a thread's recording when the thread does, in a program that has no timers.
//!
//! Otherwise it would begin at the thread's first wait, and the work that others waited for would be missing. In
//! any program, this also tells the threads of OpenMP and the libraries' own ones from the rest.
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tau_model::runfile::layout::thread::FIRST_SERVICE;
use tau_model::{Paradigm, runtimes};

use super::section::Section;
use crate::on::interpose::call;
use crate::on::probes::context;
use crate::on::recording::thread_pool::{ORIGIN, Origin};
use crate::on::recording::upcalls::BEFORE_FIRST_WORKER;
use crate::on::recording::{local, thread_pool};
use crate::on::storage::state;
use crate::on::system::bindings::Binding;
use crate::on::system::cell::Word;
use crate::on::system::{loader, os};

pub static CREATE: Binding = Binding::new("pthread_create\0", create as *const ());

/// What a thread that has been created is to run. It is free while `function` is 0.
struct Launch {
    function: AtomicUsize,
    argument: Word,
    flow: Word,
    /// Its reserved number, [`ANY_WORKER`], [`FIRST_SERVICE`] for a library's own thread, or 0.
    number: Word,
}

const ANY_WORKER: u32 = u32::MAX;

static LAUNCHES: [Launch; 128] = [const {
    Launch {
        function: AtomicUsize::new(0),
        argument: Word::new(0),
        flow: Word::new(0),
        number: Word::new(0),
    }
}; 128];

extern "C-unwind" fn create(
    thread: usize,
    attributes: usize,
    function: usize,
    argument: usize,
) -> c_int {
    type Real = fn(usize, usize, usize, usize) -> c_int;
    // SAFETY: this is the function that the program called. `stand_ins` says why it has this convention.
    let real = unsafe { std::mem::transmute::<usize, Real>(CREATE.real()) };
    let Some(launch) = prepare(function, argument) else {
        return real(thread, attributes, function, argument);
    };
    let address = std::ptr::from_ref(launch).expose_provenance();
    let error = real(thread, attributes, start as *const () as usize, address);
    if error != 0 {
        launch.function.store(0, Release);
    }
    error
}

fn prepare(function: usize, argument: usize) -> Option<&'static Launch> {
    let _section = (function != 0 && !os::STARTS_OWN_THREAD.get()).then(Section::enter)??;
    let is_in = |libraries| loader::is_in_any(libraries, function);
    let is_worker = is_in(runtimes::OPENMP.libraries);
    if is_worker {
        BEFORE_FIRST_WORKER.get().inspect(|prepare| prepare());
    }
    let is_service = !is_worker
        && (ORIGIN.get() == Origin::Service
            || local::current().region().site.paradigm == Paradigm::Mpi
            || is_in(runtimes::MPI.libraries)
            || is_in(&["libcuda.so", "libcupti.so", "libnvidia-"]));
    (state::IS_PRELOADED.get() || is_worker || is_service).then_some(())?;
    let take = |it: &&Launch| it.function.compare_exchange(0, function, Acquire, Relaxed).is_ok();
    let launch = LAUNCHES.iter().find(take)?;
    launch.argument.set(argument as u64);
    launch.flow.set(if is_service { 0 } else { context::flow_out() });
    let reserve = || local::with_process(|process| thread_pool::reserve_number(process))?;
    let number = if is_worker {
        reserve().or(Some(ANY_WORKER))
    } else {
        is_service.then_some(FIRST_SERVICE)
    };
    launch.number.set(number.unwrap_or(0).into());
    Some(launch)
}

/// A thread's function and its argument, which are returned in two registers.
#[repr(C)]
struct Body(usize, u64);

extern "C" fn begin(launch: &Launch) -> Body {
    let (body, flow) =
        (Body(launch.function.load(Relaxed), launch.argument.get()), launch.flow.get());
    ORIGIN.set(match launch.number.get() as u32 {
        0 => Origin::Unknown,
        FIRST_SERVICE => Origin::Service,
        ANY_WORKER => Origin::Worker,
        number => Origin::Numbered(number),
    });
    launch.function.store(0, Release);
    // A thread that continues another's profile is matched with it by a name that it does not have yet.
    let is_new = |_: &Section| {
        ORIGIN.get() != Origin::Unknown
            || local::with_process(|process| thread_pool::has_room(process)) == Some(true)
    };
    if let Some(_section) = Section::enter().filter(is_new)
        && call::recorder().is_some()
        && flow != 0
    {
        context::flow_in(flow);
    }
    body
}

/// Calls [`begin`] and jumps to the thread's function, so that its stack has no frame of ours.
// SAFETY: it keeps the stack aligned, and jumps with the stack and the return address that it got.
#[unsafe(naked)]
extern "C" fn start() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!("push rax", "call {}", "pop rcx", "mov rdi, rdx", "jmp rax", sym begin);
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "hint #34", // bti c
        "stp x29, x30, [sp, #-16]!",
        "bl {}",
        "ldp x29, x30, [sp], #16",
        "mov x16, x0",
        "mov x0, x1",
        "br x16",
        sym begin,
    );
}

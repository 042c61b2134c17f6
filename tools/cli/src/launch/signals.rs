//! Forwards the signals that `tau` receives to the program that it is running.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::process::Command;
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};

/// The signals by which people and batch systems stop a job or warn it.
const RELAYED: [c_int; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// The program's process id; before it has one, 0 or the negative of a signal that is waiting.
static PROGRAM: AtomicI32 = AtomicI32::new(0);

/// Handles the relayed signals until it is dropped. It holds their previous actions.
pub struct Relay([libc::sigaction; RELAYED.len()]);

impl Relay {
    /// Begins before the program starts, so that no signal can end us and leave it running.
    pub fn new(program: &mut Command) -> Self {
        kill_when_parent_dies(program);
        PROGRAM.store(0, SeqCst);
        let relaying = action(relay as extern "C" fn(_, _, _) as libc::sighandler_t);
        Self(RELAYED.map(|signal| {
            let before = swap(signal, &relaying);
            // Under `nohup` the program must inherit that the signal is ignored.
            if before.sa_sigaction == libc::SIG_IGN {
                swap(signal, &before);
            }
            before
        }))
    }

    pub fn to(&self, program: u32) {
        let waiting = PROGRAM.swap(program.cast_signed(), SeqCst);
        if waiting < 0 {
            send(program.cast_signed(), -waiting);
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        for (signal, before) in RELAYED.into_iter().zip(&self.0) {
            swap(signal, before);
        }
    }
}

fn action(handler: libc::sighandler_t) -> libc::sigaction {
    // SAFETY: a `sigaction` is plain data, and all zeros is the default action with an empty mask.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_SIGINFO | libc::SA_RESTART);
    action
}

fn swap(signal: c_int, new: &libc::sigaction) -> libc::sigaction {
    let mut before = action(libc::SIG_DFL);
    // SAFETY: both pointers are valid. The handler is the default, one that was installed before,
    // or `relay`, which does only what a handler may.
    unsafe { libc::sigaction(signal, new, &mut before) };
    before
}

fn send(process: c_int, signal: c_int) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(process, signal) };
}

extern "C" fn relay(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: with `SA_SIGINFO` the kernel passes a valid `siginfo_t`, which names the sender.
    let sender = unsafe { (*info).si_pid() };
    let keep_waiting = |program: i32| (program <= 0).then_some(-signal);
    if let Err(program) = PROGRAM.fetch_update(SeqCst, SeqCst, keep_waiting) {
        // The terminal sends Ctrl-C and Ctrl-\ to the program too. Such a signal has no sender.
        let is_key = sender == 0 && matches!(signal, SIGINT | SIGQUIT);
        if !is_key && sender != program {
            send(program, signal);
        }
    }
}

/// SIGKILL cannot be relayed, so Linux is asked to kill the program when we die.
fn kill_when_parent_dies(program: &mut Command) {
    #[cfg(target_os = "linux")]
    // SAFETY: between fork and exec the closure makes one system call, which touches no memory.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(program, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        });
    }
    #[cfg(not(target_os = "linux"))]
    let _ = program;
}

/// Ends this process by `signal`, with no core dump that could replace the program's.
pub fn die_of(signal: c_int) {
    let none = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    swap(signal, &action(libc::SIG_DFL));
    // SAFETY: `setrlimit` only reads the limit, and `raise` touches no memory.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, ptr::from_ref(&none));
        libc::raise(signal);
    }
}

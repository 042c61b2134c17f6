//! Forwards the signals that `tau` receives to the program that it is running.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::thread::JoinHandle;
use std::time::Duration;

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};

use super::witness::Witness;

/// The signals by which people and batch systems stop a job or warn it.
const RELAYED: [c_int; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// The descriptor to which the handler writes each signal's number.
static CAUGHT: AtomicI32 = AtomicI32::new(-1);
static PROGRAM: AtomicI32 = AtomicI32::new(0);

/// Handles the relayed signals until it is dropped.
pub struct Relay {
    before: [libc::sigaction; RELAYED.len()],
    /// The ends of the connection from the handler to the thread that passes signals on.
    writer: UnixStream,
    reader: Option<UnixStream>,
    thread: Option<JoinHandle<()>>,
}

impl Relay {
    /// Begins before the program starts, so that no signal can end us and leave it running.
    pub fn new(program: &mut Command) -> io::Result<Self> {
        kill_when_parent_dies(program);
        let (writer, reader) = UnixStream::pair()?;
        writer.set_nonblocking(true)?;
        CAUGHT.store(writer.as_raw_fd(), SeqCst);
        let catching = action(catch as extern "C" fn(_, _, _) as libc::sighandler_t);
        let before = RELAYED.map(|signal| {
            let before = swap(signal, &catching);
            // Under `nohup` the program must inherit that the signal is ignored.
            if before.sa_sigaction == libc::SIG_IGN {
                swap(signal, &before);
            }
            before
        });
        Ok(Self { before, writer, reader: Some(reader), thread: None })
    }

    pub fn to(&mut self, program: u32) {
        PROGRAM.store(program.cast_signed(), SeqCst);
        self.thread = self.reader.take().map(|reader| std::thread::spawn(|| pass_on(reader)));
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        PROGRAM.store(0, SeqCst);
        for (signal, before) in RELAYED.into_iter().zip(&self.before) {
            swap(signal, before);
        }
        let _ = self.writer.shutdown(Shutdown::Write);
        self.thread.take().map(JoinHandle::join);
    }
}

/// Sends the program the signals that were sent to us alone. Those of a terminal, of a batch system or of
/// `kill -PGID` have reached it already, and many programs take a second one as the order to stop at once.
fn pass_on(mut caught: UnixStream) {
    /// A batch system signals a job's processes one after another, within this time.
    const SPREAD: Duration = Duration::from_millis(50);
    let (mut witness, mut first) = (Witness::start(), [0]);
    while caught.read_exact(&mut first).is_ok() {
        std::thread::sleep(SPREAD);
        let mut signals = first.to_vec();
        let _ = (
            caught.set_nonblocking(true),
            caught.read_to_end(&mut signals),
            caught.set_nonblocking(false),
        );
        let (was_for_all, program) = (witness.was_signalled(), PROGRAM.load(SeqCst));
        // SAFETY: the calls touch no memory.
        let is_in_our_group = unsafe { libc::getpgid(program) == libc::getpgrp() };
        if program != 0 && !(was_for_all && is_in_our_group) {
            signals
                .into_iter()
                .filter(|&signal| signal != 0)
                .for_each(|signal| send(program, signal.into()));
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
    // or `catch`, which does only what a handler may.
    unsafe { libc::sigaction(signal, new, &mut before) };
    before
}

fn send(process: c_int, signal: c_int) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(process, signal) };
}

extern "C" fn catch(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: with `SA_SIGINFO` the kernel passes a valid `siginfo_t`, which names the sender.
    let sender = unsafe { (*info).si_pid() };
    // The terminal sends Ctrl-C and Ctrl-\ to the program too. Such a signal has no sender.
    let is_key = sender == 0 && matches!(signal, SIGINT | SIGQUIT);
    let is_echo = sender != 0 && sender == PROGRAM.load(SeqCst);
    let byte = if is_key || is_echo { 0 } else { signal as u8 };
    // SAFETY: this reads one byte of a local.
    unsafe { libc::write(CAUGHT.load(SeqCst), ptr::from_ref(&byte).cast(), 1) };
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

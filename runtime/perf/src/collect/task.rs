//! Reads a thread's state from `/proc`, which does not wake the thread.

use std::os::unix::fs::FileExt;

use tau_system::host::with_kernel_text;

use super::files;
use super::heap::{List, Text, text};
use super::record::Registers;

/// A thread's folder in `/proc`.
pub struct Task(Text);

/// What a thread was doing when it was polled.
pub enum State {
    /// It was on a CPU, or waiting for one.
    Running,
    /// It was blocked, with this line in its `syscall` file.
    Blocked(Text),
    /// It has ended, or we have no permission to read its state.
    Unreadable,
}

impl Task {
    pub fn of(pid: u32, tid: u32) -> Self {
        Self(text!("/proc/{pid}/task/{tid}"))
    }

    pub fn text(&self, name: &str) -> Text {
        with_kernel_text(&text!("{}/{name}", &*self.0), |text| Text::of(text))
    }

    pub fn exists(&self) -> bool {
        std::path::Path::new(&*self.0).exists()
    }

    /// Whether the thread is still alive, but we have no permission to read its state.
    pub fn is_forbidden(&self) -> bool {
        let read = files::read(&text!("{}/syscall", &*self.0));
        read.is_err_and(|error| error.kind() == std::io::ErrorKind::PermissionDenied)
            && self.text("status").contains("VmSize")
    }

    pub fn state(&self) -> State {
        match self.text("syscall") {
            line if line.starts_with("running") => State::Running,
            line if registers(&line).stack == 0 => State::Unreadable,
            line => State::Blocked(line),
        }
    }

    /// The nanoseconds that the thread has spent running or waiting for a CPU, if the kernel keeps
    /// that figure.
    pub fn runnable_time(&self) -> Option<u64> {
        let text = self.text("schedstat");
        let mut times = text.split(' ').map(|time| time.parse::<u64>().ok());
        Some(times.next()?? + times.next()??).filter(|&time| time > 0)
    }

    /// Fills `stack` with the words from `pointer` up, of at most `bytes` bytes.
    pub fn read_stack(&self, pointer: u64, bytes: u32, stack: &mut List<u64>) {
        let mut buffer: List<u8> = (0..bytes).map(|_| 0).collect();
        let read = files::open(text!("{}/mem", &*self.0).as_bytes())
            .and_then(|memory| memory.read_at(&mut buffer, pointer));
        stack.clear();
        stack.extend(
            buffer[..read.unwrap_or(0)].as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)),
        );
    }

    /// The thread's kernel stack, innermost function first. Only root may read it.
    pub fn kernel_functions(&self) -> List<Text> {
        let name = |line: &str| Some(Text::of(line.split_once("] ")?.1.split_once('+')?.0));
        self.text("stack").lines().filter_map(name).collect()
    }
}

/// Reads the stack pointer and the instruction pointer from the end of a blocked thread's `syscall`
/// file.
pub fn registers(line: &str) -> Registers {
    let number = |word: &str| u64::from_str_radix(word.trim_start_matches("0x"), 16).unwrap_or(0);
    let mut last = line.split_whitespace().rev().map(number);
    let (code, stack) = (last.next().unwrap_or(0), last.next().unwrap_or(0));
    Registers { code, stack, ..Registers::default() }
}

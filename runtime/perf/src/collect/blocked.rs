//! Samples the threads that are blocked, by looking at them from time to time.

use std::time::{Duration, Instant};

use super::collector::Collector;
use super::source::Kind;
use super::task::{self, State, Task};
use tau_model::samples::file::{Code, Context, KERNEL_FUNCTION};

/// What is remembered of a thread from one look to the next.
#[derive(Default)]
pub struct Looks {
    /// For blocked time and for real time.
    accounts: [Option<Account>; 2],
    /// Its runnable time when it was last found blocked, and where that was.
    blocked_at: Option<(u64, Context)>,
}

impl Collector<'_> {
    /// Looks at every thread, for each source whose time has come.
    pub fn look_if_due(&mut self) {
        for index in 0..self.looks_due.len() {
            let ((source, due), began) = (self.looks_due[index], Instant::now());
            if began >= due {
                for tid in self.threads.keys().copied().collect::<Vec<_>>() {
                    self.look_at(tid, source);
                }
                // Uneven steps cannot fall in with a rhythm of the program's. With very many
                // threads they get longer, so that looking takes at most a fifth of a core.
                let period = self.sources[source].period();
                let step = Duration::from_nanos(period / 2 + self.log.random() % period);
                self.looks_due[index].1 = began
                    + step.max(5 * began.elapsed().min(SLOWEST_LOOK * self.threads.len() as u32));
            }
        }
    }

    /// Charges a thread with the time since the last look at it.
    fn look_at(&mut self, tid: u32, source: usize) -> Option<()> {
        let (pid, is_real) = (self.threads.get(&tid)?.pid, self.sources[source].kind == Kind::Real);
        let (task, now) = (Task::of(pid, tid), Instant::now());
        let blocked = match task.state() {
            State::Running => None,
            State::Blocked(line) => self.find_blocked(tid, &task, &line),
            State::Hidden if task.is_forbidden() => {
                self.note(FORBIDDEN.to_owned());
                None
            }
            State::Hidden => return None,
        };
        let thread = self.threads.get_mut(&tid)?;
        let account = thread.looks.accounts[usize::from(is_real)]
            .get_or_insert_with(|| Account::open(&task, now));
        let time = (now - std::mem::replace(&mut account.looked, now)).as_nanos() as u64;
        let charged = blocked.map_or(0, |(_, _, runnable)| account.charge(time, runnable));
        thread.owed += if is_real { time - charged } else { 0 };
        let (place, context, _) = blocked.filter(|_| charged > 0)?;
        let times = self.log.admit()?;
        self.keep(tid, source, place, context, charged.saturating_mul(times));
        Some(())
    }

    /// A blocked thread's node, frames and runnable time, unless it moved on while they were read.
    fn find_blocked(
        &mut self,
        tid: u32,
        task: &Task,
        line: &str,
    ) -> Option<(u32, Context, Option<u64>)> {
        let (thread, runnable) = (self.threads.get(&tid)?, task.runnable_time());
        let (pid, place) = (thread.pid, self.timers.place(tid, None)?);
        if let Some((_, context)) = thread.looks.blocked_at.filter(|at| Some(at.0) == runnable) {
            return Some((place, context, runnable));
        }
        let registers = task::registers(line);
        task.read_stack(registers.stack, self.stack_bytes, &mut self.stack);
        let functions = task.kernel_functions();
        if !matches!(task.state(), State::Blocked(again) if again == line) {
            return None;
        }
        let module = |name| self.log.module(format!("{KERNEL_FUNCTION}{name}").as_bytes());
        let modules: Vec<_> = functions.into_iter().map(module).collect();
        let kernel = self.log.frames(modules.into_iter().map(|module| Code::new(module, 0)));
        let context = Context { kernel, ..self.reduce(pid, registers) };
        self.threads.get_mut(&tid)?.looks.blocked_at = runnable.map(|time| (time, context));
        Some((place, context, runnable))
    }
}

/// A look at one thread that took longer than this was held up by something else.
const SLOWEST_LOOK: Duration = Duration::from_micros(50);

const FORBIDDEN: &str = "blocked time is missing for threads that may not be looked at: their program \
                         is set-uid or not dumpable, or kernel.yama.ptrace_scope is above 1";

/// Keeps the blocked time that a thread is charged within what the scheduler has counted. Without
/// it, a collector that gets a CPU only when a thread blocks would always find that one blocked.
#[derive(Clone, Copy)]
struct Account {
    /// When it was opened, and the thread's runnable time then.
    opened: (Instant, u64),
    looked: Instant,
    charged: u64,
}

impl Account {
    fn open(task: &Task, now: Instant) -> Self {
        Self { opened: (now, task.runnable_time().unwrap_or(0)), looked: now, charged: 0 }
    }

    /// Charges as much of `time` as the thread can have been blocked for, and returns that.
    fn charge(&mut self, time: u64, runnable: Option<u64>) -> u64 {
        let runnable = runnable.unwrap_or(0).saturating_sub(self.opened.1);
        let blocked = ((self.looked - self.opened.0).as_nanos() as u64).saturating_sub(runnable);
        let time = time.min(blocked.saturating_sub(self.charged));
        self.charged += time;
        time
    }
}

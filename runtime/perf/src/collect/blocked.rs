//! Samples blocked threads, by polling their state in `/proc`.

use std::time::{Duration, Instant};

use tau_model::samples::file::{Code, Context, KERNEL_FUNCTION};

use super::collector::Collector;
use super::heap::{List, Text, text};
use super::source::Kind;
use super::task::{self, State, Task};

/// What is remembered about a thread from one poll to the next.
#[derive(Default)]
pub struct PollState {
    /// One budget for the blocked-time source, and one for the real-time source.
    budgets: [Option<BlockedBudget>; 2],
    /// The thread's runnable time and its frames when it was last found blocked. If that time has
    /// not changed, the thread has not run, and its stack need not be read again.
    blocked_at: Option<(u64, Context)>,
}

impl Collector<'_> {
    /// Polls every thread, for each source whose next poll is due.
    pub fn poll_if_due(&mut self) {
        for index in 0..self.polls_due.len() {
            let ((source, due), began) = (self.polls_due[index], Instant::now());
            if began >= due {
                for &tid in self.threads.keys().collect::<List<_>>().iter() {
                    self.poll_thread(tid, source);
                }
                // The interval is random, so that it cannot fall into step with a loop of the
                // program. With very many threads it grows, so that polling takes at most a fifth
                // of a core.
                let period = self.sources[source].period();
                let step = Duration::from_nanos(period / 2 + self.writer.random() % period);
                self.polls_due[index].1 = began
                    + step.max(
                        MIN_PAUSE_FACTOR
                            * began.elapsed().min(SLOWEST_POLL * self.threads.len() as u32),
                    );
            }
        }
    }

    /// If the thread is blocked, records a sample that stands for the time since the last poll.
    fn poll_thread(&mut self, tid: u32, source: usize) -> Option<()> {
        let (pid, is_real) = (self.threads.get(tid)?.pid, self.sources[source].kind == Kind::Real);
        let (task, now) = (Task::of(pid, tid), Instant::now());
        let blocked = match task.state() {
            State::Running => None,
            State::Blocked(line) => {
                let place = self.timers.place(tid, None);
                place.zip(self.find_blocked(tid, &task, &line))
            }
            State::Unreadable if task.is_forbidden() => {
                self.note(FORBIDDEN);
                None
            }
            State::Unreadable => return None,
        };
        let thread = self.threads.get_mut(tid)?;
        let budget = thread.polls.budgets[usize::from(is_real)]
            .get_or_insert_with(|| BlockedBudget::open(&task, now));
        let time = (now - std::mem::replace(&mut budget.polled, now)).as_nanos() as u64;
        let charged = blocked.map_or(0, |(_, (_, runnable))| budget.charge(time, runnable));
        thread.unsampled_time += if is_real { time - charged } else { 0 };
        let (place, (context, _)) = blocked.filter(|_| charged > 0)?;
        let times = self.writer.keep_next()?;
        self.keep(tid, source, place, context, charged.saturating_mul(times));
        Some(())
    }

    /// Returns a blocked thread's frames and runnable time. Returns `None` if the
    /// thread woke up while they were being read.
    pub fn find_blocked(
        &mut self,
        tid: u32,
        task: &Task,
        line: &str,
    ) -> Option<(Context, Option<u64>)> {
        let (thread, runnable) = (self.threads.get(tid)?, task.runnable_time());
        let pid = thread.pid;
        if let Some((_, context)) = thread.polls.blocked_at.filter(|at| Some(at.0) == runnable) {
            return Some((context, runnable));
        }
        let registers = task::registers(line);
        task.read_stack(registers.stack, self.stack_bytes, &mut self.stack);
        let functions = task.kernel_functions();
        if !matches!(task.state(), State::Blocked(again) if *again == *line) {
            return None;
        }
        let module =
            |name: &Text| self.writer.module(text!("{KERNEL_FUNCTION}{}", &**name).as_bytes());
        let modules: List<_> = functions.iter().map(module).collect();
        let kernel = self.writer.frames(modules.iter().map(|&module| Code::new(module, 0)));
        let context = Context { kernel, ..self.reduce(pid, registers) };
        self.threads.get_mut(tid)?.polls.blocked_at = runnable.map(|time| (time, context));
        Some((context, runnable))
    }
}

/// If polling one thread takes longer than this, the collector itself was probably preempted.
pub const SLOWEST_POLL: Duration = Duration::from_micros(50);
/// The pause between polls is at least this many times as long as a poll takes.
const MIN_PAUSE_FACTOR: u32 = 5;

const FORBIDDEN: &str = "blocked time is missing for threads that may not be looked at: their program \
                         is set-uid or not dumpable, or kernel.yama.ptrace_scope is above 1";

/// Limits the blocked time that a thread is charged to what the scheduler's own figures allow.
///
/// On a busy machine the collector may get a CPU only when a thread blocks. Without this limit,
/// that thread would seem to be blocked all the time.
#[derive(Clone, Copy)]
struct BlockedBudget {
    /// When the budget was created, and the thread's runnable time at that moment.
    opened: (Instant, u64),
    polled: Instant,
    charged: u64,
}

impl BlockedBudget {
    fn open(task: &Task, now: Instant) -> Self {
        Self { opened: (now, task.runnable_time().unwrap_or(0)), polled: now, charged: 0 }
    }

    /// Charges as much of `time` as the thread can have been blocked for, and returns that.
    fn charge(&mut self, time: u64, runnable: Option<u64>) -> u64 {
        let runnable = runnable.unwrap_or(0).saturating_sub(self.opened.1);
        let blocked = ((self.polled - self.opened.0).as_nanos() as u64).saturating_sub(runnable);
        let time = time.min(blocked.saturating_sub(self.charged));
        self.charged += time;
        time
    }
}

//! What is kept for each thread that uses OpenMP, and its waits at barriers and for tasks.
//!
//! No code of ours runs on a worker when a region's last barrier ends. So the worker leaves that barrier open, and
//! the team's master tells it afterwards when it ended. The worker records that when it next has work, or when it
//! ends. Until then readers take the time from its row.

use std::cell::Cell;
use std::iter::successors;
use std::ptr;

use tau_model::runfile::layout::halves;
use tau_model::runfile::layout::row::{self, worker};
use tau_model::{EventKind, WaitKind};

use super::regions::IDLE;
use crate::on::recording::calls::{Closing, Opening};
use crate::on::recording::local;
use crate::on::recording::node::Node;
use crate::on::recording::recorder::Recorder;
use crate::on::recording::row::Figures;
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::recording::waits::Handover;
use crate::on::storage::region::Region;
use crate::on::storage::state;
use crate::on::system::cell::{Link, Word};
use crate::on::system::clock;
use crate::on::system::table::{Key, Table};

/// It belongs to a recorder, and passes with that to a new thread.
#[repr(C, align(128))]
pub struct Member {
    pub recorder: &'static Recorder,
    /// Its row of the kind [`row::WORKER`].
    row: &'static Figures,
    /// The next in its team's list of workers.
    pub next_in_team: Link<Member>,
    earlier: Option<&'static Member>,
    process: u32,
    wait: OpenWait,
}

/// The thread's [`Wait`]. It changes all the time, so it has a cache line of its own.
#[repr(align(128))]
struct OpenWait {
    node: Link<Node>,
    since: Word,
    flow: Word,
    latest: Link<Word>,
}

/// A wait during which the thread may run tasks.
#[derive(Clone, Copy)]
pub struct Wait {
    pub node: &'static Node,
    /// When it began, or when its latest task ended.
    pub since: u64,
    /// The flow that all that it waits for lead into, or 0.
    pub flow: u64,
    /// For a barrier: who has arrived last, as a [releaser](Handover::releaser).
    pub latest: Option<&'static Word>,
}

static LATEST: Link<Member> = Link::none();

thread_local!(static OWN: Cell<Option<&'static Member>> = const { Cell::new(None) });

impl Member {
    /// The calling thread's.
    #[inline]
    pub fn own() -> Option<&'static Self> {
        let recorder = thread::recorder()?;
        OWN.get().filter(|it| ptr::eq(it.recorder, recorder)).or_else(|| Self::find(recorder))
    }

    #[cold]
    fn find(recorder: &'static Recorder) -> Option<&'static Self> {
        static ALL: Table<Member> = Table::new();
        let (key, row) = (Key::of(recorder), recorder.figures(row::WORKER, 0, 0)?);
        OWN.set(local::with_process(|process| {
            ALL.get(key).or_else(|| {
                let (node, latest) = (Link::none(), Link::none());
                let member = process.arena.keep(Self {
                    recorder,
                    row,
                    next_in_team: Link::none(),
                    earlier: LATEST.get(),
                    process: std::process::id(),
                    wait: OpenWait { node, since: Word::new(0), flow: Word::new(0), latest },
                })?;
                LATEST.set(Some(member));
                ALL.insert(key, member, &mut process.arena).map(|()| member)
            })
        })?);
        OWN.get()
    }

    /// Opens a wait. For a barrier, the thread also arrives there.
    #[inline]
    pub fn begin_wait(
        &self,
        region: &'static Region,
        (flow, latest): (u64, Option<&'static Word>),
        now: u64,
    ) -> Option<()> {
        let releaser = self.recorder.releaser(self.recorder.current());
        self.recorder.open_region(region, now, Opening::Call)?;
        self.resume_wait(Wait { node: self.recorder.top(), since: now, flow, latest }, releaser);
        Some(())
    }

    /// Makes `wait` the thread's. If that is a barrier, the thread is now the last to have arrived there.
    #[inline]
    pub fn resume_wait(&self, Wait { node, since, flow, latest }: Wait, releaser: u64) {
        if let Some(latest) = latest {
            latest.set(releaser);
            flow_out(self.recorder, flow, since);
        }
        self.wait.since.set(since);
        self.wait.flow.set(flow);
        self.wait.latest.set(latest);
        self.wait.node.set(Some(node));
    }

    /// Takes the thread's wait from it, if it has one and that is its innermost call.
    #[inline]
    pub fn take_wait(&self) -> Option<Wait> {
        let OpenWait { node, since, flow, latest } = &self.wait;
        let open = node.get().filter(|&node| ptr::eq(node, self.recorder.top()));
        node.set(None);
        Some(Wait { node: open?, since: since.get(), flow: flow.get(), latest: latest.get() })
    }

    /// Closes a wait that has been taken. A thread is not its own releaser.
    #[inline]
    pub fn end_wait(&self, wait: Wait, releaser: u64, now: u64) {
        let is_own = Some(halves(releaser).0) == self.recorder.number;
        let releaser = if is_own { 0 } else { releaser };
        let kind = if wait.latest.is_some() { WaitKind::Barrier } else { WaitKind::Task };
        let by = Handover { at: now, flow: wait.flow, releaser, site: 0 };
        self.recorder.waited_for((wait.since, now), kind, None, [by].into_iter());
        self.recorder.close(now, Closing::End);
    }

    /// Tells a worker, from its master, that its last barrier has ended.
    #[inline]
    pub fn tell_of_end(&self, releaser: u64, now: u64) {
        self.row[worker::RELEASER].set(releaser);
        self.row[worker::ENDED].publish(now);
    }

    /// Ends the calling worker's last region, if that is still open, and its idle time since. It returns `None`
    /// if the recording has ended, since the exiting thread may then be using the recorder.
    #[inline]
    pub fn wake(&self, now: u64) -> Option<()> {
        self.become_idle(now)?.then(|| self.recorder.close(now, Closing::End));
        Some(())
    }

    /// The first half of that. It returns whether the idle timer has been opened.
    #[inline]
    fn become_idle(&self, now: u64) -> Option<bool> {
        let ended = self.row[worker::ENDED].take();
        state::is_recording().then(|| self.leave_region(ended, now).is_some())
    }

    /// Closes the last barrier, its region and the launcher's path at the time `ended`, and opens the idle timer.
    fn leave_region(&self, ended: u64, now: u64) -> Option<()> {
        let (recorder, wait) = (self.recorder, self.take_wait()?);
        // A worker of a nested team can go on before its master does. The team then still knows who came last.
        let (ended, releaser) = match ended >= wait.since {
            true => (ended.min(now), self.row[worker::RELEASER].get()),
            false => (now, wait.latest?.get()),
        };
        self.end_wait(wait, releaser, ended);
        let mut why = Closing::End;
        while recorder.top().detail().parent.is_some() {
            recorder.close(ended, std::mem::replace(&mut why, Closing::Suspend));
        }
        recorder.open_region(IDLE.anywhere(0)?, ended, Opening::Call).map(drop)
    }
}

/// Begins the flow with this id, unless that is 0.
#[inline]
pub fn flow_out(recorder: &Recorder, flow: u64, now: u64) {
    if flow != 0 {
        recorder.trace(now, &EventKind::FlowOut(flow));
    }
}

pub fn at_thread_end() {
    if OWN.get().is_some()
        && let Some(member) = Member::own()
        && let Some(_inside) = RecorderGuard::enter()
    {
        member.become_idle(clock::now());
    }
}

/// Closes the last barriers of the workers that are idle. The recording has just been stopped.
pub fn end_last_barriers() {
    let all = successors(LATEST.get(), |member| member.earlier);
    for member in all.filter(|it| it.process == std::process::id()) {
        match member.row[worker::ENDED].take() {
            0 => {}
            ended if member.recorder.give_up_counters() => {
                _ = member.leave_region(ended, clock::now())
            }
            ended => member.row[worker::ENDED].set(ended),
        }
    }
}

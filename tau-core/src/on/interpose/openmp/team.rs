//! Parallel regions and their barriers.
//!
//! Every thread of a team times the region that its master has chosen, under the master's call path.

use std::cell::Cell;
use std::iter::successors;
use std::ptr;

use tau_model::EventKind;

use super::frame::{self, Barriers, Frame};
use super::member::{self, Member};
use super::regions::{BARRIER, LAST_BARRIER, PARALLEL};
use crate::on::probes::context;
use crate::on::recording::calls::{Closing, Opening};
use crate::on::recording::local;
use crate::on::recording::node::Node;
use crate::on::recording::thread::RecorderGuard;
use crate::on::recording::thread_pool::WORKERS_END;
use crate::on::storage::region::Region;
use crate::on::system::cell::{Link, Word};
use crate::on::system::clock;

/// The workers are in several lists, so that the master's reads of them overlap.
const LISTS: usize = 12;

/// One run of a parallel region. It is used again afterwards, and never freed.
#[repr(C, align(128))]
pub struct Team {
    /// For the stand-in, to pass the program's function and its data to the threads.
    pub words: [Word; 3],
    region: Link<Region>,
    /// The master's innermost node outside the region, unless that is its root.
    launcher: Link<Node>,
    master: Link<Member>,
    /// The flow from the launch to the workers, or 0.
    flow: Word,
    /// The next that is not in use.
    next: Link<Team>,
    // The workers write to the rest, which begins a new cache line.
    barriers: Barriers,
    workers: [Link<Member>; LISTS],
}

/// The teams of threads that have ended.
static SPARE: Link<Team> = Link::none();

thread_local!(static UNUSED: Cell<Option<&'static Team>> = const { Cell::new(None) });

impl Team {
    /// Begins a region whose outlined function is at `body`, unless it is not to be recorded.
    #[inline(always)]
    pub fn begin(body: usize) -> Option<&'static Self> {
        Self::begin_region(PARALLEL.here(body)?)
    }

    fn begin_region(region: &'static Region) -> Option<&'static Self> {
        let (recorder, member) = (RecorderGuard::enter()?, Member::own()?);
        let team = UNUSED.get().or_else(Self::new)?;
        let (launcher, now) = (recorder.current().fold_target(), clock::now());
        recorder.open_region(region, now, Opening::Call)?;
        UNUSED.set(team.next.get());
        team.region.set(Some(region));
        team.launcher.set(launcher.detail().parent.and(Some(launcher)));
        team.master.set(Some(member));
        team.flow.set(context::new_flow_id());
        if team.flow.get() | team.barriers.flows[0].get() != 0 {
            team.barriers.flows.iter().for_each(|flow| flow.set(context::new_flow_id()));
            member::flow_out(&recorder, team.flow.get(), now);
        }
        Some(team)
    }

    #[cold]
    fn new() -> Option<&'static Self> {
        local::with_process(|process| match SPARE.get() {
            Some(team) => Some((SPARE.set(team.next.get()), team.next.set(None), team).2),
            None => process.arena.keep(Self {
                words: Default::default(),
                region: Link::none(),
                launcher: Link::none(),
                master: Link::none(),
                flow: Word::new(0),
                next: Link::none(),
                barriers: Barriers::default(),
                workers: [const { Link::none() }; LISTS],
            }),
        })?
    }

    /// Gives the teams of a thread that ends to later threads.
    pub fn release_unused() {
        while let Some(team) = UNUSED.get() {
            UNUSED.set(team.next.get());
            local::with_process(|_| (team.next.set(SPARE.get()), SPARE.set(Some(team))));
        }
    }

    /// Runs the calling thread's part of the region, and begins its last barrier.
    #[inline(always)]
    pub fn run(&'static self, body: impl FnOnce()) {
        let Some((member, is_master)) = self.join() else {
            Frame::EMPTY.during(body);
            return;
        };
        let frame = Frame { barriers: Some(&self.barriers), is_master, ..Frame::EMPTY };
        self.arrive(member, frame.during(body));
    }

    /// Opens the region on a worker. It also returns whether the thread is the master.
    fn join(&self) -> Option<(&'static Member, bool)> {
        let (recorder, member) = (RecorderGuard::enter()?, Member::own()?);
        if ptr::eq(member, self.master.get()?) {
            return Some((member, true));
        }
        let now = clock::now();
        member.wake(now)?;
        // The worker is at its root, and returns there by itself.
        self.launcher.get().inspect(|&launcher| _ = recorder.switch_path(launcher, now));
        recorder.open_region(self.region.get()?, now, Opening::Call)?;
        if let flow @ 1.. = self.flow.get() {
            recorder.trace(now, &EventKind::FlowIn(flow));
        }
        Some((member, false))
    }

    fn arrive(&'static self, member: &'static Member, frame: Frame) -> Option<()> {
        // In a child that was forked inside the region, the member is the parent's.
        let recorder = RecorderGuard::enter().filter(|it| ptr::eq(&**it, member.recorder))?;
        let now = clock::now();
        recorder.unwind_to(self.region.get()?.token(), now).then_some(())?;
        member.begin_wait(LAST_BARRIER.anywhere(0)?, next_barrier(&self.barriers, frame), now)?;
        if !frame.is_master {
            let next = self.workers[recorder.number? as usize % LISTS].swap(Some(member));
            if next.map(ptr::from_ref) != member.next_in_team.get().map(ptr::from_ref) {
                member.next_in_team.set(next);
            }
        }
        Some(())
    }

    /// Ends the region, on its master, once the runtime has returned.
    pub fn end(&'static self) {
        self.end_region();
        for list in self.workers.iter().filter(|list| list.get().is_some()) {
            list.set(None);
            // GCC's runtime ends the threads of a nested team.
            if Frame::current().barriers.is_some() && !WORKERS_END.get() {
                WORKERS_END.set(true);
            }
        }
        self.next.set(UNUSED.replace(Some(self)));
    }

    fn end_region(&self) -> Option<()> {
        /// A worker that has already joined another team may lead astray.
        const MOST_IN_A_LIST: usize = 1 << 12;
        let master = self.master.get()?;
        let recorder = RecorderGuard::enter().filter(|it| ptr::eq(&**it, master.recorder))?;
        let (wait, now) = (master.take_wait(), clock::now());
        let releaser = wait.and_then(|wait| wait.latest).map_or(0, Word::get);
        for list in &self.workers {
            let workers = successors(list.get(), |worker| worker.next_in_team.get());
            workers.take(MOST_IN_A_LIST).for_each(|worker| worker.tell_of_end(releaser, now));
        }
        wait.inspect(|&wait| master.end_wait(wait, releaser, now));
        let is_open = recorder.unwind_to(self.region.get()?.token(), now);
        is_open.then(|| _ = recorder.close(now, Closing::End))
    }
}

fn next_barrier(barriers: &'static Barriers, frame: Frame) -> (u64, Option<&'static Word>) {
    let turn = usize::from(frame.turn);
    (barriers.flows[turn].get(), Some(&barriers.latest[turn]))
}

/// Makes a call in which all threads of the team wait for each other.
#[inline(always)]
pub fn barrier<T>(call: impl FnOnce() -> T) -> T {
    frame::end_loop();
    let frame = Frame::current();
    let Some(barriers) = frame.barriers.filter(|_| frame.serialized == 0) else { return call() };
    BARRIER.here(0).and_then(|region| begin_barrier(region, next_barrier(barriers, frame)));
    let result = call();
    end_barrier(barriers, frame);
    result
}

fn begin_barrier(region: &'static Region, barrier: (u64, Option<&'static Word>)) -> Option<()> {
    let _inside = RecorderGuard::enter()?;
    Member::own()?.begin_wait(region, barrier, clock::now())
}

fn end_barrier(barriers: &Barriers, frame: Frame) -> Option<()> {
    Frame::change(|frame| frame.turn = !frame.turn);
    let flow = &barriers.flows[usize::from(frame.turn)];
    if frame.is_master && flow.get() != 0 {
        flow.set(context::new_flow_id());
    }
    let (_inside, member) = (RecorderGuard::enter()?, Member::own()?);
    let wait = member.take_wait()?;
    member.end_wait(wait, wait.latest?.get(), clock::now());
    Some(())
}

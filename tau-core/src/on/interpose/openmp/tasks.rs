//! Explicit tasks, and the waits for them.
//!
//! A task is timed under the path that created it. A thread that runs it during a wait is not waiting meanwhile.

use std::cell::Cell;
use std::ptr;

use tau_model::{EventKind, WaitKind};

use super::frame::Frame;
use super::member::{self, Member, Wait};
use super::regions::{Construct, TASK, TASKGROUP, TASKWAIT};
use crate::on::interpose::call;
use crate::on::interpose::locks::releases::index_of;
use crate::on::probes::context;
use crate::on::recording::calls::{Closing, Opening};
use crate::on::recording::node::Node;
use crate::on::recording::path_switch::PathSwitch;
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::recording::waits::Handover;
use crate::on::storage::region::{Region, Token};
use crate::on::system::cell::Word;
use crate::on::system::clock;

/// What travels with a task, after the program's own data. That data is padded to one of a few sizes, and there is a
/// function for each of those that runs the task. So the runtime and the program find everything in its usual place.
#[derive(Clone, Copy)]
pub struct Spawn {
    /// The program's function.
    pub body: usize,
    region: &'static Region,
    parent: &'static Node,
    creation: Handover,
    /// The ids of the waits that it may end: its parent's for its children, and that of its group or 0.
    joins: [u64; 2],
}

/// The padded size for a task's data of this size, and the instance for it of a function that is generic over that.
/// Large data may be put on the stack, so it grows by a quarter at most.
macro_rules! fitting {
    ($function:ident, $size:expr) => {{
        #[cold]
        fn large(size: usize) -> Option<(usize, usize)> {
            let all = fitting!(@large $function: 16 17 18 19 20 21 22 23 24 25 26 27 28);
            all.into_iter().flatten().find(|it| it.0 >= size)
        }
        let small = fitting!(@small $function: 6 7 8 9 10 11 12 13 14 15 16 17 18);
        small.into_iter().find(|it| it.0 >= $size).or_else(|| large($size))
    }};
    (@small $function:ident: $($power:literal)*) => { [$(fitting!(@one $function 1 $power)),*] };
    (@large $function:ident: $($power:literal)*) => {
        [$([
            fitting!(@one $function 5 $power),
            fitting!(@one $function 6 $power),
            fitting!(@one $function 7 $power),
            fitting!(@one $function 8 $power),
        ]),*]
    };
    (@one $function:ident $factor:literal $power:literal) => {
        (($factor as usize) << $power, $function::<{ $factor << $power }> as *const () as usize)
    };
}
pub(super) use fitting;

/// The latest task that has ended, of those that a wait is for.
#[repr(align(64))]
struct Join {
    id: Word,
    at: Word,
    flow: Word,
    releaser: Word,
}

const JOINS: usize = 1 << 10;
const GROUPS: usize = 64;

static LATEST: [Join; JOINS] = [const {
    Join { id: Word::new(0), at: Word::new(0), flow: Word::new(0), releaser: Word::new(0) }
}; JOINS];

thread_local! {
    static COUNT: Cell<u64> = const { Cell::new(0) };
    /// The groups that the open ones are inside, and their number.
    static OUTER_GROUPS: [Cell<u64>; GROUPS] = const { [const { Cell::new(0) }; GROUPS] };
    static OPEN_GROUPS: Cell<usize> = const { Cell::new(0) };
}

impl Join {
    /// An id for a new wait. In a trace it is also that of the flow which the tasks lead into.
    fn new_id() -> u64 {
        if context::is_tracing() {
            return context::new_flow_id();
        }
        COUNT.set(COUNT.get() + 1);
        let thread = thread::recorder().and_then(|recorder| recorder.number).unwrap_or(0);
        COUNT.get() << 20 | u64::from(thread & 0xf_ffff)
    }

    fn flow_of(id: u64) -> u64 {
        if context::is_tracing() { id } else { 0 }
    }

    fn entry(id: u64) -> &'static Self {
        &LATEST[index_of((id ^ id >> 32) as usize, JOINS)]
    }

    fn note(id: u64, end: Handover) {
        let Self { id: own, at, flow, releaser } = Self::entry(id);
        [(at, end.at), (flow, end.flow), (releaser, end.releaser), (own, id)]
            .into_iter()
            .for_each(|(word, value)| word.set(value));
    }

    /// The latest end for this id, if it came after the tick `since`.
    fn latest(id: u64, since: u64) -> Option<Handover> {
        let Self { id: own, at, flow, releaser } = Self::entry(id);
        let end = Handover { at: at.get(), flow: flow.get(), releaser: releaser.get(), site: 0 };
        (own.get() == id && end.at > since).then_some(end)
    }
}

/// A task that is running.
struct Running {
    member: &'static Member,
    interrupted: Option<Wait>,
    switch: PathSwitch,
    token: Token,
}

impl Spawn {
    /// Notes the creation of a task whose outlined function is at `body`, unless it is not to be recorded.
    pub fn new(body: usize) -> Option<Self> {
        call::recorder().filter(|_| TASK.is_selected())?;
        let (region, flow) = (TASK.anywhere(body)?, context::flow_out());
        let recorder = RecorderGuard::enter()?;
        let creator = recorder.current().fold_target();
        // A task's children are its siblings, so that the tree does not grow with each generation.
        let parent = if creator.region().is_task() { creator.detail().parent? } else { creator };
        let joins = Frame::change(|frame| {
            if frame.children == 0 {
                (frame.children, frame.has_had_children) = (Join::new_id(), true);
            }
            [frame.children, frame.group]
        });
        let releaser = recorder.releaser(creator);
        let creation = Handover { at: clock::rough(), flow, releaser, site: 0 };
        Some(Self { body, region, parent, creation, joins })
    }

    /// Runs the task.
    #[inline(always)]
    pub fn run(&self, body: impl FnOnce()) {
        let running = self.begin();
        Frame { group: self.joins[1], ..Frame::EMPTY }.during(body);
        running.and_then(|running| self.end(running));
    }

    fn begin(&self) -> Option<Running> {
        let recorder = TASK.is_selected().then(RecorderGuard::enter)??;
        let (member, now) = (Member::own()?, clock::now());
        let interrupted = member.take_wait();
        if let Some(Wait { since, .. }) = interrupted {
            // If the task was there already, it may have depended on a sibling that has just ended.
            let sibling = Join::latest(self.joins[0], since.max(self.creation.at));
            if let Some(by) = sibling.or(Some(self.creation).filter(|it| it.at > since)) {
                recorder.waited_for((since, now), WaitKind::Task, None, [by].into_iter());
            }
        }
        let switch = recorder.switch_path(self.parent, now);
        let token = recorder.open_region(self.region, now, Opening::Call).unwrap_or(0);
        if self.creation.flow != 0 {
            recorder.trace(now, &EventKind::FlowIn(self.creation.flow));
        }
        Some(Running { member, interrupted, switch, token })
    }

    fn end(&self, Running { member, interrupted, switch, token }: Running) -> Option<()> {
        let recorder = RecorderGuard::enter().filter(|it| ptr::eq(&**it, member.recorder))?;
        let now = clock::now();
        let is_open = token != 0 && recorder.unwind_to(token, now);
        let releaser = recorder.releaser(recorder.current());
        let end = Handover { at: now, flow: context::new_flow_id(), releaser, site: 0 };
        member::flow_out(&recorder, end.flow, now);
        for id in self.joins.into_iter().filter(|&id| id != 0) {
            Join::note(id, end);
            member::flow_out(&recorder, Join::flow_of(id), now);
        }
        if is_open {
            recorder.close(now, Closing::End);
        }
        recorder.restore_path(switch, now);
        interrupted.map(|wait| member.resume_wait(Wait { since: now, ..wait }, releaser))
    }
}

/// Makes a call that waits for the current task's children. If it has had none, there is nothing to time.
#[inline(always)]
pub fn wait_for_children<T>(call: impl FnOnce() -> T) -> T {
    match Frame::change(|frame| (frame.has_had_children, std::mem::take(&mut frame.children))) {
        (true, id) => wait(&TASKWAIT, id, call),
        (false, _) => call(),
    }
}

/// Makes a call that waits for only some of them.
#[inline(always)]
pub fn wait_for_some_children<T>(call: impl FnOnce() -> T) -> T {
    let id = Frame::current().children;
    if id == 0 {
        return call();
    }
    // The flow of `id` is left for the wait for all of them.
    let member = begin_wait(&TASKWAIT, 0);
    let result = call();
    member.and_then(|member| end_wait(member, id));
    result
}

pub fn begin_group() {
    let outer = Frame::change(|frame| std::mem::replace(&mut frame.group, Join::new_id()));
    let depth = OPEN_GROUPS.replace(OPEN_GROUPS.get().wrapping_add(1));
    OUTER_GROUPS.with(|groups| groups[depth % GROUPS].set(outer));
}

/// Makes a call that ends the innermost group, and waits for its tasks.
#[inline(always)]
pub fn end_group<T>(call: impl FnOnce() -> T) -> T {
    let result = wait(&TASKGROUP, Frame::current().group, call);
    OPEN_GROUPS.set(OPEN_GROUPS.get().wrapping_sub(1));
    let outer = OUTER_GROUPS.with(|groups| groups[OPEN_GROUPS.get() % GROUPS].get());
    Frame::change(|frame| frame.group = outer);
    result
}

#[inline(always)]
fn wait<T>(construct: &'static Construct, id: u64, call: impl FnOnce() -> T) -> T {
    let member = begin_wait(construct, Join::flow_of(id));
    let result = call();
    member.and_then(|member| end_wait(member, id));
    result
}

fn begin_wait(construct: &'static Construct, flow: u64) -> Option<&'static Member> {
    call::recorder().filter(|_| construct.is_selected())?;
    let (region, _inside, member) =
        (construct.anywhere(0)?, RecorderGuard::enter()?, Member::own()?);
    member.begin_wait(region, (flow, None), clock::now()).map(|()| member)
}

fn end_wait(member: &Member, id: u64) -> Option<()> {
    let _inside = RecorderGuard::enter().filter(|it| ptr::eq(&**it, member.recorder))?;
    let wait = member.take_wait()?;
    let last = Join::latest(id, wait.since).unwrap_or_default();
    let flow = if wait.flow == 0 { last.flow } else { wait.flow };
    member.end_wait(Wait { flow, ..wait }, last.releaser, clock::now());
    Some(())
}

//! Ties each sample to the node that was running when it was taken.
//!
//! The kernel writes a thread's samples to a ring buffer. Whenever the thread moves to another node,
//! it loads the ring's head. If the head has moved, the new samples belong to the node that the
//! thread is leaving, and it records that in a *mark*. Samples after the last mark belong to the
//! node that is running now.

use std::sync::atomic::{AtomicU64, Ordering, fence};

use tau_perf::collect::LEFT_OUT;
use tau_perf::collect::inside::thread_id;

use super::node::Node;
use crate::on::storage::process;
use crate::on::system::cell::{HalfWord, Link, Ref, Word};
use crate::on::system::{os, settings};

/// The most marks that can wait for the collector. Samples that would need more are lost.
const MARKS: usize = 1024;

/// What a thread and the collector share. It passes to a new thread when its own has ended.
#[repr(C, align(128))]
pub struct SampleTracker {
    /// The head of the thread's ring. No other thread may read it.
    head: Ref<AtomicU64>,
    /// The head's value when the thread last loaded it.
    seen: Word,
    node: Ref<Node>,
    marks: &'static [Mark],
    /// How many marks the thread has made, and how many the collector is done with.
    made: Word,
    done: Word,
    /// The thread, or 0.
    tid: HalfWord,
    next: Option<&'static SampleTracker>,
}

/// The samples from one position of a ring up to another belong to the node at `place`.
#[derive(Default)]
struct Mark {
    from: Word,
    to: Word,
    place: HalfWord,
}

static LATEST: Link<SampleTracker> = Link::none();
static NO_RING: AtomicU64 = AtomicU64::new(0);
static NO_NODE: Node = Node::placeholder();

/// The samples of a thread that has moved to this node are left out.
pub static LEAVING: Node = Node::placeholder();

/// The tracker of every thread that has none of its own. Nobody reads what is written to it.
pub static UNTRACKED: SampleTracker = SampleTracker::new(&[], None);

/// The tracker for the calling thread, which is about to open its root.
pub fn for_this_thread() -> &'static SampleTracker {
    settings::get().sampling.as_ref().and_then(|_| claim(thread_id())).unwrap_or(&UNTRACKED)
}

fn all() -> impl Iterator<Item = &'static SampleTracker> {
    std::iter::successors(LATEST.get(), |tracker| tracker.next)
}

pub fn find(tid: u32) -> Option<&'static SampleTracker> {
    all().find(|tracker| tracker.tid.get() == tid).inspect(|_| fence(Ordering::Acquire))
}

/// A thread's tracker. The thread and the collector each ask for it, in either order.
pub fn claim(tid: u32) -> Option<&'static SampleTracker> {
    let arena = &mut process::lock().arena;
    find(tid).or_else(|| {
        let tracker = find(0).or_else(|| {
            let marks = arena.slice(MARKS, Mark::default)?;
            LATEST.set(Some(arena.keep(SampleTracker::new(marks, LATEST.get()))?));
            LATEST.get()
        })?;
        tracker.set_ring(None);
        tracker.node.set(&NO_NODE);
        fence(Ordering::Release);
        tracker.tid.set(tid);
        Some(tracker)
    })
}

/// Frees the trackers of threads that have ended.
pub fn sweep(exists: &dyn Fn(u32) -> bool) {
    let has_ended = |tracker: &&SampleTracker| tracker.tid.get() != 0 && !exists(tracker.tid.get());
    for tracker in all().filter(has_ended) {
        let _lock = process::lock();
        tracker.tid.set(0);
    }
}

/// Makes a forked child forget its parent's trackers.
pub fn forget_all() {
    let heads =
        all().map(|tracker| tracker.head.get()).filter(|&head| !std::ptr::eq(head, &NO_RING));
    heads.for_each(|head| os::fill_hole(head.as_ptr().addr()));
    LATEST.set(None);
}

impl SampleTracker {
    const fn new(marks: &'static [Mark], next: Option<&'static Self>) -> Self {
        let (head, node, tid) = (Ref::new(&NO_RING), Ref::new(&NO_NODE), HalfWord::new(0));
        Self {
            head,
            seen: Word::new(0),
            node,
            marks,
            made: Word::new(0),
            done: Word::new(0),
            tid,
            next,
        }
    }

    /// Moves on to `node` and returns true, unless there are new samples for the slow path to mark.
    #[inline(always)]
    pub fn moves_to(&self, node: &'static Node) -> bool {
        let is_unchanged = self.head.get().load(Ordering::Relaxed) == self.seen.get();
        if is_unchanged {
            self.node.set(node);
        }
        is_unchanged
    }

    /// Sets the thread's ring, which must still be empty. `None` means that the thread has ended.
    pub fn set_ring(&self, head: Option<&'static AtomicU64>) {
        self.head.set(head.unwrap_or(&NO_RING));
        if head.is_none() {
            [&self.seen, &self.made, &self.done].iter().for_each(|word| word.set(0));
        }
    }

    fn running_place(&self) -> u32 {
        let node = self.node.get();
        if std::ptr::eq(node, &LEAVING) { LEFT_OUT } else { node.detail().place }
    }

    /// Assigns the new samples to the node that the thread is leaving, and moves on to `node`.
    #[cold]
    pub fn mark_and_move_to(&self, node: &'static Node) {
        let (head, made) = (self.head.get().load(Ordering::Relaxed), self.made.get());
        if made - self.done.acquire() < MARKS as u64 {
            let mark = &self.marks[made as usize % MARKS];
            mark.from.set(self.seen.get());
            mark.to.set(head);
            mark.place.set(self.running_place());
            self.made.publish(made + 1);
        }
        self.seen.publish(head);
        self.node.set(node);
    }

    /// Tells the collector which node the sample at `position` belongs to, as the node's place in
    /// the run file. Without a position, it returns the place of the running node.
    pub fn place(&self, position: Option<u64>) -> Option<u32> {
        // These are read in the reverse of the order in which the thread writes them.
        let (present, seen) = (self.running_place(), self.seen.acquire());
        let Some(position) = position.filter(|&position| position < seen) else {
            return Some(present);
        };
        for index in self.done.get()..self.made.acquire() {
            let mark = &self.marks[index as usize % MARKS];
            if position < mark.to.get() {
                return (mark.from.get() <= position).then(|| mark.place.get());
            }
            self.done.publish(index + 1);
        }
        None
    }
}

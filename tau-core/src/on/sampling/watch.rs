//! Ties each sample to the node that was running when it was taken.
//!
//! Whenever a thread moves to another node it looks at the head of its ring. If that has moved, the
//! samples since it last looked belong to the node that it leaves, and it notes that in a mark.
//! Samples beyond all marks belong to the node that it is in.

use std::sync::atomic::{AtomicU64, Ordering, fence};

use tau_perf::collect::LEFT_OUT;
use tau_perf::collect::inside::thread_id;

use crate::on::base::cell::{Half, Link, Ref, Word};
use crate::on::process::{self, settings};
use crate::on::record::node::Node;
use crate::on::record::thread::{self, Here, Quiet};

/// The samples of a thread that makes more marks than this before the collector comes are lost.
const MARKS: usize = 1024;

/// What a thread and the collector share. It passes to a new thread when its own has ended.
#[repr(C, align(128))]
pub struct Watch {
    /// The head of the thread's ring, which no other thread may read, and where it last saw it.
    head: Ref<AtomicU64>,
    seen: Word,
    node: Ref<Node>,
    marks: &'static [Mark],
    /// How many marks the thread has made, and how many the collector is done with.
    made: Word,
    done: Word,
    /// The thread, or 0.
    tid: Half,
    next: Option<&'static Watch>,
}

/// The samples from one position of a ring up to another belong to the node at `place`.
#[derive(Default)]
struct Mark {
    from: Word,
    to: Word,
    place: Half,
}

static LATEST: Link<Watch> = Link::none();
static NO_RING: AtomicU64 = AtomicU64::new(0);
static NO_NODE: Node = Node::placeholder();
static LEAVING: Node = Node::placeholder();

/// The watch of every thread that has none of its own. Nobody reads what is written to it.
pub static UNWATCHED: Watch = Watch::new(&[], None);

fn keep(watch: &'static Watch) {
    thread::call(Here::set_watch, watch);
}

/// Makes the calling thread, which is about to open its root, keep watch.
pub fn adopt() {
    if settings::get().sampling.is_some() {
        keep(claim(thread_id()).unwrap_or(&UNWATCHED));
    }
}

/// Says, for the slow path, that `node` runs on the calling thread from now on.
#[inline(always)]
pub fn moved_to(node: &'static Node) {
    let watch = thread::call(|here, ()| here.watch(), ());
    if !std::ptr::eq(watch, &UNWATCHED) && !watch.moves_to(node) {
        watch.mark();
        watch.node.set(node);
    }
}

/// Leaves out the calling thread's samples from now on.
pub fn leave() {
    moved_to(&LEAVING);
    keep(&UNWATCHED);
}

fn all() -> impl Iterator<Item = &'static Watch> {
    std::iter::successors(LATEST.get(), |watch| watch.next)
}

pub fn find(tid: u32) -> Option<&'static Watch> {
    all().find(|watch| watch.tid.get() == tid).inspect(|_| fence(Ordering::Acquire))
}

/// A thread's watch. The thread and the collector each ask for it, in either order.
pub fn claim(tid: u32) -> Option<&'static Watch> {
    let arena = &mut process::lock().arena;
    find(tid).or_else(|| {
        let watch = find(0).or_else(|| {
            let marks = arena.slice(MARKS, Mark::default)?;
            LATEST.set(Some(arena.keep(Watch::new(marks, LATEST.get()))?));
            LATEST.get()
        })?;
        watch.lend(None);
        watch.node.set(&NO_NODE);
        fence(Ordering::Release);
        watch.tid.set(tid);
        Some(watch)
    })
}

/// Frees the watches of threads that have ended.
pub fn sweep(exists: &dyn Fn(u32) -> bool) {
    let has_ended = |watch: &&Watch| watch.tid.get() != 0 && !exists(watch.tid.get());
    for watch in all().filter(has_ended) {
        let _lock = process::lock();
        watch.tid.set(0);
    }
}

/// In a forked child.
pub fn forget_all() {
    LATEST.set(None);
    keep(&UNWATCHED);
}

impl Watch {
    const fn new(marks: &'static [Mark], next: Option<&'static Self>) -> Self {
        let (head, node, tid) = (Ref::new(&NO_RING), Ref::new(&NO_NODE), Half::new(0));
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

    /// Moves on to `node`, unless there are samples to mark first, which the slow path does.
    #[inline(always)]
    pub fn moves_to(&self, node: &'static Node) -> bool {
        let is_quiet = self.head.get().load(Ordering::Relaxed) == self.seen.own();
        if is_quiet {
            self.node.set(node);
        }
        is_quiet
    }

    /// Gives the thread a ring in which nothing has been written yet, or, once it has ended, none.
    pub fn lend(&self, head: Option<&'static AtomicU64>) {
        self.head.set(head.unwrap_or(&NO_RING));
        if head.is_none() {
            [&self.seen, &self.made, &self.done].iter().for_each(|word| word.set(0));
        }
    }

    fn present(&self) -> u32 {
        let node = self.node.get();
        if std::ptr::eq(node, &LEAVING) { LEFT_OUT } else { node.detail().place }
    }

    #[cold]
    fn mark(&self) {
        // A signal handler's probes would make marks too.
        let _busy = Quiet::counting_probes();
        let (head, made) = (self.head.get().load(Ordering::Relaxed), self.made.get());
        if made - self.done.acquire() < MARKS as u64 {
            let mark = &self.marks[made as usize % MARKS];
            mark.from.set(self.seen.get());
            mark.to.set(head);
            mark.place.set(self.present());
            self.made.publish(made + 1);
        }
        self.seen.publish(head);
    }

    /// For the collector: the place of the node of the sample at `position`, or of the present.
    pub fn place(&self, position: Option<u64>) -> Option<u32> {
        // In the reverse of the order in which the thread writes them.
        let (present, seen) = (self.present(), self.seen.acquire());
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

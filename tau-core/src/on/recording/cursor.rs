//! Where a thread is in its call tree, counting the calls that read no clock.
//!
//! A thread has a cursor only in a run that may count calls or takes samples. An open call is of one
//! of three kinds. Timed and counted calls each have a frame on the cursor's stack. An *inline* call
//! is counted too, but has no frame: the probe of `cargo tau` keeps the previous innermost call in a
//! register, and stores it back at the exit.
//!
//! That store is right only if the calls are nested. So the probe makes it only while the innermost
//! call is an inline one, and otherwise asks the runtime. Inline calls that lie directly inside each
//! other form a *chain*. When a chain has to be ended early, the cursor is left at a call with a
//! frame, and so the late exits of that chain all come to the runtime, which ignores them.

use super::node::Node;
use crate::on::system::cell::{Flag, HalfWord, Ref, Tagged, TaggedRef, Word};
use crate::on::system::memory::Arena;

/// The node of an open call, with one of the three tags below.
pub type Call = Tagged<Node>;

pub const INLINE: usize = 0;
pub const TIMED: usize = 1;
pub const COUNTED: usize = 2;

/// The number of frames that a stack first has room for.
const FIRST_CAPACITY: usize = 64;

/// Only its thread moves it. The thread that takes looks uses the first three fields.
#[repr(C, align(64))]
pub struct Cursor {
    /// The innermost open call. The inline probe relies on this being the first field.
    innermost: TaggedRef<Node>,
    /// The node of the innermost timed call.
    pub timed: Ref<Node>,
    /// Set while a probe finds the node of a counted call, so that looks can tell that time from the caller's.
    pub is_in_probe: Flag,
    frames: Ref<&'static [Frame]>,
    depth: Word,
    /// How many chains were ended early and have exits still to come.
    cut_chains: Word,
    /// The frames below this depth are older than those chains. It is 0 if there are none.
    floor: Word,
    /// The number of its thread.
    thread: HalfWord,
}

struct Frame {
    call: TaggedRef<Node>,
    /// The call that was the innermost when this one began.
    before: TaggedRef<Node>,
}

static NOWHERE: Node = Node::placeholder();
static NO_FRAMES: &[Frame] = &[];

/// The cursor of every thread that has none of its own. It leads to no node, and so never moves.
pub static NO_CURSOR: Cursor = Cursor::new(&NOWHERE, 0);

impl Cursor {
    /// `outside` is the placeholder that calls the root.
    pub const fn new(outside: &'static Node, thread: u32) -> Self {
        Self {
            innermost: TaggedRef::new(Call::new(outside, TIMED)),
            timed: Ref::new(outside),
            is_in_probe: Flag::new(),
            frames: Ref::new(&NO_FRAMES),
            depth: Word::new(0),
            cut_chains: Word::new(0),
            floor: Word::new(0),
            thread: HalfWord::new(thread),
        }
    }

    #[inline(always)]
    pub fn innermost(&self) -> Call {
        self.innermost.get()
    }

    /// The node of the innermost call.
    #[inline(always)]
    pub fn node(&self) -> &'static Node {
        self.innermost().get()
    }

    /// Whether `node` is in this thread's tree. A coroutine that moves to another thread brings the
    /// nodes of its inline calls along.
    #[inline(always)]
    pub fn owns(&self, node: &Node) -> bool {
        node.owner.get() as u32 == self.thread.get()
    }

    #[inline(always)]
    pub fn has_room(&self) -> bool {
        (self.depth.get() as usize) < self.frames.get().len()
    }

    /// Doubles the stack. The old one is never freed.
    #[cold]
    pub fn grow(&self, arena: &mut Arena) -> Option<()> {
        let unused = || TaggedRef::new(Call::new(&NOWHERE, TIMED));
        let old = *self.frames.get();
        let capacity = FIRST_CAPACITY.max(2 * old.len());
        let new: &[Frame] = arena.slice(capacity, || Frame { call: unused(), before: unused() })?;
        for (old, new) in old.iter().zip(new) {
            new.call.set(old.call.get());
            new.before.set(old.before.get());
        }
        arena.keep(new).map(|new| self.frames.set(new))
    }

    /// Opens a call with a frame, if there is room for one.
    #[inline(always)]
    pub fn push(&self, node: &'static Node, kind: usize) -> bool {
        let Some(frame) = self.frames.get().get(self.depth.get() as usize) else { return false };
        frame.call.set(Call::new(node, kind));
        frame.before.set(self.innermost());
        self.depth.add(1);
        self.innermost.set(Call::new(node, kind));
        true
    }

    /// Whether `call` is the innermost, and [`pop_plainly`](Self::pop_plainly) may end it.
    #[inline(always)]
    pub fn can_pop(&self, call: Call) -> bool {
        self.innermost() == call && self.depth.get() > self.floor.get()
    }

    #[inline(always)]
    pub fn pop_plainly(&self) {
        let depth = self.depth.get().wrapping_sub(1);
        if let Some(frame) = self.frames.get().get(depth as usize) {
            self.innermost.set(frame.before.get());
            self.depth.set(depth);
        }
    }

    /// Ends the innermost call, which has a frame.
    pub fn pop(&self) {
        self.pop_plainly();
        if self.depth.get() < self.floor.get() {
            self.floor.set(self.depth.get());
            self.cut_chain();
        }
    }

    fn open_frames(&self) -> &'static [Frame] {
        &self.frames.get()[..self.depth.get() as usize]
    }

    /// The calls that have frames, innermost first.
    pub fn framed_calls(&self) -> impl Iterator<Item = Call> + use<> {
        self.open_frames().iter().rev().map(|frame| frame.call.get())
    }

    /// Makes the innermost call with a frame the innermost of all.
    pub fn leave_chain(&self) {
        self.framed_calls().next().into_iter().for_each(|call| self.innermost.set(call));
    }

    /// Undoes [`leave_chain`](Self::leave_chain). `node` is that of the chain's innermost call.
    pub fn return_to_chain(&self, node: &'static Node) {
        self.innermost.set(Call::new(node, INLINE));
    }

    /// If the innermost call is an inline one, ends its chain early.
    pub fn cut_chain(&self) {
        if self.innermost().tag() == INLINE {
            self.leave_chain();
            self.expect_late_chains(1);
        }
    }

    /// Makes it ignore the exits of `count` more chains, which began before the open frames ended.
    pub fn expect_late_chains(&self, count: u64) {
        if count > 0 {
            self.cut_chains.add(count);
            self.floor.set(self.depth.get());
        }
    }

    /// How many chains have exits still to come.
    pub fn chains(&self) -> u64 {
        let calls = self.open_frames().iter().map(|frame| frame.before.get());
        let open = calls.chain([self.innermost()]).filter(|call| call.tag() == INLINE);
        open.count() as u64 + self.cut_chains.get()
    }

    pub fn has_late_chains(&self) -> bool {
        self.cut_chains.get() > 0
    }

    /// Whether an inline call that now ends is still open, under calls that it has left open.
    pub fn has_open_chain(&self) -> bool {
        let newer = self.open_frames().iter().skip(self.floor.get() as usize);
        newer.rev().any(|frame| frame.before.get().tag() == INLINE)
    }

    /// Notes the late exit of the outermost call of a chain that was ended early.
    pub fn end_late_chain(&self) {
        self.cut_chains.set(self.cut_chains.get().saturating_sub(1));
        if self.cut_chains.get() == 0 {
            self.floor.set(0);
        }
    }

    /// Makes it ready for another thread.
    pub fn forget_late_chains(&self) {
        self.cut_chains.set(0);
        self.floor.set(0);
    }

    /// Mends the cursor after inline calls that were not nested, as those of stackful coroutines.
    #[inline]
    pub fn repair(&self) {
        let call = self.innermost();
        let is_sound = match call.tag() {
            INLINE => self.owns(call.get()),
            _ => self.framed_calls().next() == Some(call),
        };
        if !is_sound {
            self.leave_chain();
        }
    }
}

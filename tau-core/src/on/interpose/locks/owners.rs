//! Keeps the owners of the pthread locks that threads are blocked on in the run file, so that a reader can find a
//! deadlock.
//!
//! A lock can change hands while a thread sleeps on it. But a deadlock is complete when its last thread blocks. So
//! each thread that blocks follows the chain of owners, and brings the row of each up to date.

use std::sync::{Mutex, PoisonError};

use tau_model::runfile::layout::row::blocked;

use super::glibc::Object;
use crate::on::recording::local::IgnoreProbes;
use crate::on::recording::row::Row;
use crate::on::storage::process::HEADER;
use crate::on::system::os;

/// No longer chain is followed.
const MAX_CHAIN: usize = 64;

#[derive(Clone, Copy)]
struct Blocked {
    thread: u64,
    lock: Object,
    state: &'static Row,
    /// Tells this process's entries from those that it has inherited.
    file: usize,
}

type Slot = Mutex<Option<Blocked>>;

/// The blocked threads, by their ids. A thread cannot leave its call, and so its lock cannot be freed, while
/// another holds its slot.
static BLOCKED: [Slot; 1024] = [const { Mutex::new(None) }; 1024];

fn slot_of(thread: u64) -> &'static Slot {
    &BLOCKED[thread as usize % BLOCKED.len()]
}

/// The calling thread's entry, which is removed when this is dropped.
pub struct Published(Option<&'static Slot>);

impl Published {
    /// `state` is the row that says that the calling thread is blocked on `lock`.
    pub fn new(lock: Object, state: &'static Row) -> Self {
        let _inside = (os::ErrnoGuard::new(), IgnoreProbes::as_missed());
        let thread = state.figures[blocked::THREAD_ID].get();
        let file = HEADER.get().map_or(0, |header| std::ptr::from_ref(header).addr());
        // A slot that stays locked was held by another thread when this process was forked.
        let entry = slot_of(thread).try_lock().ok();
        let entry = entry.filter(|it| it.is_none_or(|other| other.file != file));
        let own = entry
            .map(|mut it| (*it = Some(Blocked { thread, lock, state, file }), slot_of(thread)).1);
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);

        let note_owner = |lock: Object, state: &Row| {
            let owner = lock.owner();
            state.figures[blocked::OWNER].set(owner);
            Some(owner).filter(|&owner| owner != 0 && owner != thread)
        };
        let next = |&owner: &u64| {
            let entry = slot_of(owner).try_lock().ok()?;
            let it = entry.filter(|it| (it.thread, it.file) == (owner, file))?;
            note_owner(it.lock, it.state)
        };
        std::iter::successors(note_owner(lock, state), next).take(MAX_CHAIN).for_each(drop);
        Self(own)
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        let _inside = (os::ErrnoGuard::new(), IgnoreProbes::as_missed());
        self.0.inspect(|slot| *slot.lock().unwrap_or_else(PoisonError::into_inner) = None);
    }
}

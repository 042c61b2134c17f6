//! `join`, `spawn` and `install`.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::ThreadPool;
use tau::{Context, Dependency};

use crate::launch::{Ends, begin_idle, is_recording, on_worker, register_pool};

/// [`rayon::join`], with both closures under the timers that are open here.
#[inline]
pub fn join<A, B, RA, RB>(a: A, b: B) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    if !is_recording() {
        return rayon::join(a, b);
    }
    if on_worker() {
        return join_on_worker(a, b);
    }
    let (launcher, ends) = (Context::current(), Ends::new());
    ends.wait(|| rayon::join(|| ends.run(launcher, a), || ends.run(launcher, b)))
}

/// A worker runs `a` itself, and mostly `b` too. It leaves its timers only if `b` was stolen, so a
/// recursion of small joins stays cheap.
fn join_on_worker<RA: Send, RB: Send>(
    a: impl FnOnce() -> RA + Send,
    b: impl FnOnce() -> RB + Send,
) -> (RA, RB) {
    register_pool();
    let (launcher, b_began) = (Context::current(), AtomicBool::new(false));
    let ((result_a, wait), (result_b, end)) = rayon::join_context(
        |_| {
            let result = a();
            let stolen = b_began.load(Ordering::Relaxed)
                || rayon_core::current_thread_has_pending_tasks() == Some(false);
            (result, stolen.then(|| begin_idle(true)))
        },
        |job| {
            b_began.store(true, Ordering::Relaxed);
            launcher.run(|| (b(), job.migrated().then(Dependency::new)))
        },
    );
    end.into_iter().for_each(Dependency::met);
    drop(wait);
    (result_a, result_b)
}

/// [`rayon::spawn`], with `work` under the timers that are open here.
#[inline]
pub fn spawn(work: impl FnOnce() + Send + 'static) {
    if !is_recording() {
        return rayon::spawn(work);
    }
    let work = tau::carry(work);
    rayon::spawn(|| {
        register_pool();
        work();
    });
}

/// [`ThreadPool::install`], with `work` under the timers that are open here.
#[inline]
pub fn install<R: Send>(pool: &ThreadPool, work: impl FnOnce() -> R + Send) -> R {
    if !is_recording() || pool.current_thread_index().is_some() {
        return pool.install(work);
    }
    let (launcher, ends) = (Context::current(), Ends::new());
    ends.wait(|| pool.install(|| ends.run(launcher, work)))
}

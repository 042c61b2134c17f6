//! Has a function of ours called whenever a waker is cloned.
//!
//! A waker of ours in place of the task's would change the program: some executors accept only their own, and
//! some reactors wake a task whose waker differs from the last. So the waker stays as it is, and the address of
//! `clone` in its table is replaced, as `bindings` does with the loader's tables.
#![allow(unsafe_code)]

use std::mem::transmute;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{RawWaker, RawWakerVTable, Waker};

use super::bindings;

type CloneFn = unsafe fn(*const ()) -> RawWaker;

/// What is told of each clone.
pub trait Observer {
    fn on_clone();
}

/// The address of each table that has been seen, and its real `clone`. Wakers of further kinds are not observed.
static TABLES: [[AtomicUsize; 2]; 16] = [const { [const { AtomicUsize::new(0) }; 2] }; 16];

/// Observes all wakers of this one's kind from now on, if their table is in a loaded object. This code must stay loaded.
#[inline]
pub fn observe<O: Observer>(waker: &Waker) {
    let table = ptr::from_ref(waker.vtable()).expose_provenance();
    let mut seen = TABLES.iter().map(|[table, _]| table.load(Acquire));
    if seen.find(|&seen| seen == table || seen == 0) == Some(0) {
        add::<O>(table);
    }
}

#[cold]
fn add<O: Observer>(table: usize) {
    macro_rules! each {
        ($($index:literal)*) => { [$(stand_in::<O, $index> as CloneFn),*] };
    }
    // One thread must not protect a page while another writes to it.
    static IS_BUSY: AtomicBool = AtomicBool::new(false);
    if IS_BUSY.swap(true, Acquire) {
        return;
    }
    let stand_ins: [_; TABLES.len()] = each!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    let mut entries = TABLES.iter().zip(stand_ins);
    if let Some(([seen, real], stand_in)) =
        entries.find(|([seen, _], _)| [table, 0].contains(&seen.load(Acquire)))
        && seen.load(Acquire) == 0
    {
        bindings::replace_word(table + offset_of_clone(), |old| {
            real.store(old, Release);
            stand_in as usize
        });
        seen.store(table, Release);
    }
    IS_BUSY.store(false, Release);
}

/// The order of a table's fields is the compiler's choice.
fn offset_of_clone() -> usize {
    let clone: CloneFn = |data| RawWaker::new(data, Waker::noop().vtable());
    let table = RawWakerVTable::new(clone, drop, drop, drop);
    // SAFETY: a table is four function pointers, and their addresses are numbers.
    let words = unsafe { transmute::<RawWakerVTable, [usize; 4]>(table) };
    words.iter().take_while(|&&word| word != clone as usize).count() * size_of::<usize>()
}

/// # Safety
/// `data` is that of a waker with the table at `INDEX`.
unsafe fn stand_in<O: Observer, const INDEX: usize>(data: *const ()) -> RawWaker {
    O::on_clone();
    // SAFETY: this is the function that the table had. It was stored before this one was put there.
    unsafe { transmute::<usize, CloneFn>(TABLES[INDEX][1].load(Acquire))(data) }
}

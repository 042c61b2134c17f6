//! A piece of a parallel iterator that a thread is working on.

use std::cell::RefCell;
use std::marker::PhantomData;

use tau::__private::adapter::{self, Task};
use tau::Context;

use crate::launch::{Ends, register_pool};

/// One run of a parallel iterator.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub launcher: Context,
    pub ends: &'a Ends,
}

/// A part of rayon's plumbing that is yet to be run.
pub struct Launched<'a, T>(pub T, pub Launch<'a>);

/// A folder or iterator that is being run, as a task that lasts as long as it does.
pub struct Running<'a, T>(pub T, pub Piece<'a>);

thread_local! {
    /// This thread's tasks, innermost last, and whether each is over. `zip` and `chain` drop their
    /// inputs in the order in which they made them, but tasks must end in the opposite one.
    static TASKS: RefCell<Vec<(Task, bool)>> = const { RefCell::new(Vec::new()) };
}

/// Ends a task when dropped.
pub struct Piece<'a> {
    index: Option<usize>,
    ends: &'a Ends,
    _not_send: PhantomData<*const ()>,
}

impl<'a> Launch<'a> {
    pub fn begin(self) -> Piece<'a> {
        register_pool();
        let index = TASKS.try_with(|tasks| {
            let task = adapter::task(self.launcher);
            let mut tasks = tasks.borrow_mut();
            tasks.push((task, false));
            tasks.len() - 1
        });
        Piece { index: index.ok(), ends: self.ends, _not_send: PhantomData }
    }
}

impl Drop for Piece<'_> {
    fn drop(&mut self) {
        self.ends.add();
        let Some(index) = self.index else { return };
        let _ = TASKS.try_with(|tasks| {
            let mut tasks = tasks.borrow_mut();
            tasks[index].1 = true;
            while tasks.last().is_some_and(|&(_, is_over)| is_over) {
                tasks.pop();
            }
        });
    }
}

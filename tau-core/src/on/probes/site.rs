//! A call site: a place in the program that has a probe.

use std::fmt;

use crate::on::recording::local::{self, Local};
use crate::on::storage::region::{SiteInfo, Token};
use crate::on::system::cell::{Function, Hook, Link, Word};
use crate::on::system::hint::cold_path;

/// Writes a name that is computed once for each instantiation.
pub type ComputeName = fn(&mut dyn fmt::Write) -> fmt::Result;

/// Describes one instantiation of a site. The function's address is that instantiation's key.
pub type Describe = fn() -> Description;

/// One instantiation of a site.
pub struct Description {
    /// The site.
    pub site: &'static Site,
    /// The type name of a closure at the site.
    pub closure: &'static str,
    /// The function that makes its name, if the program gives one.
    pub compute_name: Option<ComputeName>,
}

/// The name of the type of a value.
#[inline(always)]
pub fn type_name_of<T>(_: T) -> &'static str {
    std::any::type_name::<T>()
}

/// A function that begins a call at a site.
pub type Enter = Function<Local, Describe, Token>;

const CALL_RUNTIME: u64 = 1;

/// Where each thread has the pointer to its cursor, from the thread pointer. It is 0 if that is not
/// the same on all threads, or if they have no cursors.
pub(super) static CURSOR_OFFSET: Word = Word::new(0);

/// What all instantiations of a probe share.
pub struct Site {
    /// What to call on entry. At first it is a function that decides whether the site is selected.
    /// After that it is the hot path, or null if the site is not selected.
    pub(in crate::on) enter: Hook<Local, Describe, Token>,
    /// What the inline probe does on entry. With 0 it does nothing. With [`CALL_RUNTIME`] it calls
    /// `enter`. A negative number is the [`CURSOR_OFFSET`], with which it counts the call by itself.
    pub(super) inline: Word,
    /// The next in the list of the sites that have been decided on.
    pub(super) next: Link<Site>,
    pub(in crate::on) info: SiteInfo,
}

impl Site {
    pub(in crate::on) const fn new(info: SiteInfo, first_call: Enter) -> Self {
        Self {
            enter: Hook::new(first_call),
            inline: Word::new(CALL_RUNTIME),
            next: Link::none(),
            info,
        }
    }

    /// Begins a call of one of its instantiations, if it is selected.
    #[inline(always)]
    pub(in crate::on) fn begin(&self, describe: Describe) -> Token {
        let Some(enter) = self.enter.get() else { return 0 };
        // With this hint, a site that is off falls straight through and saves no registers.
        cold_path();
        local::call(enter, describe)
    }

    /// Turns the site on with `enter`, or off.
    pub(super) fn set(&self, enter: Option<Enter>) {
        self.info.was_selected.set(self.info.was_selected.get() || enter.is_some());
        self.info.selected.publish(enter.is_some());
        self.enter.set(enter);
        self.inline.publish(enter.map_or(0, |_| CURSOR_OFFSET.get().max(CALL_RUNTIME)));
    }
}

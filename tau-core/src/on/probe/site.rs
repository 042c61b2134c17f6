//! A place in the program that has a probe, and what the macros do with it.

use std::fmt;

use tau_model::Message;

use super::fast::Token;
use super::future::Timed;
use super::slow::Subject;
use super::{adapter, dormant, timer::Timer};
use crate::on::base::cell::{Flag, Hook, Link};
use crate::on::process::{self, region};
use crate::on::record::thread::{self, Here};

/// Writes a name that is computed once for each instantiation.
pub type ComputeName = fn(&mut dyn fmt::Write) -> fmt::Result;

/// Tells what one instantiation of a site is. Its address is that instantiation's key.
pub type Describe = fn() -> Description;

/// One instantiation of a site.
pub struct Description {
    /// The site.
    pub site: &'static Site,
    /// The type name of a closure at the site.
    pub closure: &'static str,
    /// How to make its name, if the program says.
    pub compute_name: Option<ComputeName>,
}

/// The name of the type of a value.
#[inline(always)]
pub fn type_name_of<T>(_: T) -> &'static str {
    std::any::type_name::<T>()
}

/// What a site records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Timer,
    Phase,
    NumberedPhase,
    Value,
    Task,
    Idle,
}

/// What all instantiations of a probe share.
pub struct Site {
    /// What to call on entry: `ask` at first, then the hot path, or nothing if it is not selected.
    pub(in crate::on) enter: Hook<Here, Describe, Token>,
    /// The next in the process's list of sites, which it is in once `enter` is settled.
    pub(in crate::on) next: Link<Site>,
    /// Whether it is or ever was selected.
    pub(in crate::on) was_selected: Flag,
    /// Whether a selection file excludes its only instantiation.
    pub(in crate::on) excluded: Flag,
    /// Whether its calls are ended by `stop`, or poll by poll, and not by a scope.
    pub(in crate::on) by_hand: Flag,
    pub(in crate::on) polled: Flag,
    pub(in crate::on) kind: Kind,
    pub(in crate::on) groups: &'static str,
    pub(in crate::on) name: &'static str,
    pub(in crate::on) file: &'static str,
    pub(in crate::on) line: u32,
}

impl Site {
    /// A site whose `kind` is 0 for a timer, 1 for a phase, 2 for a numbered phase, 3 for a value,
    /// 4 for launched work and 5 for idle time. An empty name means the function's own.
    pub const fn new(
        groups: &'static str,
        name: &'static str,
        kind: u8,
        file: &'static str,
        line: u32,
    ) -> Self {
        use Kind::*;
        Self {
            enter: Hook::new(ask),
            next: Link::none(),
            was_selected: Flag::new(),
            excluded: Flag::new(),
            by_hand: Flag::new(),
            polled: Flag::new(),
            kind: [Timer, Phase, NumberedPhase, Value, Task, Idle][kind as usize],
            groups: if groups.is_empty() { tau_model::groups::DEFAULT } else { groups },
            name,
            file,
            line,
        }
    }

    /// Whether its groups are selected and a recording is under way.
    #[inline(always)]
    pub fn is_selected(&'static self) -> bool {
        self.enter.is_on(|| self.introduce())
    }

    /// Begins a call of one of its instantiations, if it is selected.
    #[inline(always)]
    pub(super) fn begin(&self, describe: Describe) -> Token {
        let Some(enter) = self.enter.get() else { return 0 };
        // A site that is off then falls straight through, and saves no register for the call.
        crate::on::base::cold_path();
        thread::call(enter, describe)
    }

    /// Has the process decide on this site, and returns whether it is selected.
    #[cold]
    fn introduce(&'static self) -> bool {
        if thread::is_inside() {
            return false;
        }
        process::start_if_asked();
        process::with(|process| process.sites.introduce(self));
        self.enter.get().is_some()
    }
}

/// What a site calls the first time.
fn ask(here: &Here, describe: Describe) -> Token {
    let site = describe().site;
    match site.introduce().then(|| site.enter.get()).flatten() {
        Some(enter) => enter(here, describe),
        None if thread::is_inside() => thread::ignore(0),
        None => dormant::begin(describe),
    }
}

/// One instantiation of a site, as the macros hold it.
#[derive(Clone, Copy)]
pub struct Probe {
    pub(super) site: &'static Site,
    pub(super) describe: Describe,
}

#[expect(missing_docs, reason = "each is the body of the macro of about that name")]
impl Probe {
    #[inline(always)]
    pub fn new(site: &'static Site, describe: Describe) -> Self {
        Self { site, describe }
    }

    #[inline(always)]
    pub fn is_selected(self) -> bool {
        self.site.is_selected()
    }

    #[inline(always)]
    pub fn scope(self) -> crate::Scope {
        crate::Scope::new(self.site.begin(self.describe))
    }

    #[inline(always)]
    pub fn timer(self) -> crate::Timer {
        crate::Timer(Timer::At(self))
    }

    pub fn named_timer(self, name: &str) -> crate::Timer {
        crate::Timer(Timer::named(region::named_at(self.site, name)))
    }

    #[inline(always)]
    pub fn no_timer(self) -> crate::Timer {
        crate::Timer(Timer::Off)
    }

    #[inline(always)]
    pub fn future<F: Future>(self, future: F) -> Timed<F> {
        Timed::at(self, future)
    }

    pub fn value(self, value: f64) {
        adapter::value_of(|| self.describe.region(), value);
    }

    pub fn named_value(self, name: &str, value: f64) {
        adapter::value_of(|| region::named_at(self.site, name), value);
    }

    pub fn sent(self, peer: u32, tag: i32, bytes: u64) {
        adapter::sent(Message { peer, tag, bytes, ..Message::default() });
    }

    pub fn received(self, peer: u32, tag: i32, bytes: u64) {
        adapter::received(Message { peer, tag, bytes, ..Message::default() });
    }
}

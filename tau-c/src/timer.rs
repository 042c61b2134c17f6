//! The timers of C, C++ and Fortran, and their names.

use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use tau::__private::adapter::{self, Definition, Kind, Token, with_text};
use tau_system::Fnv;

use crate::list::Table;
use crate::stack::Stack;
use crate::{groups, memory, parameters, switches};

/// What a macro keeps in its variable. It stands for a timer or for a user event.
pub struct Timer {
    pub inner: tau::Timer,
    groups: AtomicU64,
    /// True until its first unselected call. Only that call is remembered, in case it is the call of
    /// `main` and `TAU_PROFILE_INIT` goes on to select it.
    is_new: AtomicBool,
    /// Whether an event's values are kept apart by their call paths too.
    pub has_contexts: AtomicBool,
}

/// What a macro says of a timer.
#[derive(Clone, Copy)]
pub struct Description<'a> {
    pub kind: Kind,
    pub type_name: &'a str,
    pub groups: u64,
    /// The compiler's name for the enclosing function.
    pub signature: &'a str,
    pub file: &'a str,
    pub line: u32,
}

impl Description<'_> {
    /// That of a timer which is known by its name alone.
    pub const fn plain(kind: Kind, groups: u64) -> Self {
        Self { kind, type_name: "", groups, signature: "", file: "", line: 0 }
    }
}

/// By the address of the runtime's copy of the name, which is one for each of its timers.
static ALL: Table<Timer, 4096> = Table::new();

thread_local! {
    /// The timers whose start was left out because they were switched off, so that their stop is too.
    static LEFT_OUT: Stack<&'static Timer> = const { Stack::new() };
}

impl Timer {
    fn of(inner: tau::Timer, groups: u64) -> Option<&'static Self> {
        let (groups, is_new, has_contexts) = (groups.into(), true.into(), true.into());
        ALL.get_or_add(adapter::name_of(inner)?.as_ptr().addr(), || Self {
            inner,
            groups,
            is_new,
            has_contexts,
        })
    }

    pub fn define(name: impl Display, of: Description) -> Option<&'static Self> {
        let Description { kind, file, line, .. } = of;
        let detail = Some(of.type_name.trim()).filter(|given| !given.is_empty());
        let detail = detail.or_else(|| template_arguments(of.signature));
        let (space, detail) = detail.map_or(("", ""), |detail| (" ", detail));
        let inner = with_text(name, |name| {
            let function = name.trim_end();
            with_text(format_args!("{function}{space}{detail}"), |full| {
                with_text(groups::names_of(of.groups), |groups| {
                    adapter::define(&Definition {
                        function,
                        groups,
                        file,
                        line,
                        ..Definition::new(kind, full)
                    })
                })
            })
        });
        Self::of(inner, of.groups)
    }

    /// The one that `TAU_START` and its like mean by a name, which is in the group USER.
    pub fn named(kind: Kind, name: &str) -> Option<&'static Self> {
        Self::of(
            adapter::define(&Definition { groups: "USER", ..Definition::new(kind, name) }),
            groups::USER,
        )
    }

    pub fn event(name: &str) -> Option<&'static Self> {
        Self::of(adapter::define(&Definition::new(Kind::Value, name)), 0)
    }

    /// That of the innermost open call, if a macro began it.
    pub fn innermost() -> Option<&'static Self> {
        let name = adapter::open_timers().next()?;
        ALL.get(name.as_ptr().addr()).or_else(|| ALL.find(|timer| timer.name() == name))
    }

    /// The name that it was defined with.
    pub fn name(&self) -> &'static str {
        adapter::name_of(self.inner).unwrap_or_default()
    }

    /// Changes the name or the groups that all its calls are shown under. An empty text changes nothing.
    pub fn rename(&self, name: &str, groups: &str) {
        /// A program may rename in a loop, and each change takes memory.
        const MOST_CHANGES: u32 = 10_000;
        static CHANGES: AtomicU32 = AtomicU32::new(0);
        static LATEST: Table<AtomicU64, 64> = Table::new();
        let key = std::ptr::from_ref(self).addr() + usize::from(name.is_empty());
        let change = Fnv::of(format_args!("{name}\0{groups}"));
        if LATEST
            .get_or_add(key, AtomicU64::default)
            .is_none_or(|it| it.swap(change, Relaxed) == change)
        {
            return;
        }
        if CHANGES
            .fetch_update(Relaxed, Relaxed, |it| (it < MOST_CHANGES).then_some(it + 1))
            .is_err()
        {
            return adapter::warn(
                "timers were renamed too often, so the later names were left out",
            );
        }
        if !groups.is_empty() {
            self.groups.store(groups::bits_of(groups), Relaxed);
        }
        adapter::rename(self.inner, name, groups);
    }

    #[inline]
    pub fn begin(&'static self) -> Token {
        if switches::is_special() && self.is_left_out() {
            return 0;
        }
        match adapter::begin(self.inner) {
            0 if self.take_first_call() => adapter::begin_when_selected(self.inner),
            token => token,
        }
    }

    #[inline]
    pub fn end(call: Token) {
        if switches::is_special() {
            before_end();
        }
        adapter::end(call);
    }

    #[inline]
    pub fn start(&'static self) {
        if switches::is_special() && self.is_left_out() {
            return LEFT_OUT.with(|left_out| left_out.push(self));
        }
        self.inner.start();
        if self.take_first_call() && !adapter::is_selected(self.inner) {
            adapter::start_when_selected(self.inner);
        }
    }

    #[inline]
    pub fn stop(&'static self) {
        if switches::is_special() {
            if LEFT_OUT.with(|left_out| left_out.remove_last(|it| std::ptr::eq(it, self))).is_some()
            {
                return;
            }
            adapter::is_selected(self.inner).then(before_end);
        }
        adapter::stop(self.inner);
    }

    #[cold]
    fn is_left_out(&self) -> bool {
        memory::record_if_due();
        let is_left_out = switches::leaves_out(self.groups.load(Relaxed));
        parameters::note_call(!is_left_out && adapter::is_selected(self.inner));
        is_left_out
    }

    #[inline]
    fn take_first_call(&self) -> bool {
        self.is_new.load(Relaxed) && self.is_new.swap(false, Relaxed)
    }
}

/// What may have to be done as a call ends, once the program has used something special.
#[cold]
pub fn before_end() {
    parameters::end_all();
    memory::record_if_due();
}

/// Starts or stops `name[0]`, `name[1]` and so on. Each thread moves on to the next number as it stops one.
pub fn start_or_stop_numbered(kind: Kind, name: &str, starts: bool) -> Option<()> {
    static NUMBERS: Table<AtomicU64, 256> = Table::new();
    let thread = LEFT_OUT.with(|own| std::ptr::from_ref(own).addr());
    let number = NUMBERS
        .get_or_add(Fnv::of(format_args!("{thread} {name}")) as usize, AtomicU64::default)?;
    let number = number.fetch_add(u64::from(!starts), Relaxed);
    let timer = with_text(format_args!("{name}[{number}]"), |name| Timer::named(kind, name))?;
    (if starts { Timer::start } else { Timer::stop })(timer);
    Some(())
}

/// The `[with T = float]` that ends the signature of a template's instantiation.
fn template_arguments(signature: &str) -> Option<&str> {
    let start = signature.find(" [with ").or_else(|| signature.find(" ["))?;
    Some(&signature[start + 1..]).filter(|list| list.ends_with(']') && list.contains(" = "))
}

//! The timers of C and C++, and their names.

use std::fmt::Display;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tau::__private::adapter::{self, Definition, Kind, Token, with_text};
use tau_model::groups::{BUILT_IN, DEFAULT};

/// What a macro keeps in its static variable.
pub struct Timer {
    pub inner: tau::Timer,
    /// True until its first unselected call. Only that call is remembered, in case it is the call of
    /// `main` and `TAU_PROFILE_INIT` goes on to select it.
    is_new: AtomicBool,
}

impl Timer {
    fn keep(inner: tau::Timer) -> Option<&'static Self> {
        adapter::keep(Self { inner, is_new: AtomicBool::new(true) })
    }

    /// `signature` is the compiler's name for the enclosing function.
    pub fn define(
        (name, type_name): (&str, &str),
        groups: u64,
        signature: &str,
        (file, line): (&str, u32),
    ) -> Option<&'static Self> {
        let name = name.trim_end();
        let detail = Some(type_name.trim()).filter(|given| !given.is_empty());
        let detail = detail.or_else(|| template_arguments(signature));
        let (space, detail) = detail.map_or(("", ""), |detail| (" ", detail));
        let define = |full: &str, groups: &str| {
            let timer = Definition::new(Kind::Timer, full);
            adapter::define(&Definition { function: name, groups, file, line, ..timer })
        };
        Self::keep(with_text(format_args!("{name}{space}{detail}"), |full| {
            with_text(group_names(groups), |groups| define(full, groups))
        }))
    }

    pub fn event(name: &str) -> Option<&'static Self> {
        Self::keep(adapter::define(&Definition::new(Kind::Value, name)))
    }

    #[inline]
    pub fn begin(&'static self) -> Token {
        match adapter::begin(self.inner) {
            0 if self.take_first_call() => adapter::begin_when_selected(self.inner),
            token => token,
        }
    }

    #[inline]
    pub fn start(&'static self) {
        self.inner.start();
        if self.take_first_call() && !adapter::is_selected(self.inner) {
            adapter::start_when_selected(self.inner);
        }
    }

    #[inline]
    fn take_first_call(&self) -> bool {
        self.is_new.load(Relaxed) && self.is_new.swap(false, Relaxed)
    }
}

/// The timer that `TAU_START` and `TAU_STOP` mean by a name, which is in the group USER.
pub fn named(name: &str) -> tau::Timer {
    adapter::define(&Definition { groups: "USER", ..Definition::new(Kind::Timer, name) })
}

/// The `[with T = float]` that ends the signature of a template's instantiation.
fn template_arguments(signature: &str) -> Option<&str> {
    let start = signature.find(" [with ").or_else(|| signature.find(" ["))?;
    Some(&signature[start + 1..]).filter(|list| list.ends_with(']') && list.contains(" = "))
}

/// The header numbers its bits in the order of the built-in groups.
fn group_names(mask: u64) -> impl Display {
    tau_model::display_with(move |f| {
        if mask as u32 == u32::MAX {
            return f.write_str(DEFAULT);
        }
        let groups = BUILT_IN.iter().skip(1).enumerate().filter(|(bit, _)| mask >> bit & 1 == 1);
        groups.enumerate().try_for_each(|(index, (_, (name, _)))| {
            write!(f, "{}{name}", if index > 0 { " | " } else { "" })
        })
    })
}

//! What is kept for each function that is wrapped.

use std::sync::OnceLock;

use tau::__private::adapter::{Definition, Kind, MpiCall, MpiFunction, Paradigm, Role};

use crate::symbols::Function;
use crate::trace;

/// Wrappers by row, name and form.
pub type Rows = &'static [&'static [&'static [&'static Wrapper]]];

pub struct Wrapper {
    /// The library's function.
    pub function: Function,
    /// The code that calls are to be bound to.
    pub address: Address,
    name: &'static str,
    role: Role,
    timer: OnceLock<MpiFunction>,
}

pub struct Address(pub *const ());

#[allow(unsafe_code)]
// SAFETY: it points to code, which is never changed.
unsafe impl Sync for Address {}

impl Wrapper {
    pub const fn new(symbol: &'static str, name: &'static str, role: Role, at: *const ()) -> Self {
        let (function, address) = (Function::new(symbol), Address(at));
        Self { function, address, name, role, timer: OnceLock::new() }
    }

    /// Begins to time a call. MESSAGE is selected.
    #[inline(always)]
    pub fn begin(&self) -> Option<MpiCall> {
        self.timer.get().or_else(|| self.define()).map(|timer| timer.begin())
    }

    /// Its timer, once a call has been timed.
    #[inline(always)]
    pub fn timer(&self) -> Option<MpiFunction> {
        self.timer.get().copied()
    }

    #[cold]
    fn define(&self) -> Option<&MpiFunction> {
        trace::read_setting();
        let (paradigm, role, timer) =
            (Paradigm::Mpi, self.role, Definition::new(Kind::Timer, self.name));
        let timer =
            MpiFunction::define(&Definition { groups: "MESSAGE", paradigm, role, ..timer })?;
        Some(self.timer.get_or_init(|| timer))
    }
}

//! A perf event, and the test of whether and how it can be opened.

use tau_model::Unit;

use super::{Attr, Cause, Machine, Refusal, flag, top_down};

/// The numbers of the software events `context-switches`, `cpu-migrations` and `cgroup-switches`.
const KERNEL_ONLY: [u64; 3] = [3, 4, 11];

/// An event whose name was recognised. [`Event::into_openable`] finds out whether it can be opened.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// Its name in the usual spelling, with any modifiers.
    pub name: String,
    /// What counts it.
    pub family: Family,
    /// What its counts are in.
    pub unit: Unit,
    /// What to open. A generic event has one for each kind of core of a hybrid CPU, and their
    /// counts add up. Any other has just one.
    pub attrs: Vec<Attr>,
    /// What their count is multiplied by, as sysfs or PAPI's table says.
    pub scale: f64,
    /// The further events of a derived preset, each with its factor. They must be in one group with
    /// the first.
    pub terms: Vec<(Attr, f64)>,
    /// Whether it is one of the [`top_down`] events.
    pub is_top_down: bool,
    /// Whether the name says which of user and kernel mode to count.
    pub(super) has_modes: bool,
}

/// What counts an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// The hardware counters of a core.
    Core,
    /// The kernel.
    Software,
    /// A tracepoint.
    Tracepoint,
    /// A debug register.
    Breakpoint,
    /// Another PMU that sysfs lists.
    Other,
}

impl Event {
    pub(super) fn new(name: String, family: Family, attr: Attr) -> Self {
        let is_clock = attr.is_clock();
        let unit = if is_clock { Unit::Nanoseconds } else { Unit::Count };
        let (attrs, terms) = (vec![attr], Vec::new());
        Self { name, family, unit, attrs, scale: 1.0, terms, is_top_down: false, has_modes: false }
    }

    /// Applies perf's modifiers, such as `u` or `kpp`.
    pub(super) fn modified(mut self, modifiers: &str) -> Self {
        if modifiers.is_empty() {
            return self;
        }
        let modifiers = modifiers.to_ascii_lowercase();
        let modes =
            [('u', flag::EXCLUDE_USER), ('k', flag::EXCLUDE_KERNEL), ('h', flag::EXCLUDE_HV)];
        let has_modes = modifiers.contains(['u', 'k', 'h']);
        for attr in self.attrs.iter_mut().chain(self.terms.iter_mut().map(|term| &mut term.0)) {
            for (letter, bit) in modes.into_iter().filter(|_| has_modes) {
                attr.flags = attr.flags & !bit | if modifiers.contains(letter) { 0 } else { bit };
            }
            attr.flags |= flag::precise(modifiers.matches('p').count().min(3) as u64);
        }
        self.has_modes |= has_modes;
        self.name += if self.name.ends_with('/') { "" } else { ":" };
        self.name += &modifiers;
        self
    }

    /// Whether it is counted in user mode alone.
    pub fn is_user_only(&self) -> bool {
        self.attrs[0].flags & flag::EXCLUDE_KERNEL != 0
    }

    /// Whether the kernel can take a sample once in so many of it.
    pub fn can_be_sampled(&self) -> bool {
        self.terms.is_empty() && (!self.is_top_down || top_down::is_slots(&self.attrs[0]))
    }

    /// Whether it happens only in kernel mode, so that counting user mode would give zero.
    pub fn needs_kernel(&self) -> bool {
        match self.family {
            Family::Software => KERNEL_ONLY.contains(&self.attrs[0].config),
            Family::Tracepoint => !self.name.starts_with("syscalls:"),
            _ => false,
        }
    }

    /// Tries to open the event on the calling thread, and returns it in the form that worked.
    ///
    /// `prepare` adds the options that the caller will open it with. They are not part of the
    /// result. If we may not count kernel mode, the event falls back to user mode, unless its name
    /// says which modes to count.
    #[cfg(target_os = "linux")]
    pub fn into_openable(
        mut self,
        machine: &Machine,
        prepare: impl Fn(Attr) -> Attr,
    ) -> Result<Self, Refusal> {
        use std::os::fd::AsFd;

        use super::sys;

        if sys::is_fatal() {
            return Err(Refusal::filtered());
        }
        if self.needs_kernel() && self.is_user_only() {
            let text = "it happens only in kernel mode, so it would count nothing. Drop the `:u`";
            return Err(Refusal::new(Cause::Unsupported, text));
        }
        let open = |attr| {
            let leader = (self.is_top_down && !top_down::is_slots(&attr))
                .then(|| sys::open(&top_down::leader(&attr).with(flag::DISABLED), 0, -1, None))
                .transpose()?;
            let leader = leader.as_ref().map(AsFd::as_fd);
            sys::open(&prepare(attr).with(flag::DISABLED), 0, -1, leader).map(drop)
        };
        for &(term, _) in &self.terms {
            open(term).map_err(|error| Refusal::of(&error, self.family, machine))?;
        }
        let may_narrow = !self.has_modes && !self.needs_kernel();
        let open = |attr: Attr| match attr.is_clock() {
            true => sys::may_open(&prepare(attr)),
            false => open(attr),
        };
        let try_open = |attr: Attr| match open(attr) {
            Err(denied) if may_narrow && denied.kind() == std::io::ErrorKind::PermissionDenied => {
                let narrow = attr.with(flag::USER_ONLY);
                // Some PMUs cannot count user mode alone. For those, report the missing permission,
                // which is the real cause.
                let cause = |error| if self.family == Family::Other { denied } else { error };
                open(narrow).map(|()| narrow).map_err(cause)
            }
            other => other.map(|()| attr),
        };
        let mut opened: Vec<_> =
            self.attrs.iter().filter_map(|&attr| try_open(attr).ok()).collect();
        if opened.is_empty() {
            // Older kernels cannot be told which kind of core a generic event is for.
            let mut plain = self.attrs[0];
            plain.config &= if self.attrs.len() > 1 { u32::MAX.into() } else { u64::MAX };
            opened
                .push(try_open(plain).map_err(|error| Refusal::of(&error, self.family, machine))?);
        }
        self.attrs = opened;
        Ok(self)
    }

    /// Says that only Linux has perf events.
    #[cfg(not(target_os = "linux"))]
    pub fn into_openable(self, _: &Machine, _: impl Fn(Attr) -> Attr) -> Result<Self, Refusal> {
        Err(Refusal::new(Cause::Unsupported, "only Linux has perf events. Use CPU_TIME"))
    }
}

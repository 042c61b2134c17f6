//! What an adapter states about a timer or a user event. Both builds have these types.

#[cfg(tau_on)]
pub use tau_model::{DeviceWork, Paradigm, Role};

/// What a call site records.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// Calls of a timer.
    Timer,
    /// Calls of a phase.
    Phase,
    /// Calls of a phase, each under its own number.
    NumberedPhase,
    /// Values of a user event. This kind also names the objects of waits.
    Value,
}

impl Kind {
    /// Every kind, in the order of their numbers. `#[tau_profile]` passes an index into this.
    pub const ALL: [Self; 4] = [Self::Timer, Self::Phase, Self::NumberedPhase, Self::Value];
}

/// A timer or a user event. Two with the same name, file and line are the same.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    /// What it records.
    pub kind: Kind,
    /// Its name.
    pub name: &'a str,
    /// The name that all instantiations of a generic function share.
    pub function: &'a str,
    /// Its groups, separated by `|`. With none, it is in every selection.
    pub groups: &'a str,
    /// Its source file, or nothing.
    pub file: &'a str,
    /// Its line, or 0.
    pub line: u32,
    /// The programming model or library that it belongs to.
    pub paradigm: Paradigm,
    /// What a thread does during its exclusive time.
    pub role: Role,
}

impl<'a> Definition<'a> {
    /// One that is the program's own work, with no group and no place in the source.
    pub const fn new(kind: Kind, name: &'a str) -> Self {
        let (paradigm, role) = (Paradigm::User, Role::Work);
        Self { kind, name, function: name, groups: "", file: "", line: 0, paradigm, role }
    }
}

/// Stands in for `tau_model::Paradigm`, which a build without the runtime does not link.
#[cfg(not(tau_on))]
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "`tau_model` documents the variants")]
#[rustfmt::skip]
pub enum Paradigm { User, Threads, Async, Lock, Io, Gpu }

/// Stands in for `tau_model::Role`.
#[cfg(not(tau_on))]
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "`tau_model` documents the variants")]
#[rustfmt::skip]
pub enum Role { Work, Task, Idle, Wait, Transfer, Io, Barrier }

/// Stands in for `tau_model::DeviceWork`.
#[cfg(all(not(tau_on), feature = "std"))]
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "`tau_model` documents the variants")]
#[rustfmt::skip]
pub enum DeviceWork { Kernel, CopyToDevice, CopyToHost, OtherCopy, Fill }

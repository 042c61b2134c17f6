//! Why an event cannot be counted, and what to do about it.

use std::fmt;

/// Why an event cannot be counted, with the remedy. The text does not name the event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// Its kind.
    pub cause: Cause,
    /// What to tell the user.
    pub text: String,
}

/// The kinds of [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// No event has the name.
    Unknown,
    /// The machine has no hardware counters.
    NoPmu,
    /// The user lacks a privilege.
    NoPermission,
    /// A seccomp filter stops the system call.
    Filtered,
    /// Tracepoints cannot be looked up.
    NoTracefs,
    /// The CPU, the kernel or the operating system lacks the event.
    Unsupported,
    /// Descriptors or debug registers have run out.
    Exhausted,
}

impl Refusal {
    /// A refusal of this kind.
    pub fn new(cause: Cause, text: impl Into<String>) -> Self {
        Self { cause, text: text.into() }
    }

    pub(super) fn unknown(detail: impl fmt::Display) -> Self {
        Self::new(Cause::Unknown, format!("{detail}. `tau events` lists the names"))
    }

    pub(super) fn no_pmu() -> Self {
        Self::new(
            Cause::NoPmu,
            "this machine has no hardware counters (no PMU), like most virtual machines. Turn on \
             the hypervisor's virtual PMU, or use CPU_TIME and software events such as page-faults",
        )
    }

    #[cfg(target_os = "linux")]
    pub(super) fn filtered() -> Self {
        Self::new(
            Cause::Filtered,
            "a seccomp filter blocks perf_event_open, as containers do by default. Allow that \
             call: for Docker, --cap-add PERFMON; for systemd, SystemCallFilter=perf_event_open",
        )
    }

    /// Explains the error that the kernel gave for an event of this family.
    #[cfg(target_os = "linux")]
    pub fn of(error: &std::io::Error, family: super::Family, machine: &super::Machine) -> Self {
        use super::Family;

        let errno = error.raw_os_error().unwrap_or(0);
        let (cause, text) = match (errno, machine.paranoid_level()) {
            (libc::ENOSYS, None) => (Cause::Unsupported, "this kernel has no perf events".into()),
            _ if super::sys::is_filtered() => return Self::filtered(),
            (libc::EACCES | libc::EPERM, Some(level @ 2..)) => {
                let what = if level > 2 { "it" } else { "counting in kernel mode" };
                let text = format!(
                    "no permission: kernel.perf_event_paranoid is {level}, which forbids {what}. \
                     Have root run `sysctl kernel.perf_event_paranoid=1`, or give the \
                     program CAP_PERFMON"
                );
                (Cause::NoPermission, text)
            }
            (libc::EACCES | libc::EPERM, _) => {
                let text = "no permission: it needs CAP_PERFMON or CAP_SYS_ADMIN, or a security \
                            module forbids it. Run as root, or change that policy";
                (Cause::NoPermission, text.into())
            }
            (libc::EMFILE | libc::ENFILE, _) => {
                (Cause::Exhausted, "no file descriptor is left. Raise `ulimit -n`".into())
            }
            (libc::ENOSPC, _) if family == Family::Breakpoint => {
                (Cause::Exhausted, "the CPU has no debug register left. Watch fewer".into())
            }
            (libc::EBUSY, _) => (Cause::Exhausted, "another program has the PMU to itself".into()),
            _ if family == Family::Core && machine.core_pmus().is_empty() => return Self::no_pmu(),
            _ if family == Family::Core => {
                let text = "this CPU does not count it. `tau events` shows what it does count";
                (Cause::Unsupported, text.into())
            }
            (libc::EINVAL, _) if family == Family::Breakpoint => {
                let text = "the CPU cannot watch that. Use a length of 1, 2, 4 or 8 that divides \
                            the address, and on x86 the access w, rw or x";
                (Cause::Unsupported, text.into())
            }
            _ => (Cause::Unsupported, format!("the kernel refuses it: {error}")),
        };
        Self { cause, text }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Refusal {}

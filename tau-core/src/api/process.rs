//! What a program can tell the runtime about the whole process.

use core::fmt::Display;

use crate::imp;

/// Applies `--profile GROUPS` and returns the other arguments, starting with the program's name.
///
/// `--profile io+field` and `--profile=io+field` select those groups, and a bare `--profile` all of
/// them. A following word that starts with `-` or holds `/` or `.` is left to the program, and so
/// is everything after `--`. The flag beats `TAU_GROUPS`, which needs no call at all.
///
/// Hand the result to the program's own parser, which would reject the flag: with clap,
/// `Cli::parse_from(tau::init())`. A build without profiling takes the flag too, and warns.
#[cfg(feature = "std")]
pub fn init() -> std::vec::Vec<std::ffi::OsString> {
    init_with_flag("--profile")
}

/// Like [`init`], for a program that has a `--profile` of its own: `flag` takes its place.
///
/// ```
/// let arguments = tau::init_with_flag("--tau"); // `app --tau io+field --profile prod`
/// ```
#[cfg(feature = "std")]
pub fn init_with_flag(flag: &str) -> std::vec::Vec<std::ffi::OsString> {
    let (groups, others) = super::arguments::split(flag, std::env::args_os());
    if let Some(groups) = groups {
        imp::apply_flag(flag, &groups);
    }
    others
}

/// Selects groups from now on, and starts recording if nothing has yet.
///
/// `groups` is a list as for `--profile`; `"all"` selects everything, and `""` only the timers
/// that have no group. Timers that are running end as usual.
#[inline]
pub fn select(groups: &str) {
    imp::select(groups);
}

/// Sets this process's node number, which otherwise comes from the MPI launcher or is 0.
#[inline]
pub fn set_node(node: u32) {
    imp::set_node(node);
}

/// Adds a fact to this process's profile. A later value for the same key replaces the earlier.
#[inline]
pub fn metadata(key: &str, value: impl Display) {
    imp::metadata(key, &value);
}

/// Writes TAU's text profiles now, with open timers counted until now. Recording goes on.
#[inline]
pub fn dump() {
    imp::dump();
}

/// Prints `message` to standard error unless it is empty, keeps it in the profile, and exits.
///
/// [`std::process::exit`] writes the profile just as well.
#[cfg(feature = "std")]
pub fn exit(status: i32, message: &str) -> ! {
    if !message.is_empty() {
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), "{message}");
        metadata("Exit Message", message);
    }
    std::process::exit(status)
}

//! Whether time in a timer is work.

use serde::Serialize;
use tau_model::{Region, Role, groups};

use crate::names;

/// What a thread does during a timer's exclusive time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// The program's own computation.
    #[default]
    Work,
    /// Communication or synchronisation: time that others decide.
    Waiting,
    /// Nothing. It is no part of the total that shares refer to.
    Idle,
}

impl Activity {
    pub(crate) fn of(region: &Region) -> Self {
        if region.role == Role::Idle {
            Self::Idle
        } else if region.name.starts_with("MPI_") || is_put_in_message(region) || says_wait(region)
        {
            Self::Waiting
        } else {
            Self::Work
        }
    }
}

/// `cargo tau` gives a function its crate and then its modules as groups. One of those that happens
/// to be called `message` says nothing about waiting.
fn is_put_in_message(region: &Region) -> bool {
    let is_message = |name: &str| groups::built_in(name) == Some("MESSAGE");
    let Some(index) = region.groups.iter().position(|group| is_message(group)) else {
        return false;
    };
    let around = region.function.rsplit_once("::").map_or("", |(around, _)| around);
    let names = around.split([':', '<', '>', ' ', '&']).filter(|name| !name.is_empty());
    !names.take(if index == 0 { 1 } else { usize::MAX }).any(is_message)
}

/// Whether a word of the function's own name says so, as in OpenMP's `barrier enter/exit`.
fn says_wait(region: &Region) -> bool {
    const WORDS: [&str; 4] = ["barrier", "wait", "waitall", "taskwait"];
    let path = names::path(&region.function);
    let own = path.split('[').next().and_then(|name| name.rsplit("::").next()).unwrap_or_default();
    own.split(|c: char| !c.is_alphanumeric())
        .any(|w| WORDS.iter().any(|x| x.eq_ignore_ascii_case(w)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crate_or_module_called_message_does_not_wait() {
        for (name, groups, expected) in [
            ("app::message::decode", "app MESSAGE", Activity::Work),
            ("message::decode", "MESSAGE", Activity::Work),
            ("app::message::send", "MESSAGE app", Activity::Waiting),
            ("app::halo::send", "IO MESSAGE", Activity::Waiting),
        ] {
            let groups = groups.split(' ').map(str::to_owned).collect();
            assert_eq!(Activity::of(&Region { groups, ..Region::named(name) }), expected, "{name}");
        }
    }
}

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
        let in_group = |wanted| region.groups.iter().any(|group| groups::same(group, wanted));
        if region.role == Role::Idle {
            Self::Idle
        } else if region.name.starts_with("MPI_") || in_group("MESSAGE") || says_wait(region) {
            Self::Waiting
        } else {
            Self::Work
        }
    }
}

/// Whether a word of the function's own name says so, as in OpenMP's `barrier enter/exit`.
fn says_wait(region: &Region) -> bool {
    const WORDS: [&str; 4] = ["barrier", "wait", "waitall", "taskwait"];
    let path = names::path(&region.function);
    let own = path.split('[').next().and_then(|name| name.rsplit("::").next()).unwrap_or_default();
    own.split(|c: char| !c.is_alphanumeric())
        .any(|w| WORDS.iter().any(|x| x.eq_ignore_ascii_case(w)))
}

//! Whether time in a timer is work.

use serde::Serialize;
use tau_model::{Region, Role};

/// What a thread does during a timer's exclusive time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// The program's own computation.
    #[default]
    Work,
    /// Communication or synchronisation, whose length depends on other threads or ranks.
    Waiting,
    /// The thread has nothing to do. This time is not part of the total that shares refer to.
    Idle,
}

impl Activity {
    pub(crate) fn of(region: &Region) -> Self {
        if region.role == Role::Idle {
            Self::Idle
        } else if region.is_waiting() {
            Self::Waiting
        } else {
            Self::Work
        }
    }
}

//! What an event does to its location's call stack.

use tau_model::{EventKind, ROOT_NAME, RegionId, Run};

/// The effect of an event on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Push(RegionId),
    Pop(RegionId),
    Stay,
}

impl Step {
    #[inline]
    pub fn of(kind: &EventKind) -> Self {
        match *kind {
            EventKind::Enter(region) | EventKind::Resume { region, .. } => Self::Push(region),
            EventKind::Exit(region) | EventKind::Suspend(region) => Self::Pop(region),
            _ => Self::Stay,
        }
    }
}

/// The inclusive and exclusive time that a call has had when `push` opens a frame for it.
#[inline]
pub(crate) fn time_before(push: &EventKind) -> (u64, u64) {
    match *push {
        EventKind::Resume { inclusive, exclusive, .. } => (inclusive, exclusive),
        _ => (0, 0),
    }
}

/// The timer that encloses everything on a thread. A repaired trace has one.
pub(crate) fn root_of(run: &Run) -> Option<RegionId> {
    run.regions.iter().position(|region| region.name == ROOT_NAME).map(|root| root as RegionId)
}

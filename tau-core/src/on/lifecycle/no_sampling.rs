//! Stands in for `sampling` on systems where no samples are taken.

use crate::on::recording::problems;
use crate::on::system::settings;

pub fn start() {
    if settings::get().sampling.is_some() && !settings::get().samples_by_default {
        problems::report(tau_model::ProblemKind::Note, tau_perf::ONLY_ON_LINUX);
    }
}

pub fn is_unasked(_: &str) -> bool {
    false
}

pub fn has_begun() -> bool {
    false
}

pub fn thread() -> Option<u64> {
    None
}

pub fn start_in_child() {}
pub fn finish() {}
pub fn forget() {}

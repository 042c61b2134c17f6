//! Runs the collector of samples, and tells it which node each sample belongs to.

#[cfg(target_os = "linux")]
mod collector;
#[cfg(target_os = "linux")]
mod watch;

#[cfg(target_os = "linux")]
pub use collector::{finish, forget, start, start_in_child, threads};
#[cfg(not(target_os = "linux"))]
pub use elsewhere::*;
#[cfg(target_os = "linux")]
pub use watch::{UNWATCHED, Watch, adopt, moved_to};

#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use crate::on::process::{problems, settings};
    use crate::on::record::node::Node;

    pub struct Watch;

    pub static UNWATCHED: Watch = Watch;

    impl Watch {
        pub fn moves_to(&self, _: &'static Node) -> bool {
            true
        }
    }

    pub fn start() {
        if settings::get().sampling.is_some() {
            problems::report(tau_model::ProblemKind::Note, tau_perf::ONLY_ON_LINUX);
        }
    }

    pub fn threads() -> u64 {
        0
    }

    pub fn start_in_child() {}
    pub fn finish() {}
    pub fn forget() {}
    pub fn adopt() {}
    pub fn moved_to(_: &'static Node) {}
}

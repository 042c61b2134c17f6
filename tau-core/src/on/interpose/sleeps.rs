//! Times the sleeps of which no timer says which function slept: the main thread's outside all timers, and those
//! directly inside OpenMP's constructs. Any other thread is idle when it sleeps outside all timers.

use std::ffi::{c_int, c_uint};

use tau_model::groups::SAMPLES;
use tau_model::{Paradigm, Role};

use super::call::Timer;
use crate::on::recording::{local, thread};
use crate::on::storage::region::ROOT;
use crate::on::system::bindings::{Binding, stand_ins};
use crate::on::system::cell::Flag;
use crate::on::system::os;

pub static FUNCTIONS: &[&Binding] = stand_ins! {
    fn sleep: (seconds: c_uint) -> c_uint = |call| timed(call);
    fn usleep: (microseconds: c_uint) -> c_int = |call| timed(call);
    fn nanosleep: (length: usize, left: usize) -> c_int = |call| timed(call);
    fn clock_nanosleep: (clock: c_int, flags: c_int, time: usize, left: usize) -> c_int = |call| timed(call);
};

/// Whether the runtime waits for its own threads at the exit.
pub static ARE_OURS: Flag = Flag::new();

fn timed<R>(call: impl FnOnce() -> R) -> R {
    static TIMER: Timer = Timer::new(tau_model::sites::SLEEP, SAMPLES, Paradigm::User, Role::Wait);
    local::notice_fork();
    let is_wanted = !ARE_OURS.get()
        && local::top().is_real()
        && match local::current().region() {
            root if std::ptr::eq(root, &ROOT) => os::is_main_thread(),
            other => {
                other.site.paradigm == Paradigm::OpenMp
                    && matches!(other.site.role, Role::Work | Role::Task)
            }
        };
    if local::top().is_real() && !ARE_OURS.get() {
        thread::before_library_call(|| false);
    }
    let (timed, result) = (is_wanted.then(|| TIMER.begin()), call());
    let _errno = os::ErrnoGuard::new();
    drop(timed);
    result
}

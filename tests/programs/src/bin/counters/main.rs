//! Programs whose counts of events are known. `tests/runtime/counters.rs` runs them.

#[cfg(target_os = "linux")]
mod os;
#[cfg(target_os = "linux")]
mod programs;

fn main() {
    #[cfg(target_os = "linux")]
    programs::run(&std::env::args().skip(1).collect::<Vec<_>>());
}

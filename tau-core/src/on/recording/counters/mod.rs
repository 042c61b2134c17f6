//! Reads a thread's counters: perf events, CPU time and the like. `metering` charges them to timers.

pub mod change;
mod cpu;
#[cfg_attr(not(target_os = "linux"), path = "no_perf.rs")]
mod perf;
pub mod plan;
pub mod reader;
#[cfg(target_os = "linux")]
mod syscall;

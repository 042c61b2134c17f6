//! What one thread records. Each word has only one writer, so none of it needs a lock.
//!
//! `recorder` holds the state. The modules that add methods to it each handle one concern.

pub mod awaits;
pub mod call_stacks;
pub mod callees;
pub mod calls;
pub mod counted;
pub mod counters;
pub mod cpu_time;
pub mod cursor;
pub mod figures;
mod folding;
pub mod fresh_child;
pub mod heap;
pub mod io;
mod known_stacks;
pub mod lane;
mod last_look;
pub mod latency;
pub mod local;
pub mod look_history;
pub mod looks;
mod metering;
pub mod node;
pub mod node_latency;
mod node_metrics;
pub mod path_switch;
pub mod problems;
pub mod quantities;
pub mod recorder;
mod recursion;
pub mod row;
#[cfg_attr(not(target_os = "linux"), path = "no_sample_tracker.rs")]
pub mod sample_tracker;
pub mod thread;
pub mod thread_pool;
pub mod throttle;
pub mod trace_writer;
pub mod tracing;
mod tree;
pub mod upcalls;
pub mod waits;

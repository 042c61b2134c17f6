//! Intervals of a running process, and the stacks of jobs.

mod interval;
mod stacks;

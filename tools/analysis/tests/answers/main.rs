//! Each analysis on made-up profiles with planted faults, whose answers are known exactly.

mod diff;
mod estimates;
mod futures;
mod imbalance;
mod inlining;
mod job;
mod matrix;
mod overhead;
mod report;
mod scaling;
mod summary;
mod verdict;
mod verdict_causes;

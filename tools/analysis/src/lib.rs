//! Turns profiles into findings: reports, regressions, imbalance and scaling.
//!
//! Every analysis reads a run one location at a time and returns plain, serialisable data, which
//! `tau-render` turns into text. Most start from a [`Summary`].
//!
//! This crate promises no Rust API: only the JSON of its answers is stable.

mod activity;
mod error;
mod metrics;
mod names;
mod occasional;
mod routines;
mod scope;
mod summary;
mod unseen;

pub mod diff;
pub mod futures;
pub mod imbalance;
pub mod inlining;
pub mod io;
pub mod live;
pub mod matrix;
pub mod memory;
pub mod report;
pub mod samples;
pub mod scaling;
pub mod slowest;
pub mod verdict;
pub mod waits;

pub use activity::Activity;
pub use error::{Error, Result, choices};
pub use metrics::{MetricInfo, unit_name};
pub use names::{Pattern, did_you_mean};
pub use scope::{Scope, call_paths};
pub use summary::*;
pub use unseen::{Unseen, UnseenSums};

/// `part` divided by `whole`, or 0 if `whole` is 0.
pub fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// Sorts `items` by `value`, largest first. Equal items keep their order.
fn rank_by<T>(items: &mut [T], value: impl Fn(&T) -> f64) {
    items.sort_by(|a, b| value(b).total_cmp(&value(a)));
}

/// Keeps the first `top` of `items`, and returns how many that leaves out.
pub fn keep_top<T>(items: &mut Vec<T>, top: Option<usize>) -> usize {
    let omitted = items.len().saturating_sub(top.unwrap_or(usize::MAX));
    items.truncate(items.len() - omitted);
    omitted
}

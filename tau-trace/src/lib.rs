//! Reads, merges, cuts and folds the traces of TAU for Rust, TAU and Score-P.
//!
//! [`open`] turns any of them into a [`Trace`](tau_model::Trace) whose streams nest and never step
//! back in time. [`cut`] narrows one, [`Merge`] orders its events by time, and [`fold`] sums them
//! up into a profile. None of these holds more than a batch of events for each location.
//!
//! This crate promises no Rust API.

pub mod cache;
pub mod clocks;
pub mod matching;
pub mod tau;

mod ahead;
mod cut;
mod events;
mod flows;
mod fold;
mod input;
mod merge;
mod repair;
mod source;
mod stack;

pub use ahead::read_ahead;
pub use cut::{Cut, cut};
pub use events::{Events, count_problem, start_time};
pub use flows::RecentFlows;
pub use fold::{Fold, Folder, fold};
pub use input::{Input, counted};
pub use merge::Merge;
pub use repair::repair;
pub use source::{Reopen, Source, find, locate, open};
pub use stack::{CallStack, Frame, Step, Times};

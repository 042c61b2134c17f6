//! What instrumented code calls.

pub mod adapter;
pub mod bridge;
mod compact;
pub mod context;
pub mod dormant;
pub mod fast;
pub mod future;
pub mod mode;
pub mod overhead;
mod ready;
pub mod site;
pub mod slow;
pub mod timer;
pub mod track;

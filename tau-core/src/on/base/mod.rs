//! What the runtime is built from. All of its `unsafe` code but the pinning of futures is here.

pub mod cell;
pub mod clock;
pub mod memory;
pub mod place;
pub mod sys;
pub mod table;

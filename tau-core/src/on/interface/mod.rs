//! What the public API and the adapters call.
//!
//! An executable, a preloaded library and each plugin may all contain a copy of the runtime. The copy
//! that was loaded first is the *primary*, and does all the recording. The others test their own call
//! sites against the primary's selection, and forward what is selected.
//!
//! `table` lists every operation once. Everything else here is written on top of it, and so works
//! the same in the primary and in a copy that forwards.

mod abi;
pub mod adapter;
mod awaits;
mod busy_time;
pub mod context;
pub mod device;
pub mod entry;
mod forwarding;
mod functions;
pub mod future;
mod inspect;
pub mod probe;
pub mod quantity;
mod ready;
pub mod shared_call;
mod table;
pub mod timer;
pub mod track;

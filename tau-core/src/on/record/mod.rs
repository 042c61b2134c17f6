//! What one thread records. Only that thread writes to any of it, so none of it needs a lock.

pub mod detour;
pub mod figures;
pub mod lane;
mod meter;
pub mod node;
pub mod pen;
pub mod recorder;
pub mod thread;
mod throttle;
mod tree;

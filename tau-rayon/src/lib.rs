//! Puts rayon's work under the timers that launched it.
//!
//! Write `tau_rayon::join` for `rayon::join`, and likewise [`scope`], [`in_place_scope`] and
//! [`spawn`]. Add [`.carried()`](Carry::carried) to a parallel iterator.
//!
//! ```
//! use tau_rayon::prelude::*; // rayon's prelude, and `carried`
//!
//! #[tau::tau_profile]
//! fn cell(value: &f64) -> f64 {
//!     value.sqrt()
//! }
//!
//! #[tau::tau_profile]
//! fn solve(cells: &[f64]) -> f64 {
//!     // On every worker, `cell` appears under `solve`.
//!     cells.par_iter().carried().map(cell).sum()
//! }
//!
//! assert_eq!(tau_rayon::join(|| solve(&[1.0, 4.0]), || solve(&[9.0])), (3.0, 3.0));
//! ```
//!
//! A thread that waits for workers is idle, in the timer `[waiting for workers]`, and work that it
//! steals meanwhile is not charged to its open timers. Traces get an edge from each launch to its
//! work, and from the work to whoever waited for it. While nothing is recorded, and in a build
//! without profiling, everything here calls rayon directly.

mod calls;
mod iter;
mod launch;
mod scope;

pub use calls::{install, join, spawn};
pub use iter::{Carried, Carry, carry_iterator};
pub use scope::{Scope, carry_scoped, in_place_scope, scope};

/// Rayon's prelude, and [`Carry`].
pub mod prelude {
    pub use rayon::prelude::*;

    pub use crate::Carry;
}

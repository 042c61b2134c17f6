//! An exact, low-overhead instrumenting profiler and tracer in the model of TAU.
//!
//! Mark functions, choose groups when the program starts (`app --profile io+field`, or
//! `TAU_GROUPS=io+field app`), and read the result with `pprof -t` or `tau report`.
//!
//! ```
//! use tau::{event, scope, tau_profile};
//!
//! struct Field<T>(Vec<T>);
//!
//! #[tau_profile(group = FIELD)]
//! impl<T: Copy> Field<T> {
//!     // `Field<f32>::fill` and `Field<f64>::fill` get a row each.
//!     fn fill(&mut self, value: T) {
//!         self.0.fill(value);
//!     }
//! }
//!
//! let arguments = tau::init(); // applies `--profile`, and returns the other arguments
//! scope!("setup", group = USER); // runs to the end of the block
//! Field(vec![0.0; 100]).fill(1.5);
//! event!("arguments", arguments.len());
//! ```
//!
//! Without the feature `enable` all of this compiles to nothing. Libraries depend on the crate
//! plainly, and the final binary turns the feature on for all of them; `--cfg tau_off` overrides
//! it. With the feature, nothing is recorded until the flag or the environment asks.
#![cfg_attr(not(feature = "std"), no_std)]

mod adapter;
mod api;
mod definition;
#[cfg(feature = "std")]
mod device;
mod imp;
mod macros;
#[cfg(not(tau_on))]
mod off;
#[cfg(tau_on)]
mod on;

pub use api::*;
#[doc(hidden)]
pub use macros::async_fn::__Output;
pub use tau_macros::tau_profile;

/// What the macros expand to, and what our own adapters use. None of it is a stable API.
#[doc(hidden)]
pub mod __private {
    pub use crate::definition::Kind;
    #[cfg(tau_on)]
    pub use crate::imp::hidden::*;
    pub use crate::imp::{ComputeName, ENABLED};
    pub use crate::macros::probe::Probe;

    /// The interface for adapters.
    pub mod adapter {
        pub use crate::adapter::*;

        /// The interface for devices.
        #[cfg(feature = "std")]
        pub mod device {
            pub use crate::device::*;
        }
    }
}

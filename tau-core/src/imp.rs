//! The implementation that is compiled in: the runtime, or stand-ins that do nothing.

#[cfg(not(tau_on))]
pub use crate::off::*;
#[cfg(tau_on)]
pub use crate::on::*;

//! Changes whose effect is to be predicted.

use std::fmt;

use crate::Pattern;

/// A function that runs faster, perhaps somewhere else. The functions that it calls do too.
#[derive(Clone, Debug, PartialEq)]
pub struct WhatIf {
    /// Which function.
    pub function: Pattern,
    /// How many times faster; below 1 it is slower.
    pub speedup: f64,
    /// What each call takes on top, to be offloaded and waited for.
    pub latency_ns: u64,
}

impl fmt::Display for WhatIf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}x", self.function, self.speedup)?;
        if self.latency_ns > 0 {
            write!(f, "+{}", tau_text::time(self.latency_ns as f64).replace(' ', ""))?;
        }
        Ok(())
    }
}

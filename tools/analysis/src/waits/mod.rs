//! Finds who waits for whom in a trace, and its critical path.
//!
//! Both analyses replay the trace in causal order, holding only what is in flight: [`waits`] traces
//! each wait back to the work that caused it, and [`critical_path`] finds the chain of work that
//! set the run's length and predicts the effect of changing it. [`locks()`] needs no trace.

mod causes;
mod critical;
mod functions;
mod gaps;
mod locks;
mod overview;
mod replay;

use tau_model::{Result, Trace};
use tau_trace::clocks::{self, Alignment};

pub use causes::*;
pub use critical::*;
pub use functions::Function;
pub(crate) use locks::caller;
pub use locks::{Class, LockSums, Locks, Releaser, WaitingPlace, locks};
pub use overview::Overview;
pub use replay::Kind;

/// Opens the same repaired trace from its beginning, for each pass over it.
pub type Open<'a> = &'a dyn Fn() -> Result<Trace>;

/// What both analyses can be told.
#[derive(Clone, Debug)]
pub struct Options {
    /// The clocks are known to agree within this many nanoseconds, and are not to be aligned.
    pub clock_error: Option<u64>,
    /// Into how many equal stretches [`CriticalPath::utilisation`] divides the run.
    pub bins: usize,
    /// Whether to fill in [`CriticalPath::functions`].
    pub lists_functions: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { clock_error: None, bins: 60, lists_functions: true }
    }
}

/// The trace with its clocks aligned, which takes a pass of its own if they need it.
fn aligned(open: Open<'_>, options: &Options) -> Result<(Trace, Alignment)> {
    let trace = open()?;
    if options.clock_error.is_some() || !clocks::needed(&trace.run) {
        let alignment = Alignment::trusted(&trace.run, options.clock_error);
        return Ok((trace, alignment));
    }
    let alignment = clocks::align(trace);
    Ok((alignment.apply(open()?), alignment))
}

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

//! The answer of `tau critical-path`.

use crate::keep_top;
use serde::Serialize;
use tau_model::Problem;

use crate::waits::{Function, Overview};

/// The chain of work that set a run's length. Times count from [`Overview::started`].
#[derive(Clone, Debug, Serialize)]
pub struct CriticalPath {
    /// What the trace holds. The path is as long as the run.
    #[serde(flatten)]
    pub overview: Overview,
    /// The functions on the path, most first, and then the heaviest off it.
    pub functions: Vec<OnPath>,
    /// The path itself, without a gap.
    pub segments: Vec<Segment>,
    /// What the threads did over the whole run.
    pub overall: Bin,
    /// The same in equal stretches.
    pub utilisation: Vec<Bin>,
    /// One for each what-if, and one for all of them together if there are several.
    pub predictions: Vec<Prediction>,
    /// How many more functions there are.
    pub omitted: usize,
    /// The run's problems, and those met on the way.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

impl CriticalPath {
    /// Keeps at most `top` functions on the path, and as many off it.
    pub fn keep_top(&mut self, top: Option<usize>) {
        let mut off = self.functions.split_off(self.functions.partition_point(|f| f.on_path > 0));
        self.omitted += keep_top(&mut self.functions, top) + keep_top(&mut off, top);
        self.functions.append(&mut off);
    }
}

/// One function's part in the path. Times are exclusive, and leave out waiting.
#[derive(Clone, Debug, Serialize)]
pub struct OnPath {
    /// The function.
    #[serde(flatten)]
    pub function: Function,
    /// Its time on the path.
    pub on_path: u64,
    /// That as a share of the path.
    pub share: f64,
    /// Its time on all threads and tracks.
    pub exclusive: u64,
    /// How much longer its most urgent call could take before the run did; 0 on the path.
    pub slack: Option<u64>,
    /// How much shorter the run would be if it took no time. Another path may then be the longest.
    pub most_gain: Option<u64>,
}

/// A stretch of the path on one thread or track.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Segment {
    /// An index into the run's locations.
    #[serde(skip)]
    pub location: u32,
    /// The rank.
    pub node: u32,
    /// The process within it.
    pub context: u32,
    /// The thread or track within that.
    pub thread: u32,
    /// When the path came here.
    pub start: u64,
    /// When it left.
    pub end: u64,
}

/// The shares of the threads' time in a stretch of the run. Logical tracks are no threads.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bin {
    /// When the stretch begins.
    pub start: u64,
    /// When it ends.
    pub end: u64,
    /// In the program's own functions.
    pub working: f64,
    /// In MPI or another library that communicates, but not waiting for anybody.
    pub communicating: f64,
    /// Held up by another thread or rank.
    pub waiting: f64,
    /// With nothing to do, not yet started, or finished.
    pub idle: f64,
}

/// The run's length after a change.
#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    /// The change, as `--what-if` spells it.
    pub what_if: String,
    /// The functions that it names.
    pub functions: Vec<String>,
    /// The predicted length.
    pub wall: u64,
    /// The recorded length divided by that.
    pub speed_up: f64,
}

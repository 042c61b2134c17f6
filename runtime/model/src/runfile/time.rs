//! Turns the clock ticks of one process into nanoseconds.

/// How one process's ticks map to nanoseconds since 1970.
#[derive(Clone, Copy, Debug)]
pub struct TimeScale {
    pub(crate) started: u64,
    pub(crate) started_tick: u64,
    pub(crate) tick_ns: f64,
    /// `tick_ns` in fixed point. Converting to a float and back took half of decoding a trace.
    tick_fixed: i64,
}

const FRACTION_BITS: u32 = 42;

impl TimeScale {
    /// An impossible `tick_ns`, as in a damaged file, is replaced by one nanosecond.
    pub(crate) fn new(started: u64, started_tick: u64, tick_ns: f64) -> Self {
        let tick_ns = if (1e-6..1e6).contains(&tick_ns) { tick_ns } else { 1.0 };
        let tick_fixed = (tick_ns * (1u64 << FRACTION_BITS) as f64) as i64;
        Self { started, started_tick, tick_ns, tick_fixed }
    }

    /// A length of time in nanoseconds.
    #[inline]
    pub fn span(&self, ticks: u64) -> f64 {
        ticks as f64 * self.tick_ns
    }

    /// A reading of the clock in nanoseconds since 1970.
    #[inline]
    pub fn instant(&self, tick: u64) -> u64 {
        let since = i128::from(tick.wrapping_sub(self.started_tick) as i64);
        self.started.wrapping_add(((since * i128::from(self.tick_fixed)) >> FRACTION_BITS) as u64)
    }

    /// Whether a *running* word (see `layout::node`) holds an open interval. Such a word is below
    /// zero by at least the clock's first reading. A clock that steps back can make a closed word
    /// negative too, but only slightly.
    pub(crate) fn is_open(&self, word: u64) -> bool {
        (word as i64) < -((self.started_tick / 2) as i64)
    }

    /// The total of a *running* word, with an open interval counted up to `now`.
    pub(crate) fn total(&self, word: u64, now: u64) -> u64 {
        let total = if self.is_open(word) { word.wrapping_add(now) } else { word };
        (total as i64).max(0) as u64
    }
}

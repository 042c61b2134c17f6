//! Turns the clock ticks of one process into nanoseconds.

/// How one process's ticks map to nanoseconds since 1970.
#[derive(Clone, Copy, Debug)]
pub struct TimeScale {
    pub(crate) started: u64,
    pub(crate) started_tick: u64,
    pub(crate) tick_ns: f64,
}

impl TimeScale {
    /// A length of time in nanoseconds.
    #[inline]
    pub fn span(&self, ticks: u64) -> f64 {
        ticks as f64 * self.tick_ns
    }

    /// A reading of the clock in nanoseconds since 1970.
    #[inline]
    pub fn instant(&self, tick: u64) -> u64 {
        let since = tick.wrapping_sub(self.started_tick) as i64;
        self.started.saturating_add_signed((since as f64 * self.tick_ns) as i64)
    }

    /// Whether a *running* word holds an open interval. Such a word is at least the clock's first
    /// reading below zero; a clock that steps back can take a closed one only slightly below.
    pub(crate) fn is_open(&self, word: u64) -> bool {
        (word as i64) < -((self.started_tick / 2) as i64)
    }

    /// The total of a *running* word, with an open interval counted up to `now`.
    pub(crate) fn total(&self, word: u64, now: u64) -> u64 {
        let total = if self.is_open(word) { word.wrapping_add(now) } else { word };
        (total as i64).max(0) as u64
    }
}

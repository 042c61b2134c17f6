//! Quantities: amounts, such as bytes, that are added to the running timer and read as metrics.

use tau_model::Unit;
use tau_model::metrics::Plain;
use tau_model::runfile::layout::UNITS;

use super::abi::Addition;
use super::table;
use crate::on::recording::counters::plan::ALLOCATOR_METRICS;
use crate::on::recording::local;
use crate::on::recording::quantities::ALLOCATOR_IS_WRAPPED;
use crate::on::system::cell::HalfWord;

/// A quantity that an adapter adds to whichever timer is running. Keep it in a `static`.
///
/// Readers show it as a metric with this name. It costs timers nothing, and adding never allocates.
pub struct Quantity {
    name: &'static str,
    unit: Unit,
    number: Number,
}

/// A quantity's number in the run plus one, or 0 before it has been defined.
struct Number(HalfWord);

/// In a [`Number`]: the run had no room for the quantity.
const REFUSED: u32 = u32::MAX;

impl Number {
    #[inline]
    fn addition(
        &self,
        amount: u64,
        define: impl FnOnce() -> (&'static str, Unit),
    ) -> Option<Addition> {
        if self.0.get() == 0 && table::is_connected() && table::is_recording() {
            let (name, unit) = define();
            self.define(name, unit);
        }
        match self.0.get() {
            0 | REFUSED => None,
            number => Some(Addition { metric: number - 1, amount }),
        }
    }

    #[cold]
    fn define(&self, name: &str, unit: Unit) {
        let unit = UNITS.iter().position(|&known| known == unit).unwrap_or_default();
        let number = table::define_quantity(name.into(), unit as u32);
        self.0.set(if number == 0 { REFUSED } else { number });
    }
}

impl Quantity {
    /// Quantities with equal names are one metric, also in different copies of the runtime.
    pub const fn new(name: &'static str, unit: Unit) -> Self {
        Self { name, unit, number: Number(HalfWord::new(0)) }
    }

    /// Adds the metric to the run now, so that it reads as zero, and not as missing, in a process
    /// that never adds to it. Otherwise the first [`add`](Self::add) does this.
    pub fn define(&self) {
        self.number.define(self.name, self.unit);
    }

    /// Adds `amount` to the innermost open timer of this thread.
    #[inline]
    pub fn add(&self, amount: u64) {
        if local::is_inside() {
            local::ignore(());
        } else if let Some(addition) = self.number.addition(amount, || (self.name, self.unit)) {
            table::add([addition][..].into(), true);
        }
    }
}

/// Counts one allocation for `tau::Allocator`. Allocating alone does not give a thread a profile.
#[inline]
pub fn count_allocation(size: usize) {
    static NUMBERS: [Number; 2] = [const { Number(HalfWord::new(0)) }; 2];
    if local::is_inside() {
        // The runtime's own allocations are not counted, but those at start-up reveal the wrapper.
        if !ALLOCATOR_IS_WRAPPED.get() {
            ALLOCATOR_IS_WRAPPED.set(true);
        }
        return;
    }
    let describe = |plain: Plain| move || (plain.names()[0], plain.unit());
    if let Some(bytes) = NUMBERS[0].addition(size as u64, describe(ALLOCATOR_METRICS[0]))
        && let Some(count) = NUMBERS[1].addition(1, describe(ALLOCATOR_METRICS[1]))
    {
        table::add([bytes, count][..].into(), false);
    }
}

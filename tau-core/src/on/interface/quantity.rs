//! Quantities: amounts, such as bytes, that are added to the running timer and read as metrics.

use tau_model::Unit;
use tau_model::metrics::Plain;
use tau_model::runfile::layout::UNITS;

use super::abi::Addition;
use super::table;
use crate::on::recording::counters::plan::ALLOCATOR_METRICS;
use crate::on::recording::local;
use crate::on::recording::quantities::{ALLOCATOR_IS_WRAPPED, add_directly};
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
    /// The quantity's number. If it has none, no node has a quantity with the number returned.
    #[inline(always)]
    fn metric(&self) -> u32 {
        self.0.get().wrapping_sub(1)
    }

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
        if add_directly([(self.number.metric(), amount)]) {
            return;
        }
        if local::is_inside() {
            local::ignore(());
        } else if let Some(addition) = self.number.addition(amount, || (self.name, self.unit)) {
            table::add([addition][..].into(), true);
        }
    }
}

/// The numbers of [`ALLOCATOR_METRICS`].
static NUMBERS: [Number; 2] = [const { Number(HalfWord::new(0)) }; 2];

/// Counts one allocation for `tau::Allocator`. Allocating alone does not give a thread a profile.
#[inline]
pub fn count_allocation(size: usize) {
    if !add_directly([(NUMBERS[0].metric(), size as u64), (NUMBERS[1].metric(), 1)])
        && (local::is_inside() || table::is_connected() && table::is_recording())
    {
        count_through_table(size);
    }
}

#[inline(never)]
fn count_through_table(size: usize) {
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

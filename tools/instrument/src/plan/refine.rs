//! Uses a profile to find the functions whose timers cost too much for what they show.
//!
//! The hottest functions and the largest callers always keep their timers. The others keep theirs,
//! cheapest first, until a budget of overhead is spent.

use std::ops::AddAssign;

use tau_model::Totals;

/// The share of the run's time that timers may cost, besides those of the hottest functions. The
/// true cost is about twice the estimate, which is made with warm caches and no loss of inlining.
const BUDGET: f64 = 0.001;
/// A timer that costs no more than this share stays even when the budget is spent.
const NEGLIGIBLE: f64 = 0.000_02;

/// A function keeps its timer regardless of cost only if its calls average this many nanoseconds.
const LONG_CALL_NS: f64 = 1_000.0;
/// A function is hot if its exclusive time is at least this share of the run's time.
const HOT: f64 = 0.01;
/// This many of the hottest functions keep their timers. So do as many again, if their calls reach
/// `LONG_CALL_NS` in exclusive time alone.
const HOTTEST: usize = 5;
/// A caller also keeps its timer in two cases. In the first, it takes this share of the run's time
/// apart from its largest callee: once its short callees are untimed, their time counts as its own.
/// In the second, it takes this share in all, and no other function merely wraps it.
const LARGE: f64 = 0.05;

/// A caller counts as wrapping a callee that takes this share of its time.
pub const WRAPPED: f64 = 0.6;

/// From this many timed calls on, the speed of a probe matters more than its size.
const OFTEN: f64 = 1_000.0;

/// What a profile says of one function, in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Observed {
    pub calls: f64,
    /// The time in it and its callees. Throttled calls count as taking no time. They are known to
    /// be short, and cannot be estimated from the timed calls, which in a recursion are the
    /// outermost and longest.
    pub inclusive: f64,
    /// The time in the function itself.
    pub exclusive: f64,
    /// The inclusive time minus that of its largest callee. For a mere wrapper it is about zero.
    pub divided: f64,
    /// The inclusive time under callers that merely wrap it.
    pub wrapped: f64,
}

impl Observed {
    /// Takes the figures from a flat profile's row. Those that need call paths are added later.
    pub fn of(totals: &Totals) -> Self {
        let (calls, time) = (totals.calls as f64, totals.measures[0]);
        Self { calls, inclusive: time.inclusive, exclusive: time.exclusive, ..Self::default() }
    }

    fn per_call(&self) -> f64 {
        self.inclusive / self.calls.max(1.0)
    }

    /// Whether it has many calls, which are too long to be throttled.
    pub fn is_often_timed(&self) -> bool {
        self.calls >= OFTEN && self.per_call() >= LONG_CALL_NS
    }

    /// Whether its calls are long enough, and most of its time is not under a wrapper. The compiler
    /// inlines a chain of wrappers into the outermost one, so that is the name under which a
    /// sampling profiler shows their time.
    fn is_outermost_wrapper(&self) -> bool {
        self.per_call() >= LONG_CALL_NS && self.wrapped < self.inclusive / 2.0
    }
}

impl AddAssign for Observed {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.inclusive += more.inclusive;
        self.exclusive += more.exclusive;
        self.divided += more.divided;
        self.wrapped += more.wrapped;
    }
}

/// The indices of the functions to leave out, given the time of the whole run and of one timer.
pub fn leave_out(functions: &[Observed], total: f64, timer: f64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..functions.len()).collect();
    order.sort_by(|&a, &b| functions[b].exclusive.total_cmp(&functions[a].exclusive));
    let worth_a_row = || order.iter().copied().filter(|&i| functions[i].per_call() >= LONG_CALL_NS);
    let hot = worth_a_row().filter(|&i| functions[i].exclusive >= HOT * total).take(2 * HOTTEST);
    let is_long_itself = |i: usize| functions[i].exclusive >= LONG_CALL_NS * functions[i].calls;
    let hottest = hot.enumerate().filter(|&(place, i)| place < HOTTEST || is_long_itself(i));
    let is_large = |function: &Observed| {
        let chain = if function.is_outermost_wrapper() { function.inclusive } else { 0.0 };
        function.divided.max(chain) >= LARGE * total
    };
    let large = worth_a_row().filter(|&i| is_large(&functions[i]));
    let kept: Vec<usize> = hottest.map(|(_, i)| i).chain(large).collect();

    // Spend the budget on the outermost wrappers first, and otherwise on the cheapest timers, so
    // that as many functions as possible stay timed.
    order.sort_by(|&a, &b| functions[a].calls.total_cmp(&functions[b].calls));
    order.sort_by_key(|&index| !functions[index].is_outermost_wrapper());
    let mut left = BUDGET * total;
    order.retain(|index| {
        let cost = functions[*index].calls * timer;
        let is_free = cost <= NEGLIGIBLE * total || functions[*index].per_call() >= 1_000.0 * timer;
        let stays = kept.contains(index) || is_free || cost <= left;
        if stays && !kept.contains(index) {
            left -= cost;
        }
        !stays
    });
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(calls: f64, per_call: f64) -> Observed {
        let time = calls * per_call;
        Observed { calls, inclusive: time, exclusive: time, divided: time, wrapped: 0.0 }
    }

    fn wrapper(calls: f64, per_call: f64) -> Observed {
        Observed { exclusive: calls, divided: calls, ..function(calls, per_call) }
    }

    #[test]
    fn frequent_short_functions_go_and_hot_long_ones_stay() {
        let functions = [
            function(1e7, 20.0),
            function(4e5, 2_000.0),
            function(100.0, 30.0),
            function(1.0, 1e6),
            function(1e6, 300.0),
        ];
        assert_eq!(leave_out(&functions, 1.3e9, 40.0), [4, 0]);
    }

    fn inner(function: Observed) -> Observed {
        Observed { wrapped: function.inclusive, ..function }
    }

    #[test]
    fn the_outermost_of_each_chain_of_wrappers_stays() {
        let large = [wrapper(3e4, 9_002.0), inner(wrapper(3e4, 9_001.0))];
        let small = [inner(wrapper(2e4, 2_001.0)), wrapper(2e4, 2_002.0)];
        assert_eq!(leave_out(&[large, small].concat(), 1e9, 40.0), [2, 1]);
    }

    #[test]
    fn a_function_whose_time_divides_among_its_callees_stays() {
        let fork = Observed { divided: 4e8, ..wrapper(4e5, 2_000.0) };
        assert_eq!(leave_out(&[wrapper(4e5, 2_001.0), fork].map(inner), 1e9, 40.0), [0]);
    }

    #[test]
    fn past_the_very_hottest_a_call_must_be_long_by_itself() {
        let mut functions = vec![function(1e5, 1_500.0); HOTTEST];
        functions.push(inner(Observed { exclusive: 4e7, divided: 4e7, ..function(1e5, 2_000.0) }));
        functions.push(function(3e4, 1_200.0));
        assert_eq!(leave_out(&functions, 1e9, 40.0), [HOTTEST]);
    }

    #[test]
    fn nothing_goes_while_the_budget_holds() {
        assert_eq!(leave_out(&[function(1e4, 20.0), function(1.0, 1e9)], 1e9, 40.0), [0; 0]);
    }
}

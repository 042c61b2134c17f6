//! Uses a profile to find the functions whose timers cost more than they tell.

use tau_model::Totals;

/// The share of the run's time that timers may cost, besides those of the hottest functions. The
/// true cost is higher than the estimate, since a timer also keeps its function from being inlined.
const BUDGET: f64 = 0.005;
/// A timer that costs no more than this share stays even when the budget is spent.
const NEGLIGIBLE: f64 = 0.000_02;

/// A function keeps its timer whatever it costs if it is one of this many hottest...
const HOTTEST: usize = 10;
/// ...with at least this share of the run's time...
const HOT: f64 = 0.01;
/// ...and if a call takes at least this many nanoseconds.
const WORTH_A_ROW: f64 = 1_000.0;
/// So does one where at least this share of the run's time divides among callees. Once the short
/// ones have lost their timers, their time is its own.
const FORK: f64 = 0.05;

/// What a profile says of one function, in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Observed {
    pub calls: f64,
    /// The mean inclusive time of a call.
    pub per_call: f64,
    /// The time in the function itself.
    pub exclusive: f64,
    /// The time in it and under it, apart from its largest callee's. A mere wrapper has none.
    pub divided: f64,
}

impl Observed {
    /// Throttled calls count as taking no time. They were found to be short, and the mean of the
    /// others says nothing about them: in a recursion those are the outermost and longest.
    pub fn of(totals: &Totals, divided: f64) -> Self {
        let (calls, time) = (totals.calls as f64, totals.measures[0]);
        Self {
            calls,
            per_call: time.inclusive / calls.max(1.0),
            exclusive: time.exclusive,
            divided,
        }
    }
}

/// The indices of the functions to leave out, given the time of the whole run and of one timer.
pub fn leave_out(functions: &[Observed], total: f64, timer: f64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..functions.len()).collect();
    order.sort_by(|&a, &b| functions[b].exclusive.total_cmp(&functions[a].exclusive));
    let is_hot = |&index: &usize| {
        functions[index].per_call >= WORTH_A_ROW && functions[index].exclusive >= HOT * total
    };
    let is_fork = |&index: &usize| {
        functions[index].per_call >= WORTH_A_ROW && functions[index].divided >= FORK * total
    };
    let hottest = order.iter().copied().filter(is_hot).take(HOTTEST);
    let kept: Vec<usize> = hottest.chain(order.iter().copied().filter(is_fork)).collect();

    // The longer a call is, the less its timer disturbs it. That also puts the outermost of a chain
    // of wrappers first, which is the one that the compiler inlines the others into.
    order.sort_by(|&a, &b| functions[b].per_call.total_cmp(&functions[a].per_call));
    let mut left = BUDGET * total;
    order.retain(|index| {
        let cost = functions[*index].calls * timer;
        let is_free = cost <= NEGLIGIBLE * total || functions[*index].per_call >= 1_000.0 * timer;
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
        Observed { calls, per_call, exclusive: calls * per_call, divided: calls * per_call }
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

    #[test]
    fn the_outermost_of_a_chain_of_wrappers_stays() {
        let wrapper = |per_call| Observed { calls: 1e5, per_call, exclusive: 1e5, divided: 1e5 };
        let functions = [wrapper(9_001.0), wrapper(9_002.0), function(1e5, 9_000.0)];
        assert_eq!(leave_out(&functions, 1e9, 40.0), [0]);
    }

    #[test]
    fn a_function_whose_time_divides_among_its_callees_stays() {
        let wrapper = Observed { calls: 4e5, per_call: 2_001.0, exclusive: 4e5, divided: 4e5 };
        let fork = Observed { per_call: 2_000.0, divided: 4e8, ..wrapper };
        assert_eq!(leave_out(&[wrapper, fork], 1e9, 40.0), [0]);
    }

    #[test]
    fn nothing_goes_while_the_budget_holds() {
        assert_eq!(leave_out(&[function(1e4, 20.0), function(1.0, 1e9)], 1e9, 40.0), [0; 0]);
    }
}

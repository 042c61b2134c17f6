//! Uses a profile to find the functions whose probes cost too much.
//!
//! A function without a probe still gets its time from samples, and loses only its count. So the
//! cheapest probes stay until a budget of overhead is spent, and the others go.

use std::ops::AddAssign;

/// The share of the run's time that probes may cost. The true cost is about twice the estimate,
/// which is made with warm caches.
const BUDGET: f64 = 0.002;
/// Without samples, a function that loses its probe loses its row. So it keeps the probe if its
/// exclusive time is at least this share of the run's,
const HOT: f64 = 0.01;
/// unless the probe costs more than this share of that time.
const BEARABLE: f64 = 0.05;

/// What a profile says of one function, in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Observed {
    /// What its probe cost. It is infinite for one that was too hot even to count.
    pub cost: f64,
    /// Its time without callees.
    pub exclusive: f64,
}

impl AddAssign for Observed {
    fn add_assign(&mut self, more: Self) {
        self.cost += more.cost;
        self.exclusive += more.exclusive;
    }
}

/// The indices of the functions to leave out. `total` is the time of the whole run.
pub fn leave_out(functions: &[Observed], total: f64, has_samples: bool) -> Vec<usize> {
    let mut order: Vec<usize> = (0..functions.len()).collect();
    order.sort_by(|&a, &b| functions[a].cost.total_cmp(&functions[b].cost));
    let mut left = BUDGET * total;
    order.retain(|&index| {
        let Observed { cost, exclusive } = functions[index];
        left -= cost;
        left < 0.0 && (has_samples || exclusive < HOT * total || cost > BEARABLE * exclusive)
    });
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dearest_probes_go_unless_that_would_lose_a_hot_row() {
        let functions = [(2e7, 5e8), (1e6, 1e3), (f64::INFINITY, 1e6), (100.0, 4e8), (1.5e6, 1e3)];
        let functions = functions.map(|(cost, exclusive)| Observed { cost, exclusive });
        assert_eq!(leave_out(&functions, 1e9, true), [4, 0, 2]);
        assert_eq!(leave_out(&functions, 1e9, false), [4, 2]);
        assert_eq!(leave_out(&[Observed { cost: 2e8, exclusive: 5e8 }], 1e9, false), [0]);
        assert_eq!(leave_out(&functions[..2], 1e12, true), [0; 0]);
    }
}

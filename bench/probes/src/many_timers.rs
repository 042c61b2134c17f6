//! Five thousand timers, called in an order that no cache or branch predictor can follow.

use std::hint::black_box;

use tau::tau_profile;
use tau_testkit::bench::report;

use crate::harness::*;

/// Five thousand empty functions with these attributes. Each has a site and a row of its own.
macro_rules! functions {
    ($attributes:tt) => { functions!($attributes in [0 1 2 3 4]) };
    ($attributes:tt in [$($a:literal)*]) => { [$(functions!($attributes $a in [0 1 2 3 4 5 6 7 8 9])),*].concat() };
    ($attributes:tt $a:literal in [$($b:literal)*]) => {
        [$(functions!($attributes $a $b in [0 1 2 3 4 5 6 7 8 9])),*].concat()
    };
    ($attributes:tt $a:literal $b:literal in [$($c:literal)*]) => {
        [$(functions!($attributes $a $b $c in [0 1 2 3 4 5 6 7 8 9])),*].concat()
    };
    ($attributes:tt $a:literal $b:literal $c:literal in [$($d:literal)*]) => {
        [$(functions!($attributes one $a * 1000 + $b * 100 + $c * 10 + $d)),*]
    };
    ([$($attribute:meta)?] one $number:expr) => {{
        $(#[$attribute])?
        fn member<const NUMBER: usize>() {
            // Without it, the linker could merge the functions that are not timed.
            black_box(NUMBER);
        }
        member::<{ $number }> as fn()
    }};
}

fn at_random<'a>(functions: Vec<fn()>) -> Case<'a> {
    let mut state = 1_u64;
    let mut order = vec![functions[0]; 5 * functions.len()];
    Box::new(move || {
        order.fill_with(|| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            functions[(state >> 33) as usize % functions.len()]
        });
        time(order.len(), |index| order[index]())
    })
}

pub fn random_order() {
    #[cfg(not(clippy))]
    let (untimed, timed) = (functions!([]), functions!([tau_profile(group = USER)]));
    // The functions are all alike, so give Clippy only a few of them to check.
    #[cfg(clippy)]
    let (untimed, timed) =
        (functions!([] 0 in [0]), functions!([tau_profile(group = USER)] 0 in [0]));
    let rounds = Rounds::of(&mut [calling(fenced_floor), at_random(untimed), at_random(timed)]);
    show("one of 5,000 functions at random, not timed", rounds.ns(1), "ns");
    report("the same, timed", rounds.ratio(2, 0), "fenced floors", 2.0);
}

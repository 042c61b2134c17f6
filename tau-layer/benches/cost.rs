//! The life of a span under our layer, as a ratio to the same under a layer that does nothing.

use std::time::Instant;

use tau_testkit::bench::{median, report};
use tracing::dispatcher::{Dispatch, with_default};
use tracing_subscriber::prelude::*;

struct Empty;

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Empty {}

/// The nanoseconds that a span takes to be made, entered so many times, and closed.
fn span_ns(subscriber: &Dispatch, entries: u32) -> f64 {
    const SPANS: u32 = 20_000;
    with_default(subscriber, || {
        let _outer = tracing::info_span!("outer").entered();
        let began = Instant::now();
        for _ in 0..SPANS {
            let span = tracing::info_span!("inner");
            (0..entries).for_each(|_| drop(span.enter()));
        }
        began.elapsed().as_nanos() as f64 / f64::from(SPANS)
    })
}

fn main() {
    tau::select("all");
    let empty = Dispatch::new(tracing_subscriber::registry().with(Empty));
    let ours = Dispatch::new(tracing_subscriber::registry().with(tau_layer::layer()));
    for (case, entries) in [("once", 1), ("four times", 4)] {
        let pair = |_| (span_ns(&empty, entries), span_ns(&ours, entries));
        let (empty, ours): (Vec<_>, Vec<_>) = (0..51).map(pair).unzip();
        let (empty, ours) = (median(empty), median(ours));
        let case = format!("tracing: a span entered {case} ({ours:.0} ns, {empty:.0} ns)");
        report(&case, ours / empty, "x an empty layer", 1.5);
    }
}

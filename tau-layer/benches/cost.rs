//! The life of a span under our layer, as a ratio to the same under a layer that does nothing.

use std::time::Instant;

use tau_testkit::bench::{median, report};
use tracing::dispatcher::{Dispatch, with_default};
use tracing_subscriber::prelude::*;

struct Empty;

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Empty {}

/// The nanoseconds that a span takes to be made, entered so many times, and closed.
fn span_ns(subscriber: &Dispatch, entries: u32, has_fields: bool) -> f64 {
    const SPANS: u32 = 20_000;
    with_default(subscriber, || {
        let _outer = tracing::info_span!("outer").entered();
        let began = Instant::now();
        for id in 0..SPANS {
            let span = match has_fields {
                true => tracing::info_span!("inner", id, path = "/orders"),
                false => tracing::info_span!("inner"),
            };
            (0..entries).for_each(|_| drop(span.enter()));
        }
        began.elapsed().as_nanos() as f64 / f64::from(SPANS)
    })
}

fn main() {
    tau::select("all");
    let empty = Dispatch::new(tracing_subscriber::registry().with(Empty));
    let ours = Dispatch::new(tracing_subscriber::registry().with(tau_layer::layer()));
    let cases = [("once", 1, false), ("four times", 4, false), ("once, with two fields", 1, true)];
    for (case, entries, has_fields) in cases {
        let pair = |_| (span_ns(&empty, entries, has_fields), span_ns(&ours, entries, has_fields));
        let (empty, ours): (Vec<_>, Vec<_>) = (0..51).map(pair).unzip();
        let (empty, ours) = (median(empty), median(ours));
        let case = format!("tracing: a span entered {case} ({ours:.0} ns, {empty:.0} ns)");
        report(&case, ours / empty, "x an empty layer", 1.5);
    }
}

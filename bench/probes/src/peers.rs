//! Other profilers, each switched on as its documentation says and kept off the network.

use std::hint::black_box;

use tau_testkit::bench::report;
use tracing_subscriber::layer::SubscriberExt;

use crate::cases::plain;
use crate::harness::{BATCH, Case, Rounds, calling, fenced_floor, show, time};

pub fn compare() {
    let peers = [
        ("tracy-client, no viewer attached", tracy()),
        ("puffin", puffin()),
        ("hotpath", hotpath()),
        ("measureme", measureme()),
        ("fastrace", fastrace()),
        ("tracing with an empty layer", tracing()),
    ];
    let (names, peers): (Vec<_>, Vec<_>) = peers.into_iter().unzip();
    let mut cases: Vec<_> =
        [calling(fenced_floor), calling(plain)].into_iter().chain(peers).collect();
    let rounds = Rounds::of(&mut cases);
    for (name, case) in ["TAU for Rust"].iter().chain(&names).zip(1..) {
        show(name, rounds.ns(case), &format!("ns, {:.2} fenced floors", rounds.ratio(case, 0)));
    }
    let ratio = (2..cases.len()).map(|peer| rounds.ratio(1, peer)).fold(0.0, f64::max);
    report("selected pair against the cheapest peer", ratio, "of it", 1.0);
}

fn tracy<'a>() -> Case<'a> {
    #[inline(never)]
    fn timed() {
        let _span = tracy_client::span!("timed");
        black_box(());
    }
    tracy_client::Client::start();
    calling(timed)
}

fn puffin<'a>() -> Case<'a> {
    #[inline(never)]
    fn timed() {
        puffin::profile_scope!("timed");
        black_box(());
    }
    puffin::set_scopes_on(true);
    Box::new(|| {
        puffin::GlobalProfiler::lock().new_frame();
        puffin::profile_scope!("outer");
        time(BATCH, |_| timed())
    })
}

fn hotpath<'a>() -> Case<'a> {
    #[hotpath::measure]
    #[inline(never)]
    fn timed() {
        black_box(());
    }
    // Dropping the guard would print hotpath's own report.
    std::mem::forget(hotpath::HotpathGuardBuilder::new("bench").build());
    calling(timed)
}

fn measureme<'a>() -> Case<'a> {
    #[inline(never)]
    fn timed(profiler: &measureme::Profiler, name: measureme::StringId) {
        let _guard =
            profiler.start_recording_interval_event(name, measureme::EventId::from_label(name), 0);
        black_box(());
    }
    let profiler = measureme::Profiler::new("measureme").expect("the folder is writable");
    let name = profiler.alloc_string("timed");
    calling(move || timed(&profiler, name))
}

fn fastrace<'a>() -> Case<'a> {
    use fastrace::prelude::*;
    struct Discard;
    impl fastrace::collector::Reporter for Discard {
        fn report(&mut self, _: Vec<SpanRecord>) {}
    }
    #[inline(never)]
    fn timed() {
        let _span = LocalSpan::enter_with_local_parent("timed");
        black_box(());
    }
    fastrace::set_reporter(Discard, fastrace::collector::Config::default());
    Box::new(|| {
        let root = Span::root("outer", SpanContext::random());
        let _parent = root.set_local_parent();
        time(BATCH, |_| timed())
    })
}

fn tracing<'a>() -> Case<'a> {
    struct Empty;
    impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Empty {}
    #[inline(never)]
    fn timed() {
        let _span = tracing::info_span!("timed").entered();
        black_box(());
    }
    let subscriber = tracing_subscriber::registry().with(Empty);
    tracing::subscriber::set_global_default(subscriber).expect("it is set once");
    calling(timed)
}

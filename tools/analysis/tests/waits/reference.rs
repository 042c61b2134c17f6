//! Traces in the formats of Score-P and TAU, against a plain count over all their events in memory.

use std::collections::HashMap;

use tau_analysis::waits::{Kind, Options};
use tau_model::EventKind::{Enter, Recv, Send};
use tau_testkit::{fixtures, shared};
use tau_trace::Events;

/// The number of messages, and the time from each receive's call to a later send.
fn late_senders(trace: tau_model::Trace) -> (u64, u64) {
    let (mut sends, mut calls) = (HashMap::<_, Vec<u64>>::new(), HashMap::<_, Vec<u64>>::new());
    for (location, stream) in trace.run.locations.iter().zip(trace.streams) {
        let (node, mut entered) = (location.id.node, 0);
        for event in Events::new(stream) {
            match event.kind {
                Enter(_) => entered = event.time,
                Send(m) => sends.entry((node, m.peer, m.tag)).or_default().push(event.time),
                Recv(m) => calls.entry((m.peer, node, m.tag)).or_default().push(entered),
                _ => {}
            }
        }
    }
    let pairs = sends.iter().flat_map(|(channel, times)| times.iter().zip(&calls[channel]));
    pairs.fold((0, 0), |(count, lost), (sent, called)| {
        (count + 1, lost + sent.saturating_sub(*called))
    })
}

#[test]
fn late_senders_agree_with_a_plain_count() {
    let ours = fixtures::exchange();
    let by_hand = (2_500_110 - 30 + 64_000_020 - 2_506_000) * 1000;
    assert_eq!(late_senders(tau_trace::open(ours.path()).unwrap()), (2, by_hand));
    let others = ["otf2/ping-pong-otf2", "otf2/ping-pong-otf2-papi", "traces/mpi4"];
    let others = others.iter().filter_map(|name| shared(&format!("reference/{name}")));
    for folder in others.chain([ours.path().to_owned()]) {
        let open = || tau_trace::open(&folder);
        let (messages, lost) = late_senders(open().unwrap());
        let waits = tau_analysis::waits::waits(&open, &Options::default(), &mut |_| {}).unwrap();
        let found = waits.places.iter().filter(|finding| finding.kind == Kind::LateSender);
        assert_eq!(
            (waits.overview.messages, found.map(|f| f.lost).sum()),
            (messages, lost),
            "{folder:?}"
        );
        assert!(messages > 0 && lost > 0 && waits.overview.unmatched_sends == 0);

        let path = tau_analysis::waits::critical_path(&open, &Options::default(), &[]).unwrap();
        assert_eq!(path.functions.iter().map(|row| row.on_path).sum::<u64>(), path.overview.wall);
        assert!(path.segments.len() > 1);
    }
}

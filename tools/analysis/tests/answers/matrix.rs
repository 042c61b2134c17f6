use tau_analysis::matrix::{Communication, Matrix, Pair, matrix};
use tau_model::{Traffic, ValueStats};
use tau_render::matrix::Quantity;

use crate::job::*;

fn of(job: &Job, nodes: &str) -> tau_analysis::Result<Communication> {
    matrix(&mut job.reader(), nodes.parse().ok())
}

/// Each rank sends the next one 10 messages of 1 KiB, under each of two tags.
fn ring(ranks: u32) -> Job {
    let mut job = Job::ranks(ranks, |_| vec![("f", 1, S)]);
    for (rank, profile) in (0..ranks).zip(&mut job.0.locations) {
        let (next, previous) = ((rank + 1) % ranks, (rank + ranks - 1) % ranks);
        for tag in [Some(1), None] {
            profile.traffic.extend([
                Traffic { peer: next, tag, sent: 10, sent_bytes: 10240, ..Traffic::default() },
                Traffic {
                    peer: previous,
                    tag,
                    received: 10,
                    received_bytes: 10240,
                    ..Traffic::default()
                },
            ]);
        }
    }
    job
}

#[test]
fn each_message_counts_once() {
    let answer = of(&ring(3), "").unwrap();
    assert_has(
        &text(|out| tau_render::matrix::write_text(&answer, out, Quantity::Bytes, None)),
        &[
            "60 messages, 60.0 KiB",
            "from \\ to 0 1 2\n0 . 20.0 KiB .\n1 . . 20.0 KiB\n2 20.0 KiB . .\n",
        ],
    );
}

#[test]
fn a_silent_rank_is_seen_by_its_peers_and_unreceived_messages_show() {
    let mut job = ring(3);
    job.0.locations[1].traffic.clear();
    job.0.locations[2].traffic[0].sent += 1;
    let answer = of(&job, "").unwrap();
    let pairs: Vec<_> = answer.pairs.iter().map(|pair| (pair.messages, pair.received)).collect();
    assert_eq!(pairs, [(20, None), (20, Some(20)), (21, Some(20))]);
    assert_has(
        &text(|out| tau_render::matrix::write_text(&answer, out, Quantity::Messages, None)),
        &["2 -> 0: 21 sent, 20 received"],
    );
}

#[test]
fn many_ranks_share_cells() {
    let all = of(&ring(64), "").unwrap();
    assert_has(
        &text(|out| tau_render::matrix::write_text(&all, out, Quantity::Messages, None)),
        &["\n0-3 60 20 . ."],
    );
    assert_eq!(of(&ring(64), "4-6").unwrap().messages, 40);
    assert_has(&of(&ring(64), "4,6").unwrap_err().to_string(), &["among ranks 4,6"]);
}

#[test]
fn taus_events_stand_in_without_their_contexts() {
    let mut job = Job::ranks(2, |_| vec![("f", 1, S)]);
    let sizes = ValueStats { count: 3, mean: 100.0 / 3.0, ..ValueStats::default() };
    for name in ["to node 1", "to node 1 : main => MPI_Send()", "to all nodes"] {
        let event = job.0.run.intern_value(&format!("Message size sent {name}"));
        job.0.locations[0].values.push((event, sizes));
    }
    assert_eq!(
        of(&job, "").unwrap().pairs,
        [Pair { from: 0, to: 1, messages: 3, bytes: 100, received: None }]
    );
}

#[test]
fn a_limit_joins_neighbouring_ranks_and_loses_no_message() {
    let answer = Matrix::limited_to(10).read(&mut ring(16).reader()).unwrap();
    assert_eq!((answer.block, answer.pairs.len(), answer.messages), (4, 8, 320));
    let cells = answer.pairs.iter().map(|pair| (pair.from, pair.to, pair.messages));
    assert_eq!(Vec::from_iter(cells.take(3)), [(0, 0, 60), (0, 4, 20), (4, 4, 60)]);
}

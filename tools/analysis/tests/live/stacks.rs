use tau_model::*;

const SECOND: u64 = 1_000_000_000;
const ALLREDUCE: Option<Pending> = Some(Pending::Collective { communicator: 0 });

/// A job of running ranks, each with these open timers below `main`, this pending call, and so many
/// collectives entered.
fn job(ranks: impl IntoIterator<Item = (&'static str, Option<Pending>, u64)>) -> Profile {
    let mut job = Profile { run: Run::new("job", vec![Metric::time()]), locations: Vec::new() };
    for (node, (timers, pending, collectives)) in (0..).zip(ranks) {
        let (location, state) = (node as usize, ProcessState::Running);
        job.run.processes.push(Process {
            node,
            state,
            last_seen: 9 * SECOND,
            ..Process::default()
        });
        let id = LocationId { node, ..LocationId::default() };
        job.run.locations.push(Location { id, process: location, ..Location::default() });
        let names = [ROOT_NAME, "main"].into_iter().chain(timers.split(' '));
        let frame =
            |name| OpenFrame { region: job.run.intern_region(Region::named(name)), open_for: 5e9 };
        job.locations.push(LocationProfile {
            location,
            stack: names.map(frame).collect(),
            pending,
            collectives: vec![(0, collectives)],
            last_event: 4 * SECOND,
            ..LocationProfile::default()
        });
    }
    let members = (0..job.locations.len() as u32).collect();
    job.run.communicators.push(Communicator { name: "MPI_COMM_WORLD".into(), members });
    job
}

fn receive(peer: u32) -> Option<Pending> {
    Some(Pending::Receive { peer: Some(peer), tag: Some(7) })
}

fn text(job: Profile) -> String {
    let mut text = Vec::new();
    let stacks = tau_analysis::live::stacks::stacks(&mut job.into_reader(), None);
    tau_render::stacks::write_text(&stacks, &mut text, None).unwrap();
    String::from_utf8(text).unwrap()
}

fn advice(job: Profile) -> String {
    let text = text(job);
    text.find("Look at").map_or("", |start| &text[start..]).trim().replace('\n', " ")
}

#[test]
fn the_rank_that_waits_for_a_message_that_was_never_sent_stands_out() {
    let mut job = job((0..64).map(|rank| match rank {
        37 => ("exchange MPI_Recv", receive(36), 9113),
        _ => ("dot MPI_Allreduce", ALLREDUCE, 9114),
    }));
    let traffic = Traffic { tag: Some(7), ..Traffic::default() };
    job.locations[36].traffic.push(Traffic { peer: 37, sent: 4556, ..traffic });
    job.locations[37].traffic.push(Traffic { peer: 36, received: 4556, ..traffic });
    let five = tau_text::time(5e9);
    let expected = format!(
        "Running: ranks 0-63. No timer has started or stopped on any rank for {five}.

        63 ranks [0-36,38-63]
        {five}  main
        {five}  dot
        {five}  MPI_Allreduce
        collective no. 9,114 on WORLD

        1 rank [37]
        {five}  main
        {five}  exchange
        {five}  MPI_Recv
        from 36, tag 7

        Look at rank 37 first.
        Collective no. 9,114 on WORLD lacks rank 37.
        Rank 36 has sent 4,556 messages with tag 7 to rank 37, which is waiting for number 4,557."
    );
    let lines = |text: &str| text.lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>();
    assert_eq!(lines(&text(job)), lines(&expected));
}

#[test]
fn a_chain_of_waits_leads_to_the_rank_that_waits_for_nobody() {
    let ranks = [("MPI_Barrier", ALLREDUCE, 2), ("MPI_Recv", receive(2), 1), ("spin", None, 1)];
    assert_eq!(
        advice(job(ranks)),
        "Look at rank 2 first. Collective no. 2 on WORLD lacks ranks 1-2. \
         Rank 2 is waited for, and is in no communication itself."
    );
    for (state, fate) in
        [(ProcessState::Finished, "has exited."), (ProcessState::Unfinished, "no longer runs.")]
    {
        let mut job = job(ranks);
        job.run.processes[2].state = state;
        assert!(advice(job).ends_with(fate));
    }
}

#[test]
fn ranks_that_wait_for_each_other_are_told_from_those_that_wait_for_them() {
    let mut job = job([3, 2, 3, 1].map(|peer| ("MPI_Recv", receive(peer), 0)));
    assert!(advice(job.clone()).starts_with("Look at ranks 1-3 first. They wait in a circle."));
    assert!(text(job.clone()).contains("rank 1: from 2, tag 7"));
    job.locations[2].traffic.push(Traffic { peer: 1, tag: Some(7), sent: 1, ..Traffic::default() });
    assert_eq!(advice(job), "", "a message is on its way");
}

#[test]
fn of_the_ranks_that_a_collective_lacks_those_at_the_end_of_the_waits_come_first() {
    let send = |peer| ("MPI_Ssend", Some(Pending::Send { peer, tag: 5 }), 1);
    let any = ("MPI_Wait", Some(Pending::Receive { peer: None, tag: Some(9) }), 1);
    let barrier = ("MPI_Barrier", ALLREDUCE, 2);
    assert_eq!(
        advice(job([send(1), ("MPI_Recv", receive(2), 1), any, barrier])),
        "Look at rank 2 first. Collective no. 2 on WORLD lacks ranks 0-2. \
         Rank 2 is waiting for a message with tag 9 from any rank."
    );
    assert_eq!(
        advice(job([send(1), send(0), send(0), barrier])),
        "Look at ranks 0-1 first. Collective no. 2 on WORLD lacks ranks 0-2. They wait in a circle. \
         Rank 0 is sending to rank 1, which has received 0 messages with tag 5 from it. \
         Rank 1 is sending to rank 0, which has received 0 messages with tag 5 from it."
    );
}

#[test]
fn tags_that_were_not_counted_apart_get_no_count() {
    let mut job = job([("MPI_Barrier", ALLREDUCE, 2), ("MPI_Recv", receive(0), 1)]);
    job.locations[0].traffic.push(Traffic { peer: 1, sent: 9, ..Traffic::default() });
    job.locations[1].traffic.push(Traffic { peer: 0, received: 9, ..Traffic::default() });
    let end = "Rank 0 has sent 9 messages to rank 1, which is waiting for number 10.";
    assert!(advice(job).ends_with(end));
}

#[test]
fn without_messages_only_a_small_minority_is_pointed_out() {
    let ranks = |odd| job((0..8).map(|rank| (if rank < odd { "io" } else { "step" }, None, 0)));
    assert_eq!(advice(ranks(1)), "Look at rank 0 first. The other 7 ranks are all at one place.");
    assert_eq!(advice(ranks(0)), "");
    assert_eq!(advice(ranks(4)), "");
}

#[test]
fn a_missing_rank_is_named_even_if_nobody_waits_for_it() {
    let mut job = job([("spin", None, 0)]);
    job.run.expected_nodes = Some(2);
    assert!(text(job).starts_with("Running: rank 0. No record at all: rank 1."));
}

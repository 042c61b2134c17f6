//! What communicators cost, in the run and in calls of the library.

#[path = "../../src/translation.rs"]
mod translation;

use tau_testkit::mpi::{Job, Mpi};
use tau_testkit::stdout_of;

use crate::recording::{Recording, preloaded, program};

/// Translates `members` as Open MPI would, and returns how many ranks it compared or copied.
fn cost_of_translating(members: &[i32], world_size: i32) -> u64 {
    let mut cost = 0;
    let found = translation::world_ranks(members.len() as i32, world_size, |some, among| {
        cost += among.map_or(0, <[i32]>::len) as u64;
        let translate = |member: i32| {
            let rank = members[member as usize];
            let index = match among {
                Some(among) => among.iter().position(|&it| it == rank).map(|index| index as i32),
                None => (rank >= 0).then_some(rank),
            };
            cost += index.unwrap_or(among.map_or(world_size, |it| it.len() as i32)) as u64 + 1;
            index.unwrap_or(-1)
        };
        Some(some.map(translate).collect())
    });
    assert_eq!(found.as_deref(), Some(members));
    cost
}

#[test]
fn members_in_the_worlds_order_are_found_in_linear_time() {
    const RANKS: i32 = 1 << 16;
    let scattered = |rank: &i32| tau_system::Fnv::of(rank) >> 20 & 15 == 0;
    for members in [
        Vec::from_iter(0..RANKS),
        Vec::from_iter((0..RANKS).rev()),
        Vec::from_iter((1..RANKS).step_by(2)),
        Vec::from_iter((RANKS / 2..RANKS).chain(0..RANKS / 2)),
        Vec::from_iter((0..RANKS).filter(|rank| rank % 128 >= 100)),
        Vec::from_iter((0..RANKS).filter(scattered)),
    ] {
        // Translating them all at once would compare each with half of the world.
        let cost = cost_of_translating(&members, RANKS);
        assert!(cost < 64 * RANKS as u64, "{cost} for {:?}", &members[..40]);
    }
}

#[test]
fn members_in_any_order_and_of_other_jobs_are_found() {
    let shuffled = Vec::from_iter((0..1009).map(|index| index * index % 1009 * index % 1009 - 1));
    cost_of_translating(&shuffled, 1009);
    cost_of_translating(&[-1, -1, -1, -1, 0, 1, 2, -1, 3], 4);
    cost_of_translating(&[], 4);
}

#[test]
fn freed_communicators_stop_adding_to_the_run_and_ranks_still_agree_on_them() {
    for mpi in Mpi::all().filter(Mpi::is_open_mpi) {
        let run = |ranks, arguments: &[&str]| {
            let job = Job::new(&mpi);
            let program = job.compile(&program("communicators.c"), &[]);
            let mut launch = job.launch(ranks);
            stdout_of(launch.args(preloaded(&program)).args(arguments).env("TAU_TRACE", "1"));
            Recording::of(job)
        };
        let many = run(1, &["10000"]);
        let defined = many.profile.run.communicators.len();
        assert!(defined < 1200 && many.problems().is_empty(), "{defined} {}", many.problems());

        let (_, tally) = run(2, &["100", "pair"]).events();
        assert_eq!((tally.messages, tally.incomplete_collectives), (200, 0));
        assert_eq!(tally.collectives, 1 + 4 * 100 + 1);
    }
}

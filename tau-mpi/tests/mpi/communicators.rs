//! What communicators cost, in the run and in calls of the library.

#[path = "../../src/translation.rs"]
mod translation;

use tau_testkit::mpi::{Job, Mpi};
use tau_testkit::stdout_of;

use crate::recording::{Recording, preloaded, program};

/// Translates `members` as Open MPI would, and returns how many ranks it compared or copied, and
/// whether it went on to the end.
fn cost_of_translating(members: &[i32], world_size: i32) -> (u64, bool) {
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
    assert!(found.as_deref().is_none_or(|found| found == members));
    (cost, found.is_some())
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
        let (cost, is_listed) = cost_of_translating(&members, RANKS);
        assert!(is_listed && cost < 64 * RANKS as u64, "{cost} for {:?}", &members[..40]);
    }
}

#[test]
fn few_members_are_found_in_any_order_and_of_other_jobs() {
    let shuffled = Vec::from_iter((0..200).map(|index| index * index % 1009 * index % 1009 - 1));
    for (members, world_size) in
        [(&*shuffled, 1009), (&[-1, -1, -1, -1, 0, 1, 2, -1, 3], 4), (&[], 4)]
    {
        assert!(cost_of_translating(members, world_size).1);
    }
}

#[test]
fn a_large_shuffled_communicator_costs_linear_time_and_its_ranks_agree_on_it() {
    const RANKS: u64 = 20_011;
    let (folder, source) = (tau_testkit::scratch(), program("shuffled.c"));
    let run = |program: &str| tau_testkit::command(program, folder.path());
    stdout_of(run("cc").arg(&source).args([
        "-DLIBRARY",
        "-O2",
        "-shared",
        "-fPIC",
        "-o",
        "libmpi.so",
    ]));
    stdout_of(run("cc").arg(&source).arg("./libmpi.so"));
    // These are the world ranks of its ranks 30, 31 and 32, each of which sends to the next.
    let [first, second, third] = [30, 31, 32].map(|rank: u64| (rank.pow(7) % RANKS) as u32);
    for rank in [third, first, second] {
        let words = preloaded("./a.out".as_ref());
        let mut process = run(&words[0]);
        process.args(&words[1..]).env("PMI_RANK", rank.to_string()).env("TAU_RUN_ID", "job");
        let compared: u64 = stdout_of(process.env("TAU_GROUPS", "message")).trim().parse().unwrap();
        assert!(compared < 300 * RANKS, "{compared}");
    }
    let profile = Recording::read(&tau_model::runfile::find_run(folder.path()).unwrap());
    let members = Vec::from_iter(profile.run.communicators.iter().map(|it| &it.members[..]));
    assert!(members.contains(&&[first, second, third][..]), "{}", members.len());
    let of_first =
        profile.locations.iter().find(|it| profile.run.process_of(it.location).node == first);
    assert_eq!(of_first.unwrap().traffic[0].peer, second);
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

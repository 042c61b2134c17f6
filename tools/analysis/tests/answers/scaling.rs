use tau_analysis::scaling::{Options, Reason, Scaling, scaling};

use crate::job::*;

fn of(jobs: impl IntoIterator<Item = Job>, options: &Options) -> tau_analysis::Result<Scaling> {
    scaling(&jobs.into_iter().map(|job| job.measured()).collect::<Vec<_>>(), options)
}

fn losses(answer: &Scaling) -> Vec<(String, Reason, f64)> {
    answer.losses.iter().map(|loss| (loss.path.join(" > "), loss.reason, loss.lost / S)).collect()
}

/// A main thread reads for 2 s, and then waits for its workers to share 16 s.
fn amdahl(workers: u32) -> Job {
    let each = 16.0 * S / f64::from(workers);
    Job::threads(workers + 1, |thread| match thread {
        0 => vec![("main", 1, each), ("main > read", 1, 2.0 * S)],
        _ => vec![("cell", (1600 / workers).into(), each)],
    })
}

#[test]
fn a_serial_part_is_what_stops_scaling() {
    let answer = of([8, 1, 2].map(amdahl), &Options::default()).unwrap();
    assert_eq!(losses(&answer), [("main > read".to_owned(), Reason::Serial, 1.75)]);
    assert_has(
        &text(|out| tau_render::scaling::write_text(&answer, out, None)),
        &[
            "1 18.0 s 1.00 100.0% 88.9/s job\n2 10.0 s 1.80 90.0% 160/s job\n8 4.00 s 4.50 56.3% 400/s job\n",
            "Throughput counts calls of cell.",
            "1.75 s 43.8% 2.00 s 2.00 s serial main > read",
        ],
    );
}

#[test]
fn one_path_to_a_function_can_scale_while_another_does_not() {
    let job = |ranks: u32| {
        let n = f64::from(ranks);
        Job::ranks(ranks, |rank| {
            let lumpy = if ranks == 1 {
                8.0
            } else if rank == 0 {
                5.0
            } else {
                1.0
            };
            vec![
                ("solve > sort", 1, 8.0 * S / n),
                ("setup > sort", 1, 2.0 * S),
                ("refine", 1, lumpy * S),
                ("MPI_Allreduce()", 1, if rank == 0 { 0.0 } else { 4.0 * S }),
            ]
        })
    };
    let expected = [
        ("refine".to_owned(), Reason::Uneven, 3.0),
        ("setup > sort".to_owned(), Reason::Grows, 1.5),
        ("MPI_Allreduce()".to_owned(), Reason::Waiting, 4.0),
    ];
    assert_eq!(losses(&of([1, 4].map(job), &Options::default()).unwrap()), expected);
    let flat = of([job(1).flat(), job(4).flat()], &Options::default()).unwrap();
    assert_eq!(losses(&flat)[1], ("sort".to_owned(), Reason::Grows, 1.5));
}

#[test]
fn a_growing_problem_is_measured_by_its_work() {
    let job = |ranks| {
        Job::ranks(ranks, |_| vec![("event", 100, if ranks == 2 { 4.0 * S } else { 5.0 * S })])
    };
    let weak = Options { weak: true, ..Options::default() };
    for options in [weak, Options { unit: Some("event".into()), ..Options::default() }] {
        let answer = of([2, 8].map(job), &options).unwrap();
        assert_near(answer.points[1].efficiency, 0.8);
        assert_near(answer.points[1].throughput, 160.0);
        assert_eq!(losses(&answer), [("event".to_owned(), Reason::Grows, 1.0)]);
    }
}

#[test]
fn the_median_stands_for_repeated_runs_and_counts_can_be_given() {
    let jobs = || [9.0, 4.0, 5.0, 90.0].map(|time| Job::single(&[("f", 1, time * S)]));
    assert_has(&of(jobs(), &Options::default()).unwrap_err().to_string(), &["--workers"]);
    let answer = of(jobs(), &Options { workers: vec![1, 2, 2, 2], ..Options::default() }).unwrap();
    assert_eq!((answer.points[1].runs, answer.points[1].wall), (3, 5.0 * S));
}

#[test]
fn workers_are_counted_though_each_ran_other_tasks() {
    const TASKS: [&str; 4] = ["task > read", "task > fit", "task > cluster", "task > write"];
    let job = |workers: u32| {
        Job::threads(workers + 2, |thread| match thread.checked_sub(2) {
            None => vec![(if thread == 0 { "wait" } else { "log" }, 1, 0.1 * S)],
            Some(worker) => {
                let own = TASKS.iter().skip(worker as usize).step_by(workers as usize);
                own.map(|&task| (task, 1, S)).chain([("task", 1, MS)]).collect()
            }
        })
    };
    let answer = of([1, 2, 4].map(job), &Options::default()).unwrap();
    assert_eq!(Vec::from_iter(answer.points.iter().map(|point| point.workers)), [1, 2, 4]);
}

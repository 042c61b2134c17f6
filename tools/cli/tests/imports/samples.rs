//! TAU's rows of samples become functions under their timers.

use fastrand::Rng;
use tau_model::{Count, Profile};

use crate::{paths, read};

const ROOT: &str = ".TAU application";

/// A row of a timer, with its calls, calls made, and exclusive and inclusive time.
fn timer(name: &str, figures: [u32; 4]) -> String {
    format!("\"{name}\" {} 0 GROUP=\"TAU_USER\"\n", figures.map(|it| it.to_string()).join(" "))
}

/// TAU's three rows for samples of 10 us each.
fn sample(path: &str, function: &str, count: u32) -> String {
    let (timer, time) = (path.rsplit(" => ").next().unwrap(), 10 * count);
    let context = format!("{path}  => [CONTEXT] {timer}");
    format!(
        "\"{context}\" {count} 0 0 {time} 0 GROUP=\"TAU_SAMPLE_CONTEXT|TAU_CALLPATH\"\n\
         \"[SAMPLE] {function}\" {count} 0 {time} {time} 0 GROUP=\"TAU_SAMPLE\"\n\
         \"{context}  => [SAMPLE] {function}\" {count} 0 {time} {time} 0 GROUP=\"TAU_SAMPLE|TAU_CALLPATH\"\n"
    )
}

fn profile(name: &str, rows: &[String]) -> Profile {
    let (rows, columns) = (rows.concat(), "# Name Calls Subrs Excl Incl ProfileCalls");
    let head = format!("{} templated_functions_MULTI_TIME\n{columns}", rows.lines().count());
    read(name, format!("{head}\n{rows}0 aggregates\n0 userevents\n"))
}

fn exclusive(profile: &Profile) -> Vec<(&str, f64)> {
    let rows = profile.locations[0].rows.iter();
    let name = |region| &*profile.run.region(region).name;
    rows.map(|row| (name(row.region), (row.totals.measures[0].exclusive / 1e3).round())).collect()
}

#[test]
fn a_functions_lines_make_one_row_at_the_hottest() {
    let rows = [
        timer(ROOT, [1, 0, 1000, 1000]),
        sample(ROOT, "dot [{a.c} {4}]", 10),
        sample(ROOT, "dot [{a.c} {9}]", 60),
        sample(ROOT, "UNRESOLVED /lib/libm.so.6 ADDR 0x12", 20),
    ];
    let profile = profile("profile.0.0.0", &rows);
    assert_eq!(exclusive(&profile), [(ROOT, 100.0), ("dot", 700.0), ("[libm.so.6]", 200.0)]);
    let (thread, run) = (&profile.locations[0], &profile.run);
    let dot = run.region(thread.rows[1].region);
    assert_eq!((&*dot.file, dot.line, dot.count, thread.samples), ("a.c", 9, Count::Unknown, 90));
    assert_eq!(paths(run, thread)[1], ("dot".to_owned(), 0, 700.0));
    assert!(thread.rows[1].totals.measures.variance(0) > 0.0 && run.problems.is_empty());
}

#[test]
fn waiting_idle_and_a_timers_own_samples_stay_where_they_are() {
    let rows = [
        timer(ROOT, [1, 2, 500, 1000]),
        timer("MPI_Recv()", [1, 0, 300, 300]),
        timer("STEP [{a.f90} {1,1}-{9,1}]", [1, 0, 200, 200]),
        sample(ROOT, "UNRESOLVED /lib/libgomp.so.1", 30),
        sample(ROOT, "work [{a.c} {1}]", 10),
        sample("MPI_Recv()", "poll_queue [{mpi.c} {5}]", 30),
        sample("STEP [{a.f90} {1,1}-{9,1}]", "step_ [{a.f90} {3}]", 20),
    ];
    let expected = [(ROOT, 400.0), ("MPI_Recv()", 300.0), ("STEP", 200.0), ("work", 100.0)];
    assert_eq!(exclusive(&profile("profile.0.0.1", &rows)), expected);
}

#[test]
fn samples_never_change_the_sum_of_the_rows_or_of_the_tree() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let [own, a, b] = [(); 3].map(|()| random.u32(1..500));
        let (outer, inner) = (format!("{ROOT} => a"), format!("{ROOT} => a => b"));
        let mut rows = vec![timer(ROOT, [1, 1, own, own + a + b])];
        rows.extend(["a", &outer].map(|name| timer(name, [1, 1, a, a + b])));
        rows.extend(["b", &inner].map(|name| timer(name, [1, 0, b, b])));
        for line in 0..random.u32(1..9) {
            let function = format!("f{} [{{a.c}} {{{line}}}]", random.u32(..3));
            let path = random.choice([ROOT, &outer, &inner]).unwrap();
            rows.push(sample(path, &function, random.u32(1..40)));
        }
        let profile = profile("profile.0.0.0", &rows);
        let (thread, whole) = (&profile.locations[0], f64::from(own + a + b) * 1e3);
        let flat: f64 = thread.rows.iter().map(|row| row.totals.measures[0].exclusive).sum();
        for sum in [flat, thread.tree[0].totals.measures[0].inclusive] {
            assert!((sum - whole).abs() < 1e-3, "seed {seed}: {sum} is not {whole}");
        }
        assert!(thread.tree.len() > 3, "seed {seed}");
    }
}

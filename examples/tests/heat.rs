//! The README's main job: the heat example under `--profile io+field`, read by `pprof -t`.

use tau_testkit::{binary, command, scratch, stdout_of};

#[test]
fn pprof_shows_exact_counts_for_each_instantiation_of_the_selected_groups() {
    let folder = scratch();
    let heat = |flags: &[&str]| {
        let mut heat = command(env!("CARGO_BIN_EXE_heat"), folder.path());
        stdout_of(heat.args(flags).args(["--steps=7", "--size=6", "--checkpoint-every=3"]))
    };
    let calls = |name: &str| {
        let table = stdout_of(command(binary("pprof"), folder.path()).args(["-t", "-s"]));
        let row = table.lines().find(|line| line.trim_end().ends_with(&format!(" {name}")))?;
        row.split_whitespace().nth(3)?.parse::<u32>().ok()
    };
    let result = heat(&[]);
    assert_eq!(heat(&["--profile", "io+field"]), result);
    assert_eq!(calls("heat::field::Field<f64, 3>::laplacian_of_row"), Some(7 * 4 * 4));
    assert_eq!(calls("heat::field::Field<f32, 2>::laplacian_of_row"), Some(7 * 34));
    assert_eq!(calls("heat::checkpoint::write<f64, 3>"), Some(3));
    assert_eq!((calls("heat::main"), calls("A=((B+C)+D)")), (Some(1), None));

    assert_eq!(heat(&["--profile=a+p"]), result);
    assert_eq!((calls("A=((B+C)+D)"), calls("A=(B-C)")), (Some(2 * 7), Some(2 * 3)));
    assert_eq!(calls("((B+C)+D)"), Some(7 * (16 + 34)));
}

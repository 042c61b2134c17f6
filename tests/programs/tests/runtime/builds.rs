//! Optimised builds of a small workspace, with profiling off and on.

use std::fs;

use tau_testkit::{stdout_of, workspace};

use crate::*;

/// A copy of the fixture, with the source lines that `keep` rejects left blank.
fn fixture(name: &str, keep: fn(&str) -> bool) -> PathBuf {
    let from = workspace().join("tests/programs/fixtures/release");
    let to = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let runtime = workspace().join("tau-core").display().to_string();
    for file in [
        "Cargo.toml",
        "app/Cargo.toml",
        "app/src/main.rs",
        "shapes/Cargo.toml",
        "shapes/src/lib.rs",
    ] {
        let text =
            fs::read_to_string(from.join(file)).unwrap().replace("../../../../tau-core", &runtime);
        let lines =
            text.lines().map(|line| if file.ends_with(".toml") || keep(line) { line } else { "" });
        fs::create_dir_all(to.join(file).parent().unwrap()).unwrap();
        fs::write(to.join(file), lines.collect::<Vec<_>>().join("\n")).unwrap();
    }
    to
}

fn cargo(folder: &Path, arguments: &str) -> String {
    let mut cargo = tau_testkit::command(env!("CARGO"), folder);
    stdout_of(cargo.args(arguments.split(' ')).env_remove("CARGO_TARGET_DIR"))
}

#[test]
fn compiled_out_it_is_the_same_machine_code_with_no_other_crate() {
    let Some(objcopy) = tau_testkit::tool("objcopy") else { return };
    let machine_code = |keep| {
        let folder = fixture("off", keep);
        cargo(&folder, "build --release");
        let mut objcopy = tau_testkit::command(&objcopy, &folder);
        stdout_of(objcopy.args(["-O", "binary", "-j", ".text", "target/release/app", "text"]));
        (fs::read(folder.join("text")).unwrap(), folder)
    };
    let (plain, _) = machine_code(|line| !line.contains("tau::"));
    let (instrumented, folder) = machine_code(|_| true);
    assert!(plain.len() > 10_000 && instrumented == plain);
    let tree = cargo(&folder, "tree -p app --prefix none --edges normal,build");
    let mut crates: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    crates.sort_unstable();
    crates.dedup();
    assert_eq!(crates, ["app", "shapes", "tau-macros", "tau-profiler"]);
}

#[test]
fn under_lto_instantiations_keep_their_rows_and_a_pair_its_instruction_count() {
    let folder = fixture("on", |_| true);
    cargo(&folder, "build --release -p app --features tau/enable");
    let (app, out) = (folder.join("target/release/app"), tau_testkit::scratch());
    stdout_of(tau_testkit::command(&app, out.path()).env("TAU_GROUPS", "field"));
    let build =
        |profile: Profile| profile.run.processes[0].metadata("Cargo Profile").map(String::from);
    assert_eq!(build(read(out.path())).as_deref(), Some("release"));
    let rows = rows(&read(out.path())).into_iter().filter(|(name, _)| name.contains("shapes::"));
    assert_eq!(
        rows.map(|(name, row)| format!("{name} {}", row.calls)).collect::<Vec<_>>(),
        [
            "<app::Disc as shapes::Shape>::describe 1",
            "<app::Square as shapes::Shape>::describe 2",
            "shapes::Field<f64, 3>::fill 3",
            "shapes::Field<i32, 2>::fill 2",
            "shapes::Field<u32, 2>::fill 1",
            "shapes::show<i32> 1",
            "shapes::show<u32> 2",
        ]
    );

    arithmetic_stays_inside_its_timer(&app);

    let Some(valgrind) = tau_testkit::tool("valgrind") else { return };
    let measure = |groups: &str, pairs: u64| {
        let mut command = tau_testkit::command(&valgrind, out.path());
        command.args(["--tool=cachegrind", "--cache-sim=no", "--trace-syscalls=yes"]).arg(&app);
        let log = command.arg(pairs.to_string()).env("TAU_GROUPS", groups).output().unwrap().stderr;
        let log = String::from_utf8_lossy(&log).replace(',', "");
        let instructions = log.split("refs:").nth(1).unwrap().split_whitespace().next().unwrap();
        (instructions.parse::<u64>().unwrap(), log.matches("SYSCALL[").count())
    };
    let (few, many, none) =
        (measure("user", 1000), measure("user", 1_001_000), measure("io", 1_001_000));
    if read(out.path()).run.processes[0].metadata("Clock") != Some("cycle counter, fenced") {
        return tau_testkit::skip("the cycle counter cannot be trusted here");
    }
    // The first few slow calls get room in the run file.
    assert!(few.1 > 0 && many.1 <= few.1 + 100, "warm pairs make no system call");
    assert!((10..=110).contains(&((many.0 - none.0) / 1_000_000)), "{many:?} against {none:?}");
}

/// The three functions do the same work.
fn arithmetic_stays_inside_its_timer(app: &Path) {
    let out = tau_testkit::scratch();
    stdout_of(tau_testkit::command(app, out.path()).args(["0", "mix"]).env("TAU_GROUPS", "field"));
    let rows = rows(&read(out.path()));
    let time = |name: &str| rows[&format!("app::{name}")].measures[0].inclusive;
    for name in ["returned", "written", "awaited"] {
        assert!(time(name) > 0.15 * time("mixing"), "{name} in {rows:#?}");
    }
}

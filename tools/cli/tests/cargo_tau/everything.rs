//! One workspace with everything in it. The steps share it, and so its builds.

use std::fs;

use tau_testkit::stdout_of;

use crate::project::{Project, calls, latest_run, paths_to};

pub const FILES: &str = include_str!("projects/everything.txt");
const RUN: &str = "run --features extra";
const STEP: &str = "<app::solver::Grid<f64> as app::solver::Step>::step";

#[test]
fn a_workspace_is_profiled_without_edits() {
    let Some(_) = tau_testkit::tool("git") else { return };
    let project = Project::new(FILES);
    stdout_of(&mut project.command(env!("CARGO"), "generate-lockfile"));
    project.commit();

    the_first_run_is_exact(&project);
    the_second_builds_nothing_and_takes_groups(&project);
    a_panic_names_the_real_file(&project);
    the_browsers_show_the_run(&project);
    refining_leaves_out_the_probes_that_cost_most(&project);
    a_built_program_records_by_default(&project);
    tests_form_one_run(&project);
    ranks_form_one_traced_run(&project);
    loops_and_dependencies_can_be_timed(&project);
    assert_eq!(project.git("status --porcelain"), "");
    assert!(!project.folder.join("target/debug").exists(), "the usual builds are left alone");
    an_error_of_the_users_is_shown_as_it_is(&project);
}

fn the_first_run_is_exact(project: &Project) {
    let (stdout, stderr) = project.expect(&format!("{RUN} --locked -- --profile io --trace"), 0);
    let expected = "[\"--profile\", \"io\", \"--trace\"]\ntrue true 9 6\nfrom afar\ncrates/app/src/../elsewhere/odd.rs:3 8\n";
    assert_eq!(stdout, expected);
    for piece in [
        "crates/app/src/strict.rs is built as it is",
        "1 const fn, 1 inside macros, 1 excluded",
        "overhead",
        "Where the wall time went",
    ] {
        assert!(stderr.contains(piece), "no {piece:?} in {stderr}");
    }
    assert!(!stderr.contains("warning"), "{stderr}");
    assert_eq!(stderr.matches("is built as it is").count(), 1, "{stderr}");

    let profile = project.latest_run();
    let mut counted = calls(&profile);
    // A look may by chance find the worker there.
    counted.remove(tau_model::division::OUTSIDE_TIMERS);
    counted.retain(|name, _| {
        profile.run.regions.iter().any(|r| r.name == *name && r.role == tau_model::Role::Work)
    });
    let expected = [
        ("<app::solver::Grid<f32> as app::solver::Step>::step", 3),
        (STEP, 6),
        ("app::main", 1),
        ("app::odd::place", 1),
        ("app::shared::count", 1),
        ("app::solver::frequent", 300_000),
        ("app::solver::insisted", 9),
        ("app::solver::save", 1),
        ("app::solver::solve", 1),
        ("app::waits", 1),
        ("bare::sum", 9),
        ("by hand", 1),
        ("in a cell", 300_000),
        ("marked::Cell::visit", 300_000),
        ("marked::naps", 20),
        ("marked::twins", 1),
        ("marked::unmarked", 1),
        ("old::inner::parse", 1),
        ("old::run", 1),
        ("twin", 300_001),
    ];
    assert_eq!(counted, expected.into());
    assert!(paths_to(&profile, "app::solver::save")[0].contains(&"app::solver::solve"));
    assert_eq!(profile.run.processes.len(), 1, "the build script records nothing");
}

fn the_second_builds_nothing_and_takes_groups(project: &Project) {
    let (_, stderr) = project.expect(&format!("{RUN} --groups old+io+slover"), 0);
    assert_eq!(stderr.matches("`slover`").count(), 1, "{stderr}");
    assert!(!stderr.contains("Compiling"), "{stderr}");
    let profile = project.latest_run();
    let counted = calls(&profile);
    assert!(
        ["old::run", "old::inner::parse", "app::solver::save", "by hand"]
            .iter()
            .all(|name| counted[name] == 1)
    );
    assert!(!counted.contains_key("app::main") && !counted.contains_key("bare::sum"));
}

fn a_panic_names_the_real_file(project: &Project) {
    let (_, stderr) = project.expect(&format!("{RUN} -- --panic"), 101);
    let file = project.folder.with_file_name("other/far/src/lib.rs");
    assert!(stderr.contains(&format!("panicked at {}:2:5", file.display())), "{stderr}");
    assert_eq!(calls(&project.latest_run())["far::fail"], 1);
}

fn the_browsers_show_the_run(project: &Project) {
    project.expect(RUN, 0);
    let step = &project.json("browse generics step")["nodes"][0];
    assert_eq!(step["calls"], 9);
    let instantiations = step["children"].as_array().unwrap();
    assert!(instantiations.iter().any(|seen| seen["name"] == STEP && seen["calls"] == 6));

    let caller = &project.json("browse calls Grid::step")["nodes"][0]["children"][0];
    assert!(
        caller["name"] == "app::solver::solve"
            && caller["calls"] == 9
            && caller["guessed"] == false,
        "{caller}"
    );
    assert_eq!(
        project.json("browse files never")["nodes"][0]["children"][0]["children"][0]["never_ran"],
        true
    );
    assert!(project.json("browse types Step")["nodes"][0]["exclusive"].as_f64().unwrap() > 0.0);
}

fn refining_leaves_out_the_probes_that_cost_most(project: &Project) {
    // Timed, the frequent calls are far over the budget even if a busy machine lengthens the run.
    stdout_of(project.cargo_tau(RUN).env("TAU_THROTTLE", "0"));
    // The second time, the last profile has only samples of the function, if any.
    for _ in 0..2 {
        let (_, stderr) = project.expect(&format!("{RUN} --refine"), 0);
        assert!(!stderr.contains("warning"), "{stderr}");
        let profile = project.latest_run();
        let counted = calls(&profile);
        for name in ["app::solver::frequent", "marked::Cell::visit", "in a cell"] {
            assert!(!counted.contains_key(name), "{name}");
        }
        assert_eq!(["app::solver::solve", "by hand", "twin"].map(|name| counted[name]), [1; 3]);
        assert_eq!(counted["marked::naps"], 20);
    }
    assert_eq!(project.json("list frequent")["functions"][0]["skipped"], "refined");
}

fn a_built_program_records_by_default(project: &Project) {
    project.expect("build --features extra", 0);
    let elsewhere = tau_testkit::scratch();
    let program =
        || tau_testkit::command(project.folder.join("target/tau/debug/app"), elsewhere.path());
    stdout_of(program().env("TAU_PROFILE", "0"));
    assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
    stdout_of(&mut program());
    assert_eq!(calls(&latest_run(elsewhere.path()))["app::solver::frequent"], 300_000);
}

fn tests_form_one_run(project: &Project) {
    project.expect("test -p app -p bare --tests", 0);
    let profile = project.latest_run();
    assert_eq!(profile.run.processes.len(), 2);
    assert_eq!(calls(&profile)["bare::sum"], 2);
}

fn ranks_form_one_traced_run(project: &Project) {
    for rank in ["1", "0"] {
        let job = [("PMI_RANK", rank), ("PMI_SIZE", "2"), ("PMI_JOBID", "7")];
        stdout_of(project.cargo_tau(&format!("{RUN} --trace")).envs(job));
    }
    assert_eq!(calls(&project.latest_run())["app::main"], 2);
    stdout_of(&mut project.command(env!("CARGO_BIN_EXE_tau"), "critical-path"));
}

fn loops_and_dependencies_can_be_timed(project: &Project) {
    let (_, stderr) =
        project.expect(&format!("{RUN} --loops solve --loops waits --loops sovle --also itoa"), 0);
    assert!(
        stderr.contains("`sovle` matches no function") && !stderr.contains("warning"),
        "{stderr}"
    );
    let profile = project.latest_run();
    assert_eq!(
        paths_to(&profile, STEP)[0][..2],
        ["app::solver::solve [loop 27]", "app::solver::solve"]
    );
    let from_itoa = profile
        .run
        .regions
        .iter()
        .find(|region| region.groups.iter().any(|g| g == "itoa"))
        .unwrap();
    assert!(
        !from_itoa.file.contains("target") && fs::exists(&from_itoa.file).unwrap(),
        "{}",
        from_itoa.file
    );
}

fn an_error_of_the_users_is_shown_as_it_is(project: &Project) {
    project.write("//- ws/crates/app/elsewhere/odd.rs\npub fn place() -> String { black_box() }\n");
    let (_, stderr) = project.expect(RUN, 101);
    assert!(stderr.contains("elsewhere/odd.rs:1:28") && !stderr.contains("__tau"), "{stderr}");
}

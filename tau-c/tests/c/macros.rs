use tau_model::{Profile, Traffic, runfile};
use tau_testkit::{library, stdout_of};

use crate::work::Work;

const MAIN: &str = "main() int (int, char **)";

#[test]
fn a_program_for_tau_gets_a_row_for_each_instantiation() {
    let Some(_) = tau_testkit::tool("c++") else { return };
    for (switch, runtime) in [("-DPROFILING_ON", "libtau_c.a"), ("-DTRACING_ON", "libtau_c.so")] {
        let work = Work::new();
        stdout_of(work.compile("templates.cpp").arg(switch).arg(library(runtime)));
        work.run(&[]);
        assert_eq!(runfile::list_runs(work.folder()).len(), 0, "nothing asked for a recording");

        work.run(&["--profile"]);
        work.expect_paths(&[
            (MAIN, 1),
            (&format!("{MAIN} > main-loop"), 1),
            (&format!("{MAIN} > main-loop > Field::fill() Field<float, 2> (float)"), 3),
            (&format!("{MAIN} > main-loop > Field::fill() Field<double, 3> (double)"), 1),
            (&format!("{MAIN} > save() [with T = int]"), 1),
            (&format!("{MAIN} > save() [with T = char]"), 1),
        ]);
        let Profile { run, locations } = work.profile();
        let fill = run.regions.iter().find(|region| region.function == "Field::fill()").unwrap();
        assert_eq!((fill.groups.join(" "), fill.line), ("FIELD USER2".into(), 9));
        assert_eq!(run.processes[0].metadata("Exit Message"), Some("done"));
        assert!(work.folder().join("profile.3.0.0").exists());
        let is_size = |(name, _): &&(u32, _)| run.value_names[*name as usize] == "size";
        let (_, size) = locations[0].values.iter().find(is_size).unwrap();
        assert_eq!((size.count, size.min, size.max), (3, 1.0, 3.0));
        let (sent_bytes, received_bytes) = (100, 50);
        let traffic =
            Traffic { peer: 1, tag: Some(7), sent: 1, sent_bytes, received: 1, received_bytes };
        assert_eq!(locations[0].traffic, [traffic]);
    }
}

#[test]
fn groups_select_timers() {
    let Some(_) = tau_testkit::tool("c++") else { return };
    let work = Work::new();
    stdout_of(work.compile("templates.cpp").arg("-DPROFILING_ON").arg(library("libtau_c.so")));
    stdout_of(work.command(work.folder().join("a.out")).env("TAU_GROUPS", "2"));
    work.expect_paths(&[
        (MAIN, 1),
        (&format!("{MAIN} > Field::fill() Field<float, 2> (float)"), 3),
        (&format!("{MAIN} > Field::fill() Field<double, 3> (double)"), 1),
    ]);
}

#[test]
fn without_a_switch_nothing_of_the_profiler_is_left() {
    let Some(_) = tau_testkit::tool("c++") else { return };
    for source in ["templates.cpp", "names.c"] {
        let work = Work::new();
        stdout_of(work.compile(source).args(["-Wno-unused", "-Wno-unused-parameter", "-O0", "-S"]));
        let assembly = work.folder().join(source).with_extension("s");
        assert!(!std::fs::read_to_string(assembly).unwrap().contains("tau_c"), "{source}");
    }
}

#[test]
fn null_names_and_names_that_are_not_utf8_are_kept_apart() {
    let work = Work::new();
    stdout_of(work.compile("names.c").arg("-DPROFILING_ON").arg(library("libtau_c.so")));
    assert_eq!(work.run(&["user", "--profile", "user", "-v"]), "3 user\n3 -v\n");
    work.expect_paths(&[
        ("whole", 1),
        ("whole > (no name)", 1),
        ("whole > caf\\xe8", 1),
        ("whole > caf\\xe9", 1),
        ("whole > café", 1),
    ]);
}

#[test]
fn the_compiler_can_instrument_every_function() {
    let Some(_) = tau_testkit::tool("c++") else { return };
    let run = |flags: &[&str]| {
        let work = Work::new();
        let mut compile = work.compile("plain.cpp");
        compile.args(["-finstrument-functions", "-Wl,--as-needed"]);
        stdout_of(compile.args(flags).arg(library("libtau_c.so")));
        stdout_of(work.command(work.folder().join("a.out")).env("TAU_PROFILE", "1"));
        work
    };
    for flags in ["-pie", "-no-pie"] {
        run(&[flags]).expect_paths(&[
            ("main", 1),
            ("main > hidden", 1),
            ("main > hidden > hidden", 2),
            ("main > hidden > int twice<int>(int)", 1),
            ("main > hidden > double twice<double>(double)", 1),
        ]);
    }
    let regions = run(&["-s"]).profile().run.regions;
    assert_eq!(regions.iter().filter(|region| region.name.starts_with("a.out+0x")).count(), 4);
}

#[test]
fn naming_a_function_does_not_wait_for_a_library_that_is_being_loaded() {
    let Some(_) = tau_testkit::tool("c++") else { return };
    let work = Work::new();
    for flags in [&["-DLIBRARY", "-shared", "-fPIC", "-o", "library.so"][..], &["-rdynamic"]] {
        let mut compile = work.compile("loading.cpp");
        compile.args(["-finstrument-functions", "-pthread"]);
        stdout_of(compile.args(flags).arg(library("libtau_c.so")).arg("-ldl"));
    }
    stdout_of(work.command(work.folder().join("a.out")).env("TAU_PROFILE", "1"));
    let run = runfile::find_run(work.folder()).unwrap();
    let regions = Profile::collect(&mut runfile::open_profile(&run).unwrap()).run.regions;
    for name in ["meanwhile()", "in_library()"] {
        assert!(regions.iter().any(|region| region.name == name), "{name}");
    }
}

#[test]
fn no_macro_aborts_a_program_whose_memory_has_run_out() {
    let work = Work::new();
    stdout_of(work.compile("no-memory.c").arg("-DPROFILING_ON").arg(library("libtau_c.so")));
    for (arguments, warning) in
        [(&[][..], "nothing is recorded"), (&["early"], "cannot write TAU's")]
    {
        let mut program = work.command(work.folder().join("a.out"));
        let output = program.args(arguments).env("TAU_PROFILE", "1").output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && said.contains(warning), "{}: {said}", output.status);
        assert_eq!(output.stdout, b"buffered\n");
    }
    work.expect_paths(&[("early", 1), ("early > late (void)", 1)]);
}

//! Each part of the public API, under a scripted clock.

use crate::*;

#[test]
fn timers_names_events_and_exit() {
    let ran = Ran::any_status("everything", "");
    assert_eq!((ran.output.status.code(), ran.stdout().as_str()), (Some(3), "compiled in"));
    assert!(ran.stderr().starts_with("out of cells\n"), "{}", ran.stderr());
    let profile = ran.profile();
    assert_eq!(
        tree(&profile, 0),
        [
            "main loop 3 0 330",
            "main loop/A=1#0 3 0 15",
            "main loop/A=1#0/literal<u8> 3 15 15",
            "main loop/A=4#1 3 0 15",
            "main loop/A=4#1/literal<u32> 3 15 15",
            "main loop/level 0 2 200 200",
            "main loop/level 1 1 100 100",
            "open at exit 1 7 7",
        ]
    );
    let [(name, stats)] = profile.locations[0].values[..] else { panic!("one event is recorded") };
    assert_eq!(profile.run.value_names[name as usize], "residual");
    assert_eq!(
        (stats.count, stats.min, stats.max, stats.mean, stats.squares),
        (3, 1.0, 6.0, 3.0, 14.0)
    );
    assert_eq!(ran.stderr().matches("NaN value was left out").count(), 3);
    let process = &profile.run.processes[0];
    assert_eq!(process.metadata("Input"), Some("64 \"cells\""));
    assert_eq!(process.metadata("Exit Message"), Some("out of cells"));
    let region = profile.run.regions.iter().find(|region| region.name == "main loop").unwrap();
    let source = std::fs::read_to_string(tau_testkit::workspace().join(&region.file)).unwrap();
    assert!(source.lines().nth(region.line as usize - 1).unwrap().contains("\"main loop\""));
    assert_eq!(region.groups, ["USER"]);
}

#[test]
fn phases_split_everything_below_them() {
    let ran = Ran::new("phases", "");
    let text = std::fs::read_to_string(ran.folder.path().join("profile.0.0.0")).unwrap();
    assert!(text.contains("TAU_PHASE"));
    let profile = ran.profile();
    let name = |region| profile.run.region(region).name.as_str();
    let paths = profile.locations[0].paths.iter().filter(|row| name(row.regions[1]) == "work");
    let work: Vec<_> =
        paths.map(|row| (name(row.regions[0]), time(&row.totals).inclusive)).collect();
    assert_eq!(work, [("setup", 1000.0), ("step [0]", 10_000.0), ("step [1]", 20_000.0)]);
}

#[test]
fn a_run_records_its_clock_cost_threads_and_memory() {
    for (setting, clock) in
        [("system", "system"), ("FAST", "cycle counter, fast"), ("", "cycle counter, fenced")]
    {
        let profile =
            Ran::new("distinct 3", &format!("{EVERYTHING} TAU_CLOCK={setting}")).profile();
        let process = &profile.run.processes[0];
        let trusted = setting == "system" || tau_system::cycles::trusted();
        let untrusted = "system (the cycle counter cannot be trusted here)";
        assert_eq!(process.metadata("Clock"), Some(if trusted { clock } else { untrusted }));
        assert!(process.probe_cost.is_some_and(|cost| cost.inside > 0.0 && cost.outside > 0.0));
        for key in ["Peak Memory (kB)", "Shared Memory (kB)", "Private Memory (kB)"] {
            assert!(process.metadata(key).unwrap().parse::<u64>().unwrap() > 0, "{key}");
        }
        let main = &profile.run.locations[0];
        assert!(main.name == "main" && main.affinity.starts_with(char::is_numeric));
    }
}

#[test]
fn types_have_the_auto_traits_that_they_have_when_compiled_out() {
    fn shared<
        T: Send + Sync + Unpin + Copy + std::panic::UnwindSafe + std::panic::RefUnwindSafe,
    >() {
    }
    shared::<tau::Timer>();
    shared::<tau::Context>();
    shared::<tau::Dependency>();
    let future = tau::timed!("future", async { [0u8; 1024] });
    assert!(size_of_val(&future) <= 144);
}

//! Perf events and CPU time, against programs whose counts are known.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;

use tau_model::text::{TextFiles, TextReader};
use tau_perf::{Event, Machine};

use crate::*;

const PROGRAM: &str = env!("CARGO_BIN_EXE_counters");
const WRITES: &str = "mem:0x10000000/8:w";

/// Runs a shell's `script`, in which `$0` is the program.
fn run(script: &str, metrics: &str) -> Ran {
    let folder = tau_testkit::scratch();
    let mut shell = tau_testkit::command("sh", folder.path());
    let output = shell.args(["-c", script, PROGRAM]).env("TAU_METRICS", metrics).output().unwrap();
    Ran { folder, output }
}

/// Like [`run`], for a program that must succeed. Skips the test if the first metric cannot be
/// counted here.
fn counting(script: &str, metrics: &str) -> Option<Ran> {
    let machine = Machine::this();
    let event = Event::named(metrics.split(',').next().unwrap(), &machine).unwrap();
    event.into_openable(&machine, |attr| attr).map_err(|why| tau_testkit::skip(&why.text)).ok()?;
    let ran = run(script, metrics);
    assert!(ran.output.status.success(), "{}: {}", ran.output.status, ran.stderr());
    Some(ran)
}

fn is_root() -> bool {
    std::fs::metadata("/proc/self").unwrap().uid() == 0
}

/// A script that runs the program after `mount` in a namespace of its own, where that is allowed.
fn after_mounting(mount: &str, arguments: &str) -> Option<String> {
    let unshare = if is_root() { "unshare -m" } else { "unshare -rm" };
    let ran = run(&format!("{unshare} mount {mount}"), "");
    let script = format!("{unshare} sh -c 'mount {mount} && \"$0\" {arguments}' \"$0\"");
    ran.output.status.success().then_some(script).or_else(|| {
        tau_testkit::skip(&format!("cannot mount {mount}"));
        None
    })
}

/// A script that runs the program on a machine that has only these files about its PMUs.
fn with_pmus(files: &[(&str, &str)], arguments: &str) -> Option<(tau_testkit::TempDir, String)> {
    let devices = tau_testkit::scratch();
    for (name, text) in files {
        let path = devices.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let mount = format!("--bind {} /sys/bus/event_source/devices", devices.path().display());
    Some((devices, after_mounting(&mount, arguments)?))
}

fn names(profile: &Profile) -> Vec<&str> {
    profile.run.metrics.iter().map(|metric| metric.name.as_str()).collect()
}

/// A row's exclusive and inclusive value.
fn values(rows: &BTreeMap<String, Totals>, name: &str, metric: usize) -> [f64; 2] {
    let row = rows.get(name).unwrap_or_else(|| &rows[&format!("counters::programs::{name}")]);
    [row.measures[metric].exclusive, row.measures[metric].inclusive]
}

/// Checks each thread of `nested`. Each value may be `slack` too high.
#[track_caller]
fn assert_nested(profile: &Profile, metric: usize, slack: f64) {
    assert_eq!(profile.locations.len(), 2);
    for thread in profile.locations.chunks(1) {
        let rows = rows_of(profile, thread);
        for (name, truth) in [("outer", [900, 1650]), ("inner", [600, 1350]), ("leaf", [150, 150])]
        {
            let found = values(&rows, name, metric);
            let is_near = |i: usize| (0.0..=slack).contains(&(found[i] - f64::from(truth[i])));
            assert!(is_near(0) && is_near(1), "{name}: {found:?}, not {truth:?}");
        }
    }
}

#[test]
fn writes_and_faults_are_exact_in_profiles_traces_and_text() {
    let metrics = format!("{WRITES},Time:PERF_COUNT_SW_PAGE_FAULTS:cpu_time");
    let Some(ran) = counting("TAU_TRACE=1 \"$0\" nested", &metrics) else { return };
    let profile = ran.profile();
    assert_eq!(names(&profile), ["TIME", WRITES, "page-faults", "CPU_TIME"]);
    assert_nested(&profile, 1, 0.0);
    // The first use of a page of code or of the stack faults too.
    assert_nested(&profile, 2, 10.0);
    traces::assert_trace_folds_to_profile(&ran);

    let folders = ["CPU_TIME", "TIME", "mem_0x10000000_8_w", "page-faults"];
    assert_eq!(listing(ran.folder.path())[..4], folders.map(|name| format!("MULTI__{name}")));
    let text = text_profile(&ran);
    assert_nested(&text, names(&text).iter().position(|name| *name == WRITES).unwrap(), 0.0);
}

#[test]
fn a_breakpoint_may_name_a_static_or_a_function() {
    let Some(ran) = counting("\"$0\" nested", &format!("{WRITES},mem:WRITTEN:w:mem:work:x")) else {
        return;
    };
    let profile = ran.profile();
    assert_eq!(names(&profile)[2..], ["mem:WRITTEN:w", "mem:work:x"], "{}", ran.stderr());
    assert_nested(&profile, 2, 0.0);
    assert_eq!(values(&rows(&profile), "outer", 3), [6.0, 18.0]);
}

fn text_profile(ran: &Ran) -> Profile {
    Profile::collect(&mut TextReader::new(
        TextFiles::in_folder(ran.folder.path()).unwrap().unwrap(),
    ))
}

#[test]
fn tracepoints_count_the_programs_system_calls_and_not_ours() {
    let is_mounted = Machine::this().tracepoints().is_ok();
    let mount = || after_mounting("-t tracefs none /sys/kernel/tracing", "nested");
    let Some(script) = is_mounted.then(|| "\"$0\" nested".to_owned()).or_else(mount) else {
        return;
    };
    let ran = run(&script, "syscalls:sys_enter_getppid:CPU_TIME:Raw_Syscalls:sys_enter");
    let profile = ran.profile();
    assert_eq!(names(&profile)[1..3], ["syscalls:sys_enter_getppid", "CPU_TIME"]);
    assert_nested(&profile, 1, 0.0);
    if is_root() {
        // Each piece of work also maps, advises and unmaps.
        assert_eq!(values(&rows(&profile), "leaf", 3), [2.0 * 3.0 * 53.0; 2]);
        assert_eq!(values(&rows(&profile), "inner", 3)[0], 2.0 * 3.0 * 203.0);
    }
}

#[test]
fn a_metric_can_take_the_place_of_time() {
    let Some(ran) = counting("\"$0\" nested", WRITES) else { return };
    assert_eq!(ran.profile().run.default_metric, 1);
    assert_eq!(listing(ran.folder.path()), ["profile.0.0.0", "profile.0.0.1", "tau-runs"]);
    assert_nested(&text_profile(&ran), 0, 0.0);
}

#[test]
fn time_is_split_into_running_and_blocked() {
    let profile = run("\"$0\" clocks", "TIME,CPU_TIME,BLOCKED_TIME,cs").profile();
    let rows = rows(&profile);
    let [spin, sleep] = ["spin", "sleep"].map(|row| [0, 1, 2, 3].map(|m| values(&rows, row, m)[0]));
    assert!(spin[1] >= 30e6 && sleep[1] < 10e6 && sleep[2] >= 45e6, "{spin:?} {sleep:?}");
    assert!(sleep[3] >= 5.0, "{sleep:?}");
}

#[test]
fn a_wait_for_a_cpu_is_in_the_same_timer_as_its_time() {
    let ran = run("\"$0\" contended", "TIME,BLOCKED_TIME");
    if ran.output.status.code() == Some(77) {
        return tau_testkit::skip("it may not run on the first CPU");
    }
    let rows = rows(&ran.profile());
    let [time, blocked] = [0, 1].map(|metric| values(&rows, "short", metric)[0]);
    assert!(0.0 < blocked && blocked <= time, "{blocked} of {time} ns");
}

#[test]
fn threads_that_end_give_their_counters_back() {
    let Some(ran) = counting("ulimit -n 64; \"$0\" threads", &format!("{WRITES},faults")) else {
        return;
    };
    let profile = ran.profile();
    assert_eq!(values(&rows(&profile), "leaf", 1), [5000.0; 2]);
    assert!(profile.locations.len() < 20 && ran.stdout().parse::<u32>().unwrap() < 10);
    assert_eq!(ran.stderr(), "");
}

#[test]
fn most_descriptors_are_left_to_the_program() {
    let script = "ulimit -n 64; \"$0\" many-threads";
    let Some(ran) = counting(script, &format!("{WRITES},faults,minor-faults")) else { return };
    let alone: u32 = run(script, "").stdout().parse().unwrap();
    assert_eq!(ran.stdout(), (alone - 16).to_string());
    assert_eq!(values(&rows(&ran.profile()), "leaf", 1), [15.0 * 50.0; 2]);
    let warning = "page-faults is not counted on a thread: counters may use a quarter of the file \
                   descriptors. Raise `ulimit -n` (25 times)";
    assert!(ran.stderr().contains(warning), "{}", ran.stderr());
}

#[test]
fn a_program_may_close_our_descriptors_and_reuse_their_numbers() {
    let Some(ran) = counting("ulimit -n 64; \"$0\" closing", WRITES) else { return };
    assert_eq!(values(&rows(&ran.profile()), "leaf", 1), [100.0; 2]);
    assert!(ran.stderr().contains("the program closed its file descriptor"), "{}", ran.stderr());
}

#[test]
fn a_forked_child_counts_for_itself() {
    let Some(ran) = counting("\"$0\" fork", &format!("{WRITES},faults")) else { return };
    let profile = ran.profile();
    let around = |process| values(&rows_of(&profile, process), "around", 1);
    let [parent, child] = [0, 1].map(|i| around(&profile.locations[i..=i]));
    assert_eq!((parent, child, ran.stdout().as_str()), ([0.0, 50.0], [0.0, 150.0], "0"));
}

#[test]
fn a_future_is_charged_for_its_polls_on_every_thread() {
    let Some(ran) = counting("\"$0\" polls", WRITES) else { return };
    let rows = rows(&ran.profile());
    assert_eq!(values(&rows, "task", 1), [300.0; 2]);
    assert_eq!(values(&rows, "executor", 1), [280.0, 580.0]);
}

#[test]
fn counts_outlive_a_kill() {
    if counting("true", WRITES).is_some() {
        let ran = run("exec \"$0\" killed", WRITES);
        assert_eq!(ran.output.status.signal(), Some(9));
        assert_eq!(values(&rows(&ran.profile()), "open", 1), [100.0, 150.0]);
    }
}

/// Runs `migrating` with the fake PMU, which counts the 10,000 page faults of `leaf`.
fn migrating(script: &str) -> Option<Ran> {
    counting("true", "faults")?;
    let ran = run(&format!("export FAKE_PMU=1; {script}"), "TIME,cycles,instructions");
    if ran.output.status.code() == Some(77) {
        tau_testkit::skip("it needs CPUs 0 and 1");
        return None;
    }
    Some(ran)
}

#[test]
fn a_counter_that_runs_part_of_the_time_is_scaled_and_marked() {
    let Some(ran) = migrating("\"$0\" migrating") else { return };
    let profile = ran.profile();
    let leaf = &rows(&profile)["counters::programs::leaf"].measures;
    for metric in [1, 2] {
        // Half of the faults are counted, whatever share of the time they took.
        let share = leaf.coverage(metric).partial_share().unwrap();
        assert!(0.0 < share && share < 1.0, "{share}");
        assert!((5000.0..7500.0).contains(&(leaf[metric].exclusive * share + 1.0)), "{leaf:?}");
    }
    assert!(ran.stderr().contains("cycles is an estimate: it was counted "), "{}", ran.stderr());
    let text = text_profile(&ran);
    let cycles = names(&text).iter().position(|name| *name == "cycles").unwrap();
    assert!(
        (text.run.partial_share(cycles).unwrap() - profile.run.partial_share(1).unwrap()).abs()
            < 1e-9
    );
}

#[test]
fn the_two_kinds_of_core_of_a_hybrid_cpu_add_up() {
    let cores = [
        ("cpu_core/type", "4"),
        ("cpu_core/cpus", "0"),
        ("cpu_atom/type", "10"),
        ("cpu_atom/cpus", "1"),
    ];
    let Some((_devices, script)) = with_pmus(&cores, "migrating") else { return };
    let Some(ran) = migrating(&script) else { return };
    let leaf = &rows(&ran.profile())["counters::programs::leaf"].measures;
    let share = leaf.coverage(1).partial_share().unwrap_or(1.0);
    assert!(share > 0.9 && (9999.0..10_500.0).contains(&(leaf[1].exclusive * share)), "{leaf:?}");
}

/// Checks that a metric is this many times the 300 page faults of `leaf` in `nested`.
#[track_caller]
fn assert_faults_times(ran: &Ran, name: &str, factor: f64) {
    let profile = ran.profile();
    let metric = names(&profile).iter().position(|known| *known == name);
    let metric = metric.unwrap_or_else(|| panic!("no {name}: {}", ran.stderr()));
    let faults = values(&rows(&profile), "leaf", metric)[0] / factor;
    assert!((288.0..=320.0).contains(&faults), "{name}: {faults}");
    assert_eq!(profile.run.partial_share(metric), None, "{name}");
}

const INTEL: [(&str, &str); 10] = [
    ("cpu/type", "4"),
    ("cpu/format/event", "config:0-7"),
    ("cpu/format/umask", "config:8-15"),
    ("cpu/events/slots", "event=0x00,umask=0x4"),
    ("cpu/events/topdown-retiring", "event=0x00,umask=0x80"),
    ("cpu/events/topdown-be-bound", "event=0x00,umask=0x83"),
    ("cpu/events/topdown-total-slots", "event=0x3c"),
    ("cpu/events/topdown-total-slots.scale", "4"),
    ("cpu/events/halves", "event=0x3d"),
    ("cpu/events/halves.scale", "5e-1"),
];

#[test]
fn scales_are_applied_and_top_down_events_open_under_slots() {
    let fake = counting("true", "faults").and_then(|_| with_pmus(&INTEL, "nested"));
    let Some((_devices, script)) = fake else { return };
    for metrics in [
        "halves,topdown-retiring,topdown-total-slots,r8300",
        "topdown-retiring,slots,topdown-be-bound:u",
        "slots,topdown-be-bound",
    ] {
        let ran = run(&format!("FAKE_PMU=1 {script}"), metrics);
        let profile = ran.profile();
        assert_eq!(names(&profile).len(), 1 + metrics.split(',').count(), "{}", ran.stderr());
        for name in &names(&profile)[1..] {
            let scales = [("cpu/halves/", 0.5), ("cpu/topdown-total-slots/", 4.0)];
            let scale = scales.iter().find(|it| it.0 == *name).map_or(1.0, |it| it.1);
            assert_faults_times(&ran, name, scale);
        }
    }

    let events = "TAU_SAMPLING=1 TAU_SAMPLE_EVENTS=topdown-total-slots@10,topdown-retiring";
    let ran = run(&format!("FAKE_PMU=1 {events} {script}"), "");
    assert!(ran.stderr().contains("topdown-retiring is not sampled: it is worked out from"));
    let [samples, weight] = sampled(&ran);
    assert!(samples > 0 && weight == samples * 40, "{samples} samples of {weight}");
}

/// The number of a run's samples, and the sum of their weights.
fn sampled(ran: &Ran) -> [u64; 2] {
    use tau_model::samples::file::{EXTENSION, MAGIC, Record};
    let name = listing(&ran.run_folder()).into_iter().find(|name| name.ends_with(EXTENSION));
    let bytes = std::fs::read(ran.run_folder().join(name.unwrap())).unwrap();
    let mut rest = &bytes[MAGIC.len()..];
    std::iter::from_fn(|| Record::read(&mut rest)).fold([0; 2], |sums, record| match record {
        Record::Samples { count, weight, .. } => [sums[0] + count, sums[1] + weight],
        _ => sums,
    })
}

#[test]
fn a_derived_preset_adds_up_its_terms() {
    if tau_perf::pfm::Library::get().is_none() || !cfg!(target_arch = "x86_64") {
        return tau_testkit::skip("it needs libpfm4 for x86-64");
    }
    let table = "CPU,skl\n\
        PRESET,PAPI_DP_OPS,DERIVED_POSTFIX,N0|N1|4|*|+|N2|-|,L1D:REPLACEMENT,BACLEARS,L2_RQSTS:MISS\n\
        PRESET,PAPI_L2_DCM,DERIVED_SUB,L1D:REPLACEMENT,L2_RQSTS:MISS\n\
        PRESET,PAPI_L1_TCM,DERIVED_ADD,L1D:REPLACEMENT,L2_RQSTS:MISS";
    let settings = "FAKE_PMU=1 LIBPFM_FORCE_PMU=skl PAPI_CSV_EVENT_FILE=table";
    let script = format!("echo '{table}' >table; {settings} \"$0\" nested");
    if counting("true", "faults").is_some() {
        let ran = run(&script, "PAPI_DP_OPS,PAPI_L2_DCM,PAPI_L1_TCM,r1a8");
        for (name, factor) in [("PAPI_DP_OPS", 4.0), ("PAPI_L1_TCM", 2.0), ("r1a8", 1.0)] {
            assert_faults_times(&ran, name, factor);
        }
        assert_eq!(values(&rows(&ran.profile()), "outer", 2), [0.0; 2]);
    }
}

#[test]
fn a_real_pmu_counts_a_known_loop_alone_and_taking_turns() {
    let many_events = "cycles,branches,branch-misses,cache-references,cache-misses,L1-dcache-loads,\
                 L1-dcache-load-misses,dTLB-load-misses,iTLB-load-misses,branches:u,cycles:u";
    for others in ["", many_events] {
        let Some(ran) = counting("\"$0\" loops", &format!("instructions:u,{others}")) else {
            return;
        };
        let profile = ran.profile();
        let error = values(&rows(&profile), "loop", 1)[0] / 1e9 - 1.0;
        let allowed = if profile.run.partial_share(1).is_some() { -0.2..0.2 } else { 0.0..0.01 };
        assert!(allowed.contains(&error), "{error}: {}", ran.stderr());
    }
}

#[test]
fn each_reason_for_a_missing_metric_has_its_own_message() {
    if counting("true", "faults").is_none() {
        return;
    }
    let copy = tau_testkit::scratch();
    std::fs::set_permissions(copy.path(), PermissionsExt::from_mode(0o755)).unwrap();
    let user = if is_root() { "setpriv --reuid 65534 --regid 65534 --clear-groups" } else { "" };
    let script =
        format!("chmod 777 .; cp \"$0\" {0}; {user} {0}/counters nested", copy.path().display());
    let ran = run(&script, "cyles:PAPI_TOT_CYC:migrations:ALLOCATIONS:TIME:faults:cs");
    let (profile, stderr, machine) = (ran.profile(), ran.stderr(), Machine::this());
    let says = |text: &str| assert!(stderr.contains(text), "{text}\n{stderr}");
    says("cyles is not recorded: no event has this name; the nearest is cycles");
    says("ALLOCATIONS is not recorded: it needs tau::Allocator");
    let mut expected =
        vec!["TIME", "PAPI_TOT_CYC", "cpu-migrations", "page-faults", "context-switches"];
    if machine.core_pmus().is_empty() {
        says("PAPI_TOT_CYC is not recorded: this machine has no hardware counters");
        expected.retain(|name| *name != "PAPI_TOT_CYC");
    }
    if machine.paranoid_level() >= Some(2) {
        says("migrations is not recorded: no permission: kernel.perf_event_paranoid is");
        expected.retain(|name| *name != "cpu-migrations");
    }
    if machine.paranoid_level() <= Some(2) {
        assert_eq!(names(&profile), expected);
        assert_nested(&profile, expected.len() - 2, 10.0);
    } else {
        tau_testkit::skip("kernel.perf_event_paranoid is above 2, so nothing was counted");
    }
}

#[test]
fn a_seccomp_filter_is_named_and_survived() {
    for action in ["refuse", "kill"] {
        let ran = run(&format!("\"$0\" filtered {action} cycles,CPU_TIME,cs"), "");
        assert!(ran.output.status.success(), "{action}: {}", ran.output.status);
        assert!(ran.stderr().starts_with("tau: cycles is not recorded: a seccomp filter blocks"));
        assert_eq!(names(&ran.profile()), ["TIME", "CPU_TIME", "context-switches"]);
    }
}

#[test]
fn each_thread_has_its_total_cpu_time_without_any_metric() {
    // Looks keep the totals of a killed run.
    for script in ["$0 thread-clocks", "TAU_THROTTLE=1 TAU_SAMPLING=0 $0 thread-clocks killed"] {
        let profile = run(script, "TIME").profile();
        let mut spins = 0;
        for thread in &profile.locations[1..] {
            let spin = thread.rows.iter().find(|it| profile.run.region(it.region).name == "spin");
            let calls = spin.unwrap().totals.calls;
            assert!((29e6..45e6).contains(&(thread.cpu_time / calls as f64)), "{thread:?}");
            spins += calls;
        }
        assert_eq!(spins, 21);
    }
}

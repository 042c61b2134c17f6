//! The program survives, and no data is lost silently, whatever the program or the system does.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;

use tau_model::{ProblemKind, ProcessState};

use crate::*;

/// The calls of `work` before the event that a scenario is about, and after it.
const BEFORE: u64 = 1000;
const AFTER: u64 = 40_000;

fn survive(how: &str, settings: &str) -> Ran {
    Ran::any_status(&format!("survive {how}"), settings)
}

fn is_root() -> bool {
    let is_root = std::fs::metadata("/proc/self").unwrap().uid() == 0;
    if !is_root {
        tau_testkit::skip("only root may change its user, its root folder or its namespaces");
    }
    is_root
}

#[track_caller]
fn assert_finished(ran: &Ran, processes: usize, calls: u64, what: &str) {
    let profile = ran.profile();
    let states: Vec<_> = profile.run.processes.iter().map(|process| process.state).collect();
    assert_eq!(states, vec![ProcessState::Finished; processes], "{what}");
    assert_eq!((rows(&profile)["work"].calls, &profile.run.problems), (calls, &vec![]), "{what}");
}

#[test]
fn endings_without_the_exit_handlers_are_normal() {
    for how in ["_exit", "quick_exit", "execl", "execle", "execvp", "failed-exec", "daemon"] {
        for settings in ["TAU_TRACE=1", "TAU_TRACE=1 TAU_SNAPSHOT=1h"] {
            let (ran, what) = (survive(how, settings), format!("{how} {settings}"));
            let goes_on = matches!(how, "failed-exec" | "daemon");
            let status = if goes_on { 0 } else { 7 };
            assert_eq!((ran.output.status.code(), &*ran.stderr()), (Some(status), ""), "{what}");
            let calls = if goes_on { BEFORE + AFTER } else { BEFORE };
            assert_finished(&ran, 1 + usize::from(how == "daemon"), calls, &what);
            assert_eq!(rows(&traces::folded(ran.folder.path()))["work"].calls, calls, "{what}");
            assert!(ran.folder.path().join("profile.0.0.0").exists(), "{what}");
        }
    }
}

#[test]
fn the_samples_before_an_exec_are_kept() {
    let ran = survive("spin-exec", "TAU_SAMPLING=1");
    let Some(file) = runfile::sample_files(&ran.run_folder()).pop() else {
        return tau_testkit::skip("no samples can be taken here");
    };
    use tau_model::samples::file::{MAGIC, Record};
    let bytes = std::fs::read(file).unwrap();
    let mut rest = &bytes[MAGIC.len()..];
    let records: Vec<_> = std::iter::from_fn(|| Record::read(&mut rest)).collect();
    assert!(matches!(records.last(), Some(Record::End { .. })), "{}", ran.stderr());
}

#[test]
fn recording_goes_on_after_setuid_and_chroot() {
    if !is_root() {
        return;
    }
    for (how, processes) in [("setuid", 1), ("chroot", 1), ("worker-setuid", 2)] {
        for settings in ["TAU_TRACE=1", "TAU_TRACE=1 TAU_SNAPSHOT=1h"] {
            let ran = Ran::new(&format!("survive {how}"), settings);
            assert_finished(&ran, processes, BEFORE + AFTER, &format!("{how} {settings}"));
            assert_eq!(rows(&traces::folded(ran.folder.path()))["work"].calls, BEFORE + AFTER);
            assert!(ran.stderr().starts_with("tau: cannot write TAU's text"), "{}", ran.stderr());
            if how == "chroot" {
                assert_eq!(listing(&ran.folder.path().join("jail")), [""; 0]);
            }
        }
    }
}

#[test]
fn children_that_are_forked_after_setuid_and_chroot_record() {
    if !is_root() {
        return;
    }
    for how in ["setuid-workers", "chroot-workers"] {
        let ran = Ran::new(&format!("survive {how}"), EVERYTHING);
        assert_finished(&ran, 4, BEFORE + 3 * AFTER, how);
        let contexts = ran.profile().run.processes.into_iter().map(|process| process.context);
        assert_eq!(Vec::from_iter(contexts), [0, 1, 2, 3]);
    }
    let ran = Ran::new("survive setuid-workers", "TAU_SAMPLING=1");
    match runfile::sample_files(&ran.run_folder()).len() {
        0 => tau_testkit::skip("no samples can be taken here"),
        files => assert_eq!(files, 4, "{}", ran.stderr()),
    }
}

#[test]
fn a_process_that_could_not_record_is_named() {
    let ran = Ran::new("survive worker-with-no-room", EVERYTHING);
    let [problem] = &ran.profile().run.problems[..] else { panic!("{}", ran.stderr()) };
    let expected = format!("process {} could not record: File too large", ran.stdout());
    assert!(
        problem.kind == ProblemKind::Partial && problem.text.starts_with(&expected),
        "{problem}"
    );
}

#[test]
fn a_new_pid_namespace_is_left_to_the_program() {
    if is_root() && survive("new-pids", "").output.status.success() {
        Ran::new("survive new-pids", EVERYTHING);
    }
}

#[test]
fn a_program_that_uses_up_its_memory_keeps_its_output_and_hears_of_the_loss() {
    for settings in [EVERYTHING, "TAU_TRACE=1 TAU_SNAPSHOT=1ms", "TAU_SAMPLING=1 TAU_THROTTLE=1"] {
        let ran = survive("no-memory", settings);
        let result = (ran.output.status.code(), ran.stdout());
        assert_eq!(result, (Some(7), "buffered 1".to_owned()), "{settings}: {}", ran.stderr());
        let profile = ran.profile();
        assert!(rows(&profile)["work"].calls >= BEFORE, "{settings}");
        assert_eq!(profile.run.processes[0].state, ProcessState::Finished, "{settings}");
        const LOSS: &str = "memory ran out, so some";
        assert!(profile.run.problems.iter().any(|problem| problem.text.starts_with(LOSS)));
        assert!(ran.stderr().contains(LOSS), "{settings}: {}", ran.stderr());
    }
}

#[test]
fn a_signal_handler_may_dump_the_profile() {
    for _ in 0..6 {
        let ran = survive("dump-in-handler", "TAU_PROFILE=1 TAU_SNAPSHOT=1h");
        assert_eq!(ran.output.status.signal(), Some(libc::SIGKILL));
        assert_eq!(rows(&ran.profile())["work"].calls, BEFORE);
        let has_text = ran.folder.path().join("profile.0.0.0").exists();
        assert_ne!(has_text, ran.stderr().contains("cannot write TAU's text profiles"));
    }
}

#[test]
fn a_file_may_grow_while_it_is_renamed() {
    for _ in 0..5 {
        let ran = survive("set-node", EVERYTHING);
        assert_eq!(rows(&ran.profile())["work"].calls, BEFORE + AFTER);
        assert_eq!(listing(&ran.run_folder()).len(), 1);
    }
}

#[test]
fn a_tiny_process_leaves_a_few_kilobytes() {
    let ran = Ran::new("distinct 3", EVERYTHING);
    // SAFETY: the call takes no pointer.
    #[allow(unsafe_code)]
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    assert!(ran.run_folder().join("0.0.run").metadata().unwrap().len() <= page.max(8 << 10));
}

/// Runs a scenario with `faults.c` preloaded.
fn with_faults(how: &str, settings: &str) -> Option<Ran> {
    let (compiler, built) = (tau_testkit::tool("cc")?, tau_testkit::scratch());
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runtime/faults.c");
    let mut compile = tau_testkit::command(compiler, built.path());
    tau_testkit::stdout_of(compile.args(["-shared", "-fPIC", "-o", "faults.so", source]));
    let preload = format!("LD_PRELOAD={}/faults.so", built.path().display());
    Some(Ran::new(&format!("survive {how}"), &format!("{settings} {preload}")))
}

#[test]
fn a_suspend_does_not_rescale_the_run() {
    let Some(ran) = with_faults("suspend", EVERYTHING) else { return };
    // The sleep lies between these bounds however busy the machine is. A rescaled one is 50 times less.
    let (found, around) = (time(&rows(&ran.profile())["sleep"]).inclusive, ran.stdout());
    assert!((19e6..around.parse::<f64>().unwrap() * 1.05).contains(&found), "{found} {around}");
}

#[test]
fn a_write_that_fails_at_the_close_replaces_no_good_file() {
    let Some(ran) = with_faults("over-quota", "TAU_PROFILE=1 TAU_SNAPSHOT=1h") else { return };
    assert!(ran.stderr().contains("cannot write the recording") && ran.stderr().contains("uota"));
    assert_eq!(rows(&ran.profile())["work"].calls, BEFORE);
    let text = std::fs::read_to_string(ran.folder.path().join("profile.0.0.0")).unwrap();
    assert!(text.contains(&format!("\" {BEFORE} 0 ")), "{text}");
}

/// `TAU_TEST_CHAOS=0..5000` runs more seeds.
#[test]
fn random_forks_signals_threads_limits_and_kills_change_no_output_and_no_status() {
    const SETTINGS: [&str; 5] = [
        EVERYTHING,
        "TAU_TRACE=1",
        "TAU_TRACE=1 TAU_SNAPSHOT=10ms",
        "TAU_THROTTLE=1 TAU_SAMPLING=1",
        "TAU_METRICS=TIME,CPU_TIME TAU_CALLPATH=1",
    ];
    let seeds = std::env::var("TAU_TEST_CHAOS").unwrap_or("0..40".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse::<usize>().unwrap()..end.parse().unwrap() {
        let run = |settings| {
            let folder = tau_testkit::scratch();
            let mut limited = program("timeout", folder.path(), "-s TERM -k 5 120", settings);
            let output = limited.args([SCENARIO, "chaos", &seed.to_string()]).output().unwrap();
            Ran { folder, output }
        };
        let settings = SETTINGS[seed % SETTINGS.len()];
        let (plain, recorded) = (run(""), run(settings));
        let what = format!("{settings} scenario chaos {seed}: {}", recorded.stderr());
        let is_planned =
            matches!(plain.output.status.signal(), Some(libc::SIGKILL | libc::SIGABRT));
        assert!(is_planned || plain.output.status.code() == Some(7), "{what}");
        assert_eq!(recorded.output.status, plain.output.status, "{what}");
        assert_eq!(recorded.stdout(), plain.stdout(), "{what}");
        assert!(rows(&recorded.profile()).contains_key("main") || is_planned, "{what}");
    }
}

//! A program runs in hard conditions. Its result must be unchanged, each loss must be reported, and
//! the tools must open what is left.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use tau_model::Profile;
use tau_model::runfile::{find_run, list_runs, open_profile};
use tau_testkit::record::Recording;
use tau_testkit::{TempDir, binary, command, scratch, stdout_of};

/// A shell script in which `"$0"` is the program.
fn shell(folder: &Path, script: &str) -> Command {
    let mut shell = command("sh", folder);
    shell.args(["-c", script]).arg(binary("stress"));
    shell
}

/// What a traced program left behind, and what it said.
struct Stressed {
    folder: TempDir,
    warnings: String,
}

impl Stressed {
    /// Runs a script with and without a recording, to the same result.
    fn by(make: impl Fn(&Path) -> Command) -> Self {
        let (plain, folder) = (stdout_of(&mut make(scratch().path())), scratch());
        let Output { status, stdout, stderr } =
            make(folder.path()).env("TAU_TRACE", "1").output().unwrap();
        let warnings = String::from_utf8_lossy(&stderr).into_owned();
        assert!(status.success(), "{status}: {warnings}");
        assert_eq!(String::from_utf8_lossy(&stdout), plain);
        Self { folder, warnings }
    }

    fn by_script(script: &str) -> Self {
        Self::by(|folder| shell(folder, script))
    }

    /// Records to a file system of its own, and keeps a copy of that.
    fn on_a_disk(options: &str) -> Option<Self> {
        Self::on_a_disk_with(options, r#""$0" mixed 100000"#)
    }

    fn on_a_disk_with(options: &str, script: &str) -> Option<Self> {
        let unshare = tau_testkit::tool("unshare")?;
        let script = format!(
            r#"mkdir disk && mount -t tmpfs -o {options} none disk &&
               export PROFILEDIR=disk && {script} && cp -r disk/. ."#
        );
        let make = |folder: &Path| {
            let mut isolated = command(&unshare, folder);
            isolated
                .args(["--map-root-user", "--mount", "sh", "-c", &script])
                .arg(binary("stress"));
            isolated
        };
        if !make(scratch().path()).output().unwrap().status.success() {
            tau_testkit::skip("a user may not mount a file system here");
            return None;
        }
        Some(Self::by(make))
    }

    /// Has each tool open the run, and returns what they all said of it.
    fn open_with_tools(&self) -> String {
        open_with_tools(self.folder.path())
    }

    fn calls(&self, timer: &str) -> u64 {
        calls_in(&find_run(self.folder.path()).unwrap(), timer)
    }
}

fn calls_in(run: &Path, timer: &str) -> u64 {
    let Profile { run, locations, .. } = Profile::collect(&mut open_profile(run).unwrap());
    let rows = locations.iter().flat_map(|location| &location.rows);
    rows.filter(|row| run.region(row.region).name == timer).map(|row| row.totals.calls).sum()
}

fn open_with_tools(folder: &Path) -> String {
    let tau = Path::new(env!("CARGO_BIN_EXE_tau"));
    let tools = [
        (&*binary("pprof"), "-s", "FUNCTION SUMMARY"),
        (tau, "report", "calls"),
        (tau, "convert --to chrome -o -", "traceEvents"),
        (tau, "view -o -", r#"id="part/"#),
    ];
    let open = |(tool, arguments, expected): (&Path, &str, &str)| {
        let mut tool = command(tool, folder);
        tool.args(arguments.split(' ')).env("XDG_CACHE_HOME", folder.join("cache"));
        let Output { status, stdout, stderr } = tool.output().unwrap();
        let said = String::from_utf8_lossy(&stderr).into_owned();
        // The status is 2 when some of the input is damaged.
        assert!(status.success() || status.code() == Some(2) && !said.is_empty(), "{said}");
        assert!(String::from_utf8_lossy(&stdout).contains(expected), "{arguments}: {said}");
        said
    };
    tools.map(open).concat()
}

#[track_caller]
fn assert_says(text: &str, expected: &str) {
    assert!(text.contains(expected), "no `{expected}` in: {text}");
}

#[test]
fn a_disk_that_fills_up_keeps_what_fitted() {
    let Some(run) = Stressed::on_a_disk("size=900k") else { return };
    assert_says(&run.warnings, "cannot write the recording to");
    assert_says(&run.warnings, "the trace was stopped because its disk is getting full");
    assert_says(&run.open_with_tools(), "0.0.run: cut or damaged at byte");
}

#[test]
fn a_trace_leaves_a_fifth_of_its_disk_and_says_so_before_the_exit() {
    for (keep, notice) in [("first", "the trace was stopped"), ("last", "only its last part")] {
        // The program pauses halfway. By then it must have spoken, and 700 kB must still fit.
        let script = format!(
            r#"mkfifo go && TAU_TRACE_KEEP={keep} "$0" paused 1000000 <go 2>said | {{
                 exec 3>go; read -r _; cat said >&2; head -c 700000 /dev/zero >disk/other || echo full
                 rm disk/other; echo >&3; cat
               }}"#
        );
        let Some(run) = Stressed::on_a_disk_with("size=4m", &script) else { return };
        assert_says(&run.warnings, notice);
        assert!(run.calls("work") >= 2_000_000, "the profile goes on");
        let trace = tau_model::runfile::open_trace(&find_run(run.folder.path()).unwrap()).unwrap();
        let mut events = tau_trace::Events::new(trace.streams.into_iter().next().unwrap());
        let gap = events.position(|event| matches!(event.kind, tau_model::EventKind::Gap(_)));
        assert_eq!((gap.unwrap() == 0, events.count() == 0), (keep == "last", keep == "first"));
    }
}

#[test]
fn a_disk_that_is_full_or_read_only_from_the_start_is_reported() {
    for (options, cause) in [("size=4k", "No space left"), ("ro", "Read-only file system")] {
        let Some(run) = Stressed::on_a_disk(options) else { return };
        assert_says(&run.warnings, &format!("/disk: {cause}"));
    }
}

/// After the `sync`, a store to a mapped page would need a new block, and kill the program for want of one.
#[test]
fn a_full_btrfs_under_overlayfs_kills_no_program() {
    const MOUNT: &str = "truncate -s 120m image && mkfs.btrfs -q --mixed image >/dev/null &&
        mkdir lower disk top && mount -o loop image disk && mkdir disk/upper disk/work &&
        mount -t overlay -o lowerdir=lower,upperdir=disk/upper,workdir=disk/work none top";
    let Some(unshare) = tau_testkit::tool("unshare") else { return };
    let isolated = |folder: &Path, script: &str| {
        let mut isolated = command(&unshare, folder);
        isolated.args(["--mount", "sh", "-c", script]).arg(binary("stress"));
        isolated
    };
    if !isolated(scratch().path(), MOUNT).output().unwrap().status.success() {
        return tau_testkit::skip("only root, with btrfs-progs, can mount btrfs");
    }
    let script = format!(
        r#"{MOUNT} && mkfifo go && {{ PROFILEDIR=top "$0" paused 1000 <go; echo "status $?"; }} | {{
             exec 3>go; read -r _; sync -f disk
             for size in 1M 4k 4k; do
               dd if=/dev/zero of=disk/full bs=$size oflag=append conv=notrunc 2>/dev/null; sync -f disk
             done
             echo >&3; cat
           }}"#
    );
    assert_says(&Stressed::by(|folder| isolated(folder, &script)).warnings, "No space left");
}

#[test]
fn a_deleted_folder_costs_only_the_trace() {
    let run = Stressed::by_script(
        r#"mkfifo go; "$0" paused 1000 <go | {
             exec 3>go; read -r _; rm -rf tau-runs; echo >&3; cat
           }"#,
    );
    assert_says(&run.warnings, "No such file or directory (os error 2); the trace is not whole");
    assert!(!run.warnings.contains("cannot write"), "{}", run.warnings);
    assert_says(&stdout_of(&mut command(binary("pprof"), run.folder.path())), "timer 19");
    assert_eq!(run.calls("work"), 2400);
}

#[test]
fn a_program_that_holds_every_descriptor_loses_only_part_of_the_trace() {
    let run = Stressed::by_script(r#"ulimit -n 64; "$0" all-descriptors 50000"#);
    assert_says(&run.warnings, "Too many open files (os error 24); the trace is not whole");
    assert_says(&run.warnings, "some threads were not traced");
    assert_says(&run.open_with_tools(), "were dropped");
    assert_eq!(run.calls("work"), 50_400);
}

#[test]
fn a_thousand_live_threads_need_no_descriptors() {
    let run = Stressed::by_script(r#"ulimit -n 64; "$0" threads 1000"#);
    assert_eq!([&run.warnings, &run.open_with_tools()], ["", ""]);
    let recording = Recording::of(run.folder);
    assert_eq!(recording.profile.locations.len(), 1001);
    assert_eq!(recording.calls_of("work"), [("thread > work".to_owned(), 100_000)]);
}

#[test]
fn recursion_100_000_deep_loses_nothing() {
    let run = Stressed::by_script(r#""$0" recursion 100000"#);
    let said = run.open_with_tools();
    assert_eq!((run.warnings.as_str(), said.lines().count()), ("", 1), "{said}");
    assert_says(&said, "the timeline leaves calls nested over");
    assert_eq!(run.calls("descend"), 100_000);
}

/// `bench/run growth` takes both of these to a million and to 100,000.
#[test]
fn many_timers_and_a_deep_tree_lose_nothing() {
    for way in ["mixed 150000", "chain 3000"] {
        let run = Stressed::by_script(&format!(r#""$0" {way}"#));
        assert_eq!(run.warnings, "");
        run.open_with_tools();
        assert!(Recording::of(run.folder).profile.locations.iter().any(|it| it.rows.len() > 3000));
    }
}

#[test]
fn two_jobs_in_one_folder_keep_apart() {
    let folder = scratch();
    let start = |calls: u64| {
        let mut job = command(binary("stress"), folder.path());
        job.args(["paused", &calls.to_string()]).env("TAU_TRACE", "1");
        let mut job = job.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(job.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        job
    };
    let mut jobs = [1000, 2000].map(start);
    jobs.iter_mut().for_each(|job| writeln!(job.stdin.as_mut().unwrap()).unwrap());
    assert!(jobs.map(|job| job.wait_with_output().unwrap().status.success()) == [true; 2]);

    let runs = list_runs(folder.path());
    assert_eq!(runs.len(), 2);
    for (run, calls) in runs.iter().zip([2400, 4400]) {
        assert_eq!(open_with_tools(&run.path), "");
        assert_eq!(calls_in(&run.path, "work"), calls);
    }
    // The text profiles are whole, and all of one job.
    let mut owners = std::collections::BTreeSet::new();
    for thread in 0..5 {
        let text = fs::read_to_string(folder.path().join(format!("profile.0.0.{thread}"))).unwrap();
        assert_eq!(text.matches("<metadata>").count(), 1);
        assert!(text.ends_with("0 aggregates\n"), "{text}");
        owners.insert(tau_model::text::run_id_of(text.as_bytes()).unwrap());
    }
    assert_eq!(owners.len(), 1);
}

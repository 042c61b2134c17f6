//! `tau convert` as a user runs it.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use tau_testkit::{TempDir, binary, command, scratch, stdout_of};

const EDF: &str = r#"5 dynamic_trace_events
1 TRACER 0 "EV_INIT" none
2 TAU_DEFAULT 0 ".TAU application " EntryExit
3 TAU_FIELD 0 "step " EntryExit
4 TAU_IO 0 "save " EntryExit
5 TRACER 0 "WALL_CLOCK" none
"#;

/// A folder whose `run` holds a TAU trace. On each node, each step takes 10 µs and saves for 2.
fn traced(nodes: u16, steps: u64) -> TempDir {
    let folder = scratch();
    let run = folder.path().join("run");
    fs::create_dir(&run).unwrap();
    for node in 0..nodes {
        let step =
            |i| [(3, 1, 10 * i), (4, 1, 10 * i + 4), (4, -1, 10 * i + 6), (3, -1, 10 * i + 10)];
        let records = [(1, 3, 0), (2, 1, 0)].into_iter().chain((0..steps).flat_map(step));
        let record = |(id, parameter, time): (i32, i64, u64)| {
            let place = u32::from(node).to_le_bytes();
            [&id.to_le_bytes()[..], &place, &parameter.to_le_bytes(), &(time + 5000).to_le_bytes()]
                .concat()
        };
        let bytes: Vec<u8> =
            records.chain([(2, -1, 10 * steps), (5, 0, 10 * steps)]).flat_map(record).collect();
        fs::write(run.join(format!("tautrace.{node}.0.0.trc")), bytes).unwrap();
        fs::write(run.join(format!("events.{node}.edf")), EDF).unwrap();
    }
    folder
}

fn convert(folder: &TempDir, arguments: &str) -> Command {
    let mut tau = command(env!("CARGO_BIN_EXE_tau"), folder.path());
    tau.arg("convert").args(arguments.split(' '));
    tau
}

/// Runs a command that must fail, and returns what it said.
#[track_caller]
fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

fn names(folder: &Path) -> Vec<String> {
    let name =
        |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string().unwrap();
    let mut names: Vec<_> = folder.read_dir().unwrap().map(name).collect();
    names.sort();
    names
}

#[test]
fn every_format_is_written_once_and_replaced_only_when_told() {
    let folder = traced(2, 3);
    let formats = "text calls otf2 perfetto chrome tau-trace dump dumpname alog sddf vampir pv \
                   tau-profile folded speedscope pprof callgrind csv parquet";
    for format in formats.split(' ') {
        let arguments = format!("run --to {format} -o {format}");
        stdout_of(&mut convert(&folder, &arguments));
        let out = folder.path().join(format);
        assert!(if out.is_dir() {
            names(&out).len() >= 2
        } else {
            out.metadata().unwrap().len() > 50
        });
        assert!(refusal(&mut convert(&folder, &arguments)).contains("add --force"), "{format}");
        stdout_of(convert(&folder, &arguments).arg("--force"));
    }
    assert_eq!(names(folder.path()).len(), 1 + formats.split(' ').count());
    let listing = |run: &str| stdout_of(&mut convert(&folder, &format!("{run} --to calls")));
    assert_eq!([listing("otf2"), listing("tau-trace")], [listing("run"), listing("run")]);
}

#[test]
fn our_own_run_keeps_every_call() {
    let folder = scratch();
    let mut record = command(binary("many-threads"), folder.path());
    stdout_of(record.env("TAU_TRACE", "1").args(["3", "2400"]));
    stdout_of(&mut convert(&folder, "--to otf2 -o otf2"));
    stdout_of(&mut convert(&folder, "--to tau-trace -o tau-trace"));
    let calls = |run: &str| {
        let listing = stdout_of(&mut convert(&folder, &format!("{run} --to calls")));
        let cells = listing.lines().filter(|line| line.ends_with("::row => many_threads::cell"));
        cells.map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!((calls(".").len(), calls("tau-trace").len()), (900, 900));
    assert_eq!(calls("otf2"), calls("."));
}

#[test]
fn force_spares_a_folder_with_other_things_in_it() {
    let folder = traced(1, 1);
    assert!(
        refusal(&mut convert(&folder, "run --to otf2 -o . --force")).contains("holds other things")
    );
    assert!(refusal(&mut convert(&folder, "run --to text -o run --force")).contains("is a folder"));
    assert_eq!(names(folder.path()), ["run"]);
}

#[test]
fn a_replaced_folder_keeps_nothing_stale() {
    let folder = traced(3, 1);
    stdout_of(&mut convert(&folder, "run --to tau-profile"));
    stdout_of(&mut convert(&folder, "run --to tau-profile --nodes 1 --force"));
    assert_eq!(names(&folder.path().join("run-tau-profile")), ["profile.1.0.0"]);
}

#[test]
fn a_merged_trace_can_be_named() {
    let folder = traced(2, 1);
    stdout_of(&mut convert(&folder, "run --to tau-trace -o app.trc"));
    assert_eq!(names(folder.path()), ["app.edf", "app.trc", "run"]);
    assert!(stdout_of(&mut convert(&folder, "app.trc --to dump")).contains("number records: 16\n"));
}

#[test]
fn cuts_apply_to_traces_and_profiles() {
    let folder = traced(4, 5);
    let folded = |cut: &str| stdout_of(&mut convert(&folder, &format!("run --to folded {cut}")));
    let stacks =
        |step, save| format!(".TAU application;step {step}\n.TAU application;step;save {save}\n");
    assert_eq!(folded("--ranks 0,2-3"), stacks(120_000, 30_000));
    assert_eq!(folded("--nodes 1 --time 15us..30us"), stacks(12_000, 3000));
    assert_eq!(folded("--nodes 1 --shortest 3us"), ".TAU application;step 50000\n");
    assert_eq!(
        folded("--nodes 1 --groups io"),
        ".TAU application 40000\n.TAU application;save 10000\n"
    );
}

#[test]
fn a_cut_that_leaves_nothing_says_why() {
    let folder = traced(2, 1);
    for (arguments, cause) in [
        ("run --to otf2 --groups feild", "only DEFAULT, FIELD, IO"),
        ("run --to otf2 --nodes 2", "no thread"),
        ("run --to pprof --threads 1", "no thread"),
        ("run --to otf2 --time 1s..", "nothing happens"),
        ("run --to folded --metric cycles", "only TIME"),
        ("--to otf2", "no trace here"),
    ] {
        let said = refusal(&mut convert(&folder, arguments));
        assert!(said.contains(cause), "{said}");
    }
    assert_eq!(names(folder.path()), ["run"]);
}

#[test]
fn damaged_input_is_converted_and_reported() {
    let folder = traced(1, 2);
    let file = fs::File::options().write(true).open(folder.path().join("run/tautrace.0.0.0.trc"));
    file.unwrap().set_len(6 * 24 + 1).unwrap();
    assert!(
        refusal(&mut convert(&folder, "run --to calls -o calls"))
            .contains("cut inside the record at byte 144")
    );
    assert_eq!(fs::read_to_string(folder.path().join("calls")).unwrap().lines().count(), 4);
}

#[test]
fn a_warning_comes_before_an_output_that_is_too_large_to_view() {
    let folder = traced(1, 1);
    let file = fs::File::options().write(true).open(folder.path().join("run/tautrace.0.0.0.trc"));
    file.unwrap().set_len(24 * 4_000_000).unwrap();
    let mut tau =
        convert(&folder, "run --to chrome -o out").stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(tau.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(said.starts_with("tau: warning: some 4 million events make about 267 MiB"), "{said}");
    tau.kill().unwrap();
    tau.wait().unwrap();
}

fn in_shell(folder: &TempDir, setup: &str, arguments: &str) -> Command {
    let mut shell = command("sh", folder.path());
    shell.args([
        "-c",
        &format!("{setup}; exec \"$0\" convert {arguments}"),
        env!("CARGO_BIN_EXE_tau"),
    ]);
    shell
}

#[test]
fn a_failed_write_leaves_the_old_output() {
    let folder = traced(1, 500);
    fs::write(folder.path().join("out"), "old").unwrap();
    let said = refusal(&mut in_shell(
        &folder,
        "trap '' XFSZ; ulimit -f 4",
        "run --to text -o out --force",
    ));
    assert!(said.starts_with("tau: cannot write out: "), "{said}");
    assert_eq!(names(folder.path()), ["out", "run"]);
    assert_eq!(fs::read_to_string(folder.path().join("out")).unwrap(), "old");
}

#[test]
fn a_failed_write_names_the_users_file() {
    let folder = traced(1, 5);
    for (arguments, start) in [
        ("--to csv -o out", "out: File too large"),
        ("--to pprof -o out", "out: File too large"),
        ("--to csv", "-: its copy in "),
        ("--to tau-profile -o out/", "out/: out/profile.0.0.0: File too large"),
        ("--to parquet -o out", "out: out/profile/"),
        ("--to otf2 -o out", "out: "),
        ("--to tau-trace -o out", "out: "),
        ("--to tau-trace -o out.trc", "out.trc: "),
    ] {
        let limit = "trap '' XFSZ; ulimit -f 0";
        let said = refusal(&mut in_shell(&folder, limit, &format!("run {arguments}")));
        assert!(said.starts_with(&format!("tau: cannot write {start}")), "{said}");
        assert!(said.contains("File too large") && !said.contains(".tau-convert"), "{said}");
    }
}

#[test]
fn more_threads_than_open_files_are_merged() {
    let folder = traced(300, 2);
    let dump = stdout_of(&mut in_shell(&folder, "ulimit -n 32", "run --to dump"));
    assert_eq!(dump.lines().count(), 9 + 300 * 12);
    stdout_of(&mut in_shell(&folder, "ulimit -n 32", "run --to otf2 -o otf2"));
    let text = stdout_of(&mut in_shell(&folder, "ulimit -n 32", "otf2 --to text"));
    assert_eq!(text.lines().count(), 1 + 300 * 10);
}

/// A conversion that is writing to a pipe, which it cannot finish until that is read or closed.
fn blocked(folder: &TempDir) -> std::process::Child {
    let mut tau = convert(folder, "run --to text");
    tau.env("TMPDIR", folder.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = tau.spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    child
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = traced(1, 5000);
    let mut child = blocked(&folder);
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn an_interrupted_conversion_leaves_nothing() {
    use std::os::unix::process::ExitStatusExt;
    let folder = traced(1, 5000);
    let mut child = blocked(&folder);
    assert_eq!(names(folder.path()).len(), 2);
    stdout_of(Command::new("sh").args(["-c", &format!("kill {}", child.id())]));
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert_eq!(names(folder.path()), ["run"]);
}

#[test]
fn a_later_profile_of_another_tool_is_never_joined_with_our_run() {
    let (folder, theirs) = (scratch(), traced(1, 1));
    let mut record = command(binary("planted"), folder.path());
    stdout_of(record.args(["real", "parts"]).envs([("TAU_TRACE", "1"), ("TAU_RUN_ID", "ours")]));
    tau_testkit::samples::write(&folder.path().join("tau-runs/ours"), "inner");
    let tables = |run: &str| {
        stdout_of(&mut convert(&folder, &format!("{run} --to parquet -o out --force")));
        names(&folder.path().join("out"))
    };
    let mut report = command(env!("CARGO_BIN_EXE_tau"), folder.path());
    report.arg("report");
    assert_eq!(tables("."), ["profile", "trace"]);
    assert!(stdout_of(&mut report).contains("This run has samples"));

    let profile = folder.path().join("profile.0.0.0");
    let text = "1 templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls\n\
                \"main\" 1 0 5 5 0 GROUP=\"TAU_DEFAULT\"\n0 aggregates\n";
    fs::write(&profile, text).unwrap();
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
    fs::File::options().write(true).open(profile).unwrap().set_modified(later).unwrap();
    assert_eq!(tables("."), ["profile"]);
    assert_eq!(tables("tau-runs/ours"), ["profile", "trace"]);
    assert!(!stdout_of(&mut report).contains("samples"));
    for arguments in ["--to folded --shortest 1us", "--to folded --samples", "--to text"] {
        let said = refusal(&mut convert(&folder, arguments));
        assert!(said.contains("name its folder in tau-runs"), "{said}");
    }

    for name in ["tautrace.0.0.0.trc", "events.0.edf"] {
        fs::copy(theirs.path().join("run").join(name), folder.path().join(name)).unwrap();
    }
    assert!(stdout_of(&mut convert(&folder, "--to calls")).contains("step => save"));
}

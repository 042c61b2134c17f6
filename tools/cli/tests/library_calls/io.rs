//! `tau io`, on programs whose calls are known.

use std::io::{Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};
use tau_testkit::{stdout_of, tool};

use crate::{Folder, named};

const SOURCE: &str = include_str!("io.c");

fn built() -> Option<Folder> {
    Folder::with_program("cc", "io.c -O1 -g -w -pthread", SOURCE)
}

/// What `tau io` says after the program has done these things.
fn io_of(folder: &Folder, things: &str) -> Value {
    folder.text(&format!("run -q ./app {things}"));
    folder.json("io")
}

/// The row of the file whose name has this ending.
#[track_caller]
pub fn file<'a>(io: &'a Value, ending: &str) -> &'a Value {
    let is_it = |row: &&Value| row["name"].as_str().unwrap().ends_with(ending);
    io["files"]
        .as_array()
        .unwrap()
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("no {ending} in {io:#}"))
}

/// The calls and the bytes of a row's reads, and then of its writes.
pub fn moved(row: &Value) -> [u64; 4] {
    [("read", "calls"), ("read", "bytes"), ("write", "calls"), ("write", "bytes")]
        .map(|(operation, figure)| row[operation][figure].as_u64().unwrap())
}

#[test]
fn each_file_and_function_has_its_calls_and_bytes() {
    let Some(folder) = built() else { return };
    let io = io_of(&folder, "posix streams messages");
    let posix = file(&io, "/posix.dat");
    assert_eq!(
        (moved(posix), moved(file(&io, "/copy.dat"))),
        ([6, 5069, 4, 5160], [0, 0, 1, 1000])
    );
    assert_eq!(["sync", "open", "close"].map(|it| posix[it]["calls"].clone()), [2, 1, 1]);
    assert_eq!(posix["write"]["sizes"], json!([0, 2, 1, 0, 1, 0, 0, 0]));
    assert_eq!(file(&io, "[failed opens]")["open"]["failed"], 1);
    let [_, read, writes, written] = moved(named(&io["functions"], "streams"));
    assert!(read == 300_000 && written == 300_000 && writes < 1000, "{io:#}");
    assert_eq!(moved(file(&io, "TCP socket")), [3, 70, 1, 70]);
    assert_eq!(
        (moved(file(&io, "Unix socket")), moved(file(&io, "pipe"))),
        ([1, 22, 1, 22], [1, 3, 1, 3])
    );
    assert_eq!(io["faults"], json!([]));
    assert_eq!(folder.json("io --file copy.*")["files"].as_array().unwrap().len(), 1);

    let report = folder.json("report --metric written_bytes");
    assert_eq!(named(&report["rows"], "posix")["exclusive"], 6160.0);
    assert_eq!(named(&report["rows"], "main")["inclusive"], 306_255.0);
}

#[test]
fn the_numbers_of_calls_are_those_that_strace_counts() {
    let (Some(folder), Some(strace)) = (built(), tool("strace")) else { return };
    const THINGS: &str = "posix streams log_bytes commit_records read_settings";
    let counts = |things: &str| {
        stdout_of(
            &mut folder.command(&strace, &format!("-c -U name,calls -o counts ./app {things}")),
        );
        std::fs::read_to_string(folder.path().join("counts")).unwrap()
    };
    // The loader's own calls are made before anything can be recorded.
    let (all, of_loader) = (counts(THINGS), counts(""));
    let sum = |table: &str, names: &str| -> u64 {
        let rows = table.lines().filter_map(|line| line.split_once(' '));
        let rows = rows.filter(|row| names.split(' ').any(|name| name == row.0));
        rows.map(|row| row.1.trim().parse::<u64>().unwrap()).sum()
    };
    let io = io_of(&folder, THINGS);
    for (operation, names) in [
        ("read", "read pread64 readv preadv sendfile"),
        ("write", "write pwrite64 writev pwritev sendfile"),
        ("sync", "fsync fdatasync"),
        ("open", "open openat"),
    ] {
        let found = SUMS.map(|it| io[it][operation]["calls"].as_u64().unwrap());
        assert_eq!(
            found.iter().sum::<u64>(),
            sum(&all, names) - sum(&of_loader, names),
            "{operation}"
        );
    }
}

#[test]
fn a_descriptor_is_not_taken_for_the_file_that_had_its_number() {
    let Some(folder) = built() else { return };
    let io = io_of(&folder, "numbers");
    for name in ["/first", "/second", "/third"] {
        assert_eq!(moved(file(&io, name)), [0, 0, 1, 1], "{name}");
    }
    assert_eq!(moved(file(&io, "pipe")), [1, 1, 1, 1]);

    // Children that only prepare for `exec` leave no files, and no file holds the secret.
    let run = folder.path().join("tau-runs").join(io["run"].as_str().unwrap());
    let files = std::fs::read_dir(run).unwrap().map(|entry| entry.unwrap().path());
    let files = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|it| it == "run")));
    assert_eq!((files.len(), &file(&io, "/password=***")["open"]["calls"]), (1, &1.into()));
    assert!(!String::from_utf8_lossy(&std::fs::read(&files[0]).unwrap()).contains("hunter2"));
}

#[test]
fn planted_faults_are_named_with_their_line_and_file() {
    let Some(folder) = built() else { return };
    for (function, mark, kind, name) in [
        ("commit_records", "synced", "frequent_syncs", "/records.db"),
        ("read_settings", "reopened", "repeated_opens", "/settings"),
        ("log_bytes", "tiny", "tiny_calls", "/bytes.log"),
    ] {
        let io = io_of(&folder, function);
        let [fault] = &io["faults"].as_array().unwrap()[..] else { panic!("{io:#}") };
        let line =
            1 + SOURCE.lines().position(|line| line.ends_with(&format!("{mark} */"))).unwrap();
        assert_eq!((&fault["kind"], &fault["function"]["name"]), (&kind.into(), &function.into()));
        assert!(
            fault["function"]["line"] == line && fault["uses"].as_str().unwrap().ends_with(name)
        );
    }
    assert!(folder.text("io").contains("makes 30,000 writes of 3 B"));
    assert!(!folder.text("report").contains("its timer"));
}

#[test]
fn many_files_are_folded_and_what_was_not_seen_is_told() {
    let Some(folder) = built() else { return };
    let io = io_of(&folder, "hidden many");
    assert_eq!(moved(&io["on_files"]), [0, 0, 3000, 6000]);
    assert_eq!((moved(file(&io, "/d0/*"))[2], moved(file(&io, "/d9/*"))[2]), (172, 300));
    assert!(io["files"].as_array().unwrap().len() <= 1024 + 10);
    let not_seen = &io["not_seen"];
    assert_eq!((&not_seen["mapped_bytes"], &not_seen["read_bytes"]), (&8192.into(), &0.into()));
    if std::fs::exists("/proc/self/io").unwrap() {
        assert!(
            not_seen["written_bytes"].as_u64().unwrap().abs_diff(1 << 22) < 1 << 16,
            "{not_seen}"
        );
    }
}

const SUMS: [&str; 3] = ["on_files", "on_streams", "on_unused"];

#[test]
fn closes_of_unused_descriptors_have_a_headline_of_their_own() {
    let Some(folder) = built() else { return };
    folder.text("run -q find . -name nothing");
    let io = folder.json("io");
    let closes = |figures: &serde_json::Value| figures["close"]["calls"].as_u64().unwrap();
    assert_eq!(closes(&io["on_unused"]), closes(file(&io, "[unused descriptors]")));
    let in_rows: u64 = io["files"].as_array().unwrap().iter().map(closes).sum();
    assert_eq!(SUMS.map(|it| closes(&io[it])).iter().sum::<u64>(), in_rows);
    assert!(folder.text("io").contains("\nUnused descriptors: "));
}

#[test]
fn a_worker_that_waits_for_input_is_idle_until_it_is_cancelled() {
    let Some(folder) = built() else { return };
    let (io, report) = (io_of(&folder, "cancelled"), folder.json("report"));
    let waited = named(&io["functions"], "wait_for_job")["input_time"].as_f64().unwrap();
    assert!(waited > 0.0 && waited < io["wall"].as_f64().unwrap() - 5e8, "{io:#}");
    assert_eq!(
        (&io["on_streams"]["time"], &io["on_streams"]["read"]["calls"]),
        (&0.0.into(), &0.into())
    );
    assert_eq!(named(&report["rows"], "read(pipe) [idle]")["activity"], "idle");
}

#[test]
fn signal_handlers_may_write_and_jump_out_of_a_read() {
    let Some(folder) = built() else { return };
    folder.text("run -q --trace ./app interrupted");
    let (io, report) = (folder.json("io"), folder.json("report"));
    assert_eq!(moved(file(&io, "/main.dat")), [0, 0, 50_000, 50_000]);
    assert!(moved(file(&io, "/alarms"))[3] > 0);
    let longest = io["wall"].as_f64().unwrap() - 5e8;
    assert!(file(&io, "pipe")["input_time"].as_f64().unwrap() < longest, "{io:#}");
    assert!(named(&report["rows"], "read(pipe)")["inclusive"].as_f64().unwrap() < longest);

    folder.text("convert --to chrome -o trace.json");
    let trace = std::fs::read_to_string(folder.path().join("trace.json")).unwrap();
    assert!(trace.matches("pwrite()").count() >= 50_000);
}

#[test]
fn a_file_has_one_row_by_whatever_path_it_is_opened() {
    let source = r#"void put(char *path) { int file = open(path, 02101, 0600); write(file, "x", 1); close(file); }
        int main(void) { mkdir("a", 0700); symlink("a", "link");
            put("f"); put("./f"); put("a/../f"); put("a/f"); put("link/f"); chdir("a"); put("f"); put("f"); }"#;
    let Some(folder) = Folder::with_program("cc", "app.c -w -std=gnu89", source) else { return };
    let io = io_of(&folder, "");
    let top = format!("{}/f", folder.path().file_name().unwrap().display());
    assert_eq!([&top, "/a/f"].map(|name| moved(file(&io, name))[3]), [3, 4], "{io:#}");
}

#[test]
fn what_a_stream_holds_at_the_exit_is_counted() {
    let source = "#include <stdio.h>\nint main(void) { FILE *log = fopen(\"log\", \"w\"); \
                  for (int line = 0; line < 1001; line++) fputs(\"ten bytes\\n\", log); }";
    let Some(folder) = Folder::with_program("cc", "app.c", source) else { return };
    assert_eq!(moved(file(&io_of(&folder, ""), "/log"))[3], 10_010);
    assert_eq!(folder.path().join("log").metadata().unwrap().len(), 10_010);
}

#[test]
fn an_interval_has_its_own_calls_and_a_kill_loses_none() {
    let Some(folder) = built() else { return };
    let mut service = folder.tau("run -q ./app service");
    let mut service = service.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut ask = |times| {
        service.stdin.as_mut().unwrap().write_all(&vec![0; times]).unwrap();
        service.stdout.as_mut().unwrap().read_exact(&mut vec![0; times]).unwrap();
    };
    ask(7);
    folder.text("snapshot --for 200ms -o quiet");
    let quiet = folder.json("io quiet");
    assert_eq!(moved(&quiet["on_files"]), [0; 4]);
    let (waited, wall) =
        (file(&quiet, "pipe")["input_time"].as_f64().unwrap(), quiet["wall"].as_f64().unwrap());
    assert!(0.0 < waited && waited <= 1.01 * wall, "{quiet:#}");
    let stacks = folder.text("stacks");
    assert!(
        stacks.lines().any(|it| it.contains("called from ") && it.contains("io.c:")),
        "{stacks}"
    );
    ask(5);
    service.kill().unwrap();
    service.wait().unwrap();
    assert_eq!(moved(file(&folder.json("io"), "/service.log")), [0, 0, 12, 1200]);
}

#[test]
fn the_use_of_io_uring_is_told() {
    const RING: &str = r#"
        #include <stdio.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(int count, char **words) {
            long parameters[32] = {0}, ring = count > 1 ? syscall(SYS_io_uring_setup, 4, parameters) : dup(0);
            puts(ring < 0 ? "refused" : "made");
            close(ring);
        }"#;
    let Some(folder) = Folder::with_program("cc", "ring.c -O1", RING) else { return };
    assert_eq!(io_of(&folder, "")["not_seen"]["io_uring"], false);
    if folder.text("run -q ./app ring") == "refused\n" {
        return tau_testkit::skip("the kernel refuses io_uring here");
    }
    assert!(folder.text("io").contains("the program uses io_uring"));
}

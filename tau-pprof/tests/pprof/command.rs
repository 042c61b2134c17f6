//! What `pprof` does where TAU's own is wrong or silent.

use std::process::Stdio;

use tau_testkit::scratch;

use crate::{PPROF, pprof, save, tau_file};

fn main_only(microseconds: u32) -> String {
    tau_file("TIME", &[&format!("main|1 0 {microseconds} {microseconds}")])
}

#[test]
fn files_after_a_gap_are_read_and_nodes_come_in_the_order_given() {
    let folder = scratch();
    for name in ["0.0.0", "0.0.2", "3.1.0", "10.0.0"] {
        save(folder.path(), &format!("profile.{name}"), main_only(2000));
    }
    assert_eq!(
        pprof(folder.path(), &[]).table("FUNCTION SUMMARY (total)"),
        ["100.0 8 8 4 0 2000 main"]
    );

    let said = pprof(folder.path(), &["10", "3", "7"]);
    let titles: Vec<_> = said.stdout.lines().filter(|line| line.starts_with("NODE")).collect();
    assert_eq!(titles, ["NODE 10;CONTEXT 0;THREAD 0:", "NODE 3;CONTEXT 1;THREAD 0:"]);
    assert_eq!((said.status, &*said.stderr), (2, "pprof: there is no profile of node 7\n"));
}

#[test]
fn a_summarys_deviation_is_that_of_all_calls() {
    let folder = scratch();
    // Calls of 1 and 3 us on one node and of 5 and 7 on the other: sqrt(5) together.
    for (node, sum, squares) in [(0, 4, 10), (1, 12, 74)] {
        let header = "1 templated_functions\n# Name Calls Subrs Excl Incl SumExclSqr ProfileCalls";
        let text = format!("{header}\n\"f\" 2 0 {sum} {sum} {squares} 0\n0 aggregates\n");
        save(folder.path(), &format!("profile.{node}.0.0"), text);
    }
    let said = pprof(folder.path(), &["-v"]);
    assert_eq!(said.table("NODE 1"), ["100.0 0.012 0.012 2 0 6 1 f"]);
    assert_eq!(said.table("FUNCTION SUMMARY (total)"), ["100.0 0.016 0.016 4 0 4 2.236 f"]);
    assert_eq!(said.table("FUNCTION SUMMARY (mean)"), ["100.0 0.008 0.008 2 0 4 2.236 f"]);
}

#[test]
fn rounding_in_a_sum_of_squares_is_no_deviation() {
    let folder = scratch();
    let events = "2 userevents\n# eventname numevents max min mean sumsqr\n\
        \"once\" 1 123456789012 123456789012 123456789012 1.524157875315348E+22\n\
        \"steady\" 3000000 1000.1 1000.1 1000.1 3000600030001\n";
    save(folder.path(), "profile.0.0.0", main_only(1) + events);
    let expected = ["1 1.235E+11 1.235E+11 1.235E+11 0 once", "3000000 1000 1000 1000 0 steady"];
    assert_eq!(pprof(folder.path(), &[]).table("USER EVENTS"), expected);
}

#[test]
fn others_is_the_time_in_the_rest_and_hidden_rows_take_no_place() {
    let folder = scratch();
    let rows = [
        "unused|0 0 0 0",
        "a|1 1 1000 10000",
        "b|1 1 2000 9000",
        "c|1 1 3000 7000",
        "d|1 0 4000 4000",
    ];
    save(folder.path(), "profile.0.0.0", tau_file("TIME", &rows));
    let table = pprof(folder.path(), &["-r", "-n", "1"]).table("NODE 0");
    assert_eq!(table, ["40.0 4 4 1 0 4000 d", "60.0 6 6 3 3 2000 -others-"]);
}

#[test]
fn large_counts_keep_their_digits_and_their_column() {
    let folder = scratch();
    let rows = ["main|1 1234567890123 1 9", "tiny|1234567890123 0 8 8"];
    save(folder.path(), "profile.0.0.0", tau_file("TIME", &rows));
    let said = pprof(folder.path(), &[]);
    assert_eq!(said.table("NODE 0")[1], "88.9 0.008 0.008 1234567890123 0 0 tiny");
    let column = |word| said.stdout.lines().find_map(|line| line.find(word)).unwrap();
    assert_eq!([column("main"), column("tiny")], [column("Name"); 2]);
}

#[test]
fn several_metrics_are_read_from_above_their_folders() {
    let folder = scratch();
    save(folder.path(), "MULTI__TIME/profile.0.0.0", main_only(5000));
    save(folder.path(), "MULTI__CYCLES/profile.0.0.0", tau_file("CYCLES", &["main|1 0 77 77"]));
    let said = pprof(folder.path(), &[]);
    assert_eq!(said.table("NODE 0"), ["100.0 5 5 1 0 5000 main"]);
    assert_eq!((said.status, &*said.stderr), (0, "pprof: this is TIME; --metric shows CYCLES\n"));
    assert_eq!(
        pprof(folder.path(), &["--metric", "cycles"]).table("NODE 0"),
        ["100.0 77 77 1 0 77 main"]
    );
    let said = pprof(folder.path(), &["--metric", "x"]);
    assert_eq!(
        (said.status, &*said.stderr),
        (2, "pprof: no metric x: this profile has TIME, CYCLES\n")
    );
}

#[test]
fn a_profile_is_named_by_folder_prefix_file_or_variable() {
    let folder = scratch();
    save(folder.path(), "out/profile.0.0.0", main_only(1000));
    save(folder.path(), "out/dump.0.0.0", main_only(2000));
    let time = |arguments: &[&str], title| pprof(folder.path(), arguments).table(title)[0].clone();
    assert_eq!(time(&["out"], "NODE 0"), "100.0 1 1 1 0 1000 main");
    assert_eq!(time(&["-f", "out/dump"], "NODE 0"), "100.0 2 2 1 0 2000 main");
    assert_eq!(time(&["-f", "out/dump.0.0.0"], "out/dump.0.0.0"), "100.0 2 2 1 0 2000 main");
    let mut command = tau_testkit::command(env!("CARGO_BIN_EXE_tau-pprof"), folder.path());
    let names = tau_testkit::stdout_of(command.env("PROFILEDIR", "out").arg("-l"));
    assert_eq!(names, "Reading Profile files in out/profile.*\nmain\n");
}

#[test]
fn mistakes_are_explained() {
    let folder = scratch();
    save(folder.path(), "cpu.pb.gz", [0x1f, 0x8b, 8, 0]);
    save(folder.path(), "notes.txt", "hello");
    for (arguments, hint) in [
        (&[][..], "no profile here"),
        (&["cpu.pb.gz"], "go tool pprof"),
        (&["-http=:8080", "cpu.pb.gz"], "go tool pprof"),
        (&["-top", "./app", "cpu.pb.gz"], "go tool pprof"),
        (&["notes.txt"], "notes.txt: line 1: this is no TAU profile"),
        (&["-f", "dump"], "no files called dump.N.C.T"),
        (&["-n", "few"], "invalid value 'few' for '-n <N>'"),
    ] {
        let said = pprof(folder.path(), arguments);
        assert!(said.status == 2 && said.stderr.contains(hint), "{arguments:?}: {}", said.stderr);
    }
    assert!(pprof(folder.path(), &["--help"]).stdout.contains("Example:"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = scratch();
    save(folder.path(), "profile.0.0.0", main_only(1));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = tau_testkit::command(PPROF, folder.path());
    let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

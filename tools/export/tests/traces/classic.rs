//! TAU's formats, against what `tau_merge` and `tau_convert` wrote.

use std::fs;
use std::path::{Path, PathBuf};

use tau_model::{ProblemKind, Profile, ProfileReader, text};
use tau_testkit::{fixtures, scratch, shared};
use tau_trace::{Cut, Input};

use crate::made::profile;
use crate::{converted, input, named, showcase};

/// Runs `check` on our own fixture, and on TAU's real traces where they are available.
fn for_each_case(check: impl Fn(PathBuf)) {
    check(fixtures::exchange().path().to_owned());
    if let Some(traces) = shared("reference/traces") {
        ["single", "names", "threads", "mpi4"]
            .map(|case| traces.join(case))
            .into_iter()
            .for_each(check);
    }
}

/// What `tau_convert` wrote for a case. Our own fixture has it beside the trace.
fn recorded(case: &Path, name: &str) -> String {
    let read = |folder: &Path| fs::read_to_string(folder.join(name).with_extension("txt"));
    read(case).or_else(|_| read(&case.join("expected"))).unwrap()
}

fn whole(path: &Path) -> Input {
    Input::new(&tau_trace::locate(path).unwrap(), Cut::default()).unwrap()
}

/// Each row of each thread as text, in order of name.
fn rows(reader: &mut dyn ProfileReader) -> Vec<String> {
    let Profile { run, locations } = Profile::collect(reader);
    let mut rows = Vec::new();
    for profile in locations {
        let id = run.locations[profile.location].id;
        for row in profile.rows {
            let (region, t) = (run.region(row.region), row.totals);
            let figures = (t.calls, t.subrs, t.measures[0]);
            rows.push(format!(
                "{id} {:?} {} {} {figures:?}",
                region.name, region.file, region.groups[0]
            ));
        }
    }
    rows.sort();
    rows
}

#[test]
fn taus_traces_fold_to_taus_profiles() {
    for_each_case(|case| {
        let files = text::TextFiles::in_folder(&case).unwrap().unwrap();
        let expected = rows(&mut text::TextReader::new(files));
        for path in [case.clone(), case.join("merged.trc")] {
            let mut folded = tau_trace::fold(tau_trace::open(&path).unwrap());
            assert_eq!(rows(&mut folded), expected, "{path:?}");
            assert_eq!(folded.run().problems, []);
        }
    });
}

#[test]
fn merging_gives_the_bytes_of_tau_merge() {
    for_each_case(|case| {
        let folder = scratch();
        let (trc, edf) = (folder.path().join("t.trc"), folder.path().join("t.edf"));
        assert_eq!(named("tau-trace").write_trace_folder(&whole(&case), &trc).unwrap(), []);
        assert!(fs::read(trc).unwrap() == fs::read(case.join("merged.trc")).unwrap(), "{case:?}");
        assert_eq!(
            fs::read_to_string(edf).unwrap(),
            fs::read_to_string(case.join("tau.edf")).unwrap()
        );
    });
}

/// What `tau_convert` would have written without its defects.
fn corrected(recorded: &str, format: &str) -> String {
    let mut text = recorded.replace("\n: %d", ": %d").replace("\n\";", "\";");
    for rest_of_name in ["ello\" \" ", " _km \" ", "quote \" ", "onnées.txt\">\" "] {
        for kind in ["EntryExit", "TriggerValue"] {
            text = text.replace(&format!("{rest_of_name}{kind}"), kind);
        }
    }
    text = text.replace(" 0 4294967295\n", " 0 18446744073709551615\n");
    for kind in ["EntryExit", "TriggerValue", "none", "par"] {
        text = text.replace(&format!("\tint\t\"{kind}\""), &format!("\tlong long\t\"{kind}\""));
    }
    for (cut, whole) in [
        (r#""say ""#, r#""say "hello" ""#),
        (r#""operator""#, r#""operator"" _km ""#),
        (r#""one ""#, r#""one " quote ""#),
        (r#""Bytes <file=""#, r#""Bytes <file="données.txt">""#),
    ] {
        let padding = if format == "dump" { whole.len() - cut.len() } else { 0 };
        text = text.replace(&(" ".repeat(padding) + cut), whole);
    }
    text
}

fn undated(text: &str) -> Vec<&str> {
    let has_date =
        |line: &str| line.to_lowercase().contains("creation date") || line.contains("-alog");
    text.lines().map(|line| if has_date(line) { &line[..line.len() - 12] } else { line }).collect()
}

#[test]
fn converting_gives_the_text_of_tau_convert() {
    let formats = [
        ("dump", "dump"),
        ("dumpname", "dumpname"),
        ("alog", "alog"),
        ("sddf", "SDDF"),
        ("pv", "pv"),
        ("vampir", "vampir_fixed"),
    ];
    for_each_case(|case| {
        for (format, name) in formats {
            let has_threads = case.join("tautrace.0.0.1.trc").exists();
            if format == "pv" && has_threads {
                continue; // TAU mixes up the threads' stacks: see the next test.
            }
            let expected = corrected(&recorded(&case, name), format);
            for path in [case.clone(), case.join("merged.trc")] {
                assert_eq!(
                    undated(&converted(format, &whole(&path))),
                    undated(&expected),
                    "{path:?} {name}"
                );
            }
        }
    });
}

#[test]
fn pv_keeps_a_stack_for_each_thread() {
    let exchanges = |text: &str| {
        let lines =
            text.lines().filter(|line| line.contains("EXCHANGE") && !line.contains("DOWNTO IDLE"));
        lines
            .map(|line| line.split(' ').enumerate().filter(|w| w.0 != 4).map(|w| w.1).collect())
            .collect::<Vec<String>>()
    };
    let ours = fixtures::exchange();
    for case in [Some(ours.path().to_owned()), shared("reference/traces/threads")].iter().flatten()
    {
        let right = exchanges(&recorded(case, "vampir_fixed"));
        assert!(right.len() > 20);
        assert_eq!(exchanges(&converted("pv", &whole(case))), right);
    }
}

#[test]
fn an_unedited_trace_has_metadata_and_a_backward_step() {
    let Some(case) = shared("reference/traces/raw") else { return };
    for path in [case.clone(), case.join("merged.trc")] {
        let Profile { run, locations } = profile(tau_trace::open(&path).unwrap());
        assert_eq!(run.processes[0].metadata("CPU Cores"), Some("2"));
        assert!(locations.iter().all(|profile| profile.values.is_empty()));
        let problems: Vec<_> = run.problems.iter().map(|p| (p.kind, p.count)).collect();
        assert_eq!(problems, [(ProblemKind::Repaired, 1)]);

        let dump = converted("dumpname", &whole(&path));
        let times: Vec<_> =
            dump.lines().skip(9).map(|line| line.split_whitespace().nth(1)).collect();
        assert!(times.len() == 359 && times.is_sorted());
        let pv = converted("pv", &whole(&path));
        assert_eq!(pv.matches(" DOWNTO TAU").count(), pv.matches(" UPTO ").count());
    }
}

#[test]
fn our_names_stay_on_their_lines() {
    for format in ["dumpname", "alog", "sddf", "pv", "vampir"] {
        let name = r#""f<extern "C" fn([u8; 4])>\x0a=\x3e </script> \x5cx41 größe_計算_🦀 [{src/f.rs} {12,0}] ""#;
        assert!(converted(format, &input(showcase)).contains(name), "{format:?}");
    }
    let vampir = converted("vampir", &input(showcase));
    assert!(vampir.contains("\n2 SENDMSG 7 FROM 1 TO 3 LEN 70000\n"), "{vampir}");
    assert!(vampir.contains("\n6 RECVMSG 7 BY 3 FROM 1 LEN 70000\n"), "{vampir}");
}

//! The profile formats.

use std::fs;
use std::path::Path;
use std::process::Command;

use tau_export::Format;
use tau_model::text::{TextFiles, TextReader};
use tau_model::{Profile, ProfileReader};
use tau_testkit::{python_with, scratch, skip_outside_ci, stdout_of, tool};

use crate::{AWKWARD, assert_has_lines, export, trace};

/// A file that `.ci/run` installs, or `None`, said aloud.
fn installed(path: &Path) -> Option<&Path> {
    if !path.exists() {
        skip_outside_ci(&format!("{} is not installed", path.display()));
    }
    path.exists().then_some(path)
}

#[test]
fn flamegraph_draws_the_folded_stacks() {
    // Debian ships the script only inside libdevel-nytprof-perl.
    let Some(script) = installed(Path::new("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")) else {
        return;
    };
    let folder = scratch();
    let svg = stdout_of(Command::new("perl").arg(script).arg(export(
        "folded",
        folder.path(),
        "out.folded",
    )));
    // This release of the script draws `<` and `>` as parentheses.
    let titles: Vec<_> = svg.split("<title>").skip(1).filter_map(|t| t.split('<').next()).collect();
    assert_has_lines(
        &titles.join("\n"),
        &[
            ".TAU application (74,000,000 samples, 100.00%)",
            "solve (64,000,000 samples, 86.49%)",
            "Field(f64, 3)::fill (60,000,000 samples, 81.08%)",
            r"=(1) f(extern &quot;C&quot; fn([u8\x3b 4])),\x0a =) (/script) größe\x203 (8,000,000 samples, 10.81%)",
        ],
    );
}

#[test]
fn speedscope_loads_its_json() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = folder.join("node_modules/speedscope/dist/release/index.html");
    let (Some(page), Some(chromium), Some(mut python)) =
        (installed(&page), tool("chromium"), python_with("html"))
    else {
        return;
    };
    let out = scratch();
    python
        .args(["-X", "utf8"])
        .arg(folder.join("tests/export/speedscope.py"))
        .arg(chromium)
        .arg(page);
    let table = stdout_of(python.arg(export("speedscope", out.path(), "out.speedscope.json")));
    assert_has_lines(
        &table,
        &[
            "27.00ms (100%) 1.00ms (3.7%) .TAU application",
            "22.00ms (81%) 2.00ms (7.4%) solve",
            &format!("4.00ms (15%) 4.00ms (15%) {}", AWKWARD.replace('\n', "\\n")),
        ],
    );
}

#[test]
fn go_reads_the_protocol_buffer() {
    let Some(go) = tool("go") else { return };
    let folder = scratch();
    let file = export("pprof", folder.path(), "out.pb.gz");
    let top = |flags: &[&str]| {
        stdout_of(Command::new(&go).args(["tool", "pprof", "-top"]).args(flags).arg(&file))
    };
    let by_time = top(&[]);
    assert_has_lines(
        &by_time,
        &[
            "60ms 81.08% 81.08% 60ms 81.08% Field<f64, 3>::fill",
            "4ms 5.41% 97.30% 64ms 86.49% solve",
        ],
    );
    assert!(by_time.contains(AWKWARD), "{by_time}");
    let calls = top(&["-sample_index=calls", "-tagfocus=node=^0$", "-lines"]);
    assert_has_lines(&calls, &["2 20.00% 20.00% 2 20.00% Field<f64, 3>::fill src/field.rs:20"]);
    assert_has_lines(
        &top(&["-sample_index=page:faults"]),
        &["120 81.08% 81.08% 120 81.08% Field<f64, 3>::fill"],
    );
}

#[test]
fn callgrind_annotate_and_gprof2dot_read_the_call_graph() {
    let (Some(annotate), Some(mut python)) = (tool("callgrind_annotate"), python_with("gprof2dot"))
    else {
        return;
    };
    let folder = scratch();
    let file = export("callgrind", folder.path(), "callgrind.out");
    let flags = ["--inclusive=yes", "--threshold=100", "--show-percs=no", "--auto=no"];
    assert_has_lines(
        &stdout_of(Command::new(annotate).args(flags).arg(&file)),
        &[
            "74,000,000 148 PROGRAM TOTALS",
            "64,000,000 128 src/field.rs:solve",
            "60,000,000 120 src/field.rs:Field<f64, 3>::fill",
            &format!("8,000,000 16 src/field.rs:{}", AWKWARD.replace('\n', "\\x0a")),
        ],
    );
    let graph = stdout_of(python.args(["-m", "gprof2dot", "-f", "callgrind"]).arg(&file));
    let edge = graph.lines().find(|line| line.contains("solve -> \"Field<f64, 3>::fill\""));
    assert!(edge.is_some_and(|edge| edge.contains("81.08%\\n4×")), "{graph}");
}

#[test]
fn python_reads_the_csv() {
    const SCRIPT: &str = "import csv, sys
for row in csv.DictReader(open(sys.argv[1], newline='')):
    if row['node'] == '1':
        print(*(row[key] for key in 'metric name calls exclusive inclusive max line'.split()), sep='|')";
    let Some(mut python) = python_with("csv") else { return };
    let folder = scratch();
    let rows = stdout_of(python.args(["-X", "utf8", "-c", SCRIPT]).arg(export(
        "csv",
        folder.path(),
        "out.csv",
    )));
    assert_has_lines(
        &rows,
        &[
            "TIME|solve|1|2000000.0|42000000.0|42000000.0|10",
            "page:faults|Field<f64, 3>::fill|2|80.0|80.0||20",
        ],
    );
    assert!(rows.contains(&format!("TIME|'{AWKWARD}|1|4000000.0")), "{rows}");
}

fn read_text(folder: &Path) -> impl ProfileReader {
    TextReader::new(TextFiles::in_folder(folder).unwrap().unwrap())
}

#[test]
fn taus_files_keep_the_tree_and_every_metric() {
    let folder = scratch();
    let read = Profile::collect(&mut read_text(&export("tau-profile", folder.path(), "out")));
    let written = Profile::collect(&mut tau_trace::fold(trace()));
    assert_eq!((&read.run.metrics, &read.run.problems), (&written.run.metrics, &vec![]));
    let nodes = |profile: &Profile| -> Vec<_> {
        let nodes = profile.locations.iter().flat_map(|location| &location.tree);
        let name = |region| profile.run.region(region).name.clone();
        nodes
            .map(|n| (n.parent, name(n.region), n.totals.calls, n.totals.measures.clone()))
            .collect()
    };
    assert_eq!(nodes(&read), nodes(&written));

    let Some(mut python) = python_with("hatchet") else { return };
    let script = "import sys, hatchet
frame = hatchet.GraphFrame.from_tau(sys.argv[1]).dataframe
for (node, rank), row in frame[frame.name == 'Field<f64, 3>::fill'].iterrows():
    print(rank, node.parents[0].frame['name'], row['time (inc)'], row['page:faults'])";
    let rows = stdout_of(python.args(["-X", "utf8", "-c", script]).arg(folder.path().join("out")));
    assert_eq!(rows, "0 solve 20000.0 40.0\n1 solve 40000.0 80.0\n");
}

/// Exports a profile of TAU's with these rows, and gives the text.
fn exported_from(rows: &[&str], format: &str) -> String {
    let folder = scratch();
    let lines: String = rows.iter().map(|row| format!("{row} 0\n")).collect();
    let text = format!("{} templated_functions\n{lines}0 aggregates\n", rows.len());
    fs::write(folder.path().join("profile.0.0.0"), text).unwrap();
    let out = folder.path().join("out");
    Format::named(format).unwrap().write_profile(&mut read_text(folder.path()), 0, &out).unwrap();
    fs::read_to_string(out).unwrap()
}

#[test]
fn a_profile_without_a_tree_keeps_its_total_and_its_known_callers() {
    let rows = [
        r#""main" 1 2 1 15"#,
        r#""a" 1 1 2 8"#,
        r#""b" 2 2 8 12"#,
        r#""c" 2 0 4 4"#,
        r#""main => a" 1 1 2 8"#,
        r#""main => b" 1 1 4 6"#,
        r#""a => b" 1 1 4 6"#,
        r#""b => c" 2 0 4 4"#,
    ];
    let flat = "main 1000\nmain;a 2000\nmain;b 8000\nmain;c 4000\n";
    assert_eq!(exported_from(&rows[..4], "folded"), flat);
    let stacks = ["main 1000", "main;a 2000", "main;a;b 4000", "main;b 4000", "b;c 4000"];
    let folded = exported_from(&rows, "folded");
    assert_has_lines(&folded, &stacks);
    assert_eq!(folded.lines().count(), stacks.len());
    let graph = exported_from(&rows, "callgrind");
    assert!(
        graph.contains("fn=(3)\n0 8000\ncfl=(4) ???\ncfn=(4) c\ncalls=2 0\n0 4000\n"),
        "{graph}"
    );
}

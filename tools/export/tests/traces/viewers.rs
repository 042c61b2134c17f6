//! Perfetto, Chrome's JSON and OTF2, read back by their own readers.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tau_testkit::{python_with, scratch, stdout_of, tool};
use tau_trace::{Cut, Input};

use crate::made::{drain, frames};
use crate::{AWKWARD, input, named, showcase};

fn write(format: &str, input: &Input, path: PathBuf) -> PathBuf {
    assert_eq!(
        named(format).write_trace_file(input, &mut File::create(&path).unwrap()).unwrap(),
        []
    );
    path
}

fn run_script(mut python: Command, script: &str, files: &[PathBuf]) -> Value {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/traces").join(script);
    serde_json::from_str(&stdout_of(python.arg(script).args(files))).unwrap()
}

/// Each frame as `[begin, length, name]`, sorted, with times from the start.
fn slices(input: &Input) -> Value {
    let (run, streams) = drain(input.trace().unwrap());
    let slice = |(region, begin, end): (u32, u64, u64)| {
        (begin - input.start(), end - begin, &run.region(region).name)
    };
    let mut all: Vec<_> = streams.iter().flat_map(|events| frames(events)).map(slice).collect();
    all.sort();
    json!(all)
}

/// The showcase from its third to its eleventh microsecond, which cuts through calls and a message.
fn middle() -> Input {
    Input::from_fn(|| Ok(showcase()), Cut { time: Some(3000..11_000), ..Cut::default() }).unwrap()
}

#[test]
fn the_protobuf_fits_perfettos_schema() {
    let Some(python) = python_with("perfetto") else { return };
    let folder = scratch();
    let file = write("perfetto", &input(showcase), folder.path().join("t.pftrace"));
    let read = run_script(python, "perfetto_schema.py", &[file]);
    assert_eq!(read["unknown_fields"], 0);
    assert_eq!(read["slices"], slices(&input(showcase)));
    assert_eq!(read["sources"], json!([["src/f.rs", 12]]));
}

#[test]
fn perfettos_importer_finds_slices_arrows_and_counters() {
    let Some((python, _)) = python_with("viztracer").zip(tool("chromium")) else { return };
    let folder = scratch();
    let files = [
        write("perfetto", &input(showcase), folder.path().join("t.pftrace")),
        write("chrome", &input(showcase), folder.path().join("t.json")),
        write("perfetto", &middle(), folder.path().join("cut.pftrace")),
    ];
    let read = run_script(python, "perfetto_import.py", &files);
    for (read, suffix) in [(&read[0], ""), (&read[1], ", thread 0 value")] {
        assert_eq!(read["errors"], json!([]));
        assert_eq!(read["slices"], slices(&input(showcase)));
        let flows = json!([
            [2000, "send", 6000, "receive"],
            [3000, "flow out", 4000, "flow in"],
            [3000, "flow out", 7000, "flow in"]
        ]);
        assert_eq!(read["flows"], flows);
        let (cycles, residual) = (format!("cycles{suffix}"), format!("residual{suffix}"));
        assert_eq!(
            read["counters"],
            json!([[0, cycles, 100.0], [5000, residual, 0.25], [20_000, cycles, 900.0]])
        );
        assert_eq!(read["processes"], json!([["node 0"], ["node 1"]]));
        assert_eq!(read["on_device"], json!([[4000], [7000]]));
    }
    assert_eq!((&read[2]["errors"], &read[2]["slices"]), (&json!([]), &slices(&middle())));
}

#[test]
fn otf2_is_read_by_its_library() {
    let Some(print) = tool("otf2-print") else { return };
    for input in [input(showcase), middle()] {
        let Some(python) = python_with("otf2") else { return };
        let folder = scratch();
        named("otf2").write_trace_folder(&input, folder.path()).unwrap();
        let anchor = folder.path().join("traces.otf2");
        stdout_of(Command::new(&print).args(["--silent", "-Werror"]).arg(&anchor));
        let start = PathBuf::from(input.start().to_string());
        assert_eq!(run_script(python, "otf2_slices.py", &[anchor, start]), slices(&input));
        let (run, _) = drain(tau_trace::open(folder.path()).unwrap());
        assert!(run.regions.iter().any(|region| region.name == AWKWARD));
    }
}

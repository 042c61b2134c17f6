//! Names stay text on a terminal, whatever the command and the format.

use std::fs;
use std::path::Path;

use tau_model::names::disturbs_terminal;
use tau_testkit::{TempDir, scratch, workspace};

/// Each of these texts in the run is replaced by as many bytes that a terminal would act on.
const REPLACED: [(&str, &str); 8] = [
    ("record::fetch", "record::\x1b\u{202e}\x07"),
    ("record::spin", "record::\u{9b}\u{61c}"),
    ("exchange", "exc\x1b\u{2066}\x7f"),
    ("residual", "res\x1b\u{202e}\x07"),
    ("worker", "w\x1b\u{202e}\x07"),
    ("gpu queue", "gpu \x1b\u{202e}\x07"),
    ("every-record.rs", "every-r\x1b\u{202e}\x07.rs"),
    ("version-1", "vers\x1b\u{202e}\x07"),
];

/// These take `--json` too.
const REPORTS: [&str; 19] = [
    "summary run",
    "report run --all",
    "report run --tree --all",
    "report run --bottom-up --all",
    "report run --callers main",
    "report run --phases",
    "report run --events",
    "report run --per-thread",
    "report run --tracks",
    "async run",
    "matrix run",
    "imbalance run --all",
    "inlining run --min-calls 1",
    "diff run run",
    "stacks run",
    "samples run",
    "samples run --tree",
    "waits run",
    "critical-path run --all",
];

/// A folder whose `run` holds every kind of record, under names with control characters.
fn hostile_run() -> TempDir {
    let folder = scratch();
    let run = folder.path().join("run");
    fs::create_dir(&run).unwrap();
    for file in workspace().join("tools/cli/tests/formats/version-1").read_dir().unwrap() {
        let path = file.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        // The names of sampled frames are in JSON, which cannot hold raw control characters.
        let is_json = path.extension().is_some_and(|extension| extension == "frames");
        for (old, new) in if is_json { &REPLACED[1..2] } else { &REPLACED[..] } {
            for at in Vec::from_iter(memchr::memmem::find_iter(&bytes, old)) {
                bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
            }
        }
        fs::write(run.join(path.file_name().unwrap()), bytes).unwrap();
    }
    folder
}

/// The characters in `output` that a terminal would act on, other than those that lay out text.
fn commands_in(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output).replace("\r\n", "\n");
    text.chars().filter(|&c| disturbs_terminal(c) && c != '\n' && c != '\t').collect()
}

/// Runs `tau`, which must succeed and command no terminal, and returns its standard output.
fn piped(folder: &Path, arguments: &str) -> String {
    let output = super::tau(folder, arguments).output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(commands_in(&[&*output.stdout, &output.stderr].concat()), "", "{arguments}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn no_report_passes_on_a_control_character() {
    let folder = hostile_run();
    for report in REPORTS {
        piped(folder.path(), report);
        piped(folder.path(), &format!("{report} --json"));
    }
    piped(folder.path(), "diff run run --markdown");
    assert!(piped(folder.path(), "report run --all").contains(r"record::\u{1b}\u{202e}\u{7}"));
    let exact = format!("every_{}", REPLACED[0].1);
    super::named(&super::json(folder.path(), "report run")["rows"], &exact);
}

#[test]
fn text_formats_are_escaped_in_a_pipe_and_exact_in_a_file() {
    let folder = hostile_run();
    for format in
        tau_export::FORMATS.iter().filter(|it| it.folder_entries.is_none() && !it.is_binary)
    {
        let text = piped(folder.path(), &format!("convert run --to {} -o -", format.name));
        assert!(text.contains("202e"), "{} lost the name", format.name);
    }
    piped(folder.path(), "convert run --to csv -o table.csv");
    assert!(fs::read_to_string(folder.path().join("table.csv")).unwrap().contains(REPLACED[0].1));
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_gets_no_control_character_even_from_pprof_or_a_binary_format() {
    let Some(script) = tau_testkit::tool("script") else { return };
    let folder = hostile_run();
    for (program, arguments) in [("pprof", "run"), ("tau", "convert run --to pprof -o -")] {
        let mut script = tau_testkit::command(&script, folder.path());
        script.env("PROGRAM", tau_testkit::binary(program));
        let line = format!("\"$PROGRAM\" {arguments} 2>/dev/null");
        let output = script.args(["-qec", &line, "/dev/null"]).output().unwrap();
        assert!(output.status.success() && output.stdout.len() > 100, "{program} {arguments}");
        assert_eq!(commands_in(&output.stdout), "", "{program} {arguments}");
    }
}

//! Writing and reading `.trc` and `.edf` files, sound and damaged.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use tau_model::EventKind::{Enter, Exit, Flush};
use tau_model::{Event, Problem, ProblemKind, Run, Trace};
use tau_testkit::{TempDir, scratch};
use tau_trace::{Cut, Input};

use crate::made::{A, ROOT, drain, events, frames, profile, program, seeded, trace};
use crate::{AWKWARD, input, named, showcase};

/// The files of node 0 alone, or a merged file.
struct Files {
    _folder: TempDir,
    trc: PathBuf,
    edf: PathBuf,
    problems: Vec<Problem>,
}

fn written(merged: bool, make: impl Fn() -> Trace + Send + Sync + 'static) -> Files {
    let folder = scratch();
    let names =
        if merged { ["tau.trc", "tau.edf"] } else { ["tautrace.0.0.0.trc", "events.0.edf"] };
    let [trc, edf] = names.map(|name| folder.path().join(name));
    let problems = named("tau-trace").write_trace_folder(&input(make), &trc).unwrap();
    fs::rename(trc.with_extension("edf"), &edf).unwrap();
    Files { _folder: folder, trc, edf, problems }
}

fn read(path: &Path) -> (Run, Vec<Vec<Event>>) {
    drain(tau_trace::open(path).unwrap())
}

fn edit(path: &Path, change: impl FnOnce(Vec<u8>) -> Vec<u8>) {
    fs::write(path, change(fs::read(path).unwrap())).unwrap();
}

fn small() -> Trace {
    let list = [
        (1000, Enter(ROOT)),
        (2000, Enter(A)),
        (3000, Flush(2000)),
        (6000, Exit(A)),
        (7000, Exit(ROOT)),
    ];
    trace(vec![events(&list)])
}

#[test]
fn names_survive_and_losses_are_told() {
    let files = written(true, showcase);
    let (run, _) = read(&files.trc);
    let region = run.regions.iter().find(|region| region.name == AWKWARD).unwrap();
    assert_eq!((region.file.as_str(), region.line), ("src/f.rs", 12));
    assert!(matches!(&files.problems[..], [only] if only.text.contains("whole numbers")));
}

#[test]
fn a_cut_file_gives_what_is_there() {
    for merged in [false, true] {
        let files = written(merged, small);
        edit(&files.trc, |bytes| bytes[..7 * 24 + 5].to_vec());
        let (run, streams) = read(&files.trc);
        assert_eq!(frames(&streams[0]), [(A, 2000, 6000), (ROOT, 1000, 6000)]);
        assert_eq!(run.problems[0].kind, ProblemKind::Damaged);
        assert!(
            run.problems[0].text.ends_with(".trc: the file is cut inside the record at byte 168")
        );
    }
}

#[test]
fn undefined_records_are_skipped_and_counted() {
    let files = written(false, small);
    edit(&files.edf, |text| String::from_utf8(text).unwrap().replace("\n8 ", "\n80 ").into());
    let (run, streams) = read(&files.trc);
    assert_eq!(frames(&streams[0]), [(ROOT, 1000, 7000)]);
    assert_eq!(
        run.problems.iter().map(|p| (p.kind, p.count)).collect::<Vec<_>>(),
        [(ProblemKind::Lost, 2)]
    );
}

#[test]
fn other_layouts_and_editors_change_nothing() {
    let swapped = |r: &[u8]| {
        [&r[..4], &r[4..6], &r[6..8], &r[8..16], &r[16..]]
            .map(|f| f.iter().rev().copied().collect::<Vec<_>>())
            .concat()
    };
    let wide = |r: &[u8]| [&r[..4], &[0; 4], &r[4..8], &[0; 4], &r[8..]].concat();
    for merged in [false, true] {
        for layout in [swapped as fn(&[u8]) -> Vec<u8>, wide] {
            let files = written(merged, small);
            edit(&files.trc, |bytes| bytes.chunks(24).flat_map(layout).collect());
            edit(&files.edf, |text| {
                format!("\u{feff}{}", String::from_utf8(text).unwrap().replace('\n', " \r\n\r\n"))
                    .into()
            });
            let (run, streams) = read(&files.trc);
            assert_eq!((run.problems, streams), (vec![], drain(small()).1));
        }
    }
}

#[test]
fn definitions_may_have_any_line_ends_and_be_in_utf16() {
    let returns = |text: String| text.replace('\n', "\r").into_bytes();
    let utf16 = |text: String| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    for save in [returns as fn(String) -> Vec<u8>, utf16] {
        let files = written(false, small);
        edit(&files.edf, |text| save(String::from_utf8(text).unwrap()));
        let (run, streams) = read(&files.trc);
        assert_eq!((run.problems, streams), (vec![], drain(small()).1));
    }
}

#[test]
fn a_name_may_span_lines() {
    let files = written(false, small);
    edit(&files.edf, |text| {
        String::from_utf8(text).unwrap().replace("\"a ", "\"a\nand\nmore ").into()
    });
    let (run, _) = read(&files.trc);
    assert_eq!((run.region(A).name.as_str(), &run.problems), ("a\nand\nmore", &vec![]));
}

#[test]
fn missing_definitions_are_named() {
    let files = written(false, small);
    fs::copy(&files.trc, files.trc.with_file_name("tautrace.1.0.0.trc")).unwrap();
    let (run, streams) = read(files.trc.parent().unwrap());
    assert!(streams.len() == 1 && run.problems[0].text.contains("events.1.edf"));
    fs::remove_file(&files.edf).unwrap();
    assert!(tau_trace::open(&files.trc).err().unwrap().to_string().contains("events.0.edf"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_trace_in_whole_microseconds_comes_back(streams in prop::collection::vec(program(1000), 1..4)) {
        let copy = streams.clone();
        let files = written(true, move || trace(copy.clone()));
        let (run, read) = read(&files.trc);
        prop_assert_eq!((&run.problems, &files.problems), (&vec![], &vec![]));
        prop_assert_eq!(read, streams);
    }

    #[test]
    fn mutated_files_never_panic(
        merged: bool,
        in_edf: bool,
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..12),
        kept: Option<prop::sample::Index>,
    ) {
        let files = written(merged, showcase);
        edit(if in_edf { &files.edf } else { &files.trc }, |mut bytes| {
            changes.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
            bytes.truncate(kept.map_or(usize::MAX, |kept| kept.index(bytes.len())));
            bytes
        });
        let source = tau_trace::locate(&files.trc).unwrap();
        if let Ok(input) = Input::new(&source, Cut::default()) {
            for events in drain(input.trace().unwrap()).1 {
                frames(&events);
            }
            profile(input.trace().unwrap());
            for format in ["text", "calls", "perfetto", "dump", "pv"] {
                named(format).write_trace_file(&input, &mut std::io::sink()).unwrap();
            }
        }
    }
}

//! The JSON that the commands promise: `shapes.txt` has every field with its type.
//!
//! A line may be added to that file, but none may be changed or removed while the version stays 1.
//! `UPDATE_SHAPES=1` rewrites it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::Value;
use tau_testkit::{command, scratch, stdout_of, workspace};

use crate::json;
use crate::specimens::record_all;

/// Between them, these fill every list and every field that may be `null`.
const COMMANDS: &[&str] = &[
    "summary pool",
    "summary job",
    "summary service",
    "summary killed",
    "summary deadlocked",
    "summary counted0 --metric cycles",
    "report pool",
    "report job --by module",
    "report tiny --derive half=TIME/2",
    "report killed",
    "report pool --tree",
    "report pool --bottom-up",
    "report old --callers step",
    "report parts --phases",
    "report parts --events",
    "report pool --per-thread",
    "report parts",
    "report real",
    "report device",
    "report real --phases",
    "report real --callers sized",
    "report counted0 --metric cycles --derive each=cycles/calls",
    "report counted0 --metric cycles --tree",
    "report counted0 --metric cycles --bottom-up",
    "report counted0 --metric cycles --derive each=cycles/calls --phases",
    "report counted0 --metric cycles --derive each=cycles/calls --callers abs",
    "diff old new --runs 2 --fail-over 50%",
    "diff pool single",
    "diff counted0 counted1 counted2 --vs counted0 counted1 counted2",
    "diff counted0 counted1 --metric cycles",
    "imbalance pool",
    "imbalance job",
    "imbalance killed",
    "imbalance counted0 --metric cycles",
    "scaling single pool --unit cell",
    "inlining tiny",
    "inlining killed",
    "inlining counted0 --metric cycles",
    "async service",
    "async killed",
    "slowest requests",
    "slowest pool",
    "slowest killed",
    "io files",
    "io killed_heap",
    "matrix parts",
    "matrix killed",
    "waits tasks",
    "waits late",
    "waits deadlocked",
    "stacks deadlocked",
    "top deadlocked",
    "critical-path tasks --what-if fit=2x",
    "memory killed_heap --tree",
    "top killed",
    "top killed_heap",
    "stacks killed",
    "runs pool",
    "events",
    "samples sampled",
    "samples sampled --tree",
];

/// A bottom-up row has no inclusive value, a node's children are noted as nodes, and these runs
/// count every call. Their I/O and heaps are seen, and the heaps are too small for a trend.
const NEVER_FILLED: &[&str] = &[
    "report.rows(bottom_up)[].inclusive",
    "browse.nodes[].children",
    "diff.partly_counted",
    "io.not_seen.reason",
    "io.not_seen.script",
    "memory.not_seen",
    "memory.functions[].trend",
    "top.growing[].trend",
];

/// Those of `cargo tau`.
const SOURCE_COMMANDS: [&str; 3] =
    ["list", "browse calls --run old", "browse files --source --no-run"];

const PAGES: &[&str] = &[
    "memory.md",
    "summary.md",
    "io.md",
    "json.md",
    "gpus.md",
    "waits.md",
    "locks.md",
    "live.md",
    "runs.md",
    "cargo-tau.md",
];

/// A package with the source that the runs were made from, and a function that is skipped.
fn write_package(folder: &Path) {
    let file = "tests/programs/src/bin/planted/programs.rs";
    let source = fs::read_to_string(workspace().join(file)).unwrap() + "const fn skipped() {}";
    fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
    fs::write(folder.join(file), source).unwrap();
    let manifest = format!("[package]\nname = 'planted'\nedition = '2024'\n[lib]\npath = '{file}'");
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
}

fn source_json(folder: &Path, arguments: &str) -> Value {
    let mut cargo_tau = command(env!("CARGO_BIN_EXE_cargo-tau"), folder);
    serde_json::from_str(&stdout_of(cargo_tau.args(arguments.split(' ')).arg("--json"))).unwrap()
}

/// The types that each field was seen with.
type Shapes = BTreeMap<String, BTreeSet<&'static str>>;

fn note(shapes: &mut Shapes, path: &str, value: &Value) {
    let kind = match value {
        Value::Null => None,
        Value::Bool(_) => Some("boolean"),
        Value::Number(_) => Some("number"),
        Value::String(_) => Some("text"),
        Value::Array(_) => Some("list"),
        Value::Object(_) => Some("object"),
    };
    shapes.entry(path.to_owned()).or_default().extend(kind);
    for item in value.as_array().into_iter().flatten() {
        // A node's children are nodes.
        note(shapes, &format!("{path}[]").replace("nodes[].children[]", "nodes[]"), item);
    }
    let is_by_name = [".metrics", ".derived", ".skipped"].iter().any(|end| path.ends_with(end));
    for (key, field) in value.as_object().into_iter().flatten() {
        let view = value["view"].as_str().filter(|_| key == "rows");
        let view = view.map(|view| format!("({view})")).unwrap_or_default();
        note(shapes, &format!("{path}.{}{view}", if is_by_name { "*" } else { key }), field);
    }
}

/// Whether a field was seen with a value, and a list or an object with something in it.
fn is_filled(shapes: &Shapes, path: &str) -> bool {
    let is_plain = shapes[path].iter().any(|&kind| kind != "object" && kind != "list");
    let mut rests = shapes.keys().filter_map(|other| other.strip_prefix(path));
    is_plain || rests.any(|rest| rest.starts_with(['.', '['])) || NEVER_FILLED.contains(&path)
}

/// Each object, with its plain fields below it.
fn listing(shapes: &Shapes) -> String {
    let mut objects = BTreeMap::<&str, Vec<String>>::new();
    for (path, kinds) in
        shapes.iter().filter(|(_, kinds)| kinds.iter().all(|&k| k != "object" && k != "list"))
    {
        let (object, field) = path.rsplit_once('.').unwrap();
        let kind = if kinds.is_empty() {
            "null".to_owned()
        } else {
            Vec::from_iter(kinds.iter().copied()).join("|")
        };
        objects.entry(object).or_default().push(format!("  {field}: {kind}\n"));
    }
    objects.iter().map(|(object, fields)| format!("{object}\n{}", fields.concat())).collect()
}

#[test]
fn every_field_is_kept_and_documented() {
    let scratch = scratch();
    record_all(scratch.path());
    let mut shapes = Shapes::new();
    let of_runs = COMMANDS.iter().map(|&words| (words, json(scratch.path(), words)));
    let of_runs: Vec<_> = of_runs.collect();
    write_package(scratch.path());
    let of_source = SOURCE_COMMANDS.map(|words| (words, source_json(scratch.path(), words)));
    for (arguments, mut answer) in of_runs.into_iter().chain(of_source) {
        let command = arguments.split(' ').next().unwrap();
        let fields = answer.as_object_mut().unwrap();
        assert_eq!(fields.remove("schema"), Some(format!("tau.{command}").into()));
        assert_eq!(fields.remove("version"), Some(1.into()));
        note(&mut shapes, "problems", &fields.remove("problems").unwrap());
        note(&mut shapes, command, &answer);
    }

    let unfilled: Vec<_> = shapes.keys().filter(|path| !is_filled(&shapes, path)).collect();
    assert!(unfilled.is_empty(), "no command fills {unfilled:#?}");

    let page = |name| fs::read_to_string(workspace().join("docs").join(name)).unwrap();
    let pages = String::from_iter(PAGES.iter().map(page));
    let fields = shapes.keys().flat_map(|path| path.split('.').skip(1));
    let mut fields: BTreeSet<_> =
        fields.filter_map(|field| field.split(['[', '(']).next()).collect();
    fields.retain(|&field| field != "*" && !pages.contains(&format!("`{field}`")));
    assert!(fields.is_empty(), "the docs lack {fields:?}");

    let (path, found) = (workspace().join("tools/cli/tests/reports/shapes.txt"), listing(&shapes));
    if std::env::var_os("UPDATE_SHAPES").is_some() {
        fs::write(&path, &found).unwrap();
    }
    let promised = fs::read_to_string(path).unwrap();
    let differs = promised.lines().zip(found.lines()).enumerate().find(|(_, (a, b))| a != b);
    assert!(promised == found, "shapes.txt differs at {differs:?}; UPDATE_SHAPES=1 rewrites it");
}

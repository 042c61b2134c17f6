//! Published crates, whose tests must not notice the timers, and whose calls Callgrind counts too.
//!
//! `scripts/slow` runs those that are ignored here, and `bench/run published` checks 30 more briefly.

use std::collections::{BTreeSet, HashMap};
use std::process::{Command, Output};

use serde_json::Value;
use tau_testkit::stdout_of;

use crate::project::Project;

/// A copy of a crate from the registry.
fn fetch(name: &str, version: &str) -> Project {
    let manifest = format!(
        "[package]\nname = 'fetch'\nedition = '2024'\n[dependencies]\n{name} = '={version}'"
    );
    let fetcher = Project::new(&format!("//- ws/Cargo.toml\n{manifest}\n//- ws/src/main.rs\n"));
    // Unlike `cargo metadata`, this finds a package that has no library.
    stdout_of(
        &mut fetcher.command(env!("CARGO"), "vendor --respect-source-config --versioned-dirs"),
    );
    let source = fetcher.folder.join(format!("vendor/{name}-{version}"));
    let project = Project::new("");
    stdout_of(Command::new("cp").arg("-R").arg(source).arg(&project.folder));
    project
}

/// The line of each test's result, and of each warning.
fn outcome(command: &mut Command) -> BTreeSet<String> {
    let Output { stdout, stderr, .. } =
        command.env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only").output().unwrap();
    let text = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    assert!(text.contains("test result: ok") && !text.contains("built as it is"), "{text}");
    let is_kept = |line: &&str| {
        line.starts_with("test ") && line.contains(" ... ") || line.starts_with("warning")
    };
    text.lines().filter(is_kept).map(str::to_owned).collect()
}

#[test]
fn a_lock_file_with_an_old_libc_is_kept() {
    let project = fetch("similar", "2.7.0");
    let lock = || std::fs::read_to_string(project.folder.join("Cargo.lock")).unwrap();
    let before = lock();
    assert!(before.contains("name = \"libc\"\nversion = \"0.2.1"));
    project.expect("build --locked", 0);
    assert_eq!(lock(), before);
}

fn check(name: &str, version: &str, targets: &str) -> Project {
    let project = fetch(name, version);
    let line = format!("test --no-fail-fast {targets}");
    let plain = outcome(&mut project.command(env!("CARGO"), &line));
    let timed = outcome(&mut project.cargo_tau(&line));
    assert_eq!(timed.symmetric_difference(&plain).collect::<Vec<_>>(), [""; 0]);
    let list = project.json("list");
    let skipped: u64 =
        list["skipped"].as_object().unwrap().values().filter_map(Value::as_u64).sum();
    assert_eq!(
        list["timed"].as_u64().unwrap() + skipped,
        list["functions"].as_array().unwrap().len() as u64
    );
    project
}

/// Compares a run of one test program with Callgrind's count of the same in the plain build.
fn check_counts(project: &Project, targets: &str, at_least: usize) {
    let Some(valgrind) = tau_testkit::tool("valgrind") else { return };
    outcome(&mut project.cargo_tau(&format!("test {targets}")));
    let counts = project.folder.join("callgrind.out");
    let options = [
        "--tool=callgrind",
        "--compress-strings=no",
        "--compress-pos=no",
        "--callgrind-out-file=callgrind.out",
    ];
    let runner = [&[valgrind.to_str().unwrap()][..], &options].concat();
    let mut command = project.command(env!("CARGO"), &format!("test {targets} --config"));
    command.arg(format!("target.'cfg(all())'.runner={runner:?}"));
    stdout_of(command.env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only"));
    let theirs = calls_by_place(&std::fs::read_to_string(counts).unwrap());

    let mut compared = 0;
    for function in project.json("browse calls --tests")["nodes"].as_array().unwrap() {
        let name = function["name"].as_str().unwrap().rsplit("::").next().unwrap();
        let file = project.folder.join(function["file"].as_str().unwrap());
        let place =
            (file.display().to_string(), function["line"].as_u64().unwrap(), name.to_owned());
        // What is always inlined is never called.
        if let Some(&expected) = theirs.get(&place).filter(|_| function["skipped"].is_null()) {
            assert_eq!(function["calls"], expected, "{place:?}");
            compared += 1;
        }
    }
    assert!(compared >= at_least, "only {compared} functions were compared");
}

/// The calls to each file, line and function name in Callgrind's output. They are added up by
/// symbol, since an instantiation that starts with a macro's code is placed at that macro.
fn calls_by_place(text: &str) -> HashMap<(String, u64, String), u64> {
    let (mut calls, mut symbols) = (HashMap::<_, u64>::new(), HashMap::<_, BTreeSet<_>>::new());
    let (mut file, mut callee_file, mut callee) = ("", None, "");
    for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
        match key {
            "fl" | "fi" | "fe" => file = value,
            "cfi" | "cfl" => callee_file = Some(value),
            // Recursive calls are marked as `name'2`.
            "cfn" => callee = value.split('\'').next().unwrap(),
            "calls" => {
                let numbers: Vec<u64> =
                    value.split_whitespace().map(|number| number.parse().unwrap()).collect();
                let name = callee.rsplit("::").next().unwrap().to_owned();
                let place = (callee_file.take().unwrap_or(file).to_owned(), numbers[1], name);
                *calls.entry(callee).or_default() += numbers[0];
                symbols.entry(place).or_default().insert(callee);
            }
            _ => {}
        }
    }
    let sum = |symbols: BTreeSet<&str>| symbols.iter().map(|symbol| calls[symbol]).sum();
    symbols.into_iter().map(|(place, symbols)| (place, sum(symbols))).collect()
}

#[test]
fn regex_syntax() {
    let targets = "--no-default-features --features=std --lib ast::print";
    check_counts(&check("regex-syntax", "0.8.12", targets), targets, 30);
}

#[test]
fn arrayvec() {
    let project = check("arrayvec", "0.7.9", "--tests");
    check_counts(&project, "--test tests", 20);
}

#[test]
#[ignore = "it takes a minute"]
fn num_complex() {
    let project = check("num-complex", "0.4.6", "--tests");
    check_counts(&project, "--lib", 20);
}

#[test]
#[ignore = "it takes a minute"]
fn anyhow() {
    let project = check(
        "anyhow",
        "1.0.105",
        "--lib --test test_chain --test test_context --test test_downcast --test test_fmt",
    );
    check_counts(&project, "--test test_context", 10);
}

#[test]
#[ignore = "it takes a minute"]
fn serde_json() {
    let project = check("serde_json", "1.0.157", "--test test --test map");
    check_counts(&project, "--test test test_parse", 30);
}

#[test]
#[ignore = "it takes a minute"]
fn bb8() {
    check("bb8", "0.8.6", "--tests");
}

#[test]
#[ignore = "it takes a minute"]
fn ripgrep() {
    check("ripgrep", "15.2.0", "--tests");
}

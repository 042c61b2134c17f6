//! The commands that only read the source.

use serde_json::{Value, json};

use crate::everything::FILES;
use crate::project::Project;

fn children(node: &Value) -> Vec<String> {
    let line = |child: &Value| {
        let guess = if child["guessed"] == true { "?" } else { "" };
        format!("{} {}{guess}", child["kind"].as_str().unwrap(), child["name"].as_str().unwrap())
    };
    node["children"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn every_function_is_timed_or_skipped_for_a_reason() {
    let project = Project::new(FILES);
    let list = project.json("list");
    let written =
        FILES.split("//- ").filter(|file| !file.contains("build.rs")).flat_map(str::lines);
    assert_eq!(
        list["found"],
        written.filter(|line| line.contains("fn ") && line.contains('{')).count()
    );
    assert_eq!(list["skipped"], json!({"tiny": 2, "const": 1, "in_macro": 1, "excluded": 1}));
    assert_eq!(list["timed"].as_u64().unwrap() + 5, list["found"]);
    assert_eq!(project.json("list save")["functions"][0]["groups"], json!(["IO", "app", "solver"]));
    assert!(!project.folder.join("target").exists() && !project.folder.join("Cargo.lock").exists());
}

#[test]
fn calls_say_which_edges_are_guesses() {
    let project = Project::new(FILES);
    let step = &project.json("browse calls Grid::step")["nodes"][0];
    let expected = [
        "caller app::solver::solve?",
        "callee app::solver::Grid::len",
        "callee app::solver::insisted",
        "callee bare::sum",
    ];
    assert_eq!(children(step), expected);
    let (dot, _) = project.expect("browse calls Grid::step --dot", 0);
    assert_eq!((dot.matches("->").count(), dot.matches("dashed").count()), (4, 1), "{dot}");
    assert!(project.expect("browse calls absent", 2).1.contains("nothing matches `absent`"));
}

#[test]
fn a_guess_needs_a_way_to_its_callee_and_a_telling_name() {
    let project = Project::new(
        "//- ws/Cargo.toml\n[workspace]\nmembers = ['low', 'high']\nresolver = '3'
//- ws/low/Cargo.toml\n[package]\nname = 'low'
//- ws/low/src/lib.rs\ntrait Hook {} fn drive(x: X) { x.fire(); x.unrelated(); x.len(); }
impl Y { fn len(&self) {} }
//- ws/high/Cargo.toml\n[package]\nname = 'high'\n[dependencies]\nlow.path = '../low'
//- ws/high/src/lib.rs\nimpl Hook for Z { fn fire(&self) {} } impl Z { fn unrelated(&self) {} }",
    );
    assert_eq!(
        children(&project.json("browse calls drive")["nodes"][0]),
        ["callee high::Z::fire?"]
    );
}

#[test]
fn types_and_files_show_what_belongs_together() {
    let project = Project::new(FILES);
    let step = &project.json("browse types Step")["nodes"][0];
    assert_eq!(children(step), ["supertrait app::solver::Named", "implementor Grid<T>"]);
    let module = &project.json("browse files Grid")["nodes"][0]["children"][0];
    assert_eq!(children(module), ["type app::solver::Grid"]);
    assert_eq!(
        children(&module["children"][0]),
        ["function app::solver::Grid::step", "function app::solver::Grid::len"]
    );
    assert!(project.expect("browse files never --source", 0).0.contains("println!(\"never\");"));
}

#[test]
fn what_cargo_refuses_is_said_once_and_ours_are_offered() {
    let project =
        Project::new("//- ws/Cargo.toml\n[package]\nname = 'a'\n//- ws/src/main.rs\nfn main() {}");
    for (line, status, hint) in [
        ("run --group io", 1, "there are --groups, --trace"),
        ("run --profile io", 101, "--groups chooses what is timed"),
        ("run -p absent", 101, "absent"),
    ] {
        let (_, stderr) = project.expect(line, status);
        assert!(stderr.matches("error:").count() == 1 && stderr.contains(hint), "{stderr}");
    }
}

#[test]
fn each_program_points_to_the_others_commands() {
    let project = Project::new(FILES);
    assert_eq!(project.expect("report", 2).1, "tau: that command is `tau report`\n");
    let said = project.command(env!("CARGO_BIN_EXE_tau"), "compare a b").output().unwrap();
    assert_eq!(said.stderr, b"tau: that command is `cargo tau compare`\n");
    assert!(project.expect("rnu", 2).1.contains("unrecognized subcommand"));
}

#[test]
fn an_empty_listing_says_so() {
    let manifest = "[package]\nname = 'sim'\nedition = '2024'";
    let project = Project::new(&format!(
        "//- ws/Cargo.toml\n{manifest}\n//- ws/src/main.rs\nfn main() {{}}\n"
    ));
    assert!(project.expect("browse types", 0).1.contains("nothing of this kind"));
    assert_eq!(project.expect("browse calls", 0).1, "");
}

#[test]
fn mistakes_are_named() {
    let project = Project::new(FILES);
    assert!(project.expect("run --refine", 2).1.contains("--refine needs a run"));
    assert!(project.expect("run --locked", 101).1.contains("--locked"));
    project.write("//- ws/crates/bare/src/lib.rs\nfn a() {}\nfn b( {}\n");
    assert!(
        project
            .expect("list", 0)
            .1
            .contains("bare/src/lib.rs is built as it is, since it cannot be parsed: line 2")
    );
    project.write("//- ws/tau.toml\n\nexlude = []\n");
    let (_, stderr) = project.expect("list", 2);
    assert!(
        stderr.contains("tau.toml") && stderr.contains("line 2") && stderr.contains("exlude"),
        "{stderr}"
    );
}

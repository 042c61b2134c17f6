//! Two commits, compared by their counts so that a loaded machine changes nothing.

use crate::project::Project;

fn files(rebuilds: u32, steady: &str) -> String {
    format!(
        r#"//- ws/Cargo.toml
[package]
name = "sim"
edition = "2024"
//- ws/.gitignore
/target
//- ws/src/main.rs
fn rebuild() -> u64 {{
    (0..std::hint::black_box(1000)).sum()
}}

fn steady() -> u64 {{
    {steady}
}}

fn main() {{
    (0..1000).for_each(|_| _ = steady());
    assert!(std::fs::exists("input").unwrap());
    (0..{rebuilds}).for_each(|_| _ = rebuild());
}}
"#
    )
}

#[test]
fn a_function_that_is_called_more_fails_the_gate() {
    let Some(_) = tau_testkit::tool("git") else { return };
    let project = Project::new(&files(10, "1"));
    project.commit();
    project.write(&files(400, "loop { break 1 }"));
    project.write("//- ws/.cargo/config.toml\n[alias]\nr2 = 'run'\n");
    project.commit();
    project.write("//- ws/input\nnot committed");

    let compare =
        |commits| format!("compare {commits} --runs 2 --counts-only --fail-over 5% -- run");
    let (stdout, stderr) = project.expect(&compare("HEAD~1 HEAD"), 1);
    assert!(stderr.contains("the commits differ in .cargo/config.toml, but"), "{stderr}");
    assert!(stdout.contains("sim::rebuild") && stdout.contains("10 -> 400"), "{stdout}");
    assert!(
        !stdout.contains("steady"),
        "it is tiny on one side only, and no more called: {stdout}"
    );
    assert!(!project.expect(&compare("HEAD HEAD"), 0).1.contains("differ"));
    assert!(project.expect(&compare("absent HEAD"), 2).1.contains("`absent` is not a commit"));
    assert!(project.expect("compare HEAD HEAD -- cargo run", 2).1.contains("after `--` comes"));
    assert_eq!(project.git("status --porcelain"), "?? input\n");
}

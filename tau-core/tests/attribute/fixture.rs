//! One package that holds all the cases, so that each mode costs one run of the compiler.
#![expect(clippy::disallowed_types, reason = "the tests are not the runtime")]

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

#[derive(Clone, Copy, Debug)]
pub enum Mode {
    Off,
    On,
}

const CASES: [(&str, &str, &str); 4] = [
    ("accepted", "lib", include_str!("cases/accepted.rs")),
    ("rejected", "lib", include_str!("cases/rejected.rs")),
    ("machine_code", "lib", include_str!("cases/machine_code.rs")),
    ("behaviour", "bin", include_str!("cases/behaviour.rs")),
];

/// The runtime is renamed, and inherited from the workspace, to make the attribute look for it.
const MANIFEST: &str = r#"
[package]
name = "cases"
edition = "2021"

[workspace.dependencies]
renamed = { package = "tau-profiler", path = RUNTIME }

[dependencies]
async-trait = "0.1"
renamed.workspace = true

[profile.dev]
debug = false

# Only an optimised runtime adds its early return to timed functions.
[profile.dev.package.tau-profiler]
opt-level = 1
"#;

/// Each case is an example of its name, and `plain_NAME` is the same with the attributes blanked.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("attribute");
    fs::create_dir_all(folder.join("examples")).unwrap();
    let mut manifest = MANIFEST.replace("RUNTIME", &format!("{:?}", env!("CARGO_MANIFEST_DIR")));
    for (name, kind, text) in CASES {
        let lines = text
            .lines()
            .map(|line| if line.contains("#[renamed::tau_profile") { "//" } else { line });
        let plain = lines.collect::<Vec<_>>().join("\n");
        for (name, text) in [(name.to_owned(), text), (format!("plain_{name}"), &plain)] {
            fs::write(folder.join(format!("examples/{name}.rs")), text).unwrap();
            manifest += &format!("[[example]]\nname = {name:?}\ncrate-type = [{kind:?}]\n");
        }
    }
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    folder
});

/// The lines of a case that hold `text`, each with what follows that text.
pub fn lines_with(case: &str, text: &str) -> Vec<(u64, &'static str)> {
    let (.., source) = CASES.iter().find(|(name, ..)| *name == case).unwrap();
    (1..)
        .zip(source.lines())
        .filter_map(|(number, line)| Some((number, line.split_once(text)?.1)))
        .collect()
}

pub fn cargo(subcommand: &str, case: &str, mode: Mode) -> Command {
    let mut command = tau_testkit::command(env!("CARGO"), &FOLDER);
    command.args([subcommand, "--quiet", "--example", case, "--target-dir", "target"]);
    if let Mode::On = mode {
        command.arg("--features=renamed/enable");
    }
    command
}

/// The level, line and message of all that the compiler and Clippy say about a case.
pub fn diagnostics(case: &str, mode: Mode) -> BTreeSet<(String, u64, String)> {
    let has_clippy = cargo("clippy", case, mode).arg("-V").output().unwrap().status.success();
    if !has_clippy {
        tau_testkit::skip_outside_ci("Clippy is not installed, so only the compiler is asked");
    }
    let command = if has_clippy { "clippy" } else { "check" };
    let output = cargo(command, case, mode).arg("--message-format=json").output().unwrap();
    let messages = serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .map(Result::unwrap);
    let of_case = messages
        .filter(|line| line["reason"] == "compiler-message" && line["target"]["name"] == case);
    let diagnostic = |line: Value| {
        let message = &line["message"];
        let span = message["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?;
        let text = |key| message[key].as_str().map(str::to_owned);
        Some((text("level")?, span["line_start"].as_u64()?, text("message")?))
    };
    let found: BTreeSet<_> = of_case.filter_map(diagnostic).collect();
    assert!(!found.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    found
}

/// The optimised instructions of a case, without the names of symbols and labels.
pub fn instructions(case: &str) -> Vec<String> {
    let listing = FOLDER.join(format!("{case}.s"));
    let mut command = cargo("rustc", case, Mode::Off);
    command.env("CARGO_INCREMENTAL", "0");
    command
        .args(["--", "-O", "-Ccodegen-units=1"])
        .arg(format!("--emit=asm={}", listing.display()));
    tau_testkit::stdout_of(&mut command);
    let text = fs::read_to_string(listing).unwrap();
    let code = text.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t."));
    let is_name = |word: &&str| word.contains(".L") || word.contains("_ZN") || word.contains("_R");
    code.map(|line| {
        line.split_whitespace().filter(|word| !is_name(word)).collect::<Vec<_>>().join(" ")
    })
    .collect()
}

//! The commands that answer from profiles, through the front door.

mod foreign;
mod planted;
mod public;
mod shapes;
mod slowest;
mod specimens;
mod summary;
mod terminal;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// `tau` with these words as arguments, in `folder`.
fn tau(folder: &Path, arguments: &str) -> Command {
    let mut command = tau_testkit::command(env!("CARGO_BIN_EXE_tau"), folder);
    command.args(arguments.split(' '));
    command
}

#[track_caller]
fn text(folder: &Path, arguments: &str) -> String {
    tau_testkit::stdout_of(&mut tau(folder, arguments))
}

#[track_caller]
fn json(folder: &Path, arguments: &str) -> Value {
    serde_json::from_str(&text(folder, &format!("{arguments} --json"))).expect("valid JSON")
}

/// The element of `rows` with this name.
#[track_caller]
fn named<'a>(rows: &'a Value, name: &str) -> &'a Value {
    let found = rows.as_array().expect("a list").iter().find(|row| row["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {rows:#}"))
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value / expected - 1.0).abs() < 1e-9, "{value} is not {expected}");
}

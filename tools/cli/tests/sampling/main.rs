//! Sampling, on programs whose time is split in known ways.
#![cfg(target_os = "linux")]

mod native;
mod shown;
mod timers;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tau_perf::{Event, Machine};
use tau_testkit::{TempDir, command, scratch, skip, stdout_of};

const TAU: &str = env!("CARGO_BIN_EXE_tau");

/// How the name of a timer interrupt's first frame begins on x86-64.
const INTERRUPT: &str = "kernel:asm_sysvec_";

/// A folder to record into.
struct Folder(TempDir);

impl Folder {
    /// `None`, said aloud, where the kernel takes no samples.
    fn new() -> Option<Self> {
        let machine = Machine::this();
        let event = Event::named("task-clock", &machine);
        let opened = event.and_then(|event| event.into_openable(&machine, |attr| attr));
        opened.map_err(|refusal| skip(&refusal.text)).ok().map(|_| Self(scratch()))
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    /// A command whose samples are many enough for their shares to be near the truth.
    fn command(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = command(program, self.path());
        command.args(arguments.split_whitespace()).env("TAU_SAMPLE_RATE", "3000");
        command.env("TAU_SAMPLE_STACK", "4K");
        command
    }

    fn tau(&self, arguments: &str) -> Command {
        self.command(TAU, arguments)
    }

    /// Runs one of the programs of `sampled` with these sources, and returns what it prints.
    fn record(&self, arguments: &str, sources: &str) -> String {
        stdout_of(self.command(sampled(), arguments).env("TAU_SAMPLE_EVENTS", sources))
    }

    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&stdout_of(self.tau(arguments).arg("--json"))).expect("it is JSON")
    }

    /// The tree of the newest run's first source among those that `arguments` leave.
    fn tree(&self, arguments: &str) -> Tree {
        let answer = self.json(&format!("samples --tree {arguments}"));
        let mut paths = Vec::<(String, Value)>::new();
        for node in list(&answer["sources"][0]["tree"]) {
            let above = node["parent"].as_u64().map_or("", |parent| &paths[parent as usize].0);
            let (open, close) = match text(&node["kind"]) {
                "timer" => ("{", "}"),
                "kernel" => ("kernel:", ""),
                "inlined" => ("inlined:", ""),
                _ => ("", ""),
            };
            paths.push((format!("{above} > {open}{}{close}", text(&node["name"])), node.clone()));
        }
        Tree { paths, answer }
    }
}

/// Each node with its path, such as ` > {timer} > function > inlined:function > kernel:function`.
struct Tree {
    paths: Vec<(String, Value)>,
    answer: Value,
}

impl Tree {
    fn ending<'a>(&'a self, end: &'a str) -> impl Iterator<Item = &'a Value> {
        self.paths.iter().filter(move |(path, _)| path.ends_with(end)).map(|(_, node)| node)
    }

    /// The estimate of the paths that end so.
    fn estimate(&self, end: &str) -> f64 {
        self.ending(end).map(|node| number(&node["estimate"])).sum()
    }

    /// The estimate of the interrupts below the paths that end so. On a busy host, a virtual machine
    /// can be held in one for many periods.
    fn in_interrupts(&self, end: &str) -> f64 {
        let below = format!("{end} > ");
        let is_outermost = |path: &str| {
            let mut frames = path.split(" > ").skip_while(|it| !it.starts_with(INTERRUPT));
            frames.next().is_some() && frames.next().is_none()
        };
        let found = self.paths.iter().filter(|it| it.0.contains(&below) && is_outermost(&it.0));
        found.map(|(_, node)| number(&node["estimate"])).sum()
    }

    /// The share of the paths that end so, interrupts aside.
    fn percent(&self, end: &str) -> f64 {
        let all = number(&self.answer["sources"][0]["estimate"]);
        100.0 * (self.estimate(end) - self.in_interrupts(end)) / (all - self.in_interrupts(""))
    }

    fn has_kernel_frames(&self) -> bool {
        self.answer["sources"][0]["kernel"] == true
    }

    fn problems(&self) -> String {
        list(&self.answer["problems"])
            .iter()
            .map(|problem| text(&problem["text"]))
            .collect::<Vec<_>>()
            .join("\n")
    }

    #[track_caller]
    fn assert_percent(&self, end: &str, expected: f64, within: f64) {
        let all = self.paths.iter().map(|(path, node)| format!("{} {path}\n", node["samples"]));
        let found = self.percent(end);
        assert!(
            (found - expected).abs() <= within,
            "{end}: {found}%\n{}\n{}",
            self.problems(),
            all.take(80).collect::<String>()
        );
    }

    #[track_caller]
    fn assert_says(&self, words: &str) {
        assert!(self.problems().contains(words), "{words}\n{}", self.problems());
    }
}

fn sampled() -> PathBuf {
    tau_testkit::binary("sampled")
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

fn text(value: &Value) -> &str {
    value.as_str().expect("text")
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

/// The line of `source` that ends with this comment.
fn line_of(source: &str, comment: &str) -> usize {
    1 + source
        .lines()
        .position(|line| line.ends_with(&format!("// {comment}")))
        .expect("it is there")
}

//! What a probe costs, side by side with two reads of the clock and with other profilers.
//!
//! The runtime's settings are fixed when a process starts, so this program runs itself once for
//! each set of settings. Each of those runs measures its own floors, which are the times of two
//! clock reads.

mod cases;
mod counters;
mod harness;
#[cfg(feature = "many-timers")]
mod many_timers;
#[cfg(feature = "peers")]
mod peers;
mod whole_programs;

use std::process::Command;

/// A part of the benchmark: its name, its settings, and what it runs.
type Part = (&'static str, &'static [(&'static str, &'static str)], fn());

const SELECTED: (&str, &str) = ("TAU_GROUPS", "user");

const PARTS: &[Part] = &[
    #[cfg(feature = "peers")]
    ("peers", &[SELECTED], peers::compare),
    ("fenced", &[SELECTED], cases::fenced),
    ("fast", &[SELECTED, ("TAU_CLOCK", "fast")], cases::fast),
    #[cfg(feature = "many-timers")]
    ("many-timers", &[SELECTED], many_timers::random_order),
    ("counted", &[SELECTED, ("TAU_THROTTLE", "1")], cases::counted),
    ("not-selected", &[], whole_programs::not_selected),
    ("threads", &[SELECTED], cases::threads),
    ("trace", &[SELECTED, ("TAU_TRACE", "1")], cases::traced),
    ("service", &[SELECTED], cases::service),
    ("instructions", &[], whole_programs::instructions),
    ("start", &[], whole_programs::start_and_exit),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--part", name] => PARTS.iter().filter(|part| part.0 == name).for_each(|part| part.2()),
        ["--calls", kind, count] => cases::calls(kind, count.parse().expect("a number of calls")),
        ["--not-selected"] => cases::print_not_selected(),
        ["counters"] => counters::all(),
        ["--counters", list] => counters::part(list),
        ref names => {
            let wanted = |part: &&Part| names.is_empty() || names.contains(&part.0);
            for (name, settings, _) in PARTS.iter().filter(wanted) {
                let folder = tau_testkit::scratch();
                let mut part = this_program(folder.path());
                part.args(["--part", name]).envs(settings.iter().copied());
                assert!(part.status().expect("this program starts").success(), "{name} failed");
            }
        }
    }
}

fn this_program(folder: &std::path::Path) -> Command {
    let mut command = tau_testkit::command(std::env::current_exe().expect("a path"), folder);
    command.env("HOTPATH_METRICS_SERVER_OFF", "1");
    command
}

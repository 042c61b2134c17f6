//! `tau top`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use tau_analysis::live::Watch;
use tau_analysis::live::top::{Order, Top};
use tau_render::top::Window;
use tau_samples::SiteNames;

use super::screen::{Key, Screen};
use super::{JobArg, duration};
use crate::common::{Output, print_problems};

const KEYS: &str = "q quit  space pause  e/i/c sort by excl/incl/calls  up/down scroll threads";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tau top --pid 4242 --every 2s")]
pub struct Args {
    #[command(flatten)]
    job: JobArg,
    /// How long each interval is
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "1s")]
    every: Duration,
    /// Print one interval and end, as happens in a pipe and with --json
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (mut watch, mut names) = (Watch::new(self.job.find()?), SiteNames::default());
        let mut poll = || Top::of(watch.poll().profile_by(names.reader()));
        let mut top = poll();
        let is_watched = io::stdout().is_terminal() && io::stdin().is_terminal();
        if is_watched && !self.once && !self.output.json {
            return Ok(print_problems(&monitor(poll, top, self.every)?.problems));
        }
        if top.running > 0 {
            std::thread::sleep(self.every);
            top = poll();
        }
        self.output.print("top", &top, &top.problems, |out, width| {
            tau_render::top::write_text(&top, out, Window { width, ..Window::default() })
        })
    }
}

/// Shows one interval after another until the user quits, and returns the last.
fn monitor(mut poll: impl FnMut() -> Top, mut top: Top, every: Duration) -> io::Result<Top> {
    let screen = Screen::open()?;
    let (mut order, mut first_thread, mut paused) = (Order::Exclusive, 0, false);
    let mut due = Instant::now() + every;
    loop {
        top.sort(order);
        first_thread = first_thread.min(top.threads.len().saturating_sub(1));
        let footer = if paused { "PAUSED  space goes on" } else { KEYS };
        screen.draw(footer, |out, width, height| {
            tau_render::top::write_text(
                &top,
                out,
                Window { width: Some(width), height: Some(height), first_thread },
            )
        })?;
        match screen.key_before(due)? {
            Some(Key::Quit) => return Ok(top),
            Some(Key::Letter(' ')) => paused = !paused,
            Some(Key::Letter('e')) => order = Order::Exclusive,
            Some(Key::Letter('i')) => order = Order::Inclusive,
            Some(Key::Letter('c')) => order = Order::Calls,
            Some(Key::Scroll(lines)) => first_thread = first_thread.saturating_add_signed(lines),
            Some(_) => {}
            None => {
                if !paused {
                    top = poll();
                }
                due = Instant::now() + every;
            }
        }
    }
}

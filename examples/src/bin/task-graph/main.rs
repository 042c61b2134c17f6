//! A task-graph scheduler that offloads some algorithms to a simulated device.
//!
//! Run it with `TAU_TRACE=1` and `--profile`. `tau report --tracks` then shows the device's queued
//! and running time, and `tau critical-path` what decides the length of the run. Its options make
//! the changes that `--what-if` predicts, so the predictions can be checked.

mod device;
mod graph;
mod scheduler;

use std::thread;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use tau::tau_profile;

use graph::{Algorithm, Place};
use scheduler::Scheduler;

/// Takes events through a graph of algorithms. It also takes `--profile`.
#[derive(Parser)]
struct Options {
    /// Events to process, one after the other.
    #[arg(long, default_value_t = 5)]
    events: u32,
    /// Worker threads.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=256))]
    workers: u16,
    /// Divide an algorithm's work by a factor, as in fit=2.
    #[arg(long, value_name = "NAME=FACTOR", value_parser = change)]
    faster: Vec<Change>,
    /// Run an algorithm on the device and wait for it, as in fit=4+500.
    #[arg(long, value_name = "NAME=FACTOR+LATENCY_US", value_parser = change)]
    offload: Vec<Change>,
}

#[derive(Clone)]
struct Change {
    name: String,
    factor: f64,
    latency: Duration,
}

fn change(text: &str) -> Result<Change, &'static str> {
    let (name, gain) = text.split_once('=').ok_or("it has no `=`")?;
    let (factor, latency) = gain.split_once('+').unwrap_or((gain, "0"));
    let factor = factor.parse().ok().filter(|factor| *factor >= 0.001);
    let latency = latency.parse().map_err(|_| "the latency is no whole number of microseconds")?;
    Ok(Change {
        name: name.to_owned(),
        factor: factor.ok_or("the factor is no number from 0.001 up")?,
        latency: Duration::from_micros(latency),
    })
}

impl Change {
    /// Changes the algorithm that it names, and returns that.
    fn apply<'a>(&self, algorithms: &'a mut [Algorithm]) -> &'a mut Algorithm {
        let names: Vec<_> = algorithms.iter().map(|algorithm| algorithm.name).collect();
        let Some(index) = names.iter().position(|name| *name == self.name) else {
            let text = format!("no algorithm is called {:?}; try {}", self.name, names.join(", "));
            Options::command().error(ErrorKind::InvalidValue, text).exit()
        };
        let algorithm = &mut algorithms[index];
        algorithm.work = algorithm.work.div_f64(self.factor) + self.latency;
        algorithm
    }
}

#[tau_profile]
fn main() -> std::io::Result<()> {
    let options = Options::parse_from(tau::init());
    let mut algorithms = graph::algorithms();
    for change in &options.faster {
        change.apply(&mut algorithms);
    }
    for change in &options.offload {
        change.apply(&mut algorithms).place = Place::DeviceAndWait;
    }
    thread::scope(|threads| {
        let scheduler = Scheduler::start(threads, options.workers)?;
        (0..options.events).for_each(|_| scheduler.process(&algorithms));
        println!("processed {} events", options.events);
        Ok(())
    })
}

//! Solves the heat equation on a plate and in a block, each on a thread of its own.
//!
//! Run it with `--profile io+field`, then `pprof -t`. Its timers are in the groups FIELD, IO,
//! ASSIGN, PETE and LAYOUT.

mod checkpoint;
mod expression;
mod field;
mod layout;
mod solver;

use std::io;
use std::path::PathBuf;
use std::thread;

use clap::Parser;
use tau::tau_profile;

use solver::{Schedule, solve};

/// Solves the heat equation. It also takes `--profile GROUPS`, such as `--profile io+field`.
#[derive(Parser)]
struct Options {
    /// Time steps to take.
    #[arg(long, default_value_t = 200)]
    steps: u32,
    /// Cells along each edge of the block. The plate has six times as many.
    #[arg(long, default_value_t = 48, value_parser = clap::value_parser!(u16).range(3..=512))]
    size: u16,
    /// Steps between checkpoints.
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    checkpoint_every: u32,
    /// Keep the checkpoints in this folder.
    #[arg(long)]
    checkpoints: Option<PathBuf>,
}

#[tau_profile]
fn main() -> io::Result<()> {
    // `init` takes `--profile` out of the arguments, so clap never sees it.
    let options = Options::parse_from(tau::init());
    tau::metadata("Steps", options.steps);

    let scratch = std::env::temp_dir().join(format!("heat-{}", std::process::id()));
    let folder = options.checkpoints.as_deref().unwrap_or(&scratch);
    std::fs::create_dir_all(folder)?;
    let schedule = Schedule { steps: options.steps, checkpoint_every: options.checkpoint_every };
    let size = usize::from(options.size);

    let (plate, block) = thread::scope(|threads| {
        let plate = thread::Builder::new().name("plate".into()).spawn_scoped(
            threads,
            tau::carry(|| solve::<f32, 2>([6 * size; 2], schedule, &folder.join("plate"))),
        )?;
        let block = solve::<f64, 3>([size; 3], schedule, &folder.join("block"))?;
        io::Result::Ok((plate.join().expect("the solver does not panic")?, block))
    })?;
    println!("heat after {} steps: plate {plate:.3}, block {block:.3}", options.steps);

    if options.checkpoints.is_none() {
        std::fs::remove_dir_all(scratch)?;
    }
    Ok(())
}

//! Solves the heat equation on a plate that is cut into one strip for each rank.
//!
//! `mpirun -np 4 halo --profile field+message`, then `pprof -s` or `tau matrix`. The MPI calls are
//! plain rsmpi: the `use` below is all that it takes to record them.

mod pace;
mod strip;

use clap::Parser;
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use tau::tau_profile;
#[cfg(feature = "wrappers")]
use tau_mpi as _;

use pace::Pace;
use strip::Strip;

/// Solves the heat equation on all ranks. It also takes `--profile GROUPS`.
#[derive(Parser)]
struct Options {
    /// Time steps to take.
    #[arg(long, default_value_t = 50)]
    steps: u32,
    /// Cells in a row, and rows on each rank.
    #[arg(long, default_value_t = 128, value_parser = clap::value_parser!(u16).range(3..))]
    size: u16,
    #[command(flatten)]
    pace: Pace,
}

#[tau_profile]
fn main() {
    let options = Options::parse_from(tau::init());
    let universe = mpi::initialize().expect("MPI is initialised only here");
    let world = universe.world();

    let mut strip = Strip::new(options.size.into(), world.rank() == 0);
    let mut residual = 0.0;
    for _ in 0..options.steps {
        residual = step(&mut strip, &world, &options.pace);
    }
    if world.rank() == 0 {
        println!("residual after {} steps: {residual:.6}", options.steps);
    }
}

/// Returns how much the whole plate has changed.
#[tau_profile(group = FIELD)]
fn step(strip: &mut Strip, world: &SimpleCommunicator, pace: &Pace) -> f64 {
    strip.exchange(world);
    let change = stencil(strip, pace, world.rank());
    if world.rank() == 0 {
        diagnostics(strip, pace);
    }
    let mut residual = 0.0;
    world.all_reduce_into(&change, &mut residual, SystemOperation::sum());
    residual
}

#[tau_profile(group = FIELD)]
fn stencil(strip: &mut Strip, pace: &Pace, rank: i32) -> f64 {
    let change = pace.work("stencil", pace.load_of(rank), || strip.relax());
    strip.advance();
    change
}

/// With a slow rank other than 0, this is off the critical path.
#[tau_profile(group = FIELD)]
fn diagnostics(strip: &Strip, pace: &Pace) {
    let heat = pace.work("diagnostics", 0.5, || strip.heat());
    tau::event!("heat on rank 0", heat);
}

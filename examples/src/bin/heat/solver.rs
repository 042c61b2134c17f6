//! Explicit time steps of `du/dt = ∇²u + source`, with the boundary held at zero.

use std::io;
use std::path::Path;

use tau::{event, tau_profile};

use crate::checkpoint;
use crate::field::{Field, Real};
use crate::layout::Layout;

#[derive(Clone, Copy)]
pub struct Schedule {
    pub steps: u32,
    pub checkpoint_every: u32,
}

/// Heats the middle of a grid, and returns the heat in it at the end.
#[tau_profile]
pub fn solve<T: Real, const D: usize>(
    extents: [usize; D],
    schedule: Schedule,
    checkpoint_path: &Path,
) -> io::Result<f64> {
    let layout = Layout::new(extents);
    let [mut heat, mut next, mut flow, mut source] = [(); 4].map(|()| Field::<T, D>::new(layout));
    source.fill(hot_spot);
    // The explicit scheme is stable for rates up to 1 / (2 * D).
    let rate = T::from_f64(0.4 / D as f64);

    for step in 1..=schedule.steps {
        flow.laplacian(&heat, rate);
        next.assign(heat.term() + flow.term() + source.term());
        std::mem::swap(&mut heat, &mut next);
        if step.is_multiple_of(schedule.checkpoint_every) || step == schedule.steps {
            flow.assign(heat.term() - next.term());
            event!("heat gained in a step", flow.sum());
            checkpoint::write(&heat, checkpoint_path)?;
        }
    }
    if schedule.steps > 0 {
        checkpoint::read(&mut heat, checkpoint_path)?;
    }
    Ok(heat.sum())
}

fn hot_spot<const D: usize>(place: [f64; D]) -> f64 {
    let distance_squared: f64 = place.iter().map(|x| (x - 0.5).powi(2)).sum();
    0.01 * (-30.0 * distance_squared).exp()
}

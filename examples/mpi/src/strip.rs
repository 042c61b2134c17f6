//! One rank's rows of the plate, plus a halo row on each side that is a copy of the neighbour's.

use mpi::request::WaitGuard;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use tau::tau_profile;

const UPWARDS: i32 = 1;
const DOWNWARDS: i32 = 2;

pub struct Strip {
    width: usize,
    cells: Vec<f64>,
    next: Vec<f64>,
}

impl Strip {
    /// The top edge of the plate is hot, and the others are cold.
    pub fn new(width: usize, is_top: bool) -> Self {
        let mut cells = vec![0.0; (width + 2) * width];
        cells[..width].fill(if is_top { 1.0 } else { 0.0 });
        Self { width, next: cells.clone(), cells }
    }

    /// Sends the outer rows to the neighbours, and receives theirs.
    #[tau_profile(group = FIELD)]
    pub fn exchange(&mut self, world: &SimpleCommunicator) {
        let width = self.width;
        let (above, rest) = self.cells.split_at_mut(width);
        let (own, below) = rest.split_at_mut(width * width);
        let sides = [
            (world.rank() - 1, &own[..width], above, UPWARDS, DOWNWARDS),
            (world.rank() + 1, &own[own.len() - width..], below, DOWNWARDS, UPWARDS),
        ];
        mpi::request::scope(|scope| {
            let mut requests = Vec::new();
            for (rank, edge, halo, outwards, inwards) in sides {
                if (0..world.size()).contains(&rank) {
                    let neighbour = world.process_at_rank(rank);
                    requests.push(neighbour.immediate_receive_into_with_tag(scope, halo, inwards));
                    requests.push(neighbour.immediate_send_with_tag(scope, edge, outwards));
                }
            }
            requests.into_iter().map(WaitGuard::from).for_each(drop);
        });
    }

    /// Works out the next values, and returns the sum of their squared changes.
    pub fn relax(&mut self) -> f64 {
        let (width, cells) = (self.width, &self.cells);
        let mut change = 0.0;
        for row in 1..=width {
            for at in row * width + 1..(row + 1) * width - 1 {
                let around = cells[at - 1] + cells[at + 1] + cells[at - width] + cells[at + width];
                self.next[at] = around / 4.0;
                change += (self.next[at] - cells[at]).powi(2);
            }
        }
        change
    }

    pub fn advance(&mut self) {
        std::mem::swap(&mut self.cells, &mut self.next);
    }

    pub fn heat(&self) -> f64 {
        self.cells[self.width..self.cells.len() - self.width].iter().sum()
    }
}

//! How a grid of `D` dimensions lies in memory: row after row, the first axis fastest.

use std::ops::Range;

use tau::tau_profile;

#[derive(Clone, Copy)]
pub struct Layout<const D: usize> {
    pub extents: [usize; D],
    pub strides: [usize; D],
}

#[tau_profile(group = LAYOUT)]
impl<const D: usize> Layout<D> {
    pub fn new(extents: [usize; D]) -> Self {
        Self { extents, strides: std::array::from_fn(|axis| extents[..axis].iter().product()) }
    }

    #[tau_profile(skip)]
    pub fn cells(&self) -> usize {
        self.extents.iter().product()
    }

    /// The coordinates of a cell.
    #[tau_profile(skip)]
    pub fn position(&self, cell: usize) -> [usize; D] {
        std::array::from_fn(|axis| cell / self.strides[axis] % self.extents[axis])
    }

    /// The cells of each row that are not on the boundary.
    pub fn interior_rows(&self) -> Vec<Range<usize>> {
        let starts = (0..self.cells()).step_by(self.extents[0]);
        starts.filter_map(|start| self.interior_of_row(start)).collect()
    }

    fn interior_of_row(&self, start: usize) -> Option<Range<usize>> {
        let position = self.position(start);
        let inside = (1..D).all(|axis| (1..self.extents[axis] - 1).contains(&position[axis]));
        inside.then(|| start + 1..start + self.extents[0] - 1)
    }
}

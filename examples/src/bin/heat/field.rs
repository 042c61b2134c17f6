//! A field: a grid with a number in each cell.

use std::ops::{Add, Mul, Range, Sub};

use tau::{scope, tau_profile};

use crate::expression::{Expression, Formula};
use crate::layout::Layout;

/// What a field can hold.
pub trait Real:
    Copy + Default + Into<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    fn from_f64(value: f64) -> Self;
}

impl Real for f32 {
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    fn from_f64(value: f64) -> Self {
        value
    }
}

pub struct Field<T, const D: usize> {
    pub layout: Layout<D>,
    pub cells: Vec<T>,
}

#[tau_profile(group = FIELD)]
impl<T: Real, const D: usize> Field<T, D> {
    pub fn new(layout: Layout<D>) -> Self {
        Self { layout, cells: vec![T::default(); layout.cells()] }
    }

    /// Sets each interior cell from its position, given as fractions of the extents.
    pub fn fill(&mut self, value: fn([f64; D]) -> f64) {
        let Layout { extents, .. } = self.layout;
        for cell in self.layout.interior_rows().into_iter().flatten() {
            let position = self.layout.position(cell);
            let place = std::array::from_fn(|axis| position[axis] as f64 / extents[axis] as f64);
            self.cells[cell] = T::from_f64(value(place));
        }
    }

    /// Sets each interior cell to `rate` times the discrete Laplacian of `of`.
    pub fn laplacian(&mut self, of: &Self, rate: T) {
        for row in self.layout.interior_rows() {
            self.laplacian_of_row(of, rate, row);
        }
    }

    fn laplacian_of_row(&mut self, of: &Self, rate: T, row: Range<usize>) {
        let shifted = |by: isize| &of.cells[row.start.wrapping_add_signed(by)..][..row.len()];
        let out = &mut self.cells[row.clone()];
        out.fill(T::default());
        for stride in self.layout.strides.map(usize::cast_signed) {
            let neighbours = shifted(-stride).iter().zip(shifted(stride));
            for ((out, &centre), (&before, &after)) in
                out.iter_mut().zip(shifted(0)).zip(neighbours)
            {
                *out = *out + rate * (before + after - centre - centre);
            }
        }
    }

    pub fn sum(&self) -> f64 {
        self.cells.iter().map(|&cell| cell.into()).sum()
    }

    /// Evaluates an expression into the interior, in one pass and with no temporary field.
    #[tau_profile(skip)]
    pub fn assign<E: Expression<Value = T>>(&mut self, expression: Formula<E>) {
        scope!(|| format!("A={}", Formula::<E>::text()), group = ASSIGN);
        for row in self.layout.interior_rows() {
            expression.evaluate(row.start, &mut self.cells[row]);
        }
    }
}

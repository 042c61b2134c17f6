pub struct Halo(pub f64);

impl Halo {
    #[inline(never)]
    pub fn pack(&self, cells: &[f64]) -> Vec<f64> {
        [&[self.0], cells, &[self.0]].concat()
    }
}

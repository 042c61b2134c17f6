pub struct Stencil;

impl Stencil {
    pub fn apply(&self, cells: &[f64]) -> Vec<f64> {
        let mut next = Vec::new();
        for near in cells.windows(3) {
            next.push((near[0] + near[1] + near[2]) / 3.0);
        }
        next
    }
}

fn steps_in(case: &str) -> Option<u32> {
    std::fs::read_to_string(case).ok()?.strip_prefix("steps =")?.trim().parse().ok()
}

fn main() {
    let case = std::env::args().nth(1).expect("a case file");
    let mut cells = vec![1.0; 1000];
    for _ in 0..steps_in(&case).expect("a number of steps") {
        cells = solver::Stencil.apply(&mesh::Halo(0.0).pack(&cells));
    }
    println!("{:.3}", cells.iter().sum::<f64>());
}

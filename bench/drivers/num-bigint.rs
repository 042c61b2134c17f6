//! Computes a large factorial, divides it, and prints it in decimal.

mod random;

use num_bigint::BigUint;

fn main() {
    let mut random = random::Random::seeded();
    for _ in 0..random::repeats() {
        let factorial: BigUint = (1..12_000u32).map(BigUint::from).product();
        let divisor = BigUint::from(random.words(8).len() + 2).pow(9_000);
        println!("{}", (&factorial * &factorial / divisor).to_string().len());
    }
}

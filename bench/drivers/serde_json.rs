//! Writes 2,000 records as JSON, and parses them again.

mod random;

use serde_json::{Value, json};

fn main() {
    let mut random = random::Random::seeded();
    let record = |id: usize| {
        let at = [random.below(10_000) as f64 / 8.0, -1.25];
        json!({"id": id, "name": random.words(4), "at": at, "tags": ["a", "b"]})
    };
    let mut value: Value = (0..2_000).map(record).collect();
    for _ in 0..random::repeats() {
        value = serde_json::from_str(&value.to_string()).unwrap();
    }
    println!("{}", value[1999]);
}

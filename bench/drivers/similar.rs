//! Makes a unified diff of two texts of 12,000 lines.

mod random;

fn main() {
    let mut random = random::Random::seeded();
    let (mut old, mut new) = (String::new(), String::new());
    for _ in 0..12_000 {
        let line = random.words(10) + "\n";
        old += &line;
        match random.below(10) {
            0 => {}
            1 => new += &(random.words(10) + "\n"),
            2 => new += &(line + &random.words(10) + "\n"),
            _ => new += &line,
        }
    }
    for _ in 0..random::repeats() {
        let diff = similar::TextDiff::from_lines(&old, &new);
        println!("{}", diff.unified_diff().to_string().len());
    }
}

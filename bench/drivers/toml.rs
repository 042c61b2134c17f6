//! Parses a manifest of 2,000 packages, and writes it again.

mod random;

fn main() {
    let (mut random, mut text) = (random::Random::seeded(), String::new());
    for n in 0..2_000 {
        let (about, keyword, size) = (random.words(12), random.words(1), random.below(100_000));
        text += &format!("[package.p{n}]\ndescription = \"{about}\" # a comment\nsize = {size}\n");
        text += &format!(
            "keywords = [\"{keyword}\", 'rust']\nsource = {{ path = \"../p{n}\", weight = 1.5 }}\n\n"
        );
    }
    for _ in 0..random::repeats() {
        let table: toml::Table = text.parse().unwrap();
        println!("{}", table.to_string().len());
    }
}

//! Seeded input for the drivers, so that every run does the same work.

/// A xorshift generator.
pub struct Random(u64);

impl Random {
    pub fn seeded() -> Self {
        Self(0x9E37_79B9_7F4A_7C15)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 32) as usize % limit
    }

    /// From one to `most` words, with spaces between them.
    pub fn words(&mut self, most: usize) -> String {
        const WORDS: [&str; 16] = [
            "the", "of", "a", "to", "in", "is", "thread", "timer", "buffer", "value", "returns",
            "reads", "each", "profile", "function", "café",
        ];
        let words: Vec<_> = (0..=self.below(most)).map(|_| WORDS[self.below(16)]).collect();
        words.join(" ")
    }
}

/// How often to repeat the work, which is the program's only argument.
pub fn repeats() -> usize {
    std::env::args().nth(1).and_then(|count| count.parse().ok()).expect("a number of repeats")
}

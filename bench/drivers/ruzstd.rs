//! Compresses a megabyte of text, and decompresses it again.

mod random;

use std::io::Read;

use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

fn main() {
    let mut random = random::Random::seeded();
    let text: String = (0..30_000).map(|_| random.words(12) + "\n").collect();
    for _ in 0..random::repeats() {
        let (file, mut back) =
            (compress_to_vec(text.as_bytes(), CompressionLevel::Fastest), Vec::new());
        StreamingDecoder::new(&file[..]).unwrap().read_to_end(&mut back).unwrap();
        assert!(back == text.as_bytes());
        println!("{}", file.len());
    }
}

//! Encodes an image of noisy gradients, and decodes it again.

mod random;

const SIDE: usize = 768;

fn encode(pixels: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, SIDE as u32, SIDE as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Default);
    encoder.set_adaptive_filter(png::AdaptiveFilterType::Adaptive);
    encoder.write_header().unwrap().write_image_data(pixels).unwrap();
    file
}

fn decode(file: &[u8]) -> Vec<u8> {
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size()];
    reader.next_frame(&mut pixels).unwrap();
    pixels
}

fn main() {
    let mut random = random::Random::seeded();
    let mut pixels = Vec::new();
    for y in 0..SIDE {
        for x in 0..SIDE {
            pixels.extend([x, y, x + y].map(|level| (level / 4 + random.below(16)) as u8));
        }
    }
    for _ in 0..random::repeats() {
        let file = encode(&pixels);
        assert!(decode(&file) == pixels);
        println!("{}", file.len());
    }
}

//! Random damage of the kinds that get past a parser's first checks.

use fastrand::Rng;

#[rustfmt::skip]
const NUMBERS: [&str; 14] = [
    "0", "1", "-1", "2", "255", "65536", "16777215", "4294967295", "4294967296",
    "9223372036854775807", "18446744073709551615", "1e308", "1e-320", "NaN",
];

#[rustfmt::skip]
const PIECES: [&str; 30] = [
    "\"", "\n", "\r", "\0", " ", " => ", "[{", "}]", "{", "<", ">", "</value>", "<![CDATA[", "&#x",
    "\\x", "é", "\u{feff}", "\u{1b}[", "(", ")", "*", "#", "?", "-", "+", "/", "=", "..", ",", "::",
];

/// Damages a file of any kind in a few places.
pub fn file(bytes: &mut Vec<u8>, random: &mut Rng) {
    let is_text = str::from_utf8(bytes).is_ok_and(|text| !text.contains('\0'));
    for _ in 0..1 << random.u32(..5) {
        match bytes.is_empty() {
            true => return,
            false if is_text => edit_text(bytes, random),
            false => edit_binary(bytes, random),
        }
    }
    if random.u32(..10) == 0 && !bytes.is_empty() {
        let length = place(bytes, random);
        bytes.truncate(length);
    }
}

/// Damages an argument or a setting, which can hold no zero byte.
pub fn words(text: &str, random: &mut Rng) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..random.u32(1..4) {
        if !bytes.is_empty() {
            edit_text(&mut bytes, random);
        }
    }
    String::from_utf8_lossy(&bytes).replace('\0', "").chars().take(20_000).collect()
}

/// A position near something, since our files are mostly unused zeros.
fn place(bytes: &[u8], random: &mut Rng) -> usize {
    let last = bytes.len() - 1;
    let used = (0..5000).map(|_| random.usize(..=last)).find(|&at| bytes[at] != 0);
    (used.unwrap_or(0) + random.usize(..2) * random.usize(..16)).min(last)
}

fn edit_binary(bytes: &mut Vec<u8>, random: &mut Rng) {
    let (at, other) = (place(bytes, random), place(bytes, random));
    let width = 1 << random.u32(..4);
    let aligned = at - at % width;
    let piece = |from: usize, length: usize| bytes[from..bytes.len().min(from + length)].to_vec();
    let extreme = (1u64 << random.u32(..8 * width as u32)).wrapping_sub(random.u64(..3));
    let (to, new) = match random.u32(..16) {
        0..3 => (at, vec![bytes[at] ^ 1 << random.u32(..8)]),
        3..5 => (at, vec![bytes[at].wrapping_add_signed(random.i8(-2..3))]),
        5 => (at, vec![random.u8(..)]),
        6..9 => (aligned, extreme.to_le_bytes()[..width].to_vec()),
        9..11 => (aligned, vec![0xff; width]),
        11 => (aligned, vec![0; width]),
        12 => (aligned, piece(other - other % width, width)),
        13 => (at, piece(other, random.usize(1..100))),
        // The longest number of OTF2, and of LEB128.
        14 => {
            (at, [vec![8], vec![0xff; 7], vec![0xfe, 0xff, 1]].concat()[random.usize(..2)..].into())
        }
        _ => {
            let inserted = piece(other, random.usize(..2) * random.usize(..64));
            return drop(bytes.splice(aligned..bytes.len().min(aligned + width), inserted));
        }
    };
    bytes.iter_mut().skip(to).zip(new).for_each(|(byte, new)| *byte = new);
}

fn edit_text(bytes: &mut Vec<u8>, random: &mut Rng) {
    let run_at = |at: usize, is_part: fn(&u8) -> bool| {
        let start = at + bytes[at..].iter().position(is_part).unwrap_or(0);
        let before = bytes[..start].iter().rev().take_while(|byte| is_part(byte)).count();
        start - before..start + bytes[start..].iter().take_while(|byte| is_part(byte)).count()
    };
    // A long line of metadata must not draw all the damage.
    let starts = bytes.iter().zip(1..bytes.len()).filter(|(byte, _)| **byte == b'\n');
    let starts: Vec<_> = starts.map(|(_, next)| next).chain([0]).collect();
    let mut line = || run_at(starts[random.usize(..starts.len())], |byte| *byte != b'\n');
    let (line, other) = (line(), line());
    let [at, elsewhere] = [&line, &other].map(|l| random.usize(l.start..l.end.max(l.start + 1)));
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric();
    let piece = PIECES[random.usize(..PIECES.len())];
    let (old, new) = match random.u32(..12) {
        0..4 => (run_at(at, u8::is_ascii_digit), NUMBERS[random.usize(..NUMBERS.len())].into()),
        4 | 5 => (at..bytes.len().min(at + random.usize(..3)), piece.into()),
        6 => (at..at, piece.repeat(random.usize(..5000)).into()),
        7 => (at..at + 1, vec![random.u8(..)]),
        8 => (run_at(at, is_word), bytes[run_at(elsewhere, is_word)].to_vec()),
        9 => (at..line.end.max(at), bytes[elsewhere..other.end.max(elsewhere)].to_vec()),
        10 => (line.start..line.start, [&bytes[other], b"\n"].concat()),
        _ => (line, Vec::new()),
    };
    bytes.splice(old, new);
}

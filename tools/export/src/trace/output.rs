//! A fast text and byte buffer for the trace writers, which append a few dozen bytes for each
//! event.

use std::fmt;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};

const BUFFERED: usize = 256 * 1024;

/// Appending cannot fail. Bytes are written out, and errors are reported, by
/// [`Output::end_record`].
pub struct Output {
    pub bytes: Vec<u8>,
    full: SyncSender<Vec<u8>>,
    emptied: Receiver<Vec<u8>>,
}

impl Output {
    /// Calls `fill`, and writes what it appends to `sink`. The system calls cost about as much as
    /// formatting does, so a second thread makes them.
    pub fn to<T>(
        sink: &mut (dyn Write + Send),
        fill: impl FnOnce(&mut Self) -> io::Result<T>,
    ) -> io::Result<T> {
        let (full, waiting) = mpsc::sync_channel::<Vec<u8>>(4);
        let (give_back, emptied) = mpsc::channel();
        let drain = move || {
            for mut bytes in waiting {
                sink.write_all(&bytes)?;
                bytes.clear();
                let _ = give_back.send(bytes);
            }
            sink.flush()
        };
        std::thread::scope(|scope| {
            let writer = std::thread::Builder::new().spawn_scoped(scope, drain)?;
            let mut out = Self { bytes: Vec::new(), full, emptied };
            let filled = fill(&mut out).and_then(|result| out.flush().map(|()| result));
            drop(out);
            writer.join().expect("writing does not panic").and(filled)
        })
    }

    #[inline]
    pub fn put(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.bytes.extend_from_slice(bytes.as_ref());
        self
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.put(itoa::Buffer::new().format(number))
    }

    /// A number, right-aligned in at least `WIDTH` columns.
    #[inline(always)]
    pub fn aligned<const WIDTH: usize>(&mut self, number: u64) -> &mut Self {
        self.padded(&[b' '; WIDTH], number)
    }

    /// The same for a record's parameter, which is nearly always 1 or -1.
    #[inline(always)]
    pub fn parameter<const WIDTH: usize>(&mut self, number: i64) -> &mut Self {
        if number.unsigned_abs() == 1 {
            let mut text = [b' '; WIDTH];
            (text[WIDTH - 2], text[WIDTH - 1]) = (if number < 0 { b'-' } else { b' ' }, b'1');
            return self.put(text);
        }
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(number);
        self.put(&[b' '; WIDTH][digits.len().min(WIDTH)..]).put(digits)
    }

    /// `number / 10^PLACES` with all its decimal places, the whole part aligned as above.
    #[inline]
    pub fn decimal<const WIDTH: usize, const PLACES: usize>(&mut self, number: u64) -> &mut Self {
        let one = const { 10u64.pow(PLACES as u32) };
        self.aligned::<WIDTH>(number / one).put(".").padded(&[b'0'; PLACES], number % one)
    }

    /// Writes a number, padded on the left with `fill`. It appends blocks of a fixed size and then
    /// truncates, which needs no loop and no call to `memcpy`.
    #[inline(always)]
    fn padded<const WIDTH: usize>(&mut self, fill: &[u8; WIDTH], number: u64) -> &mut Self {
        const { assert!(WIDTH <= 16) };
        const EIGHT: u64 = 100_000_000;
        if number >= EIGHT * EIGHT {
            return self.number(number);
        }
        let [high, low] = [number / EIGHT, number % EIGHT].map(eight_digits).map(u128::from);
        let digits = high | low << 64;
        let zeros = (digits.trailing_zeros() as usize / 8).min(15);
        let text = (digits | u128::from_le_bytes([b'0'; 16])) >> (8 * zeros);
        let start = self.bytes.len() + WIDTH.saturating_sub(16 - zeros);
        self.put(fill).bytes.truncate(start);
        self.put(text.to_le_bytes()).bytes.truncate(start + 16 - zeros);
        self
    }

    /// What `write!` calls.
    pub fn write_fmt(&mut self, text: fmt::Arguments<'_>) {
        self.bytes.write_fmt(text).expect("writing to memory succeeds");
    }

    #[inline]
    pub fn end_record(&mut self) -> io::Result<()> {
        if self.bytes.len() < BUFFERED { Ok(()) } else { self.flush() }
    }

    /// Fails if the writing thread has failed, whose own error is the one that is reported.
    fn flush(&mut self) -> io::Result<()> {
        let bytes = std::mem::replace(&mut self.bytes, self.emptied.try_recv().unwrap_or_default());
        self.full.send(bytes).map_err(|_| io::Error::other("the output is closed"))
    }
}

/// Writes a rising series of numbers as [`Output::aligned`] would. It keeps the text of the last
/// one, so that usually only the last four digits must be formatted.
#[derive(Default)]
pub(super) struct Rising<const WIDTH: usize> {
    /// The last number that was formatted in full, rounded down to a multiple of 10,000. `text`
    /// holds that number.
    base: u64,
    text: [u8; 24],
    length: usize,
}

impl<const WIDTH: usize> Rising<WIDTH> {
    #[inline(always)]
    pub fn put<'a>(&mut self, number: u64, out: &'a mut Output) -> &'a mut Output {
        static FOUR_DIGITS: [[u8; 4]; 10_000] = {
            let (mut all, mut n) = ([[0; 4]; 10_000], 0);
            while n < all.len() {
                all[n] = ((eight_digits(n as u64) >> 32) as u32 | 0x3030_3030).to_le_bytes();
                n += 1;
            }
            all
        };
        let start = out.bytes.len();
        let last = usize::try_from(number.wrapping_sub(self.base)).ok().filter(|_| self.base > 0);
        if let Some(digits) = last.and_then(|last| FOUR_DIGITS.get(last)) {
            out.put(self.text).bytes.truncate(start + self.length - digits.len());
            return out.put(digits);
        }
        let text = &out.aligned::<WIDTH>(number).bytes[start..];
        (self.base, self.length) = (number - number % 10_000, text.len());
        self.text[..text.len()].copy_from_slice(text);
        out
    }
}

/// The eight decimal digits of `number`, one in each byte, with the first digit in the lowest byte.
/// It splits the number into two groups of four digits, then four of two, then eight of one,
/// working on all groups at once. `* 10_486 >> 20` divides by 100, and `* 103 >> 10` by 10.
#[inline(always)]
const fn eight_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (twos - tens * 10) << 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_format_writes_them() {
        let powers = (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]);
        let scattered = (0..10_000u64).flat_map(|n| [n * 10_001, n.wrapping_pow(7) >> (n % 64)]);
        let (mut written, mut expected) = (Vec::new(), String::new());
        let fill = |out: &mut Output| {
            let mut rising = Rising::<7>::default();
            for n in powers.chain(scattered).chain((0..40_000).step_by(7)) {
                rising.put(n, out);
                expected += &format!("{n:7}");
                let signed = (n as i64).wrapping_sub(10);
                out.aligned::<12>(n).decimal::<5, 3>(n).parameter::<10>(signed).parameter::<3>(1);
                expected += &format!("{n:12}{:5}.{:03}{signed:10}  1", n / 1000, n % 1000);
            }
            Ok(())
        };
        Output::to(&mut written, fill).unwrap();
        assert!(written == expected.as_bytes());
    }
}

//! A buffer for writers that make a few dozen bytes at a time, a hundred million times.

use std::fmt;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};

const BUFFERED: usize = 256 * 1024;

/// Appending cannot fail; [`Output::end_record`] is where bytes leave and errors show.
pub(super) struct Output {
    pub bytes: Vec<u8>,
    full: SyncSender<Vec<u8>>,
    emptied: Receiver<Vec<u8>>,
}

impl Output {
    /// Lets `fill` write to `sink`. The system's part of writing costs about as much as making
    /// the bytes, so another thread does it.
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
    #[inline]
    pub fn aligned<const WIDTH: usize>(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.padded(&[b' '; WIDTH], number)
    }

    /// `number / 10^PLACES` with all its decimal places, the whole part aligned as above.
    #[inline]
    pub fn decimal<const WIDTH: usize, const PLACES: usize>(&mut self, number: u64) -> &mut Self {
        let one = const { 10u64.pow(PLACES as u32) };
        self.aligned::<WIDTH>(number / one).put(".").padded(&[b'0'; PLACES], number % one)
    }

    #[inline]
    fn padded<const WIDTH: usize>(
        &mut self,
        fill: &[u8; WIDTH],
        number: impl itoa::Integer,
    ) -> &mut Self {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(number);
        // Appending a fixed length and taking some back needs no call to `memset`.
        let padded = self.bytes.len() + WIDTH.saturating_sub(digits.len());
        self.put(fill).bytes.truncate(padded);
        self.put(digits)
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

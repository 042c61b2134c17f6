//! Formats text without the allocator, which may be out of memory or interrupted by a signal.

use std::fmt::{self, Display, Write};

use super::memory::Buffer;

struct Text {
    short: [u8; 256],
    /// It takes the place of `short` once that is full.
    long: Option<Buffer<u8>>,
    length: usize,
}

impl Text {
    fn bytes(&mut self) -> &mut [u8] {
        self.long.as_deref_mut().unwrap_or(&mut self.short)
    }
}

impl Write for Text {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let (start, end) = (self.length, self.length + piece.len());
        if end > self.bytes().len() {
            let mut longer = Buffer::new(2 * end).or(Err(fmt::Error))?;
            longer[..start].copy_from_slice(&self.bytes()[..start]);
            self.long = Some(longer);
        }
        self.bytes()[start..end].copy_from_slice(piece.as_bytes());
        self.length = end;
        Ok(())
    }
}

/// Formats `value` once, and passes the text to `take`. If memory runs out, the text is cut short.
pub fn with_text<T>(value: impl Display, take: impl FnOnce(&str) -> T) -> T {
    let mut text = Text { short: [0; 256], long: None, length: 0 };
    let _ = write!(text, "{value}");
    let length = text.length;
    take(str::from_utf8(&text.bytes()[..length]).unwrap_or_default())
}

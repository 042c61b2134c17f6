//! Keeps users' text from acting on a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use tau_model::names::disturbs_terminal;

/// `text` with everything that a terminal would act on written as an escape, such as `\n`.
pub fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(disturbs_terminal) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if disturbs_terminal(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// A writer that passes on line feeds and tabs, and writes any other character that a terminal would
/// act on as an escape, such as `\u001b`. That is JSON's syntax, so JSON keeps its meaning.
///
/// Bytes that are not UTF-8 become U+FFFD, so it is not for binary formats that must stay readable.
pub struct Escaping<W> {
    out: W,
    /// The first bytes of a character whose other bytes are still to come.
    incomplete: Vec<u8>,
}

impl<W: Write> Escaping<W> {
    /// Wraps `out`.
    pub fn new(out: W) -> Self {
        Self { out, incomplete: Vec::new() }
    }

    fn write_text(&mut self, text: &str) -> io::Result<()> {
        let mut written = 0;
        let needs_escape = |&(_, c): &(usize, char)| disturbs_terminal(c) && c != '\n' && c != '\t';
        for (at, c) in text.char_indices().filter(needs_escape) {
            write!(self.out, "{}\\u{:04x}", &text[written..at], u32::from(c))?;
            written = at + c.len_utf8();
        }
        self.out.write_all(&text.as_bytes()[written..])
    }
}

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Without an early exit this loop is vectorised, and nearly all output passes it.
        let is_plain = |byte: u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
        if self.incomplete.is_empty() && bytes.iter().fold(true, |all, &byte| all & is_plain(byte))
        {
            return self.out.write(bytes);
        }
        let joined = [&std::mem::take(&mut self.incomplete), bytes].concat();
        let mut chunks = joined.utf8_chunks().peekable();
        while let Some(chunk) = chunks.next() {
            self.write_text(chunk.valid())?;
            match str::from_utf8(chunk.invalid()) {
                Ok(_) => {}
                Err(error) if error.error_len().is_none() && chunks.peek().is_none() => {
                    self.incomplete = chunk.invalid().to_vec();
                }
                Err(_) => self.write_text("\u{fffd}")?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_a_terminal_would_act_on() {
        assert_eq!(safe("a\x1b[2J\nb\u{202e}\"é\""), "a\\u{1b}[2J\\nb\\u{202e}\"é\"");
    }

    #[test]
    fn a_writer_escapes_however_its_input_is_cut() {
        let input = ["a\x1b]0;\x07\r\x7f\u{9b}\u{202e}é関\t\n".as_bytes(), b"\x9b\xe2b"].concat();
        for size in 1..=input.len() {
            let mut out = Vec::new();
            let mut escaping = Escaping::new(&mut out);
            input.chunks(size).for_each(|chunk| escaping.write_all(chunk).unwrap());
            let expected = "a\\u001b]0;\\u0007\\u000d\\u007f\\u009b\\u202eé関\t\n\u{fffd}\u{fffd}b";
            assert_eq!(String::from_utf8(out).unwrap(), expected);
        }
    }
}

//! The names of rows, as TAU's pprof shows them.

use std::ops::{Index, Range};

use tau_model::Lookup;

/// An index into [`Names`].
pub(super) type NameId = u32;

/// Every name met so far. Rows whose names look the same are one row.
#[derive(Default)]
pub(super) struct Names {
    /// The names end to end: every table copies them all, so they should stay in the cache.
    bytes: Vec<u8>,
    spans: Vec<Range<usize>>,
    ids: Lookup,
}

impl Names {
    pub fn id(&mut self, name: &[u8]) -> NameId {
        let name = printable(name);
        let id = self.ids.number(&name, |id| self.bytes[self.spans[id].clone()] == *name);
        if id == self.spans.len() {
            self.spans.push(self.bytes.len()..self.bytes.len() + name.len());
            self.bytes.extend_from_slice(&name);
        }
        id as NameId
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }
}

impl Index<NameId> for Names {
    type Output = [u8];

    fn index(&self, id: NameId) -> &[u8] {
        &self.bytes[self.spans[id as usize].clone()]
    }
}

/// `text` with the characters that would break a line or command a terminal written as `\xNN`.
pub(super) fn printable(text: &[u8]) -> Box<[u8]> {
    let mut out = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_control() && c != '\t' {
                out.extend(format!("\\x{:02x}", u32::from(c)).bytes());
            } else {
                out.extend(c.encode_utf8(&mut [0; 4]).bytes());
            }
        }
        out.extend(chunk.invalid());
    }
    out.into()
}

fn find(text: &[u8], word: &[u8]) -> Option<usize> {
    text.windows(word.len()).position(|window| window == word)
}

/// A name from a text file, with single spaces and, unless it is a loop's or `keep_places` is set,
/// without source places.
pub(super) fn normalised(mut name: &[u8], keep_places: bool) -> Vec<u8> {
    let mut out = Vec::with_capacity(name.len());
    if !keep_places && find(name, b"Loop:").is_none() {
        while let Some(start) = find(name, b"[{") {
            let Some(length) = find(&name[start..], b"}]") else { break };
            out.extend(&name[..start]);
            name = &name[start + length + 2..];
        }
    }
    out.extend(name);
    let mut single = out.split_off(out.iter().take_while(|&&byte| byte == b' ').count());
    single.dedup_by(|next, kept| (*next, *kept) == (b' ', b' '));
    [out, single].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_and_runs_of_spaces_go() {
        let name = b"a [{a.c} {1}]  => b [{b.c} {2}]";
        assert_eq!(normalised(name, false), b"a => b ");
        assert_eq!(normalised(name, true), b"a [{a.c} {1}] => b [{b.c} {2}]");
        assert_eq!(normalised(b"  open [{", false), b"  open [{");
    }

    #[test]
    fn a_name_cannot_command_the_terminal() {
        let name = ["a\n\u{1b}[2J\u{9b}\té".as_bytes(), b"\xe9"].concat();
        assert_eq!(*printable(&name), *["a\\x0a\\x1b[2J\\x9b\té".as_bytes(), b"\xe9"].concat());
    }
}

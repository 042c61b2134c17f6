//! Escapes names, so that they cannot be mistaken for the syntax of a text profile.
//!
//! TAU's format has no escapes. We write `\xNN` for the few characters that would end a line, split
//! a call path or start a source location. The reader undoes that only in files that we wrote.

use std::borrow::Cow;
use std::fmt::Write;

/// If `text` starts with the escape of an ASCII character, returns that character.
fn escaped_at(text: &str) -> Option<char> {
    let digits = text.strip_prefix("\\x")?.get(..2)?;
    let code = u8::from_str_radix(digits, 16).ok().filter(u8::is_ascii)?;
    (!digits.starts_with('+')).then_some(char::from(code))
}

/// Replaces line breaks by `\xNN`, and also each ASCII character for which `special` returns true.
/// `special` is given the previous byte and the character.
pub fn escaped(text: &str, special: impl Fn(u8, u8) -> bool) -> Cow<'_, str> {
    let (mut out, mut copied, mut before) = (String::new(), 0, 0);
    for (at, byte) in text.bytes().enumerate() {
        let breaks_line = byte.is_ascii_control() && byte != b'\t';
        let reads_as_escape = byte == b'\\' && escaped_at(&text[at..]).is_some();
        if breaks_line || reads_as_escape || special(before, byte) {
            let _ = write!(out, "{}\\x{byte:02x}", &text[copied..at]);
            copied = at + 1;
        }
        before = byte;
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(out + &text[copied..]) }
}

fn is_arrow_or_place(before: u8, byte: u8) -> bool {
    matches!(&[before, byte], b"=>" | b"[{")
}

/// A timer's name.
pub(super) fn timer(name: &str) -> Cow<'_, str> {
    escaped(name, is_arrow_or_place)
}

/// A user event's name. One of TAU's context events, `event : a => b`, keeps its call path.
pub fn event(name: &str) -> Cow<'_, str> {
    let has_context = name.contains(" : ");
    escaped(name, |before, byte| !has_context && is_arrow_or_place(before, byte))
}

/// A source file's name, which readers take to end at a space or a brace.
pub(super) fn file(path: &str) -> Cow<'_, str> {
    escaped(path, |before, byte| b" \t{}".contains(&byte) || is_arrow_or_place(before, byte))
}

/// A group's name.
pub(super) fn group(name: &str) -> Cow<'_, str> {
    escaped(name, |before, byte| b"\"|".contains(&byte) || is_arrow_or_place(before, byte))
}

/// Undoes the escapes of the functions above.
#[cfg(feature = "import")]
pub fn unescape(text: &str) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some(at) = rest.find('\\') {
        let (c, length) = escaped_at(&rest[at..]).map_or(('\\', 1), |c| (c, 4));
        out.push_str(&rest[..at]);
        out.push(c);
        rest = &rest[at + length..];
    }
    out + rest
}

/// Appends `text` as XML character data that stays on its line.
pub(super) fn push_xml(out: &mut String, text: &str) {
    for c in text.chars() {
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            // Hatchet takes the last ` #` of the line for the end of the column names.
            '\t' | '\n' | '\r' | '#' => drop(write!(out, "&#x{:x};", u32::from(c))),
            // XML 1.0 cannot hold these in any form.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => out.push(char::REPLACEMENT_CHARACTER),
            _ => out.push(c),
        }
    }
}

fn entity(name: &str) -> Option<char> {
    match name {
        "amp" => Some('&'),
        "lt" => Some('<'),
        "gt" => Some('>'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        _ => char::from_u32(match name.strip_prefix("#x") {
            Some(hex) => u32::from_str_radix(hex, 16).ok()?,
            None => name.strip_prefix('#')?.parse().ok()?,
        }),
    }
}

/// The text that XML character data stands for. An `&` that starts no entity is kept.
pub(super) fn from_xml(xml: &str) -> String {
    let mut pieces = xml.split('&');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest)));
        let (c, rest) = known.unwrap_or(('&', piece));
        out.push(c);
        out.push_str(rest);
    }
    out
}

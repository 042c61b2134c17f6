//! Turns C's strings into text.

use std::borrow::Cow;

/// Bytes that are not UTF-8 become `\xNN`, so that different names stay different.
pub fn escaped(bytes: &[u8]) -> Cow<'_, str> {
    let pieces =
        || bytes.utf8_chunks().map(|c| format!("{}{}", c.valid(), c.invalid().escape_ascii()));
    str::from_utf8(bytes).map_or_else(|_| Cow::Owned(pieces().collect()), Cow::Borrowed)
}

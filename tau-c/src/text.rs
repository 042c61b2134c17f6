//! Turns C's and Fortran's strings into text.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{CStr, c_char};

/// Bytes that are not UTF-8 become `\xNN`, so that different names stay different.
pub fn escaped(bytes: &[u8]) -> Cow<'_, str> {
    let pieces =
        || bytes.utf8_chunks().map(|c| format!("{}{}", c.valid(), c.invalid().escape_ascii()));
    str::from_utf8(bytes).map_or_else(|_| Cow::Owned(pieces().collect()), Cow::Borrowed)
}

/// The same for the name of a timer or an event, which cannot be empty.
pub fn name(bytes: &[u8]) -> Cow<'_, str> {
    escaped(if bytes.is_empty() { b"(no name)" } else { bytes })
}

/// A C string that the program has passed, which is valid during the call. It may be null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(pub *const c_char);

impl Text {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the header asks for a C string, and it is not null.
        if self.0.is_null() { &[] } else { unsafe { CStr::from_ptr(self.0) }.to_bytes() }
    }

    pub fn text(&self) -> Cow<'_, str> {
        escaped(self.bytes())
    }

    pub fn name(&self) -> Cow<'_, str> {
        name(self.bytes())
    }
}

//! A copy of a span's fields, for the case that it turns out to be one of the slowest.
//!
//! The values are only lent to a layer when they are recorded, so all spans pay for the copy. It is
//! kept cheap: numbers are not formatted, text is cut, and secrets are searched for only in the
//! fields of a span that is kept.

use std::fmt::{self, Write};
use std::ops::Range;

use tau::__private::adapter;
use tracing_core::field::{Field, Visit};

/// The most fields of one span, and the most bytes of one value and of all values.
const MAX_FIELDS: usize = 16;
const MAX_VALUE: usize = 120;
const MAX_TEXT: usize = 512;

/// What marks the end of a password in a URL. A value that was cut may have lost it.
const END_OF_PASSWORD: &str = "@tcp(";

#[derive(Default)]
pub struct Fields {
    values: Vec<(&'static str, Value)>,
    text: String,
}

enum Value {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Flag(bool),
    /// A part of the text, and whether it was cut.
    Text(Range<usize>, bool),
}

impl Fields {
    pub fn clear(&mut self) {
        self.values.clear();
        self.text.clear();
    }

    #[inline]
    fn set(&mut self, field: &Field, value: Value) {
        let name = field.name();
        if let Some(known) = self.values.iter_mut().find(|known| std::ptr::eq(known.0, name)) {
            known.1 = value;
        } else if self.values.len() < MAX_FIELDS {
            self.values.push((name, value));
        }
    }

    #[inline]
    fn set_text(&mut self, field: &Field, write: impl FnOnce(&mut Bounded<'_>) -> fmt::Result) {
        let start = self.text.len();
        let room = MAX_VALUE.min(MAX_TEXT - start);
        let is_cut = write(&mut Bounded { text: &mut self.text, room }).is_err();
        self.set(field, Value::Text(start..self.text.len(), is_cut));
    }

    /// The names, and the values as text. The runtime hides the secrets that are left.
    pub fn list(&self) -> Vec<(&'static str, String)> {
        let text = |value: &Value| match value {
            Value::Signed(number) => number.to_string(),
            Value::Unsigned(number) => number.to_string(),
            Value::Float(number) => number.to_string(),
            Value::Flag(flag) => flag.to_string(),
            Value::Text(part, false) => self.text[part.clone()].to_owned(),
            Value::Text(part, true) => {
                let closed = format!("{}{END_OF_PASSWORD}", &self.text[part.clone()]);
                let hidden = adapter::hide_secrets(&closed).to_string();
                format!("{}...", hidden.strip_suffix(END_OF_PASSWORD).unwrap_or(&hidden))
            }
        };
        self.values.iter().map(|(name, value)| (*name, text(value))).collect()
    }
}

impl Visit for Fields {
    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, Value::Signed(value));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, Value::Unsigned(value));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field, Value::Float(value));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, Value::Flag(value));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set_text(field, |text| text.write_str(value));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set_text(field, |text| write!(text, "{value:?}"));
    }
}

/// Fails once it is full, which ends the formatting of a large value early.
struct Bounded<'a> {
    text: &'a mut String,
    room: usize,
}

impl Write for Bounded<'_> {
    #[inline]
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        if let Some(room) = self.room.checked_sub(piece.len()) {
            self.room = room;
            return self.text.write_str(piece);
        }
        let end = (0..=self.room).rfind(|&end| piece.is_char_boundary(end)).unwrap_or(0);
        self.text.push_str(&piece[..end]);
        self.room = 0;
        Err(fmt::Error)
    }
}

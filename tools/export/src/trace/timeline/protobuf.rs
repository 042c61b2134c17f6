//! Protobuf's wire format, written straight into the output.
//!
//! Building and measuring a message struct for each event, as a protobuf library does, would take
//! longer than all the rest of a conversion.

/// Appends the fields of a message.
pub(super) struct Fields<'a>(pub &'a mut Vec<u8>);

const VARINT: u32 = 0;
const FIXED64: u32 = 1;
const DELIMITED: u32 = 2;

impl Fields<'_> {
    #[inline(always)]
    fn varint(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    #[inline(always)]
    fn key(&mut self, field: u32, wire_type: u32) -> &mut Self {
        self.varint(u64::from(field << 3 | wire_type))
    }

    /// An integer or an enum.
    #[inline(always)]
    pub fn number(&mut self, field: u32, value: u64) -> &mut Self {
        self.key(field, VARINT).varint(value)
    }

    /// A `fixed64`, or the bits of a `double`.
    pub fn fixed(&mut self, field: u32, value: u64) -> &mut Self {
        self.key(field, FIXED64).0.extend(value.to_le_bytes());
        self
    }

    pub fn text(&mut self, field: u32, text: &str) -> &mut Self {
        self.key(field, DELIMITED).varint(text.len() as u64).0.extend(text.as_bytes());
        self
    }

    /// A nested message. One byte is left for its length, and more are made if that is too few.
    #[inline(always)]
    pub fn message(&mut self, field: u32, fill: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        self.key(field, DELIMITED).0.push(0);
        let start = self.0.len();
        fill(self);
        match self.0.len() - start {
            length @ ..0x80 => self.0[start - 1] = length as u8,
            length => self.widen(start - 1, length),
        }
        self
    }

    #[cold]
    fn widen(&mut self, at: usize, length: usize) {
        let mut bytes = Vec::new();
        Fields(&mut bytes).varint(length as u64);
        self.0.splice(at..=at, bytes);
    }
}

//! The encodings of a record's fields, in both directions.
//!
//! A packed number is a count of bytes and then its low bytes. The count `FF` stands for the
//! type's largest value, which also means "undefined".

use crate::format::chunk::LONG_RECORD;

const LARGEST: u8 = 0xFF;

/// Reads fields. Each method gives `None` where the bytes end or cannot be that field.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    #[inline]
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    #[inline]
    pub fn plain(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.bytes(8)?.try_into().ok()?))
    }

    #[inline(always)]
    pub fn wide(&mut self) -> Option<u64> {
        match self.byte()? {
            0 => Some(0),
            1 => self.byte().map(u64::from),
            LARGEST => Some(u64::MAX),
            count @ 2..=8 => {
                let bytes = self.bytes(count.into())?;
                Some(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn narrow(&mut self) -> Option<u32> {
        match self.wide()? {
            u64::MAX => Some(u32::MAX),
            value => value.try_into().ok(),
        }
    }

    pub fn signed(&mut self) -> Option<i64> {
        self.wide().map(|bits| bits as i64)
    }

    pub fn text(&mut self) -> Option<String> {
        let length = self.0.iter().position(|&byte| byte == 0)?;
        Some(String::from_utf8_lossy(&self.bytes(length + 1)?[..length]).into_owned())
    }

    /// A record's length, and then that many bytes.
    #[inline]
    pub fn framed(&mut self) -> Option<Self> {
        let length = match self.byte()? {
            LONG_RECORD => self.plain()?.try_into().ok()?,
            short => usize::from(short),
        };
        self.bytes(length).map(Fields)
    }

    /// The bytes of one packed number, not yet checked.
    #[inline]
    pub fn bare(&mut self) -> Option<Self> {
        let count = *self.0.first()?;
        self.bytes(if count <= 8 { usize::from(count) + 1 } else { 1 }).map(Fields)
    }
}

/// Writes fields.
#[derive(Default)]
pub struct Encoder(pub Vec<u8>);

impl Encoder {
    #[inline]
    pub fn byte(&mut self, value: u8) -> &mut Self {
        self.0.push(value);
        self
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub fn plain(&mut self, value: u64) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    #[inline]
    pub fn wide(&mut self, value: u64) -> &mut Self {
        if value == u64::MAX { self.byte(LARGEST) } else { self.signed(value as i64) }
    }

    #[inline]
    pub fn narrow(&mut self, value: u32) -> &mut Self {
        if value == u32::MAX { self.byte(LARGEST) } else { self.signed(value.into()) }
    }

    #[inline]
    pub fn signed(&mut self, value: i64) -> &mut Self {
        // Writing all eight bytes and taking some back is faster than a copy of varying length.
        let unused = value.leading_zeros() as usize / 8;
        self.byte(8 - unused as u8).plain(value as u64);
        self.0.truncate(self.0.len() - unused);
        self
    }

    /// Text ends at a zero byte, so one inside it becomes U+FFFD.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.replace('\0', "\u{FFFD}").as_bytes()).byte(0)
    }

    /// A record: its id, its length, and what `fields` writes.
    #[inline]
    pub fn record(&mut self, id: u8, fields: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let start = self.bytes(&[id, LONG_RECORD]).0.len();
        let length = fields(self).0.len() - start;
        if length < usize::from(LONG_RECORD) {
            self.0[start - 1] = length as u8;
        } else {
            self.0.splice(start..start, (length as u64).to_le_bytes());
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_packed_as_libotf2_packs_them() {
        let mut out = Encoder::default();
        out.wide(0).wide(300).wide(u64::MAX).narrow(u32::MAX).wide(u32::MAX.into()).signed(-1);
        let minus_one = [8, 255, 255, 255, 255, 255, 255, 255, 255];
        assert_eq!(out.0[..11], [0, 2, 0x2C, 1, 255, 255, 4, 255, 255, 255, 255]);
        assert_eq!(out.0[11..], minus_one);

        let mut back = Fields(&out.0);
        assert_eq!([back.wide(), back.wide(), back.wide()], [0, 300, u64::MAX].map(Some));
        assert_eq!((back.narrow(), back.wide()), (Some(u32::MAX), Some(u32::MAX.into())));
        assert_eq!((back.signed(), back.byte()), (Some(-1), None));
    }

    #[test]
    fn records_of_255_bytes_take_a_long_length() {
        for (length, framing) in [(254, 2), (255, 10)] {
            let mut out = Encoder::default();
            out.record(7, |fields| fields.bytes(&vec![9; length]));
            assert_eq!(out.0.len(), length + framing);
            assert_eq!(Fields(&out.0[1..]).framed().unwrap().0, vec![9; length]);
        }
    }
}

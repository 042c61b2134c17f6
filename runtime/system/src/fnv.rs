//! A hash that is the same in every process and release.

use std::fmt;

/// FNV-1a: a small hash that gives the same value in every process and release.
#[derive(Clone, Copy)]
pub struct Fnv(pub u64);

impl Fnv {
    /// The hash of some formatted text. It does not allocate.
    pub fn of(text: impl fmt::Display) -> u64 {
        let mut hash = Self(0xcbf2_9ce4_8422_2325);
        let _ = fmt::Write::write_fmt(&mut hash, format_args!("{text}"));
        hash.0
    }
}

impl fmt::Write for Fnv {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
        Ok(())
    }
}

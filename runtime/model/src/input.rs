//! Helpers that the readers of all formats share.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// Fills `bytes` from `offset` on, unless the file ends first. Returns how many were read.
pub fn read_at(mut file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<usize> {
    file.seek(SeekFrom::Start(offset))?;
    let mut filled = 0;
    while filled < bytes.len() {
        match file.read(&mut bytes[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// The text of a file in UTF-8, or in UTF-16 with a byte-order mark.
#[cfg(feature = "import")]
pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

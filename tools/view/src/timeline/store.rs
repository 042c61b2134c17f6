//! The file behind a timeline index: blocks of bytes, then a directory that says what they are.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The offset and length of a block.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Extent(u64, u64);

/// Appends blocks. The first error is kept for [`Writer::flush`], so that the indexer's loop over
/// events has none to handle.
pub struct Writer {
    out: BufWriter<File>,
    length: u64,
    error: Option<io::Error>,
}

impl Writer {
    pub fn new(file: File) -> Self {
        Self { out: BufWriter::with_capacity(1 << 20, file), length: 0, error: None }
    }

    pub fn append(&mut self, bytes: &[u8]) -> Extent {
        if self.error.is_none() {
            self.error = self.out.write_all(bytes).err();
        }
        let extent = Extent(self.length, bytes.len() as u64);
        self.length += extent.1;
        extent
    }

    /// Makes the blocks so far readable.
    pub fn flush(&mut self) -> io::Result<Store> {
        self.error.take().map_or_else(|| self.out.flush(), Err)?;
        Store::new(self.out.get_ref().try_clone()?)
    }

    /// Ends the file with its directory and that directory's offset.
    pub fn finish(mut self, directory: &impl Serialize) -> io::Result<Store> {
        let Extent(offset, _) = self.append(&serde_json::to_vec(directory)?);
        self.append(&offset.to_le_bytes());
        self.flush()
    }
}

/// Reads blocks, from any number of threads.
pub struct Store {
    file: File,
    length: u64,
}

impl Store {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self { length: file.metadata()?.len(), file })
    }

    pub fn read(&self, Extent(offset, length): Extent) -> io::Result<Vec<u8>> {
        if offset.saturating_add(length) > self.length {
            return Err(io::Error::other("the timeline index is cut short"));
        }
        let mut bytes = vec![0; length as usize];
        read_at(&self.file, &mut bytes, offset)?;
        Ok(bytes)
    }

    pub fn directory<T: DeserializeOwned>(&self) -> io::Result<T> {
        let end = self.length.saturating_sub(8);
        let offset = self.read(Extent(end, 8))?.try_into().map_or(end, u64::from_le_bytes);
        Ok(serde_json::from_slice(&self.read(Extent(offset, end.saturating_sub(offset)))?)?)
    }
}

#[cfg(unix)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

/// Reading moves the file's position here, which a [`Writer`] may share and needs at the end.
#[cfg(windows)]
fn read_at(mut file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    let read = std::os::windows::fs::FileExt::seek_read(file, bytes, offset)?;
    io::Seek::seek(&mut file, io::SeekFrom::End(0))?;
    if read == bytes.len() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// Appends a number in seven-bit groups, the lowest first.
#[inline]
pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Takes a number written by [`put_varint`]. The end of the bytes reads as zeros.
#[inline]
pub fn take_varint(bytes: &mut &[u8]) -> u64 {
    let (mut value, mut shift) = (0, 0u32);
    while let [byte, rest @ ..] = *bytes {
        *bytes = rest;
        value |= u64::from(byte & 0x7f).wrapping_shl(shift);
        if byte & 0x80 == 0 {
            break;
        }
        shift = shift.wrapping_add(7);
    }
    value
}

//! Writes records into a file of fixed-size chunks.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::fields::Encoder;
use crate::format::chunk;

pub struct Chunks {
    /// The chunk being filled.
    pub out: Encoder,
    /// The events written so far; each chunk's header says which of them it holds.
    pub events: u64,
    events_before_chunk: u64,
    size: usize,
    file: File,
}

impl Chunks {
    pub fn create(path: &Path, size: usize) -> io::Result<Self> {
        let (file, out) = (File::create_new(path)?, Encoder(vec![0; chunk::HEADER_LEN]));
        Ok(Self { out, events: 0, events_before_chunk: 0, size, file })
    }

    /// Makes room for `length` bytes of records, and says whether that began a new chunk.
    #[inline]
    pub fn make_room(&mut self, length: usize) -> io::Result<bool> {
        if self.out.0.len() + length + chunk::END_OF_FILE.len() <= self.size {
            return Ok(false);
        }
        self.out.0.resize(self.size, chunk::PADDING);
        self.flush().map(|()| true)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.bytes(&chunk::END_OF_FILE);
        self.flush()?;
        tau_system::files::close(self.file)
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut header = Encoder::default();
        header.bytes(&chunk::MARK).plain(self.events_before_chunk + 1).plain(self.events);
        self.out.0[..chunk::HEADER_LEN].copy_from_slice(&header.0);
        self.file.write_all(&self.out.0)?;
        self.out.0.truncate(chunk::HEADER_LEN);
        self.events_before_chunk = self.events;
        Ok(())
    }
}

//! Walks the records of a chunked file, a window at a time, with no file left open.

use std::fmt::Display;
use std::fs::File;
use std::path::PathBuf;

use tau_model::input::read_at;
use tau_model::{Problem, ProblemKind};

use crate::fields::Fields;
use crate::format::{chunk, event};

/// Event files have records with no length; definition files do not.
#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Events,
    Definitions,
}

pub struct Records {
    path: PathBuf,
    contents: Contents,
    chunk_size: u64,
    offset: u64,
    /// The bytes from `loaded_from` on. Opening the file costs as much as decoding a kilobyte, so
    /// at least `least_load` are read at once.
    buffer: Vec<u8>,
    loaded_from: u64,
    least_load: usize,
    ended: bool,
}

impl Records {
    pub fn new(path: PathBuf, contents: Contents, chunk_size: u64) -> Self {
        let (offset, buffer, loaded_from, least_load, ended) = Default::default();
        Self { path, contents, chunk_size, offset, buffer, loaded_from, least_load, ended }
    }

    pub fn buffered(self, least_load: usize) -> Self {
        Self { least_load, ..self }
    }

    pub fn ended(&self) -> bool {
        self.ended
    }

    /// Gives every record to `visit`, which answers `None` for a malformed one.
    pub fn read_all(
        mut self,
        mut visit: impl FnMut(u8, Fields<'_>) -> Option<()>,
    ) -> Result<(), Problem> {
        while !self.ended {
            self.read(chunk::SMALLEST, &mut visit)?;
        }
        Ok(())
    }

    /// Like [`Self::read_all`], for about the next `window` bytes. Damage ends the file.
    pub fn read(
        &mut self,
        window: usize,
        mut visit: impl FnMut(u8, Fields<'_>) -> Option<()>,
    ) -> Result<(), Problem> {
        let start = self.offset;
        let left_in_chunk = self.chunk_size - start % self.chunk_size;
        let mut window = (window as u64).min(left_in_chunk);
        loop {
            let bytes = self.load(window as usize).map_err(|error| self.damage(error))?;
            let buffer = std::mem::take(&mut self.buffer);
            self.walk(&buffer[bytes.clone()], &mut visit).map_err(|cause| self.damage(cause))?;
            if !self.ended {
                self.buffer = buffer;
            }
            if self.ended || self.offset > start {
                return Ok(());
            } else if (bytes.len() as u64) < window {
                return Err(self.damage("the file is cut"));
            } else if window == left_in_chunk {
                return Err(self.damage("a record runs past the end of its chunk"));
            }
            window = (window * 4).min(left_in_chunk);
        }
    }

    /// Where in the buffer the next `length` bytes are, or as many as the file has.
    fn load(&mut self, length: usize) -> std::io::Result<std::ops::Range<usize>> {
        let start = (self.offset - self.loaded_from) as usize;
        if start + length <= self.buffer.len() {
            return Ok(start..start + length);
        }
        let file = File::open(&self.path)?;
        self.buffer.resize(length.max(self.least_load), 0);
        let found = read_at(&file, self.offset, &mut self.buffer)?;
        self.buffer.truncate(found);
        self.loaded_from = self.offset;
        Ok(0..length.min(found))
    }

    /// Visits the whole records among `bytes`, and moves the offset past them.
    fn walk(
        &mut self,
        bytes: &[u8],
        visit: &mut impl FnMut(u8, Fields<'_>) -> Option<()>,
    ) -> Result<(), String> {
        let end = self.offset + bytes.len() as u64;
        let mut rest = Fields(bytes);
        if self.offset.is_multiple_of(self.chunk_size) {
            match rest.bytes(chunk::HEADER_LEN) {
                Some(header) if header.starts_with(&chunk::MARK) => {}
                Some(_) => return Err("a chunk has no header".to_owned()),
                None => return Ok(()),
            }
        }
        loop {
            self.offset = end - rest.0.len() as u64;
            // Nearly every event follows a timestamp. Taking both at once avoids a branch that is
            // often mispredicted.
            if let ([event::TIME, after @ ..], Contents::Events) = (rest.0, self.contents)
                && let Some((time, after)) = after.split_at_checked(8)
                && visit(event::TIME, Fields(time)).is_some()
            {
                (rest.0, self.offset) = (after, self.offset + 9);
            }
            let Some(id) = rest.byte() else { return Ok(()) };
            let fields = match (id, self.contents) {
                (chunk::PADDING, _) => {
                    self.offset = (self.offset + 1).next_multiple_of(self.chunk_size);
                    return Ok(());
                }
                _ if id == chunk::END_OF_FILE[0] => {
                    self.ended = true;
                    return Ok(());
                }
                (event::TIME, Contents::Events) => rest.bytes(8).map(Fields),
                (_, Contents::Events) if event::is_bare(id) => rest.bare(),
                _ => rest.framed(),
            };
            let Some(fields) = fields else { return Ok(()) };
            if visit(id, fields).is_none() {
                return Err(format!("record {id} is malformed or refers to something undefined"));
            }
        }
    }

    fn damage(&mut self, cause: impl Display) -> Problem {
        self.ended = true;
        let text = format!("{}: at byte {}: {cause}", self.path.display(), self.offset);
        Problem::new(ProblemKind::Damaged, text)
    }
}

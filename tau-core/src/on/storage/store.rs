//! The run file as the runtime sees it: memory that grows by chunks, and in which blocks stay put.

use std::fmt::Display;
use std::fs::File;
use std::{io, ptr};

use tau_model::runfile::layout::{ALIGN, header, kind, pair};

use crate::on::system::cell::{Link, Word};
use crate::on::system::file_path::FilePath;
use crate::on::system::memory::{Buffer, Space, View, length_of, pieces_of};
use crate::on::system::os::{identity_of, map_unit};

/// Chunks double in size up to this.
const MAX_CHUNK: usize = 8 << 20;

pub type Header = [Word; header::WORDS];

pub struct Store {
    pub header: &'static Header,
    /// The file that new chunks are mapped from. Without one they are private memory, and the file
    /// is only ever written whole.
    pub mapped_from: Option<FilePath>,
    /// The bytes at its start that were mapped from that file, and that a forked child therefore shares.
    pub mapped_bytes: usize,
    /// The file's device and inode. If it is removed, another process may take its name.
    identity: Option<(u64, u64)>,
    free: Space,
    /// The bytes in all chunks.
    capacity: usize,
    first: &'static Chunk,
    last: &'static Chunk,
}

/// A chunk's entry in the list of them. It lies in a padding block of the chunk itself.
#[repr(C, align(64))]
struct Chunk {
    header: Word,
    view: View,
    next: Link<Chunk>,
    /// Explicit zeros. The compiler's own padding would copy stack contents into the file.
    rest: [u8; ALIGN - size_of::<Word>() - size_of::<View>() - size_of::<usize>()],
}

/// A handle through which the store can be copied without the lock.
#[derive(Clone, Copy)]
pub struct Contents {
    pub header: &'static Header,
    first: &'static Chunk,
    identity: Option<(u64, u64)>,
    mapped_bytes: usize,
}

impl Store {
    /// A store that is mapped from a new, empty file, or else private.
    pub fn new(file: Option<(&File, FilePath)>) -> io::Result<Self> {
        // The first chunk is as small as can be, since a run may have thousands of tiny processes.
        let capacity = map_unit();
        let space =
            file.map_or_else(|| private(capacity), |(file, _)| Space::in_file(file, 0, capacity));
        let mut free = space?;
        let view = free.view();
        let header = free.keep(Header::default()).ok_or(io::ErrorKind::OutOfMemory)?;
        let first = Chunk::place(&mut free, view).ok_or(io::ErrorKind::OutOfMemory)?;
        let mapped_from = file.map(|(_, path)| path);
        let identity = file.and_then(|(file, _)| identity_of(file));
        Ok(Self {
            header,
            mapped_from,
            mapped_bytes: if file.is_some() { capacity } else { 0 },
            identity,
            free,
            capacity,
            first,
            last: first,
        })
    }

    pub fn contents(&self) -> Contents {
        let Self { header, first, identity, mapped_bytes, .. } = *self;
        Contents { header, first, identity, mapped_bytes }
    }

    /// The mapping of each chunk. A forked child may call this while its parent adds chunks to the list.
    pub fn views(&self) -> impl Iterator<Item = View> {
        let next =
            |chunk: &&'static Chunk| (!ptr::eq(*chunk, self.last)).then(|| chunk.next.get())?;
        std::iter::successors(Some(self.first), next).map(|chunk| chunk.view)
    }

    fn used(&self) -> usize {
        self.capacity - self.free.remaining()
    }

    /// Makes room for a block of `length` bytes, and returns the place that it will have.
    pub fn next_place(&mut self, length: usize) -> Option<u32> {
        if self.free.remaining() < length {
            self.grow(length)?;
        }
        u32::try_from(self.used() / ALIGN).ok().filter(|&place| place < 1 << 31)
    }

    #[cold]
    fn grow(&mut self, length: usize) -> Option<()> {
        let size = self.capacity.min(MAX_CHUNK).max(length + ALIGN).next_multiple_of(map_unit());
        let mapped = self.mapped_from.and_then(|path| {
            let file = path.open().ok()?;
            identity_of(&file).filter(|&found| Some(found) == self.identity)?;
            Space::in_file(&file, self.capacity as u64, size).ok()
        });
        if mapped.is_none() {
            // The disk is full or the folder is gone. The exit tries again, and says so if it fails.
            self.mapped_from = None;
        } else {
            self.mapped_bytes += size;
        }
        let mut free = mapped.or_else(|| private(size).ok())?;
        let rest = self.free.remaining();
        if let Some(padding) = self.free.keep(Word::new(0)) {
            padding.publish(pair(kind::PADDING, rest as u32));
        }
        let view = free.view();
        let chunk = Chunk::place(&mut free, view)?;
        self.last.next.set(Some(chunk));
        (self.last, self.free) = (chunk, free);
        self.capacity += size;
        Some(())
    }

    /// Adds a block. `first_word` selects its header word. Its type must have no padding.
    pub fn add<T>(
        &mut self,
        kind: u32,
        block: T,
        first_word: fn(&T) -> &Word,
    ) -> Option<&'static T> {
        const { assert!(size_of::<T>().is_multiple_of(ALIGN)) };
        self.next_place(size_of::<T>())?;
        let block = self.free.keep(block)?;
        self.publish(first_word(block), kind, size_of::<T>());
        Some(block)
    }

    /// Adds a block of at least `count` words. The second is `owner`, and the rest are zero.
    pub fn add_words(&mut self, kind: u32, owner: u64, count: usize) -> Option<&'static [Word]> {
        let block = self.take_words(count * 8)?;
        block[1].set(owner);
        self.publish(&block[0], kind, size_of_val(block));
        Some(block)
    }

    /// Adds a text block, and returns its words.
    pub fn add_text(
        &mut self,
        kind: u32,
        words: [u64; 2],
        strings: &[&dyn Display],
    ) -> Option<&'static [Word]> {
        let block = self.take_words(text_block_length(strings))?;
        write_text(block, kind, words, strings);
        self.publish(&block[0], kind, size_of_val(block));
        Some(block)
    }

    /// Takes the room for a block of at least `length` bytes.
    fn take_words(&mut self, length: usize) -> Option<&'static [Word]> {
        let length = u32::try_from(length.next_multiple_of(ALIGN)).ok()? as usize;
        self.next_place(length)?;
        Some(self.free.slice(length / 8, Word::default)?)
    }

    /// Makes a finished block visible to readers, who stop at a first word that is zero.
    fn publish(&self, first_word: &Word, kind: u32, length: usize) {
        first_word.publish(pair(kind, length as u32));
        self.header[header::LENGTH].publish(self.used() as u64);
    }
}

/// The bytes that a text block with these strings needs.
pub fn text_block_length(strings: &[&dyn Display]) -> usize {
    24 + strings.iter().map(|string| 4 + length_of(string)).sum::<usize>()
}

/// Turns a padding block into a text block.
pub fn write_text(block: &[Word], kind: u32, words: [u64; 2], strings: &[&dyn Display]) {
    block[1].set(words[0]);
    block[2].set(words[1]);
    block[3..].iter().for_each(|word| word.set(0));
    let mut at = 24;
    let mut put = |bytes: &[u8]| {
        for &byte in bytes {
            block.get(at / 8).inspect(|word| word.add(u64::from(byte) << (at % 8 * 8)));
            at += 1;
        }
    };
    for string in strings {
        put(&(length_of(string) as u32).to_le_bytes());
        pieces_of(string, |piece| put(piece.as_bytes()));
    }
    set_kind(block, kind);
}

pub fn set_kind(block: &[Word], kind: u32) {
    block[0].publish(pair(kind, size_of_val(block) as u32));
}

fn private(length: usize) -> io::Result<Space> {
    Space::anonymous(length).ok_or_else(|| io::ErrorKind::OutOfMemory.into())
}

impl Chunk {
    fn place(space: &mut Space, view: View) -> Option<&'static Self> {
        let header = Word::new(pair(kind::PADDING, ALIGN as u32));
        space.keep(Self { header, view, next: Link::none(), rest: Default::default() })
    }
}

impl Contents {
    /// The mapping of each chunk.
    pub fn views(self) -> impl Iterator<Item = View> {
        let chunks = std::iter::successors(Some(self.first), |chunk| chunk.next.get());
        chunks.map(|chunk| chunk.view)
    }

    /// The bytes in use. All blocks before this offset are whole.
    pub fn length(self) -> usize {
        (self.header[header::LENGTH].acquire() as usize).max(size_of::<Header>())
    }

    /// How many bytes at the start of `file` are the store's own memory.
    pub fn mapped_in(self, file: &File) -> usize {
        if identity_of(file) == self.identity { self.mapped_bytes } else { 0 }
    }

    /// The file's bytes as they are now.
    pub fn copy(self) -> io::Result<Buffer<u8>> {
        let length = self.length();
        let mut bytes = Buffer::new(length)?;
        self.views().fold(&mut bytes[..], |rest, view| view.copy_to(rest));
        // Blocks may have been added since the length was read.
        bytes[header::LENGTH * 8..][..8].copy_from_slice(&(length as u64).to_le_bytes());
        Ok(bytes)
    }
}

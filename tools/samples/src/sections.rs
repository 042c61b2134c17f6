//! The sections of a file's debug information, without a copy of those that are not compressed.
#![allow(unsafe_code)]

use std::fs::File;
use std::ops::Deref;
use std::path::Path;
use std::rc::Rc;

use gimli::{Dwarf, EndianReader, RunTimeEndian, SectionId};
use memmap2::Mmap;
use object::{CompressionFormat, Object, ObjectSection};

pub type Reader = EndianReader<RunTimeEndian, Bytes>;

#[derive(Clone, Debug)]
pub enum Bytes {
    Mapped(Rc<Mmap>),
    Owned(Rc<[u8]>),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(bytes) => bytes,
            Self::Owned(bytes) => bytes,
        }
    }
}

// SAFETY: the bytes are in a mapping or on the heap, and stay there when this is moved.
unsafe impl gimli::StableDeref for Bytes {}
// SAFETY: a clone shares them.
unsafe impl gimli::CloneStableDeref for Bytes {}

/// Loads what is needed to read the entries of functions.
pub fn load(path: &Path) -> Option<Dwarf<Reader>> {
    // SAFETY: nothing here writes to the file, and linkers replace a binary rather than change it.
    let mapped = Rc::new(unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?);
    let file = object::File::parse(&**mapped).ok()?;
    let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let owned = |bytes: &[u8]| Reader::new(Bytes::Owned(bytes.into()), endian);
    let read = |id: SectionId| {
        let is_needed = !matches!(id, SectionId::DebugLoc | SectionId::DebugLocLists);
        let section = file.section_by_name(id.name()).filter(|_| is_needed)?;
        let (place, data) = (section.compressed_file_range().ok()?, section.uncompressed_data());
        let (start, data) = (place.offset as usize, data.ok()?);
        Some(match place.format {
            CompressionFormat::None if !data.is_empty() => {
                Reader::new(Bytes::Mapped(mapped.clone()), endian).range(start..start + data.len())
            }
            _ => owned(&data),
        })
    };
    Dwarf::load(|id| Ok::<_, ()>(read(id).unwrap_or_else(|| owned(&[])))).ok()
}

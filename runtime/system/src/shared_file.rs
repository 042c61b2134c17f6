//! One open file that holds the files of processes that may not create any, such as those that a daemon forks
//! after it has given up its user. `docs/run-file.md` describes the bytes.
//!
//! The processes inherit one descriptor, and so share its position. Each reserves space by moving that
//! position, which is atomic. Writing allocates no memory.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// The extension of a shared file.
pub const EXTENSION: &str = "shared";

const MAGIC: u64 = u64::from_le_bytes(*b"TAU-PART");
/// The size of a member's first part. Each further one is twice as large as the one before.
const UNIT: u64 = 16 << 10;
const MAX_PARTS: usize = 24;

/// The words that begin each part. Only a member's first part has more than the first two.
mod head {
    pub const MAGIC: usize = 0;
    pub const SIZE: usize = 1;
    pub const LENGTH: usize = 2;
    pub const PARTS: usize = 3;
    pub const NAME: usize = PARTS + super::MAX_PARTS;
    pub const WORDS: usize = 40;
    pub const BYTES: u64 = WORDS as u64 * 8;
}

type Head = [[u8; 8]; head::WORDS];

fn size_of_part(index: usize) -> u64 {
    UNIT << index
}

/// A file within a shared file.
#[derive(Default)]
pub struct Member {
    /// Where each of its parts begins.
    parts: [u64; MAX_PARTS],
    part_count: usize,
    length: u64,
}

impl Member {
    /// How many bytes it has.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Writes `bytes` at `offset` of the member. Readers see a greater length only after [`commit`](Self::commit).
    pub fn write_at(&mut self, shared: &File, mut bytes: &[u8], offset: u64) -> io::Result<()> {
        let (end, mut offset) = (offset + bytes.len() as u64, offset);
        for index in 0..MAX_PARTS {
            if bytes.is_empty() {
                self.length = self.length.max(end);
                return Ok(());
            }
            if index == self.part_count {
                self.add_part(shared)?;
            }
            let capacity = size_of_part(index) - head::BYTES;
            if offset < capacity {
                let (here, rest) = bytes.split_at(bytes.len().min((capacity - offset) as usize));
                write_at(shared, here, self.parts[index] + head::BYTES + offset)?;
                bytes = rest;
            }
            offset = offset.saturating_sub(capacity);
        }
        Err(io::ErrorKind::FileTooLarge.into())
    }

    fn add_part(&mut self, mut shared: &File) -> io::Result<()> {
        let size = size_of_part(self.part_count);
        let start = shared.seek(SeekFrom::Current(size as i64))? - size;
        write_at(shared, [MAGIC, size].map(u64::to_le_bytes).as_flattened(), start)?;
        self.parts[self.part_count] = start;
        self.part_count += 1;
        Ok(())
    }

    /// Shows readers what has been written, under this name.
    pub fn commit(&self, shared: &File, name: impl Display) -> io::Result<()> {
        let Some(&first) = self.parts[..self.part_count].first() else { return Ok(()) };
        let mut words: Head = [[0; 8]; head::WORDS];
        let numbers = [MAGIC, UNIT, self.length].into_iter().chain(self.parts);
        words.iter_mut().zip(numbers).for_each(|(word, number)| *word = number.to_le_bytes());
        write!(words[head::NAME..].as_flattened_mut(), "{name}")?;
        write_at(shared, words.as_flattened(), first)
    }
}

fn write_at(_file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    if !crate::files::may_have_size(offset as usize + bytes.len()) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::write_all_at(_file, bytes, offset);
    #[cfg(not(unix))]
    Err(io::ErrorKind::Unsupported.into())
}

fn head_at(mut file: &File, offset: u64) -> io::Result<Head> {
    let mut words: Head = [[0; 8]; head::WORDS];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(words.as_flattened_mut())?;
    Ok(words)
}

/// The members of the shared file at `path`, each as a path for [`open`]: `PATH@OFFSET@NAME`.
pub fn members(path: &Path) -> Vec<PathBuf> {
    let (Ok(file), mut offset, mut found) = (File::open(path), 0u64, Vec::new()) else {
        return Vec::new();
    };
    while let Ok(words) = head_at(&file, offset) {
        // A process may have been killed after it reserved a part, which then holds only zeros.
        let is_part = u64::from_le_bytes(words[head::MAGIC]) == MAGIC;
        let name = str::from_utf8(words[head::NAME..].as_flattened()).unwrap_or_default();
        let name = name.trim_end_matches('\0');
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-".contains(c);
        if is_part && !name.is_empty() && name.chars().all(is_plain) {
            let mut member = path.as_os_str().to_owned();
            member.push(format!("@{offset:012x}@{name}"));
            found.push(member.into());
        }
        let size = if is_part { u64::from_le_bytes(words[head::SIZE]) } else { 0 };
        offset = offset.saturating_add(size.max(UNIT));
    }
    found
}

/// The name of an ordinary file, or of a member.
pub fn name_of(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.rsplit('@').next()
}

/// The shared file that a member is in, and its offset there.
fn locate(path: &Path) -> Option<(PathBuf, u64)> {
    let (shared, rest) = path.file_name()?.to_str()?.split_once('@')?;
    let offset = u64::from_str_radix(rest.split_once('@')?.0, 16).ok()?;
    Some((path.with_file_name(shared), offset))
}

/// Opens one of a run's files to read it, whether that is an ordinary file or a member.
pub fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let Some((shared, offset)) = locate(path) else { return Ok(Box::new(File::open(path)?)) };
    let words = head_at(&File::open(&shared)?, offset)?.map(u64::from_le_bytes);
    let (mut left, mut all) = (words[head::LENGTH], Box::new(io::empty()) as Box<dyn Read>);
    for (index, start) in words[head::PARTS..head::NAME].iter().enumerate() {
        let here = left.min(size_of_part(index) - head::BYTES);
        if here > 0 {
            let mut file = File::open(&shared)?;
            file.seek(SeekFrom::Start(start.saturating_add(head::BYTES)))?;
            (left, all) = (left - here, Box::new(all.chain(file.take(here))));
        }
    }
    Ok(all)
}

/// All the bytes of what [`open`] opens.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes).map(|_| bytes)
}

#[cfg(all(test, unix))]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        /// A fourth writer only reserves a part, as one that is killed may.
        #[test]
        fn members_read_as_they_were_written(
            writes in prop::collection::vec((0..4usize, 0..=100usize, 1..40_000usize, any::<u8>()), 1..30)
        ) {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("1.shared");
            let mut file = File::create_new(&path).unwrap();
            let mut written = std::collections::BTreeMap::<String, (Member, Vec<u8>)>::new();
            for (writer, percent, length, first) in writes {
                if writer == 3 {
                    file.seek(SeekFrom::Current(2 * UNIT as i64)).unwrap();
                    continue;
                }
                let name = format!("{writer}.run");
                let (member, all) = written.entry(name.clone()).or_default();
                let offset = (all.len() * percent / 50).min(all.len());
                let bytes = Vec::from_iter((0..length).map(|at| first ^ (at % 251) as u8));
                all.resize(all.len().max(offset + length), 0);
                all[offset..offset + length].copy_from_slice(&bytes);
                member.write_at(&file, &bytes, offset as u64).unwrap();
                member.commit(&file, name).unwrap();
            }
            let found = members(&path);
            prop_assert_eq!(found.len(), written.len());
            for member in found {
                prop_assert!(read(&member).unwrap() == written[name_of(&member).unwrap()].1);
            }
        }
    }
}

//! Finds the members of the tar archive that a `.cubex` file is.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Take};
use std::path::Path;
use std::rc::Rc;

use tar::{Header, PaxExtensions};

use crate::unpack;

const BLOCK: u64 = 512;
/// The most that is read of an extended header. Cube's holds only the size of a large member.
const LONGEST_EXTENSION: u64 = 4096;

/// A stretch of a file.
#[derive(Clone)]
pub struct Member {
    pub file: Rc<File>,
    pub start: u64,
    pub length: u64,
}

impl Member {
    /// Its bytes from `offset` on. All members share one position, so read one at a time.
    pub fn from(&self, offset: u64) -> io::Result<Take<&File>> {
        let (mut file, offset) = (&*self.file, offset.min(self.length));
        file.seek(SeekFrom::Start(self.start + offset))?;
        Ok(file.take(self.length - offset))
    }
}

/// A file without a name in `$TMPDIR`.
pub fn scratch_file() -> io::Result<File> {
    let explain = |error| io::Error::other(format!("no scratch file in $TMPDIR: {error}"));
    tempfile::tempfile().map_err(explain)
}

/// The members by name, and the damage that ended the list, if any.
///
/// CubeWriter 4.8 writes wrong checksums, for which `tar::Archive` would refuse the file. So the
/// headers are followed here.
pub fn members(path: &Path) -> io::Result<(HashMap<String, Member>, Option<String>)> {
    let (mut unpacked, mut file) = (unpack::file(path)?, File::open(path)?);
    if unpacked.was_compressed {
        file = scratch_file()?;
        io::copy(&mut unpacked.bytes, &mut file)?;
    }
    let whole = Member { start: 0, length: file.metadata()?.len(), file: Rc::new(file) };
    let (mut members, mut offset, mut extended_size) = (HashMap::new(), 0, None);
    while offset < whole.length {
        let mut block = [0; BLOCK as usize];
        let damage = |cause: &str| Some(format!("byte {offset}: {cause}"));
        if whole.from(offset)?.read_exact(&mut block).is_err() {
            return Ok((members, damage("the file is cut short")));
        } else if block.iter().all(|&byte| byte == 0) {
            break;
        }
        let header = Header::from_byte_slice(&block);
        let Some(length) = extended_size.take().or_else(|| header.entry_size().ok()) else {
            return Ok((members, damage("this is no header of a tar archive")));
        };
        let name =
            String::from_utf8_lossy(&header.path_bytes()).trim_start_matches("./").to_owned();
        let member = Member { start: offset + BLOCK, length, ..whole.clone() };
        if length > whole.length - member.start {
            return Ok((members, damage(&format!("the file is cut short in {name}"))));
        }
        offset = member.start + length.next_multiple_of(BLOCK);
        match header.entry_type().is_pax_local_extensions() {
            true => extended_size = size_in(&member)?,
            false => drop(members.insert(name, member)),
        }
    }
    Ok((members, None))
}

fn size_in(extension: &Member) -> io::Result<Option<u64>> {
    let mut records = Vec::new();
    extension.from(0)?.take(LONGEST_EXTENSION).read_to_end(&mut records)?;
    let size = PaxExtensions::new(&records).map_while(Result::ok).find(|it| it.key() == Ok("size"));
    Ok(size.and_then(|size| size.value().ok()?.parse().ok()))
}

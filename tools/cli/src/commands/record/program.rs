//! Tells from a program's file how it can be recorded.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use object::elf::{FileHeader64, PT_INTERP};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, FileKind, ReadCache};
use tau_system::launcher::{starts_others, starts_ranks};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Program {
    /// It has the runtime in it, or is linked with the library for C.
    WithRuntime,
    /// It is a script, or a program that the runtime can be preloaded into.
    Plain,
    /// It is linked statically, or for another C library or processor.
    Closed,
}

impl Program {
    /// The kind of the file that a shell would start for `program`.
    pub fn of(program: &OsStr) -> Self {
        let Some(path) = executable(program) else { return Self::Plain };
        let own = || loader_of(&std::env::current_exe().ok()?).flatten();
        match loader_of(&path) {
            _ if has_runtime(&path).unwrap_or(false) => Self::WithRuntime,
            Some(None) => Self::Closed,
            Some(Some(loader)) if own().is_some_and(|own| own != loader) => Self::Closed,
            _ => Self::Plain,
        }
    }
}

/// Whether a program is a script, or runs other programs as a shell or `make` does. MPI's launchers are not.
pub fn is_script(program: &OsStr) -> bool {
    let is_script =
        |path: PathBuf| starts_others(&path) && !starts_ranks(&path) || loader_of(&path).is_none();
    executable(program).is_some_and(is_script)
}

pub fn executable(program: &OsStr) -> Option<PathBuf> {
    if Path::new(program).components().count() > 1 {
        return Some(PathBuf::from(program)).filter(|path| path.is_file());
    }
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// If this is an ELF file, the file name of the 64-bit loader that it asks for.
fn loader_of(binary: &Path) -> Option<Option<Vec<u8>>> {
    let data = &ReadCache::new(File::open(binary).ok()?);
    if FileKind::parse(data).ok()? == FileKind::Elf32 {
        return Some(None);
    }
    let header = FileHeader64::<Endianness>::parse(data).ok()?;
    let order = header.endian().ok()?;
    let found =
        header.program_headers(order, data).ok()?.iter().find(|it| it.p_type(order) == PT_INTERP);
    let path = found.and_then(|it| it.interpreter(order, data).ok()?);
    Some(path.and_then(|path| path.rsplit(|&byte| byte == b'/').next()).map(Vec::from))
}

/// Whether a binary holds the name of a variable that only the runtime reads, or that of the library for C.
fn has_runtime(binary: &Path) -> io::Result<bool> {
    const NAMES: [&str; 2] = ["TAU_THROTTLE_PERCALL", "\0libtau_c.so\0"];
    let (file, mut piece) = (File::open(binary)?, Vec::new());
    while (&file).take(1 << 16).read_to_end(&mut piece)? > 0 {
        if NAMES.iter().any(|name| memchr::memmem::find(&piece, name.as_bytes()).is_some()) {
            return Ok(true);
        }
        // A name may begin in one piece and end in the next.
        piece.drain(..piece.len().saturating_sub(NAMES[0].len()));
    }
    Ok(false)
}

//! Tells from a program's file how it can be recorded.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use object::elf::{FileHeader64, PT_INTERP};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, FileKind, ReadCache};
use tau_system::launcher::{runs_scripts, starts_others};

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

/// The file name of the shell script, shell or build tool that a command runs, directly or through launchers.
pub fn script_in(command: &[OsString]) -> Option<OsString> {
    let is_launcher = executable(&command[0]).is_some_and(|path| starts_others(&path));
    let words = if is_launcher { command } else { &command[..1] };
    let mut programs = words.iter().filter_map(|word| executable(word));
    let script = programs.find(|path| runs_scripts(path) || is_shell_script(path))?;
    script.file_name().map(OsString::from)
}

fn is_shell_script(path: &Path) -> bool {
    let mut head = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(256).read_to_end(&mut head));
    let head = String::from_utf8_lossy(&head);
    let interpreter = head.lines().next().and_then(|line| line.strip_prefix("#!"));
    interpreter.is_some_and(|it| it.split_whitespace().any(|word| runs_scripts(Path::new(word))))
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

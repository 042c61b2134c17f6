//! Finds a static or a function of the running program, whose address differs from run to run.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::unix::fs::FileExt;

/// `SHT_SYMTAB`, `STT_OBJECT` and `STT_FUNC`.
const SYMBOL_TABLE: u64 = 2;
const KINDS: [u8; 2] = [1, 2];
/// The sizes of `Elf64_Ehdr`, `Elf64_Shdr` and `Elf64_Sym`.
const HEADER: usize = 64;
const SECTION: usize = 64;
const SYMBOL: usize = 24;

/// The address and size of each symbol of this name, in a little-endian 64-bit executable.
pub(super) fn find(name: &str) -> Option<Vec<(u64, u64)>> {
    let file = File::open("/proc/self/exe").ok()?;
    let size = file.metadata().ok()?.len();
    let read = |offset, length: u64| {
        let mut bytes = vec![0; usize::try_from(length.min(size)).ok()?];
        file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    };
    let header = read(0, HEADER as u64).filter(|bytes| bytes.starts_with(b"\x7fELF\x02\x01"))?;
    let sections = read(number(&header[40..48]), number(&header[60..62]) * SECTION as u64)?;
    let sections = sections.as_chunks::<SECTION>().0;
    let contents =
        |section: &[u8; SECTION]| read(number(&section[24..32]), number(&section[32..40]));
    let table = sections.iter().find(|section| number(&section[4..8]) == SYMBOL_TABLE)?;
    let (symbols, strings) =
        (contents(table)?, contents(sections.get(number(&table[40..44]) as usize)?)?);

    // SAFETY: it only returns a number.
    let entry = unsafe { libc::getauxval(libc::AT_ENTRY) } as usize as u64;
    let moved_by = entry.wrapping_sub(number(&header[24..32]));
    let last_part = format!("{}{name}", name.len());
    let is_named = |symbol: &&[u8; SYMBOL]| {
        let text = strings.get(number(&symbol[..4]) as usize..).unwrap_or_default();
        let text = std::ffi::CStr::from_bytes_until_nul(text).ok().and_then(|t| t.to_str().ok());
        let is_defined = KINDS.contains(&(symbol[4] & 0xf)) && number(&symbol[6..8]) != 0;
        is_defined && text.is_some_and(|text| text == name || ends_in(text, &last_part))
    };
    let place = |symbol: &[u8; SYMBOL]| {
        (number(&symbol[8..16]).wrapping_add(moved_by), number(&symbol[16..]))
    };
    let mut found: Vec<_> = symbols.as_chunks().0.iter().filter(is_named).map(place).collect();
    found.sort_unstable();
    found.dedup();
    Some(found)
}

/// Whether a mangled path of Rust's or C++'s ends in a part such as `4HITS`.
fn ends_in(symbol: &str, part: &str) -> bool {
    // The compiler adds suffixes such as `.0` and `.llvm.123`. Rust's older scheme ends in a hash.
    let is_end = |rest: &str| {
        let rest = rest.split('.').next().unwrap_or_default();
        matches!(rest, "" | "E") || rest.len() == 20 && rest.starts_with("17h")
    };
    symbol.starts_with('_') && symbol.rsplit_once(part).is_some_and(|(_, rest)| is_end(rest))
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

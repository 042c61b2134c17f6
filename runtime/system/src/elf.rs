//! Reads the symbol table of an executable or library. It has names that `dladdr` cannot find.

use std::ffi::CStr;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// `SHT_SYMTAB` and `SHT_DYNSYM`.
const ALL_SYMBOLS: u64 = 2;
const EXPORTED_SYMBOLS: u64 = 11;
/// `STT_OBJECT` and `STT_FUNC`.
const STATIC: u8 = 1;
const FUNCTION: u8 = 2;
/// The sizes of `Elf64_Ehdr`, `Elf64_Shdr` and `Elf64_Sym`.
const HEADER: u64 = 64;
const SECTION: usize = 64;
const SYMBOL: usize = 24;

/// The functions and statics of a file. Addresses are the file's, before it is loaded.
#[derive(Default)]
pub struct Symbols {
    /// Where an executable begins.
    pub entry: u64,
    /// Whether there are only the exported ones.
    pub is_stripped: bool,
    /// In the order of their addresses.
    pub all: Vec<Symbol>,
    names: Vec<u8>,
}

/// A function or a static.
pub struct Symbol {
    /// Where it begins.
    pub address: u64,
    /// Its length in bytes.
    pub size: u64,
    /// The offset of its name in the string table.
    name: u32,
}

impl Symbols {
    /// Reads the symbols of a little-endian 64-bit ELF file.
    pub fn read(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let size = file.metadata().ok()?.len();
        let read = |offset: u64, length: u64| {
            let length = (offset.checked_add(length)? <= size).then_some(length)? as usize;
            // The list of symbols may take twice the room of their table.
            let mut bytes =
                crate::can_allocate(length.saturating_mul(3)).then(|| vec![0; length])?;
            file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
        };
        let contents =
            |section: &[u8; SECTION]| read(number(&section[24..32]), number(&section[32..40]));

        let header = read(0, HEADER).filter(|header| header.starts_with(b"\x7fELF\x02\x01"))?;
        let sections = read(number(&header[40..48]), number(&header[60..62]) * SECTION as u64)?;
        let sections = sections.as_chunks::<SECTION>().0;
        let of_kind = |kind| sections.iter().find(|section| number(&section[4..8]) == kind);
        let whole = of_kind(ALL_SYMBOLS);
        let table = whole.or_else(|| of_kind(EXPORTED_SYMBOLS))?;
        let mut all: Vec<_> =
            contents(table)?.as_chunks().0.iter().filter_map(with_address).collect();
        all.sort_by_key(|symbol| symbol.address);
        let names = contents(sections.get(number(&table[40..44]) as usize)?)?;
        Some(Self { entry: number(&header[24..32]), is_stripped: whole.is_none(), all, names })
    }

    /// The symbol that begins at an address. If there are several, this is the last in the table,
    /// because global symbols come after local ones.
    pub fn at(&self, address: u64) -> Option<&Symbol> {
        let up_to = &self.all[..self.all.partition_point(|symbol| symbol.address <= address)];
        up_to.last().filter(|symbol| symbol.address == address)
    }

    /// A symbol's name, as the linker has it.
    pub fn name_of(&self, symbol: &Symbol) -> Option<&CStr> {
        CStr::from_bytes_until_nul(self.names.get(symbol.name as usize..)?).ok()
    }
}

/// Keeps the functions and statics that have an address. That includes an imported function whose
/// address is that of its stub in the executable.
fn with_address(entry: &[u8; SYMBOL]) -> Option<Symbol> {
    let (address, size) = (number(&entry[8..16]), number(&entry[16..]));
    let is_wanted = matches!(entry[4] & 0xf, STATIC | FUNCTION) && address != 0;
    is_wanted.then_some(Symbol { address, size, name: number(&entry[..4]) as u32 })
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

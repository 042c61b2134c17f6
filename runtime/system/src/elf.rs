//! Reads the symbol table of an executable or library. It has names that `dladdr` cannot find.

use std::ffi::CStr;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// `SHT_SYMTAB` and `SHT_DYNSYM`.
const ALL_SYMBOLS: u64 = 2;
const EXPORTED_SYMBOLS: u64 = 11;
/// `SHF_COMPRESSED`.
const COMPRESSED: u64 = 0x800;
/// `STT_OBJECT`, `STT_FUNC` and `STT_FILE`.
const STATIC: u8 = 1;
const FUNCTION: u8 = 2;
const SOURCE: u8 = 4;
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
    /// The offsets of its name and of its source file's in the string table.
    name: u32,
    source: u32,
}

/// A little-endian 64-bit ELF file.
pub struct Elf {
    file: File,
    header: Vec<u8>,
    sections: Vec<u8>,
}

impl Elf {
    /// Reads its headers.
    pub fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let header = read(&file, 0, HEADER).filter(|it| it.starts_with(b"\x7fELF\x02\x01"))?;
        let length = number(&header[60..62]) * SECTION as u64;
        let sections = read(&file, number(&header[40..48]), length)?;
        Some(Self { file, header, sections })
    }

    fn sections(&self) -> &[[u8; SECTION]] {
        self.sections.as_chunks().0
    }

    fn contents(&self, section: &[u8; SECTION]) -> Option<Vec<u8>> {
        read(&self.file, number(&section[24..32]), number(&section[32..40]))
    }

    /// The contents of the section with this name, unless they are compressed.
    pub fn section(&self, name: &CStr) -> Option<Vec<u8>> {
        let names = self.contents(self.sections().get(number(&self.header[62..]) as usize)?)?;
        let name_of = |section: &[u8; SECTION]| {
            CStr::from_bytes_until_nul(names.get(number(&section[..4]) as usize..)?).ok()
        };
        let section = self.sections().iter().find(|section| name_of(section) == Some(name))?;
        (number(&section[8..16]) & COMPRESSED == 0).then(|| self.contents(section))?
    }

    /// Its symbols.
    pub fn symbols(&self) -> Option<Symbols> {
        let of_kind = |kind| self.sections().iter().find(|section| number(&section[4..8]) == kind);
        let whole = of_kind(ALL_SYMBOLS);
        let table = whole.or_else(|| of_kind(EXPORTED_SYMBOLS))?;
        let mut source = 0;
        let keep = |entry| with_address(entry, &mut source);
        let entries = self.contents(table)?;
        let mut all: Vec<_> = entries.as_chunks().0.iter().filter_map(keep).collect();
        all.sort_by_key(|symbol| symbol.address);
        let names = self.contents(self.sections().get(number(&table[40..44]) as usize)?)?;
        Some(Symbols {
            entry: number(&self.header[24..32]),
            is_stripped: whole.is_none(),
            all,
            names,
        })
    }
}

fn read(file: &File, offset: u64, length: u64) -> Option<Vec<u8>> {
    let is_within = offset.checked_add(length)? <= file.metadata().ok()?.len();
    let length = is_within.then_some(length)? as usize;
    // The list of symbols may take twice the room of their table.
    let mut bytes = crate::can_allocate(length.saturating_mul(3)).then(|| vec![0; length])?;
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

impl Symbols {
    /// Reads the symbols of a little-endian 64-bit ELF file.
    pub fn read(path: &Path) -> Option<Self> {
        Elf::open(path)?.symbols()
    }

    /// The source file of a static function, without its folder. It is empty for any other symbol.
    pub fn source_of(&self, symbol: &Symbol) -> Option<&CStr> {
        CStr::from_bytes_until_nul(self.names.get(symbol.source as usize..)?).ok()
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
/// `source` is the name of the source file whose local symbols are being listed.
fn with_address(entry: &[u8; SYMBOL], source: &mut u32) -> Option<Symbol> {
    let (address, size) = (number(&entry[8..16]), number(&entry[16..]));
    let (name, kind, is_local) = (number(&entry[..4]) as u32, entry[4] & 0xf, entry[4] >> 4 == 0);
    if kind == SOURCE {
        *source = name;
    }
    let is_wanted = matches!(kind, STATIC | FUNCTION) && address != 0;
    is_wanted.then_some(Symbol { address, size, name, source: if is_local { *source } else { 0 } })
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

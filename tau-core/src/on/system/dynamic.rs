//! Reads the dynamic section of a loaded object: what it imports, and what it defines.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use super::loader::Object;

const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_VERSYM: u64 = 0x6fff_fff0;
/// The tags of the address and the size of each table of relocations.
const RELOCATIONS: [(u64, u64); 2] = [(DT_RELA, 8), (23, 2)];

/// The relocations that store a symbol's address: in data, in the global offset table, and in the part
/// of that table that may be filled only at the first call.
const STORES_ADDRESS: [u32; 3] =
    if cfg!(target_arch = "x86_64") { [1, 6, 7] } else { [257, 1025, 1026] };

/// `Elf64_Rela`.
#[repr(C)]
struct Relocation {
    offset: u64,
    kind: u32,
    symbol: u32,
    addend: i64,
}

pub struct Dynamic<'a> {
    object: &'a Object<'a>,
    entries: &'a [[u64; 2]],
    names: *const c_char,
    symbols: *const libc::Elf64_Sym,
}

/// A word of an object that the loader fills with a symbol's address.
pub struct Import {
    pub address: usize,
    /// Whether it may still lead to the loader, which fills it at the first call.
    pub may_be_lazy: bool,
    symbol: u32,
}

/// A function that an object defines.
pub struct Definition {
    pub address: usize,
    /// Where the symbol table holds that address, less the object's base.
    pub stored_at: usize,
    /// Whether this is the version that new programs are linked with.
    pub is_default: bool,
}

impl<'a> Dynamic<'a> {
    pub fn of(object: &'a Object) -> Option<Self> {
        let section = object.segments(libc::PT_DYNAMIC).next()?;
        let start = ptr::with_exposed_provenance(section.start);
        // SAFETY: the dynamic section is loaded with its object, and is a list of tags and values.
        let entries = unsafe { slice::from_raw_parts(start, section.len() / 16) };
        let bare = Self { object, entries, names: ptr::null(), symbols: ptr::null() };
        Some(Self { names: bare.table(DT_STRTAB)?, symbols: bare.table(DT_SYMTAB)?, ..bare })
    }

    fn value(&self, tag: u64) -> Option<u64> {
        self.entries.iter().take_while(|it| it[0] != 0).find(|it| it[0] == tag).map(|it| it[1])
    }

    /// Some loaders add the base to the addresses in the section, and others do not.
    fn table<T>(&self, tag: u64) -> Option<*const T> {
        let value = self.value(tag)?;
        let candidates = [value, value.wrapping_add(self.object.0.dlpi_addr)].map(|it| it as usize);
        candidates.into_iter().find(|&it| self.object.holds(it)).map(ptr::with_exposed_provenance)
    }

    /// # Safety
    /// One of the object's tables has given the index.
    unsafe fn symbol(&self, index: u32) -> (libc::Elf64_Sym, &'a CStr) {
        // SAFETY: the symbol exists, and its name is a C string in the table of names.
        unsafe {
            let symbol = self.symbols.add(index as usize).read();
            (symbol, CStr::from_ptr(self.names.add(symbol.st_name as usize)))
        }
    }

    pub fn name_of(&self, import: &Import) -> &'a CStr {
        // SAFETY: a relocation has named the symbol.
        unsafe { self.symbol(import.symbol).1 }
    }

    pub fn imports(&self) -> impl Iterator<Item = Import> {
        let table = |(tag, size)| {
            let count = self.value(size)? as usize / size_of::<Relocation>();
            // SAFETY: the object has this table, and it never changes.
            let all = unsafe { slice::from_raw_parts(self.table::<Relocation>(tag)?, count) };
            // Most relocations name no symbol. They come first, and need not be read from the disk.
            all.get(self.value(DT_RELACOUNT).filter(|_| tag == DT_RELA).unwrap_or(0) as usize..)
        };
        let all = RELOCATIONS.into_iter().filter_map(table).flatten();
        all.filter(|it| STORES_ADDRESS.contains(&it.kind) && it.addend == 0 && it.offset % 8 == 0)
            .map(|it| Import {
                address: self.object.0.dlpi_addr.wrapping_add(it.offset) as usize,
                may_be_lazy: it.kind == STORES_ADDRESS[2],
                symbol: it.symbol,
            })
    }

    /// Each version of the function with this name. They are found through the GNU hash table.
    pub fn definitions(&self, name: &CStr) -> impl Iterator<Item = Definition> {
        const FUNCTION: u8 = 2;
        const NOT_DEFAULT: u16 = 0x8000;
        let mix = |hash: u32, &byte: &u8| hash.wrapping_mul(33).wrapping_add(byte.into());
        let hash = name.to_bytes().iter().fold(5381, mix);
        let chain = self.table::<u32>(DT_GNU_HASH).and_then(|table| {
            // SAFETY: the table has four words, a filter, the buckets, and a word for each symbol from
            // `first` on. The lowest bit of such a word ends its chain.
            unsafe {
                let [buckets, first, filter, _] = table.cast::<[u32; 4]>().read();
                let start = table.add(4 + 2 * filter as usize);
                let head = start.add(hash.checked_rem(buckets)? as usize).read();
                let word = move |index: u32| start.add((buckets + index - first) as usize).read();
                let next = move |&index: &u32| (word(index) & 1 == 0).then_some(index + 1);
                let all = std::iter::successors((head >= first.max(1)).then_some(head), next);
                Some(all.filter(move |&index| word(index) | 1 == hash | 1))
            }
        });
        chain.into_iter().flatten().filter_map(move |index| {
            // SAFETY: the hash table has given the index, and each symbol has a version if any has.
            let ((symbol, its_name), version) = unsafe {
                let versions = self.table::<u16>(DT_VERSYM);
                (self.symbol(index), versions.map_or(0, |all| all.add(index as usize).read()))
            };
            let is_it =
                its_name == name && symbol.st_shndx != 0 && symbol.st_info & 0xf == FUNCTION;
            is_it.then(|| Definition {
                address: self.object.0.dlpi_addr.wrapping_add(symbol.st_value) as usize,
                stored_at: self.symbols.wrapping_add(index as usize).addr()
                    + std::mem::offset_of!(libc::Elf64_Sym, st_value),
                is_default: version & NOT_DEFAULT == 0,
            })
        })
    }
}

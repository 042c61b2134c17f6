//! Names functions from the symbol tables of the executable and its libraries.
//!
//! The loader knows only exported names, so this reads the two sections that hold the others.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::ptr;

use crate::exports::escaped;
use crate::list::List;

/// The tables that have been read, each with its file.
static TABLES: List<(PathBuf, Table)> = List::new();

#[derive(Default)]
struct Table {
    /// The offset of each function's name in `names`, by its address in the file.
    functions: BTreeMap<u64, usize>,
    names: Vec<u8>,
}

/// The function's name, or in a stripped file its place as `addr2line` takes it.
pub fn name_of(function: usize) -> String {
    let Some((path, bias)) = object_at(function) else { return format!("{function:#x}") };
    let read = || TABLES.add((path.clone(), Table::read(&path).unwrap_or_default()));
    let (_, table) = TABLES.find(|known| known.0 == path).unwrap_or_else(read);
    let address = function.wrapping_sub(bias) as u64;
    let name = table.functions.get(&address).and_then(|&offset| table.names.get(offset..));
    match name.and_then(|name| CStr::from_bytes_until_nul(name).ok()) {
        Some(name) => escaped(demangled(name).as_deref().unwrap_or(name).to_bytes()).into(),
        None => {
            let path = path.canonicalize().unwrap_or(path);
            format!("{}+{address:#x}", path.file_name().unwrap_or_default().display())
        }
    }
}

/// The little-endian number in some bytes of an ELF structure.
fn field(bytes: &[u8], offset: usize, length: usize) -> u64 {
    bytes.iter().skip(offset).take(length).rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

impl Table {
    fn read(path: &Path) -> Option<Self> {
        const SECTION_SIZE: usize = 64;
        const SYMBOL_SIZE: usize = 24;
        const ALL_SYMBOLS: u64 = 2;
        const EXPORTED_SYMBOLS: u64 = 11;
        const FUNCTION: u64 = 2;
        let file = File::open(path).ok()?;
        let size = file.metadata().ok()?.len();
        let read = |offset: u64, length: u64| {
            let mut bytes = vec![0; (offset.checked_add(length)? <= size).then_some(length)? as _];
            file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
        };
        let contents = |section| read(field(section, 24, 8), field(section, 32, 8));

        let header = read(0, 64).filter(|header| header.starts_with(b"\x7fELF\x02\x01"))?;
        let sections = read(field(&header, 40, 8), field(&header, 60, 2) * SECTION_SIZE as u64)?;
        let mut sections = sections.chunks_exact(SECTION_SIZE);
        let of_kind = |kind| sections.clone().find(|section| field(section, 4, 4) == kind);
        let table = of_kind(ALL_SYMBOLS).or_else(|| of_kind(EXPORTED_SYMBOLS))?;
        let names = contents(sections.nth(field(table, 40, 4) as usize)?)?;
        let symbols = contents(table)?;
        let functions = symbols.chunks_exact(SYMBOL_SIZE);
        let functions = functions.filter(|symbol| field(symbol, 4, 1) & 15 == FUNCTION);
        let functions = functions.map(|symbol| (field(symbol, 8, 8), field(symbol, 0, 4) as usize));
        Some(Self { functions: functions.collect(), names })
    }
}

/// The file that holds an address, and what loading has added to the addresses in it.
fn object_at(address: usize) -> Option<(PathBuf, usize)> {
    struct Search(usize, Option<(PathBuf, usize)>);
    extern "C" fn step(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader passes a description with its headers and name, and our own pointer.
        let (bias, headers, name, Search(address, found)) = unsafe {
            let info = &*info;
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (info.dlpi_addr, headers, CStr::from_ptr(info.dlpi_name), &mut *search.cast::<Search>())
        };
        let within = (*address as u64).wrapping_sub(bias);
        let mut loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        if loaded.any(|header| within.wrapping_sub(header.p_vaddr) < header.p_memsz) {
            let name = if name.is_empty() { c"/proc/self/exe" } else { name };
            *found = Some((OsStr::from_bytes(name.to_bytes()).into(), bias as usize));
        }
        found.is_some().into()
    }
    let mut search = Search(address, None);
    // SAFETY: `step` takes the pointer for what it is, and only during this call.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut search).cast()) };
    search.1
}

type Demangle = extern "C" fn(*const c_char, *mut c_char, *mut usize, &mut c_int) -> *mut c_char;

// A weak reference, which is null without a C++ library. `dlsym` would wait for any thread that is
// loading a library, whose constructors may be waiting for this one.
std::arch::global_asm!(
    ".weak __cxa_demangle",
    ".pushsection .data.rel.ro.tau_c_demangle, \"aw\"",
    ".balign 8",
    ".globl tau_c_demangle",
    ".hidden tau_c_demangle",
    "tau_c_demangle: .8byte __cxa_demangle",
    ".popsection",
);

// SAFETY: it is defined above and never changes, and the C++ ABI gives the function this type.
unsafe extern "C" {
    safe static tau_c_demangle: Option<Demangle>;
}

/// A C++ name as it was written, by the program's own C++ library.
fn demangled(name: &CStr) -> Option<CString> {
    name.to_bytes().starts_with(b"_Z").then_some(())?;
    let demangle = tau_c_demangle?;
    // SAFETY: it returns null or a C string to be freed.
    unsafe {
        let text = demangle(name.as_ptr(), ptr::null_mut(), ptr::null_mut(), &mut 0);
        let copy = (!text.is_null()).then(|| CStr::from_ptr(text).to_owned());
        libc::free(text.cast());
        copy
    }
}

//! Names and places functions from the symbol and line tables of the executable and its libraries.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tau_system::elf::{Elf, Symbols};

use super::demangle::Demangler;
use super::lines::Lines;
use crate::list::List;
use crate::text::escaped;

pub struct Function {
    /// In a stripped file, this is its place as `addr2line` takes it.
    pub name: String,
    pub file: String,
    pub line: u32,
}

/// A loaded file.
struct Object {
    /// Its name as the loader has it, and the offset at which it was loaded.
    key: (PathBuf, usize),
    path: PathBuf,
    symbols: Symbols,
    lines: Lines,
    demangler: Demangler,
}

static OBJECTS: List<Object> = List::new();

impl Object {
    /// `address` is one that it holds.
    fn read(key: (PathBuf, usize), address: usize) -> Self {
        // The program may have changed its folder since it opened a library by a relative path.
        let mapped = key.0.is_relative().then(|| mapped_file(address)).flatten();
        let path = mapped.unwrap_or_else(|| key.0.clone());
        let file = Elf::open(&path);
        let symbols = file.as_ref().and_then(Elf::symbols).unwrap_or_default();
        let lines = file.map(|file| Lines::read(&file, &symbols)).unwrap_or_default();
        let demangler =
            Demangler::for_names(symbols.all.iter().filter_map(|it| symbols.name_of(it)));
        Self { key, path, symbols, lines, demangler }
    }
}

pub fn function_at(address: usize) -> Function {
    let unnamed = |name| Function { name, file: String::new(), line: 0 };
    let Some(key) = object_at(address) else { return unnamed(format!("{address:#x}")) };
    let object = OBJECTS.find(|known| known.key == key);
    let object = object.or_else(|| OBJECTS.add(Object::read(key, address)));
    let Some(object) = object else { return unnamed(format!("{address:#x}")) };
    let (symbols, address) = (&object.symbols, address.wrapping_sub(object.key.1) as u64);
    let Some((symbol, name)) = symbols.at(address).and_then(|it| Some((it, symbols.name_of(it)?)))
    else {
        let path = object.path.canonicalize().unwrap_or_else(|_| object.path.clone());
        return unnamed(format!("{}+{address:#x}", path.file_name().unwrap_or_default().display()));
    };
    // Without line tables, the file's name still keeps static functions apart.
    let source = || (symbols.source_of(symbol).unwrap_or_default().to_bytes(), 0);
    let (file, line) = object.lines.at(address).unwrap_or_else(source);
    let file = escaped(file).into_owned();
    Function { name: object.demangler.name_of(name, &file), file, line }
}

/// The present path of the file that is mapped at an address.
fn mapped_file(address: usize) -> Option<PathBuf> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let path = maps.split(|&byte| byte == b'\n').find_map(|line| {
        let range =
            str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?.split_once('-')?;
        let [start, end] = [range.0, range.1].map(|number| usize::from_str_radix(number, 16).ok());
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        (start?..end?).contains(&address).then_some(path)
    })?;
    Some(Path::new(OsStr::from_bytes(path)).to_owned())
}

/// The file that holds an address, and the offset at which it was loaded.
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

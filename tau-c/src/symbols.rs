//! Names functions from the symbol tables of the executable and its libraries.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr;

use tau_system::elf::Symbols;

use crate::list::List;
use crate::text::escaped;

/// The tables that have been read, each with its file.
static TABLES: List<(PathBuf, Symbols)> = List::new();

/// The function's name, or in a stripped file its place as `addr2line` takes it.
pub fn name_of(function: usize) -> String {
    let Some((path, bias)) = object_at(function) else { return format!("{function:#x}") };
    let read = || TABLES.add((path.clone(), Symbols::read(&path).unwrap_or_default()));
    let (_, table) = TABLES.find(|known| known.0 == path).unwrap_or_else(read);
    let address = function.wrapping_sub(bias) as u64;
    match table.at(address).and_then(|symbol| table.name_of(symbol)) {
        Some(name) => escaped(demangled(name).as_deref().unwrap_or(name).to_bytes()).into(),
        None => {
            let path = path.canonicalize().unwrap_or(path);
            format!("{}+{address:#x}", path.file_name().unwrap_or_default().display())
        }
    }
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

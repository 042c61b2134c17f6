//! The executable and the libraries that are loaded, and the copies of the runtime in them.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::{ptr, slice};

/// The version of the table that copies of the runtime call each other through. Copies ignore the
/// notes of other versions. Adding entries to the end of the table does not change it.
pub const TABLE_VERSION: u32 = 2;

/// The header of our ELF note: the lengths of its name and contents, its type, and its name. The
/// contents are the distance from there to the table, which needs no relocation.
const NOTE: [u32; 4] = [4, 4, TABLE_VERSION, u32::from_le_bytes(*b"TAU\0")];

/// Emits the note that leads other copies of the runtime to the static `$table`.
macro_rules! emit_note {
    ($table:ident) => {
        // SAFETY: this adds data to another section, and no instruction.
        unsafe {
            std::arch::asm!(
                ".pushsection .note.tau, \"a\", %note",
                ".balign 4",
                ".long 4, 4, {version}",
                ".asciz \"TAU\"",
                ".hidden {table}",
                ".long {table} - .",
                ".popsection",
                version = const $crate::on::system::loader::TABLE_VERSION,
                table = sym $table,
                options(nomem, nostack, preserves_flags),
            );
        }
    };
}
pub(crate) use emit_note;

/// The executable or a loaded library.
pub(super) struct Object<'a>(pub &'a libc::dl_phdr_info);

impl Object<'_> {
    /// Its path, which is empty for the executable.
    fn name(&self) -> &CStr {
        let name = self.0.dlpi_name;
        // SAFETY: the loader gives a C string, which lives as long as the object.
        if name.is_null() { c"" } else { unsafe { CStr::from_ptr(name) } }
    }

    pub fn headers(&self) -> &[libc::Elf64_Phdr] {
        // SAFETY: the loader gives this many program headers.
        unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) }
    }

    /// Whether an address is in it.
    pub fn holds(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD).any(|segment| segment.contains(&address))
    }

    /// The addresses that each of its segments of this type is loaded at.
    pub fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.headers().iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.0.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_memsz as usize
        })
    }

    /// Whether it holds a copy of the runtime.
    pub fn has_runtime(&self) -> bool {
        self.tables().next().is_some()
    }

    /// The contents of its notes that have this header, and one word each.
    fn notes(&self, header: [u32; 4]) -> impl Iterator<Item = &u32> {
        let notes = self.segments(libc::PT_NOTE);
        notes.filter(|notes| notes.start % 4 == 0 && !notes.is_empty()).flat_map(move |notes| {
            let start = ptr::with_exposed_provenance::<u32>(notes.start);
            // SAFETY: notes are loaded with their object, are aligned, and never change.
            let words = unsafe { slice::from_raw_parts(start, notes.len() / 4) };
            words.windows(5).filter(move |note| note[..4] == header).map(|note| &note[4])
        })
    }

    /// The addresses of the tables of the runtime copies in it.
    fn tables(&self) -> impl Iterator<Item = usize> {
        self.notes(NOTE).map(|it| ptr::from_ref(it).addr().wrapping_add_signed(*it as i32 as isize))
    }
}

/// Whether a loaded object has the note that `tau compile` leaves with its hooks.
pub fn has_hooks() -> bool {
    let header = [4, 4, u32::from_le_bytes(*b"HOOK"), NOTE[3]];
    find(|object| object.notes(header).next().map(drop)).is_some()
}

/// Visits the objects in load order, until `visit` returns a value. None of them is
/// unloaded meanwhile.
pub(super) fn find<T>(mut visit: impl FnMut(&Object) -> Option<T>) -> Option<T> {
    type Visit<'a> = &'a mut dyn FnMut(&Object) -> bool;
    extern "C" fn step(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a description, and the pointer that it was given below.
        unsafe { (*visit.cast::<Visit>())(&Object(&*info)).into() }
    }
    let mut answer = None;
    let mut visit: Visit = &mut |object| {
        answer = visit(object);
        answer.is_some()
    };
    // SAFETY: `step` casts the pointer back to its real type, and uses it only during this call.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
    answer
}

/// How many objects have been loaded so far, including those that are gone.
pub fn count_of_loads() -> u64 {
    find(|object| Some(object.0.dlpi_adds)).unwrap_or(0)
}

/// Keeps a library that is loaded from ever being unloaded.
fn pin(name: &CStr) -> *mut c_void {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: the name is a C string, and `RTLD_NOLOAD` loads nothing.
    unsafe { libc::dlopen(name.as_ptr(), flags) }
}

/// The table of the copy that was loaded first, unless that is `own`. Its library stays loaded.
pub fn first_table_unless(own: usize) -> Option<usize> {
    let (first, name) = find(|object| {
        let first = object.tables().next()?;
        Some((first != own).then(|| (first, object.name().to_owned())))
    })??;
    if !name.is_empty() {
        pin(&name);
    }
    Some(first)
}

/// How many objects have been unloaded.
pub fn unloaded() -> u64 {
    find(|object| Some(object.0.dlpi_subs)).unwrap_or(0)
}

/// Whether this address is in a library, and not in the executable.
pub fn is_in_library(address: usize) -> bool {
    find(|executable| Some(executable.holds(address))) == Some(false)
}

/// Whether this address is in a library whose file name starts with `prefix`.
pub fn is_in(prefix: &str, address: usize) -> bool {
    is_in_any(&[prefix], address)
}

/// The same for several prefixes.
pub fn is_in_any(prefixes: &[&str], address: usize) -> bool {
    let file = |object: &Object| {
        let file = object.name().to_bytes().rsplit(|&byte| byte == b'/').next();
        file.is_some_and(|file| prefixes.iter().any(|it| file.starts_with(it.as_bytes())))
    };
    find(|object| object.holds(address).then(|| file(object))) == Some(true)
}

/// Visits the table of every copy. Each stays loaded during its visit.
pub fn for_each_table(mut visit: impl FnMut(usize)) {
    find(|object| {
        object.tables().for_each(&mut visit);
        None::<()>
    });
}

/// The path of a loaded library whose file name starts with one of these.
pub fn library(prefixes: &[&str]) -> Option<CString> {
    find(|object| {
        let file = object.name().to_bytes().rsplit(|&byte| byte == b'/').next()?;
        let matches = prefixes.iter().any(|prefix| file.starts_with(prefix.as_bytes()));
        matches.then(|| object.name().to_owned())
    })
}

/// Asks an MPI library whether it was ever initialised, which MPI allows at any time.
pub fn mpi_was_initialised(mpi: &CStr) -> bool {
    let (library, mut flag) = (pin(mpi), 0);
    // SAFETY: the library is open or the handle is null, which means any, and the standard
    // gives the function this type.
    let ask: Option<extern "C" fn(&mut c_int) -> c_int> =
        unsafe { std::mem::transmute(libc::dlsym(library, c"PMPI_Initialized".as_ptr())) };
    ask.is_some_and(|ask| ask(&mut flag) == 0 && flag != 0)
}

#[test]
fn an_address_is_in_the_executable_or_in_a_library() {
    static OWN: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(0);
    assert!(!is_in_library(ptr::from_ref(&OWN).addr()));
    // The kernel's vDSO is a library even in a program that is linked statically.
    let of_library = |it: &Object| it.segments(libc::PT_LOAD).find(|_| !it.name().is_empty());
    assert!(find(of_library).is_none_or(|segment| is_in_library(segment.start)));
}

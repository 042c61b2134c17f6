//! Gives symbols the names that they have in the source.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use crate::text::escaped;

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

pub struct Demangler(Option<Demangle>);

fn is_mangled(name: &CStr) -> bool {
    name.to_bytes().starts_with(b"_Z")
}

impl Demangler {
    /// One for the symbols of a file. A C++ program may have been linked without the C++ library, if it
    /// uses none of it. That is loaded now, at the file's first call, and so before it starts threads.
    pub fn for_names<'a>(mut names: impl Iterator<Item = &'a CStr>) -> Self {
        let load = |library: &CStr| {
            // SAFETY: both are C strings, the library stays loaded, and the function has this type.
            unsafe {
                let library = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
                let function =
                    (!library.is_null()).then(|| libc::dlsym(library, c"__cxa_demangle".as_ptr()));
                std::mem::transmute::<*mut c_void, Option<Demangle>>(function?)
            }
        };
        let libraries = [c"libstdc++.so.6", c"libc++abi.so.1"];
        let loaded = || names.any(is_mangled).then(|| libraries.into_iter().find_map(load))?;
        Self(tau_c_demangle.or_else(loaded))
    }

    /// `file` is the symbol's source file, or empty.
    pub fn name_of(&self, symbol: &CStr, file: &str) -> String {
        let demangle = self.0.filter(|_| is_mangled(symbol));
        let text = demangle.map(|it| it(symbol.as_ptr(), ptr::null_mut(), ptr::null_mut(), &mut 0));
        let Some(text) = text.filter(|text| !text.is_null()) else {
            return tau_model::names::of_fortran(&escaped(symbol.to_bytes()), file).into_owned();
        };
        // SAFETY: the demangler has returned a C string, which is ours to free.
        unsafe {
            let name = escaped(CStr::from_ptr(text).to_bytes()).into_owned();
            libc::free(text.cast());
            name
        }
    }
}

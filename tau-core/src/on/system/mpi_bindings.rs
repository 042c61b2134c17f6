//! Sends a program's MPI calls to wrappers that it was not linked with.
//!
//! As in `bindings`, the addresses that the loaded objects hold are replaced, and so are those in the MPI
//! library's symbol table, from which `dlsym` and later objects get theirs.
//!
//! A library of Fortran bindings converts its arguments, and then calls either `MPI_Send` or `PMPI_Send`. Its
//! imports of both lead to the wrapper, so each call is recorded once, with C's handles and statuses.

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::bindings::{Writer, each_object, loaded_objects, word_at};
use super::dynamic::{Definition, Dynamic};
use super::loader;

/// A library of Fortran bindings defines one of these. Another tool's wrappers do not.
const OF_FORTRAN_BINDINGS: [&CStr; 5] =
    [c"pmpi_init_", c"pmpi_init__", c"PMPI_INIT", c"pmpi_init_f08_", c"pmpir_init_f08_"];

/// The wrapper of an MPI function.
pub struct MpiWrapper<'a> {
    /// The function's name in the profiling interface, such as `PMPI_Send`.
    pub name: &'a CStr,
    /// The wrapper's address.
    pub address: usize,
    /// Gets the address of the library's function, before the wrapper gets a call.
    pub real: &'a AtomicUsize,
}

impl MpiWrapper<'_> {
    fn plain_name(&self) -> &CStr {
        &self.name[1..]
    }
}

fn definition(dynamic: &Dynamic, name: &CStr) -> Option<Definition> {
    dynamic.definitions(name).find(|version| version.is_default)
}

/// Binds the first MPI library that is loaded, and its Fortran bindings. Call it again after more libraries have
/// been loaded. It returns an address in that library. The wrappers are sorted by name, and one is that of `MPI_Init`.
pub fn bind_mpi(wrappers: &[MpiWrapper]) -> Option<usize> {
    let find = |plain: &[u8]| {
        let index = wrappers.binary_search_by(|it| it.plain_name().to_bytes().cmp(plain));
        index.ok().map(|index| &wrappers[index])
    };
    let (objects, init) = (loaded_objects(), find(b"MPI_Init")?);
    let mut position = 0..objects;
    let (library, code, is_new) = loader::find(|object| {
        let (Some(position), dynamic) = (position.next(), Dynamic::of(object)) else {
            return Some(None);
        };
        let dynamic = dynamic?;
        let plain = definition(&dynamic, init.plain_name())?;
        if definition(&dynamic, init.name).is_none() {
            // The program is linked with another copy of the wrappers, which must get all its calls.
            return (object.has_runtime() && !object.holds(init.address)).then_some(None);
        }
        let parts = || object.segments(libc::PT_LOAD);
        let code = parts().map(|it| it.start).min()?..parts().map(|it| it.end).max()?;
        let is_new = code.contains(&plain.address);
        let mut writer = Writer::new(object);
        for wrapper in wrappers.iter().filter(|_| is_new) {
            let both = [wrapper.name, wrapper.plain_name()].map(|name| definition(&dynamic, name));
            if let [Some(real), Some(plain)] = both {
                wrapper.real.store(real.address, Relaxed);
                let base = object.0.dlpi_addr as usize;
                writer.store(plain.stored_at, wrapper.address.wrapping_sub(base));
            }
        }
        Some(Some((position, code, is_new)))
    })??;

    each_object(objects, |position, object, dynamic| {
        let defines = |name: &&CStr| definition(dynamic, name).is_some();
        let is_fortran = position != library && OF_FORTRAN_BINDINGS.iter().any(defines);
        let mut writer = Writer::new(object);
        for import in dynamic.imports().take_while(|_| is_new || is_fortran) {
            // Any other address is that of another tool's wrapper, or of another MPI.
            let now = word_at(import.address).load(Relaxed);
            let is_bound = code.contains(&now) && !(position == library && import.may_be_lazy);
            let is_lazy = import.may_be_lazy && object.holds(now);
            let name = || dynamic.name_of(&import).to_bytes();
            let wrapper = match (is_bound || is_lazy && is_fortran).then(name) {
                Some([b'P', plain @ ..]) if is_fortran => find(plain),
                Some(plain) if is_bound => find(plain),
                _ => None,
            };
            if let Some(wrapper) = wrapper.filter(|it| it.real.load(Relaxed) != 0) {
                writer.store(import.address, wrapper.address);
            }
        }
    });
    Some(code.start)
}

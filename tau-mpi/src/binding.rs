//! Binds the wrappers where linking has not: in Fortran's libraries, for `dlsym`, for the functions that are
//! not exported, and everywhere if the runtime has loaded this library.
#![allow(unsafe_code)]

use std::sync::OnceLock;

use tau::__private::adapter::{self, MpiWrapper};

use crate::{lifetime, symbols, tables};

/// It runs before the runtime's own constructor, which then knows that the wrappers are there.
#[used]
// SAFETY: each entry of this section is called as a C function at start-up, and this is one.
#[unsafe(link_section = ".init_array.00200")]
static AT_LOAD: extern "C" fn() = at_load;

extern "C" fn at_load() {
    adapter::register_mpi_wrappers(bind);
    lifetime::BIND.get_or_init(|| bind);
    bind();
}

extern "C" fn bind() {
    static ALL: OnceLock<Vec<MpiWrapper>> = OnceLock::new();
    let wrappers = ALL.get_or_init(|| {
        let mut all = Vec::from_iter(tables::all().map(|wrapper| {
            let (name, real) = wrapper.function.name_and_address();
            MpiWrapper { name, address: wrapper.address.0.addr(), real }
        }));
        all.sort_unstable_by_key(|wrapper| wrapper.name);
        all
    });
    adapter::bind_mpi(wrappers).into_iter().for_each(symbols::set_library);
}

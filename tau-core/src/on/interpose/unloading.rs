//! Notices that a library has been unloaded, since another may then get its addresses.

use std::ffi::c_int;

use crate::on::storage::stacks::UNLOADED;
use crate::on::system::bindings::{self, Binding, Lifetime, stand_ins};
use crate::on::system::loader;

pub static FUNCTIONS: &[&Binding] = stand_ins! {
    fn dlclose: (library: usize) -> c_int = |call| (call(), UNLOADED.set(loader::unloaded())).0;
};

/// Makes the program's calls come here, in a run that intercepts no others. This code is never unloaded.
pub fn watch() {
    if !cfg!(target_feature = "crt-static") {
        bindings::install(FUNCTIONS.iter().copied(), Lifetime::ForGood);
    }
}

//! Notices that a library has been unloaded, since another may then get its addresses.

use std::ffi::c_int;

use crate::on::storage::stacks::UNLOADED;
use crate::on::system::bindings::{Binding, stand_ins};
use crate::on::system::loader;

pub static FUNCTIONS: &[&Binding] = stand_ins! {
    fn dlclose: (library: usize) -> c_int = |call| (call(), UNLOADED.set(loader::unloaded())).0;
};

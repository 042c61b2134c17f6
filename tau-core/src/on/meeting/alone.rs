//! Where the loader cannot be asked for notes, each copy of the runtime keeps to itself.

use std::ffi::{CStr, CString};

use crate::on::meeting::services::{SERVICES, Services, VERSION};

#[expect(dead_code, reason = "nobody asks for the services")]
static UNUSED: (&Services, u32) = (&SERVICES, VERSION);

pub fn other_leader() -> Option<&'static Services> {
    None
}

pub fn is_in_library() -> bool {
    false
}

pub fn for_each_other_copy(_: impl FnMut(&Services)) {}

pub fn library(_: &[&str]) -> Option<CString> {
    None
}

pub fn was_initialised(_: &CStr) -> bool {
    false
}

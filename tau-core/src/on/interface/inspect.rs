//! Lets a program read its own recording, as TAU's queries do.
#![allow(unsafe_code)]

use std::path::Path;
use std::ptr;

use super::abi::{Items, Text};
use super::table;
use crate::on::recording::local::IgnoreProbes;
use crate::on::system::settings;

/// The names of this thread's open calls, innermost first.
pub fn open_timers() -> impl Iterator<Item = &'static str> {
    (0..).map_while(|depth| {
        let mut name = Text::from("");
        table::open_timer(depth, &mut name);
        Some(name.text()).filter(|name| !name.is_empty())
    })
}

/// A copy of this process's run file as of now, and this thread's number in it.
pub fn copy_recording() -> Option<(Vec<u8>, u32)> {
    type Copy = Option<(Vec<u8>, u32)>;
    extern "C" fn take(place: usize, bytes: Items<u8>, thread: u32) {
        let (_ignore, bytes) = (IgnoreProbes::begin(), bytes.get());
        let copy = tau_system::can_allocate(16 * bytes.len()).then(|| (bytes.to_vec(), thread));
        // SAFETY: it is the address of the variable below, which nothing else uses meanwhile.
        unsafe { *ptr::with_exposed_provenance_mut::<Copy>(place) = copy };
    }
    let mut copy: Copy = None;
    table::copy_recording(take, ptr::from_mut(&mut copy).expose_provenance());
    copy
}

/// The folder of TAU's text profiles.
pub fn profile_folder() -> &'static Path {
    &settings::get().folder
}

//! Kokkos's interface for tools: regions, kernels, fences and copies become timers.
//!
//! Kokkos passes C strings and pointers that are valid during the call, which all `unsafe` here relies on.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tau::__private::adapter::{self, Definition, Kind, MemorySpace, Role, Token};
use tau::Timer;

use crate::panics::contained;
use crate::{names, ranges};

const GROUP: &str = "KOKKOS";
/// The name of the host's memory space.
const HOST: &str = "Host";

/// The numbers of our stacks of ranges. NVTX's domains have lower ones.
const REGIONS: u32 = u32::MAX;
const COPIES: u32 = u32::MAX - 1;

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Label(*const c_char);

impl Label {
    fn text<'a>(self) -> Cow<'a, str> {
        // SAFETY: only Kokkos makes labels, and the text is used only during its call.
        let text = unsafe { names::text(self.0) };
        if text.is_empty() { "[unnamed]".into() } else { names::without_secrets(text) }
    }
}

/// `Kokkos_Profiling_SpaceHandle`, which is passed by value.
#[repr(C)]
struct Space([u8; 64]);

impl Space {
    fn name(&self) -> Cow<'_, str> {
        let name = CStr::from_bytes_until_nul(&self.0).map_or(&self.0[..], CStr::to_bytes);
        String::from_utf8_lossy(name)
    }

    /// The host's space has none, because its blocks are in the heap.
    fn memory(&self) -> Option<MemorySpace> {
        let name = Some(self.name()).filter(|name| name != HOST)?;
        Some(MemorySpace::new(GROUP, &format!("Kokkos {name}")))
    }
}

/// Kokkos would otherwise wait for the device around every kernel, which changes the program.
#[unsafe(no_mangle)]
extern "C" fn kokkosp_request_tool_settings(_: u32, requires_global_fencing: &mut bool) {
    *requires_global_fencing = false;
}

fn work_timer(function: &str, name: &str) -> Timer {
    adapter::define(&Definition { groups: GROUP, function, ..Definition::new(Kind::Timer, name) })
}

fn begin_kernel(label: Label, pattern: &str) -> u64 {
    let function = &label.text();
    adapter::begin(work_timer(function, &format!("{function} [{pattern}]"))).into()
}

fn begin_fence(label: Label, function: &str) -> u64 {
    let name = format!("{function} [{}]", label.text());
    adapter::begin(names::gpu_timer(GROUP, function, &name, Role::Wait)).into()
}

macro_rules! timed {
    ($($begin:ident, $end:ident: $function:ident($text:literal);)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $begin(label: Label, _device: u32, id: &mut u64) {
            *id = contained(|| $function(label, $text));
        }

        #[unsafe(no_mangle)]
        extern "C" fn $end(id: u64) {
            contained(|| ranges::end_call(id as Token));
        }
    )*};
}

timed! {
    kokkosp_begin_parallel_for, kokkosp_end_parallel_for: begin_kernel("parallel_for");
    kokkosp_begin_parallel_reduce, kokkosp_end_parallel_reduce: begin_kernel("parallel_reduce");
    kokkosp_begin_parallel_scan, kokkosp_end_parallel_scan: begin_kernel("parallel_scan");
    kokkosp_begin_fence, kokkosp_end_fence: begin_fence("Kokkos::fence");
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_push_profile_region(label: Label) {
    contained(|| ranges::push(REGIONS, names::timer(GROUP, &label.text())));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_pop_profile_region() {
    contained(|| ranges::pop(REGIONS));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_begin_deep_copy(
    to: Space,
    _: Label,
    _: *const c_void,
    from: Space,
    _: Label,
    _: *const c_void,
    bytes: u64,
) {
    const FUNCTION: &str = "Kokkos::deep_copy";
    contained(|| {
        let (from, to) = (from.name(), to.name());
        names::event(GROUP, &format!("Kokkos bytes copied from {from} to {to}"), bytes as f64);
        let name = format!("{FUNCTION} [{from} to {to}]");
        // The thread makes a copy within the host's memory by itself.
        let timer = match from == HOST && to == HOST {
            true => work_timer(FUNCTION, &name),
            false => names::gpu_timer(GROUP, FUNCTION, &name, Role::Transfer),
        };
        ranges::push(COPIES, timer)
    });
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_deep_copy() {
    contained(|| ranges::pop(COPIES));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_allocate_data(space: Space, label: Label, address: usize, bytes: u64) {
    contained(|| {
        names::event(GROUP, &format!("Kokkos bytes allocated in {}", space.name()), bytes as f64);
        if let Some(memory) = space.memory() {
            // This timer makes the block's row in `tau memory` bear the view's name.
            let _view = names::timer(GROUP, &format!("Kokkos::View {}", label.text())).scope();
            memory.allocated(address, bytes, false);
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_deallocate_data(space: Space, _: Label, address: usize, _bytes: u64) {
    contained(|| space.memory().map(|memory| memory.freed(address)));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_profile_event(label: Label) {
    contained(|| names::event(GROUP, &label.text(), 1.0));
}

/// The range that each section has open, by the handle of its name. Sections may overlap.
static SECTIONS: [AtomicU64; names::MAX_KEPT + 2] =
    [const { AtomicU64::new(0) }; names::MAX_KEPT + 2];

#[unsafe(no_mangle)]
extern "C" fn kokkosp_create_profile_section(label: Label, id: &mut u32) {
    *id = contained(|| names::keep(&label.text())) as u32;
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_start_profile_section(id: u32) {
    let start = || ranges::start("Kokkos sections", names::timer(GROUP, names::kept(id as usize)));
    contained(|| SECTIONS.get(id as usize).map(|open| ranges::end(open.swap(start(), Relaxed))));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_stop_profile_section(id: u32) {
    contained(|| SECTIONS.get(id as usize).map(|open| ranges::end(open.swap(0, Relaxed))));
}

//! NVTX 3: ranges become timers, and marks become user events.
//!
//! Each library that includes NVTX's header calls [`InitializeInjectionNvtx2`] with tables of its own.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{c_char, c_int, c_void};

use libc::wchar_t;
use tau::__private::adapter;

use crate::panics::contained;
use crate::{names, ranges};

const GROUP: &str = "NVTX";

/// The id of the table that has [`Callbacks`], and those of the modules without and with domains.
const CALLBACKS: u32 = 1;
const CORE: u32 = 1;
const CORE2: u32 = 5;

/// A handle from [`names::keep`], or 0 for the default domain.
type Domain = usize;
type Slot = *mut *const ();

/// `NvtxExportTableCallbacks`.
#[repr(C)]
struct Callbacks {
    size: usize,
    slots_of: unsafe extern "C" fn(module: u32, slots: &mut *const Slot, last: &mut u32) -> c_int,
}

/// `nvtxEventAttributes_v2`.
#[repr(C)]
struct Attributes {
    version: u16,
    size: u16,
    category_and_colour: [u32; 3],
    payload_type: i32,
    reserved: i32,
    payload: u64,
    message_type: i32,
    message: *const c_void,
}

/// One of the three forms in which NVTX passes a message. Only NVTX makes these, from the program's
/// arguments, so each points to what its type says or is null.
trait Message: Copy {
    fn text<'a>(self) -> Cow<'a, str>;

    fn payload(self) -> Option<f64> {
        None
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Narrow(*const c_char);

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Wide(*const wchar_t);

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Extended(*const Attributes);

impl Message for Narrow {
    fn text<'a>(self) -> Cow<'a, str> {
        // SAFETY: see `Message`. The text is used only during the call.
        unsafe { names::text(self.0) }
    }
}

impl Message for Wide {
    fn text<'a>(self) -> Cow<'a, str> {
        // SAFETY: see `Message`.
        unsafe { names::wide_text(self.0) }
    }
}

impl Extended {
    fn attributes<'a>(self) -> Option<&'a Attributes> {
        // SAFETY: see `Message`. All versions begin with their size, and only ever grow.
        unsafe {
            let is_whole =
                !self.0.is_null() && usize::from((*self.0).size) >= size_of::<Attributes>();
            is_whole.then(|| &*self.0)
        }
    }
}

impl Message for Extended {
    fn text<'a>(self) -> Cow<'a, str> {
        match self.attributes().map(|it| (it.message_type, it.message)) {
            Some((1, text)) => Narrow(text.cast()).text(),
            Some((2, text)) => Wide(text.cast()).text(),
            Some((3, handle)) => names::kept(handle.addr()).into(),
            _ => "".into(),
        }
    }

    fn payload(self) -> Option<f64> {
        let Attributes { payload_type, payload, .. } = *self.attributes()?;
        Some(match payload_type {
            1 => payload as f64,
            2 => payload as i64 as f64,
            3 => f64::from_bits(payload),
            4 => (payload as u32).into(),
            5 => (payload as i32).into(),
            6 => f32::from_bits(payload as u32).into(),
            _ => return None,
        })
    }
}

fn name<'a>(domain: Domain, message: impl Message) -> Cow<'a, str> {
    let text = Some(message.text()).filter(|text| !text.is_empty()).unwrap_or("[unnamed]".into());
    let text = names::without_secrets(text);
    if domain == 0 { text } else { format!("{}:{text}", names::kept(domain)).into() }
}

extern "C" fn mark_in<M: Message>(domain: Domain, message: M) {
    contained(|| names::event(GROUP, &name(domain, message), message.payload().unwrap_or(1.0)));
}

extern "C" fn start_in<M: Message>(domain: Domain, message: M) -> u64 {
    contained(|| ranges::start("NVTX ranges", names::timer(GROUP, &name(domain, message))))
}

extern "C" fn end_in(_: Domain, id: u64) {
    contained(|| ranges::end(id));
}

extern "C" fn push_in<M: Message>(domain: Domain, message: M) -> c_int {
    let push = || ranges::push(domain as u32, names::timer(GROUP, &name(domain, message)));
    contained(push).map_or(-1, |level| level as c_int)
}

extern "C" fn pop_in(domain: Domain) -> c_int {
    contained(|| ranges::pop(domain as u32)).map_or(-1, |level| level as c_int)
}

extern "C" fn mark<M: Message>(message: M) {
    mark_in(0, message);
}

extern "C" fn start<M: Message>(message: M) -> u64 {
    start_in(0, message)
}

extern "C" fn end(id: u64) {
    end_in(0, id);
}

extern "C" fn push<M: Message>(message: M) -> c_int {
    push_in(0, message)
}

extern "C" fn pop() -> c_int {
    pop_in(0)
}

extern "C" fn name_thread<M: Message>(thread: u32, name: M) {
    // SAFETY: neither call has a precondition.
    let own = unsafe { [libc::syscall(libc::SYS_gettid) as u32, libc::pthread_self() as u32] };
    let other = (!own.contains(&thread)).then_some(thread.into());
    contained(|| adapter::name_thread(other, &name.text()));
}

extern "C" fn create_domain<M: Message>(name: M) -> usize {
    contained(|| names::keep(&names::without_secrets(name.text())))
}

extern "C" fn register<M: Message>(_: Domain, text: M) -> usize {
    create_domain(text)
}

/// Each function's module and slot.
#[rustfmt::skip]
const FUNCTIONS: [(u32, u32, *const ()); 22] = [
    (CORE, 1, mark::<Extended> as _), (CORE, 2, mark::<Narrow> as _), (CORE, 3, mark::<Wide> as _),
    (CORE, 4, start::<Extended> as _), (CORE, 5, start::<Narrow> as _), (CORE, 6, start::<Wide> as _),
    (CORE, 7, end as _),
    (CORE, 8, push::<Extended> as _), (CORE, 9, push::<Narrow> as _), (CORE, 10, push::<Wide> as _),
    (CORE, 11, pop as _),
    (CORE, 14, name_thread::<Narrow> as _), (CORE, 15, name_thread::<Wide> as _),
    (CORE2, 1, mark_in::<Extended> as _),
    (CORE2, 2, start_in::<Extended> as _), (CORE2, 3, end_in as _),
    (CORE2, 4, push_in::<Extended> as _), (CORE2, 5, pop_in as _),
    (CORE2, 10, register::<Narrow> as _), (CORE2, 11, register::<Wide> as _),
    (CORE2, 12, create_domain::<Narrow> as _), (CORE2, 13, create_domain::<Wide> as _),
];

/// Fills the caller's tables of functions, and returns 1 unless it has none.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjectionNvtx2(
    table: extern "C" fn(id: u32) -> Option<&'static Callbacks>,
) -> c_int {
    let Some(callbacks) = table(CALLBACKS).filter(|it| it.size >= size_of::<Callbacks>()) else {
        return 0;
    };
    for (module, index, function) in FUNCTIONS {
        let (mut slots, mut last) = (std::ptr::null(), 0);
        // SAFETY: NVTX gives an array with indices up to `last`. Each entry is null or points to the
        // place of a function, whose type is that of ours.
        unsafe {
            if (callbacks.slots_of)(module, &mut slots, &mut last) != 0
                && index <= last
                && let Some(slot) = (*slots.add(index as usize)).as_mut()
            {
                *slot = function;
            }
        }
    }
    1
}

//! The names that programs give: reading them from C, and defining timers and events by them.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{CStr, c_char};

use tau::__private::adapter::{self, Definition, Kind, Paradigm, Role};
use tau::Timer;
use tau_system::{Fnv, Once};

/// The text of a C string. Null is empty.
///
/// # Safety
/// `text` is null, or a C string that lives as long as the result.
pub unsafe fn text<'a>(text: *const c_char) -> Cow<'a, str> {
    // SAFETY: the caller has promised that.
    if text.is_null() { "".into() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy() }
}

/// The same for a wide string.
///
/// # Safety
/// As for [`text`].
pub unsafe fn wide_text<'a>(text: *const libc::wchar_t) -> Cow<'a, str> {
    // SAFETY: nothing after the final zero is read.
    let units = (0..).map_while(|at| unsafe { text.wrapping_add(at).cast::<u32>().as_ref() });
    let character = |&unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER);
    units.take_while(|&&unit| unit != 0).map(character).collect()
}

/// A name that the program has made, perhaps from its data, without passwords and tokens.
pub fn without_secrets(name: Cow<'_, str>) -> Cow<'_, str> {
    // Each form of a secret has one of these, and most names have none.
    let may_have_one = name.contains(['=', ':', '-']) || name.contains("Bearer ");
    if may_have_one { adapter::hide_secrets(&name).to_string().into() } else { name }
}

/// A timer for the program's own work.
pub fn timer(groups: &str, name: &str) -> Timer {
    adapter::define(&Definition { groups, ..Definition::new(Kind::Timer, name) })
}

/// A timer for a GPU's work, or for a call that deals with it. Reports add up the timers of one `function`.
pub fn gpu_timer(groups: &str, function: &str, name: &str, role: Role) -> Timer {
    let (timer, paradigm) = (Definition::new(Kind::Timer, name), Paradigm::Gpu);
    adapter::define(&Definition { groups, function, paradigm, role, ..timer })
}

/// Records a value of a user event.
pub fn event(groups: &str, name: &str, value: f64) {
    let name = adapter::define(&Definition { groups, ..Definition::new(Kind::Value, name) });
    adapter::value(name, value);
}

/// The names that have handles. It needs no lock, which a `fork` could leave held.
static KEPT: [Once<Box<str>>; MAX_KEPT] = [const { Once::new() }; MAX_KEPT];
pub const MAX_KEPT: usize = 1 << 14;
/// How many places are tried for a name.
const PROBES: usize = 64;

/// A handle for a name. It is never 0, and equal names get the same.
pub fn keep(name: &str) -> usize {
    let places = (Fnv::of(name) as usize % KEPT.len()..).map(|at| at % KEPT.len());
    let holds_it = |&at: &usize| **KEPT[at].get_or_init(|| name.into()) == *name;
    places.take(PROBES).find(holds_it).unwrap_or(KEPT.len()) + 1
}

/// The name that [`keep`] gave this handle for.
pub fn kept(handle: usize) -> &'static str {
    KEPT.get(handle.wrapping_sub(1)).and_then(Once::get).map_or("[other names]", |name| name)
}

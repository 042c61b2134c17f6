//! What a program asks about its own profile. The arrays come from `malloc`, and the program may free them.

use std::ffi::{CString, c_char, c_int, c_long};
use std::ptr;

use tau::__private::adapter;
use tau_system::Fnv;

use super::Handle;
use crate::list::Table;
use crate::panics::contained;
use crate::recording::{Figures, Recording};
use crate::text::Text;

/// Where a result goes. It may not be initialised.
type Out<'a, T> = &'a mut std::mem::MaybeUninit<T>;

fn array<T>(items: impl IntoIterator<Item = T>) -> *mut T {
    let items = Vec::from_iter(items);
    // SAFETY: the block has room for the items, which own nothing.
    unsafe {
        let block = libc::calloc(items.len().max(1), size_of::<T>()).cast::<T>();
        (!block.is_null()).then(|| block.copy_from_nonoverlapping(items.as_ptr(), items.len()));
        block
    }
}

/// A C string that lasts. There is one for each text, however often it is asked for.
fn lasting(text: &str) -> *const c_char {
    static TEXTS: Table<CString, 1024> = Table::new();
    let kept = TEXTS.get_or_add(Fnv::of(text) as usize, || CString::new(text).unwrap_or_default());
    kept.map_or(c"".as_ptr(), |it| it.as_ptr())
}

fn give(names: Vec<&str>, list: Out<*mut *const c_char>, count: Out<c_int>) {
    count.write(names.len() as c_int);
    list.write(array(names.into_iter().map(lasting)));
}

fn taken(names: *const Text, count: c_int) -> Vec<String> {
    let count = if names.is_null() { 0 } else { count };
    // SAFETY: the header asks for that many strings.
    (0..count).map(|index| unsafe { names.offset(index as isize).read() }.text().into()).collect()
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_timer_names(list: Out<*mut *const c_char>, count: Out<c_int>) {
    contained(|| give(Recording::now().timer_names(), list, count));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_counter_names(list: Out<*mut *const c_char>, count: Out<c_int>) {
    contained(|| give(Recording::now().counter_names(), list, count));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_event_names(list: Out<*mut *const c_char>, count: Out<c_int>) {
    contained(|| give(Recording::now().event_names(), list, count));
}

fn clamped(count: u64) -> c_int {
    count.try_into().unwrap_or(c_int::MAX)
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_timer_values(
    names: *const Text,
    count: c_int,
    exclusive: Out<*mut *mut f64>,
    inclusive: Out<*mut *mut f64>,
    calls: Out<*mut c_int>,
    child_calls: Out<*mut c_int>,
    counters: Out<*mut *const c_char>,
    counter_count: Out<c_int>,
) {
    contained(|| {
        let recording = Recording::now();
        let all: Vec<_> =
            taken(names, count).iter().map(|it| recording.figures_by_name(it)).collect();
        exclusive.write(array(all.iter().map(|it| array(it.exclusive.clone()))));
        inclusive.write(array(all.iter().map(|it| array(it.inclusive.clone()))));
        calls.write(array(all.iter().map(|it| clamped(it.calls))));
        child_calls.write(array(all.iter().map(|it| clamped(it.child_calls))));
        give(recording.counter_names(), counters, counter_count);
    });
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_event_values(
    names: *const Text,
    count: c_int,
    counts: Out<*mut c_int>,
    max: Out<*mut f64>,
    min: Out<*mut f64>,
    mean: Out<*mut f64>,
    squares: Out<*mut f64>,
) {
    contained(|| {
        let recording = Recording::now();
        let all: Vec<_> = taken(names, count).iter().map(|it| recording.values(it)).collect();
        counts.write(array(all.iter().map(|it| clamped(it.count))));
        max.write(array(all.iter().map(|it| it.max)));
        min.write(array(all.iter().map(|it| it.min)));
        mean.write(array(all.iter().map(|it| it.mean)));
        squares.write(array(all.iter().map(|it| it.squares + it.mean * it.mean * it.count as f64)));
    });
}

/// Fills in those of a timer's figures that have a place. The last two get a value for each counter.
#[unsafe(no_mangle)]
extern "C" fn tau_c_figures(
    timer: Handle,
    calls: Option<Out<c_long>>,
    child_calls: Option<Out<c_long>>,
    exclusive: *mut f64,
    inclusive: *mut f64,
) {
    let Some(figures): Option<Figures> = contained(|| Recording::now().figures_of(timer)) else {
        return;
    };
    calls.map(|it| it.write(figures.calls as _));
    child_calls.map(|it| it.write(figures.child_calls as _));
    for (place, values) in [(exclusive, figures.exclusive), (inclusive, figures.inclusive)] {
        // SAFETY: the header asks for room for all counters.
        (!place.is_null()).then(|| unsafe { place.copy_from(values.as_ptr(), values.len()) });
    }
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_dump_timers(names: *const Text, count: c_int, is_dated: c_int) {
    contained(|| Recording::now().dump("sel_dump", is_dated != 0, Some(&taken(names, count))));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_dump_names() {
    contained(|| Recording::now().dump_names());
}

/// To the program an open call is a pointer, which here is its depth from the outermost, plus one.
#[unsafe(no_mangle)]
extern "C" fn tau_c_innermost_call() -> *mut u8 {
    ptr::without_provenance_mut(adapter::open_timers().count())
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_calling_call(call: *mut u8) -> *mut u8 {
    call.map_addr(|depth| depth.saturating_sub(1))
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_call_name(call: *mut u8) -> *const c_char {
    let name =
        || adapter::open_timers().nth(adapter::open_timers().count().checked_sub(call.addr())?);
    contained(|| name().map(lasting)).flatten().unwrap_or(ptr::null())
}

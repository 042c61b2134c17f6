//! What `TAU.h` declares. Any pointer may be null, and no text need be UTF-8.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{CStr, OsStr, c_char, c_int, c_ulong};
use std::os::unix::ffi::OsStrExt;

use tau::__private::adapter::{self, Token};

use crate::panics::contained;
use crate::text::escaped;
use crate::timer::{self, Timer};

/// A C string that the program has passed, which is valid during the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Text(*const c_char);

impl Text {
    fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the header asks for a C string, and it is not null.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    fn text(&self) -> Cow<'_, str> {
        escaped(self.bytes().unwrap_or_default())
    }

    fn name(&self) -> Cow<'_, str> {
        escaped(self.bytes().filter(|name| !name.is_empty()).unwrap_or(b"(no name)"))
    }
}

type Handle = Option<&'static Timer>;

#[unsafe(no_mangle)]
extern "C" fn tau_c_define(
    name: Text,
    type_name: Text,
    groups: c_ulong,
    signature: Text,
    file: Text,
    line: u32,
) -> Handle {
    let names = (&*name.name(), &*type_name.text());
    contained(|| Timer::define(names, groups as _, &signature.text(), (&file.text(), line)))
        .flatten()
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_define_event(name: Text) -> Handle {
    contained(|| Timer::event(&name.name())).flatten()
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_begin(timer: Handle) -> Token {
    timer.map_or(0, Timer::begin)
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_end(call: Token) {
    adapter::end(call);
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_start(timer: Handle) {
    timer.inspect(|timer| timer.start());
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_stop(timer: Handle) {
    timer.inspect(|timer| adapter::stop(timer.inner));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_start_named(name: Text) {
    contained(|| {
        let timer = timer::named(&name.name());
        match adapter::is_selected(timer) {
            true => timer.start(),
            false => adapter::start_when_selected(timer),
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_stop_named(name: Text) {
    contained(|| adapter::stop(timer::named(&name.name())));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_event(event: Handle, value: f64) {
    event.inspect(|event| adapter::value(event.inner, value));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_sent(tag: c_int, destination: c_int, bytes: i64) {
    if destination >= 0 {
        tau::send!(destination, tag, bytes.max(0));
    }
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_received(tag: c_int, source: c_int, bytes: i64) {
    if source >= 0 {
        tau::recv!(source, tag, bytes.max(0));
    }
}

/// Applies `--profile`, and returns the number of arguments that there are afterwards.
#[unsafe(no_mangle)]
extern "C" fn tau_c_init(argc: c_int, argv: *mut Text, remove_flag: c_int) -> c_int {
    if argc <= 0 || argv.is_null() {
        return argc;
    }
    // SAFETY: the header asks for the arguments of `main`.
    let given = unsafe { std::slice::from_raw_parts(argv, argc as usize) }.to_vec();
    let word = |text: &Text| OsStr::from_bytes(text.bytes().unwrap_or_default()).to_owned();
    let apply = || {
        let (groups, others) = adapter::split_arguments("--profile", given.iter().map(word));
        tau::select(&groups?);
        Some(others)
    };
    let Some(others) = contained(apply).flatten().filter(|_| remove_flag != 0) else { return argc };
    let mut rest = given.iter();
    let kept = others.iter().filter_map(|other| rest.find(|text| word(text) == *other).copied());
    let kept: Vec<_> = kept.chain([Text(std::ptr::null())]).collect();
    // SAFETY: the flag is gone, so with the null that ends them these are no more than before.
    unsafe { argv.copy_from_nonoverlapping(kept.as_ptr(), kept.len()) };
    kept.len() as c_int - 1
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_set_node(node: c_int) {
    contained(|| node.try_into().map(tau::set_node));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_metadata(key: Text, value: Text) {
    contained(|| tau::metadata(&key.name(), value.text()));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_exit(message: Text) {
    contained(|| tau::metadata("Exit Message", message.text()));
    tau_c_dump();
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_dump() {
    contained(tau::dump);
}

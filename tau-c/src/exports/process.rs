//! Start-up, dumps and the end.

use std::ffi::{OsStr, c_int, c_long};
use std::os::unix::ffi::OsStrExt;

use tau::__private::adapter;

use crate::panics::contained;
use crate::recording::Recording;
use crate::text::Text;

/// Applies `--profile`, and returns the number of arguments that there are afterwards.
#[unsafe(no_mangle)]
extern "C" fn tau_c_init(argc: c_int, argv: *mut Text, remove_flag: c_int) -> c_int {
    if argc <= 0 || argv.is_null() {
        return argc;
    }
    // SAFETY: the header asks for the arguments of `main`.
    let given = unsafe { std::slice::from_raw_parts(argv, argc as usize) }.to_vec();
    let word = |text: &Text| OsStr::from_bytes(text.bytes()).to_owned();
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
pub(super) extern "C" fn tau_c_set_node(node: c_int) {
    contained(|| node.try_into().map(tau::set_node));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_forked(node: c_int, wants_parents_calls: c_int) {
    tau_c_set_node(node);
    if wants_parents_calls != 0 {
        adapter::warn(
            "TAU_INCLUDE_PARENT_DATA has no effect: the calls before a fork are in the parent's profile only",
        );
    }
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_exit(message: Text) {
    contained(|| tau::metadata("Exit Message", message.text()));
    tau_c_dump();
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn tau_c_dump() {
    contained(tau::dump);
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn tau_c_dump_as(prefix: Text, is_dated: c_int) {
    contained(|| Recording::now().dump(&prefix.name(), is_dated != 0, None));
}

pub(super) fn snapshot(name: &str, number: Option<i64>) {
    let number = number.map(|it| format!("_{it}")).unwrap_or_default();
    let name = name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
    Recording::now().dump(&format!("snapshot_{name}{number}"), false, None);
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_snapshot(name: Text, has_number: c_int, number: c_long) {
    contained(|| snapshot(&name.text(), (has_number != 0).then_some(number as _)));
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn tau_c_purge() {
    adapter::warn("TAU_DB_PURGE has no effect: the profile has the calls before it too");
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn tau_c_report(for_each_thread: c_int) {
    contained(|| {
        let text = Recording::now().statistics(for_each_thread != 0);
        // SAFETY: it prints that many bytes. Going through C's buffer keeps the order of the output.
        unsafe { libc::printf(c"%.*s".as_ptr(), text.len() as c_int, text.as_ptr()) };
    });
}

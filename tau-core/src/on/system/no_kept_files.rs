//! Stands in for `kept_files` on systems where a program cannot give up its user.

use std::fs::File;

pub fn keep(_key: u64, _: &File) -> Option<()> {
    None
}

pub fn number(_key: impl Fn() -> u64) -> Option<i32> {
    None
}

pub fn open(_key: impl Fn() -> u64) -> Option<File> {
    None
}

pub fn close_all_but(_is_shared: impl Fn(u64) -> bool) {}

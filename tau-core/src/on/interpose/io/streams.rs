//! Finds what C's streams still hold at the exit. The library writes that after the last exit handler.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

type Position = *mut c_void;

unsafe extern "C" {
    fn _IO_list_lock();
    fn _IO_list_unlock();
    fn _IO_iter_begin() -> Position;
    fn _IO_iter_end() -> Position;
    fn _IO_iter_next(position: Position) -> Position;
    fn _IO_iter_file(position: Position) -> *mut libc::FILE;
    fn __fpending(stream: *mut libc::FILE) -> usize;
}

/// Visits the descriptor of each stream that has bytes to write, with their number.
pub fn each_unwritten(mut visit: impl FnMut(c_int, usize)) {
    // SAFETY: the lock keeps the list's streams open. None of these calls waits for a stream's own lock.
    unsafe {
        _IO_list_lock();
        let mut position = _IO_iter_begin();
        while position != _IO_iter_end() {
            let stream = _IO_iter_file(position);
            if let (descriptor @ 0.., bytes @ 1..) = (libc::fileno(stream), __fpending(stream)) {
                visit(descriptor, bytes);
            }
            position = _IO_iter_next(position);
        }
        _IO_list_unlock();
    }
}

//! The parts of the runtime that are checked, where they expect each other, over a system that
//! has only memory.
#![allow(dead_code, reason = "only the protocols are used")]

#[path = "../../../../tau-core/src/on/system/cell.rs"]
pub mod cell;
#[path = "../../../../tau-core/src/on/system/memory.rs"]
pub mod memory;
#[path = "../../../../tau-core/src/on/storage/store.rs"]
pub mod store;
#[path = "../../../../tau-core/src/on/system/table.rs"]
pub mod table;

pub mod system {
    pub use super::{cell, file_path, memory, os};
}

/// The same accesses, in a form that loom can follow.
#[allow(unsafe_code)]
pub mod racing {
    use std::sync::atomic::{AtomicU64, Ordering};

    pub unsafe fn load(from: *const u64) -> u64 {
        // SAFETY: the caller promises that it is mapped and aligned.
        unsafe { &*from.cast::<AtomicU64>() }.load(Ordering::Relaxed)
    }

    pub unsafe fn store<const N: usize>(_: *mut u8, _: usize, _: [u8; N]) {
        unreachable!("no protocol writes a trace")
    }

    pub unsafe fn clear(_: *mut u8, _: usize) {
        unreachable!("no protocol writes a trace")
    }
}

pub mod hint {
    pub fn cold_path() {}
    pub fn prefetch(_: usize) {}
}

pub mod file_path {
    #[derive(Clone, Copy)]
    pub enum FilePath {}

    impl FilePath {
        pub fn open(&self) -> real::io::Result<real::fs::File> {
            match *self {}
        }
    }
}

#[allow(unsafe_code)]
pub mod os {
    use real::cell::RefCell;
    use real::fs::File;
    use real::io;
    use real::vec::Vec;

    real::thread_local!(static MAPPED: RefCell<Vec<Vec<u8>>> = RefCell::default());

    /// The tests use only the two ends of a mapping, and loom could not follow all of it.
    pub fn map_private(length: usize) -> io::Result<*mut u8> {
        let mut bytes = real::vec![0; length + 64];
        let start = bytes.as_ptr().align_offset(64);
        let mapping = &mut bytes[start..][..length];
        crate::atomic::watch(&mapping[..length.min(512)]);
        crate::atomic::watch(&mapping[length.saturating_sub(64)..]);
        let start = mapping.as_mut_ptr();
        MAPPED.with_borrow_mut(|mapped| mapped.push(bytes));
        Ok(start)
    }

    /// Frees what an earlier execution mapped.
    pub fn unmap_all() {
        MAPPED.take();
    }

    pub unsafe fn unmap(_: *mut u8, _: usize) {}

    pub unsafe fn map_private_at(_: *mut u8, _: usize) {}

    pub fn is_memory_limited() -> bool {
        false
    }

    pub fn map_unit() -> usize {
        super::memory::MAP_UNIT
    }

    pub fn map_file(_: &File, _: u64, _: usize) -> io::Result<*mut u8> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn identity_of(_: &File) -> Option<(u64, u64)> {
        None
    }
}

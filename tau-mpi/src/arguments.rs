//! The arguments of MPI's functions, whatever the ABI.
//!
//! A pointer among them comes only from the program's own call, and is used only during that call
//! and within the lengths that the call gives. MPI itself relies on no less.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};

use crate::abi::abi;

/// A communicator, datatype, request or the like. Where handles are `int`s, the upper half of one
/// that was passed as an argument is arbitrary.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    /// A number that is equal for equal handles.
    #[inline]
    pub fn key(self) -> usize {
        if abi().handle_size == 4 { self.0 as u32 as usize } else { self.0 }
    }

    /// Runs `work` with the address of a copy of it.
    pub fn in_place<R>(self, work: impl FnOnce(Handles) -> R) -> R {
        let mut room = 0_usize;
        let place = Handles((&raw mut room).cast());
        place.set(self);
        work(place)
    }
}

/// The address of one or more handles.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Handles(*mut u8);

impl Handles {
    #[inline]
    pub fn get(self, index: usize) -> Option<Handle> {
        // SAFETY: see the top of the file; the ABI says how wide a handle is.
        let read = || unsafe {
            match abi().handle_size {
                4 => self.0.cast::<u32>().add(index).read() as usize,
                _ => self.0.cast::<usize>().add(index).read(),
            }
        };
        (!self.0.is_null()).then(read).map(Handle)
    }

    /// Replaces the first, which the call is meant to replace.
    pub fn set(self, Handle(handle): Handle) {
        // SAFETY: as in `get`.
        unsafe {
            match abi().handle_size {
                4 => self.0.cast::<u32>().write(handle as u32),
                _ => self.0.cast::<usize>().write(handle),
            }
        }
    }
}

/// An open file of MPI-IO. It is a pointer in every ABI.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct FileHandle(usize);

/// The address of one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct FileHandles(*const FileHandle);

impl FileHandles {
    pub fn get(self) -> Option<FileHandle> {
        // SAFETY: see the top of the file.
        unsafe { self.0.as_ref() }.copied()
    }
}

/// The address of a C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(self) -> Option<String> {
        // SAFETY: see the top of the file.
        (!self.0.is_null())
            .then(|| unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned())
    }
}

/// The address of one or more `int`s.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Ints(*const c_int);

impl Ints {
    #[inline]
    pub fn get(self, index: usize) -> c_int {
        // SAFETY: see the top of the file.
        if self.0.is_null() { 0 } else { unsafe { self.0.add(index).read() } }
    }
}

/// The address of one or more large counts.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Longs(*const i64);

/// The address of counts of either width.
#[derive(Clone, Copy)]
pub enum Counts {
    Ints(Ints),
    Longs(Longs),
}

impl Counts {
    pub fn get(self, index: usize) -> i64 {
        match self {
            Self::Ints(counts) => counts.get(index).into(),
            Self::Longs(Longs(counts)) if counts.is_null() => 0,
            // SAFETY: see the top of the file.
            Self::Longs(Longs(counts)) => unsafe { counts.add(index).read() },
        }
    }
}

impl From<Ints> for Counts {
    fn from(counts: Ints) -> Self {
        Self::Ints(counts)
    }
}

impl From<Longs> for Counts {
    fn from(counts: Longs) -> Self {
        Self::Longs(counts)
    }
}

/// The address of the program's data, which is never read.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Buffer(usize);

impl Buffer {
    pub fn is_in_place(self) -> bool {
        self.0 == abi().in_place
    }
}

/// The address of one or more statuses.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Statuses(*mut c_int);

impl Statuses {
    pub fn ignored() -> Self {
        Self(std::ptr::without_provenance_mut(abi().status_ignore))
    }

    /// Runs `work` with these statuses, or with `count` of our own if the program ignores them.
    #[inline]
    pub fn or_ours<R>(self, count: usize, work: impl FnOnce(Self) -> R) -> R {
        let (mut few, mut many);
        let words = (count * abi().status_length).div_ceil(2);
        work(if self.0.addr() != abi().status_ignore {
            self
        } else if words <= 16 {
            few = [0_u64; 16];
            Self(few.as_mut_ptr().cast())
        } else {
            many = vec![0_u64; words];
            Self(many.as_mut_ptr().cast())
        })
    }

    /// The statuses from this one on.
    #[inline]
    pub fn at(self, index: usize) -> Self {
        Self(self.0.wrapping_add(index * abi().status_length))
    }

    #[inline]
    fn field(self, index: usize) -> c_int {
        Ints(self.0).get(abi().status_source + index)
    }

    #[inline]
    pub fn source(self) -> c_int {
        self.field(0)
    }

    #[inline]
    pub fn tag(self) -> c_int {
        self.field(1)
    }

    pub fn error(self) -> c_int {
        self.field(2)
    }
}

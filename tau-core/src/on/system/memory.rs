//! Mapped memory, so that no allocator is involved. All but a [`Buffer`] is never freed, and
//! references to it are `'static`.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::fmt::{self, Display, Write};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::ptr;

use tau_model::tracefile::layout::SLOT;

use super::cell::Flag;
use super::{os, racing};

/// A multiple of every system's page size.
pub const MAP_UNIT: usize = 64 << 10;

/// Whether the system has refused memory for something that was to be recorded.
pub static HAS_RUN_OUT: Flag = Flag::new();

/// Under a limit on memory, the runtime leaves this much for the program's heap and stack.
const LEFT_FOR_PROGRAM: usize = 4 << 20;

/// Fails if taking `length` bytes would leave the program too few.
fn leave_room(length: usize) -> io::Result<()> {
    if os::is_memory_limited() {
        Buffer::<u8>::new(length.saturating_add(LEFT_FOR_PROGRAM))?;
    }
    Ok(())
}

/// What is still unused of a mapping.
#[derive(Default)]
pub struct Space(&'static mut [MaybeUninit<u8>]);

impl Space {
    /// Zeroed private memory.
    pub fn anonymous(length: usize) -> Option<Self> {
        let start = leave_room(length).and_then(|()| os::map_private(length));
        let start = start.inspect_err(|_| HAS_RUN_OUT.set(true)).ok()?;
        // SAFETY: the mapping is new, and is never undone.
        Some(Self(unsafe { std::slice::from_raw_parts_mut(start.cast(), length) }))
    }

    /// A new part of a file of our own, with disk space behind it.
    pub fn in_file(file: &File, offset: u64, length: usize) -> io::Result<Self> {
        leave_room(length)?;
        let start = os::map_file(file, offset, length)?;
        // SAFETY: the mapping is never undone, and only this process writes to the file.
        Ok(Self(unsafe { std::slice::from_raw_parts_mut(start.cast(), length) }))
    }

    pub fn remaining(&self) -> usize {
        self.0.len()
    }

    /// Returns a view through which the whole space can be copied later, after it has been filled.
    pub fn view(&self) -> View {
        View { start: self.0.as_ptr().expose_provenance(), length: self.0.len() }
    }

    /// Takes room for `count` values, if that much is left.
    fn take<T>(&mut self, count: usize) -> Option<&'static mut [MaybeUninit<T>]> {
        let padding = self.0.as_ptr().align_offset(align_of::<T>());
        let length = size_of::<T>().checked_mul(count)?.checked_add(padding)?;
        let taken = self.0.split_off_mut(..length)?;
        // SAFETY: these bytes are aligned, enough, and no longer part of this space.
        Some(unsafe { std::slice::from_raw_parts_mut(taken[padding..].as_mut_ptr().cast(), count) })
    }

    pub fn keep<T>(&mut self, value: T) -> Option<&'static T> {
        Some(self.take(1)?[0].write(value))
    }

    pub fn slice<T>(&mut self, count: usize, make: impl Fn() -> T) -> Option<&'static mut [T]> {
        let room = self.take(count)?;
        room.iter_mut().for_each(|place| _ = place.write(make()));
        // SAFETY: every element has just been written.
        Some(unsafe { &mut *(ptr::from_mut(room) as *mut [T]) })
    }

    /// Turns an unused space into a trace slot.
    pub fn into_slot(mut self) -> Option<&'static Slot> {
        // SAFETY: mapped memory is initialised, and any bytes are a valid slot.
        Some(unsafe { self.take::<Slot>(1)?[0].assume_init_ref() })
    }
}

/// A whole mapping, whose contents other threads may be changing.
#[derive(Clone, Copy)]
pub struct View {
    start: usize,
    length: usize,
}

impl View {
    /// Copies the mapping to the start of `bytes`, and returns the rest of `bytes`. Each word is read
    /// atomically, but different words may be from different moments.
    pub fn copy_to(self, bytes: &mut [u8]) -> &mut [u8] {
        let (filled, rest) = bytes.split_at_mut(self.length.min(bytes.len()));
        let words = ptr::with_exposed_provenance::<u64>(self.start);
        for (i, word) in filled.as_chunks_mut().0.iter_mut().enumerate() {
            // SAFETY: the word is aligned and mapped for ever.
            *word = unsafe { racing::load(words.add(i)) }.to_ne_bytes();
        }
        rest
    }

    /// The view in parts of at most `size` bytes, which is a multiple of 8.
    pub fn parts(self, size: usize) -> impl Iterator<Item = Self> {
        let part = move |at| Self { start: self.start + at, length: size.min(self.length - at) };
        (0..self.length).step_by(size.next_multiple_of(8)).map(part)
    }

    pub fn length(self) -> usize {
        self.length
    }

    pub fn copy(self) -> io::Result<Buffer<u8>> {
        let mut bytes = Buffer::new(self.length)?;
        self.copy_to(&mut bytes);
        Ok(bytes)
    }

    /// Makes a forked child stop sharing the mapping with its parent. It then begins with `contents`, and
    /// the rest of those is returned.
    ///
    /// # Safety
    /// The process has one thread. `contents` are a copy of the mapping's, unless it holds only plain bytes.
    pub unsafe fn unshare(self, contents: &[u8]) -> &[u8] {
        let start = ptr::with_exposed_provenance_mut::<u8>(self.start);
        let (own, rest) = contents.split_at(self.length.min(contents.len()));
        // SAFETY: this is a whole mapping of ours, and the caller promises the rest.
        unsafe {
            os::map_private_at(start, self.length);
            start.copy_from_nonoverlapping(own.as_ptr(), own.len());
        }
        rest
    }
}

/// Zeroed numbers that are needed for a while, and are given back to the system when dropped.
pub struct Buffer<T: Number>(*mut T, usize);

/// A type for which all-zero bytes are a valid value.
pub trait Number: Copy {}
impl Number for u8 {}
impl Number for i8 {}
impl Number for u16 {}
impl<const N: usize> Number for [u64; N] {}

// SAFETY: the mapping is this buffer's alone, and holds plain numbers.
unsafe impl<T: Number> Send for Buffer<T> {}

impl<T: Number> Buffer<T> {
    /// Like [`new`](Self::new), for what is being recorded. It leaves the program some memory.
    pub fn for_recording(count: usize) -> Option<Self> {
        let buffer =
            leave_room(count.saturating_mul(size_of::<T>())).and_then(|()| Self::new(count));
        buffer.inspect_err(|_| HAS_RUN_OUT.set(true)).ok()
    }

    pub fn new(count: usize) -> io::Result<Self> {
        Ok(Self(os::map_private(count.saturating_mul(size_of::<T>()))?.cast(), count))
    }
}

impl<T: Number> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the mapping holds this many numbers, and is this buffer's alone.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

impl<T: Number> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.0, self.1) }
    }
}

impl<T: Number> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and no borrow of it is left.
        unsafe { os::unmap(self.0.cast(), self.1 * size_of::<T>()) };
    }
}

/// Private memory for the runtime's own structures.
pub struct Arena(Option<Space>);

impl Arena {
    pub const fn new() -> Self {
        Self(None)
    }

    /// A space with room for `length` bytes at any alignment that we use.
    fn room(&mut self, length: usize) -> Option<&mut Space> {
        let needed = length.checked_add(128)?;
        if self.0.as_ref().is_none_or(|space| space.remaining() < needed) {
            self.0 = Some(Space::anonymous(needed.max(4 * MAP_UNIT).next_multiple_of(MAP_UNIT))?);
        }
        self.0.as_mut()
    }

    pub fn keep<T>(&mut self, value: T) -> Option<&'static T> {
        self.room(size_of::<T>())?.keep(value)
    }

    pub fn slice<T>(&mut self, count: usize, make: impl Fn() -> T) -> Option<&'static mut [T]> {
        self.room(size_of::<T>().checked_mul(count)?)?.slice(count, make)
    }

    /// Keeps some text, which is formatted twice: first to measure it.
    pub fn text(&mut self, text: impl Display) -> Option<&'static str> {
        let bytes = self.slice(length_of(&text), || 0)?;
        let _ = io::Write::write_fmt(&mut &mut *bytes, format_args!("{text}"));
        std::str::from_utf8(bytes).ok()
    }
}

/// Hands formatted text to `take`, piece by piece.
pub fn pieces_of(text: impl Display, take: impl FnMut(&str)) {
    struct Pieces<F>(F);
    impl<F: FnMut(&str)> Write for Pieces<F> {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            self.0(piece);
            Ok(())
        }
    }
    let _ = write!(Pieces(take), "{text}");
}

/// The length in bytes of formatted text.
pub fn length_of(text: impl Display) -> usize {
    let mut length = 0;
    pieces_of(text, |piece| length += piece.len());
    length
}

/// The bytes of one segment of a trace. One thread at a time writes them.
#[repr(C, align(8))]
pub struct Slot(UnsafeCell<[u8; SLOT]>);

// SAFETY: a slot belongs to one recorder, which belongs to one thread at a time. Other threads
// only copy it through its `View`.
unsafe impl Sync for Slot {}

impl Slot {
    pub const fn zeroed() -> Self {
        Self(UnsafeCell::new([0; SLOT]))
    }

    /// Writes a few bytes with one store, so that a kill leaves all of them or none.
    #[inline(always)]
    pub fn put<const N: usize>(&self, at: usize, bytes: [u8; N]) {
        assert!(at <= SLOT - N);
        // SAFETY: the bytes are in bounds, and other threads read them only through a `View`.
        unsafe { racing::store(self.0.get().cast(), at, bytes) };
    }

    /// Zeroes the bytes from `at` on, which is a multiple of 8.
    pub fn clear(&self, at: usize) {
        assert!(at <= SLOT);
        // SAFETY: as above.
        unsafe { racing::clear(self.0.get().cast::<u8>().add(at), (SLOT - at) / 8) };
    }

    /// Lets the thread that owns the slot read it. `read` must not write to the slot.
    pub fn with_bytes<T>(&self, read: impl FnOnce(&[u8; SLOT]) -> T) -> T {
        // SAFETY: the only thread that writes them is this one, which ignores probes for now.
        read(unsafe { &*self.0.get() })
    }

    pub fn view(&self) -> View {
        View { start: self.0.get().expose_provenance(), length: SLOT }
    }
}

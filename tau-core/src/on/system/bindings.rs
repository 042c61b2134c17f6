//! Sends the program's calls of a library's functions to stand-ins of ours.
//!
//! Defining functions of those names would change how every program links, and would cost something even
//! while nothing is recorded. So the addresses that the loader has stored in the loaded objects are replaced,
//! once a recording has begun. So is the address in the library's own symbol table, from which the loader
//! takes it for objects that are loaded later, and for `dlsym`.
//!
//! The real function is that of the first library which defines it. Another preloaded library therefore
//! still gets its calls, and finds the next definition as it always does.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::cell::{Flag, Word};
use super::dynamic::Dynamic;
use super::loader::{self, Object};
use super::{os, unwind};

/// A library's function, and what stands in for it.
pub struct Binding {
    name: &'static CStr,
    pub(super) stand_in: *const (),
    pub(super) real: Word,
    /// Whether the library's symbol table gives the stand-in.
    is_in_symbol_table: Flag,
}

// SAFETY: the pointer is to code, which is never changed.
unsafe impl Sync for Binding {}

impl Binding {
    /// Where it has the address of the real function, for a stand-in that is written in assembly.
    pub const OFFSET_OF_REAL: usize = std::mem::offset_of!(Self, real);

    /// `name` ends in a zero byte.
    pub const fn new(name: &'static str, stand_in: *const ()) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("no C string") };
        Self { name, stand_in, real: Word::new(0), is_in_symbol_table: Flag::new() }
    }

    /// The address of the real function. It is known before the stand-in gets a call.
    #[inline(always)]
    pub fn real(&self) -> usize {
        self.real.get() as usize
    }

    pub fn name(&self) -> &'static CStr {
        self.name
    }
}

/// Makes a slice of [`Binding`]s. In each body, the closure's parameter calls the real function with the
/// program's arguments. Pointers are best declared as `usize`.
macro_rules! stand_ins {
    ($(fn $($name:ident)|+: $parameters:tt -> $result:ty = |$call:ident| $body:expr;)*) => {
        &[$($(stand_ins!(@one $name $parameters $result, $call, $body),)+)*]
    };
    (@one $name:ident ($($parameter:ident: $type:ty),*) $result:ty, $call:ident, $body:expr) => {{
        use $crate::on::system::bindings::Binding;
        static BINDING: Binding =
            Binding::new(concat!(stringify!($name), "\0"), stand_in as *const ());
        // A cancelled thread, or a C++ exception, unwinds through it.
        #[allow(clippy::unused_unit, reason = "every row has a result")]
        extern "C-unwind" fn stand_in($($parameter: $type),*) -> $result {
            // A crate that calls a "C-unwind" function cannot be linked into a program with `panic = "abort"`,
            // and a "C" function must not unwind. So the call is made with Rust's own convention.
            type Real = fn($($type),*) -> $result;
            #[allow(unsafe_code)]
            // SAFETY: this is the function that the program called, with the program's own arguments. They are all
            // integers or pointers, which both conventions pass alike on x86-64 and AArch64.
            let $call = move || unsafe { std::mem::transmute::<usize, Real>(BINDING.real())($($parameter),*) };
            $body
        }
        &BINDING
    }};
}
pub(crate) use stand_ins;

/// How long stand-ins get calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// This code is never unloaded.
    ForGood,
    /// The same, but a library that calls its own functions keeps the real ones.
    ForGoodInCallers,
    /// Until [`undo`]. Objects that are loaded later are missed.
    UntilUndone,
}

/// The position among the loaded objects of the first that defines a function. The executable's is 0.
pub fn definer(name: &CStr) -> Option<usize> {
    let mut position = 0..;
    loader::find(|object| {
        let position = position.next();
        Dynamic::of(object)?.definitions(name).next().and(position)
    })
}

/// How many objects are loaded and ready to be changed.
pub(super) fn loaded_objects() -> usize {
    let mut objects = 0;
    loader::find(|_| (objects += 1, None::<()>).1);
    // SAFETY: the name is a C string. Another thread may be loading one of those objects, and `dlsym`
    // waits until it has.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"malloc".as_ptr()) };
    objects
}

/// Whether the executable calls this function of a library.
pub fn executable_calls(name: &CStr) -> bool {
    let calls = |it: Dynamic| it.imports().any(|import| it.name_of(&import) == name);
    loader::find(|executable| Some(Dynamic::of(executable).is_some_and(calls))) == Some(true)
}

/// Sends the calls of these functions to their stand-ins. A function that no library defines is left out.
pub fn install(bindings: impl Iterator<Item = &'static Binding> + Clone, lifetime: Lifetime) {
    let objects = loaded_objects();
    let new = bindings.clone().filter(|binding| binding.real() == 0);
    each_object(objects, |position, object, dynamic| {
        let mut writer = Writer::new(object);
        for binding in new.clone().filter(|_| position > 0) {
            let versions = || dynamic.definitions(binding.name);
            let Some(real) = versions().find(|version| version.is_default) else { continue };
            binding.real.set(real.address as u64);
            let ours = binding.stand_in.addr().wrapping_sub(object.0.dlpi_addr as usize);
            // An older version with code of its own behaves differently, and is left alone.
            let is_done = lifetime != Lifetime::UntilUndone
                && (versions().filter(|version| version.address == real.address))
                    .all(|version| writer.store(version.stored_at, ours));
            binding.is_in_symbol_table.set(is_done);
        }
    });
    let found = bindings.filter(|binding| binding.real() != 0);
    let has_lazy_ones = found.clone().any(|binding| !binding.is_in_symbol_table.get());
    let lowest = found.clone().map(Binding::real).min().unwrap_or(0);
    let reals = lowest..=found.clone().map(Binding::real).max().unwrap_or(0);
    each_object(objects, |position, object, dynamic| {
        // The unwinder may allocate while it holds its lock, and a stand-in may unwind.
        let keeps_real = position > 0 && object.holds(unwind::address())
            || lifetime == Lifetime::ForGoodInCallers
                && [reals.start(), reals.end()].into_iter().any(|&real| object.holds(real));
        let mut writer = Writer::new(object);
        for import in dynamic.imports() {
            let now = word_at(import.address).load(Ordering::Relaxed);
            let is_lazy = (has_lazy_ones || keeps_real) && import.may_be_lazy && object.holds(now);
            if !is_lazy && !reals.contains(&now) {
                continue;
            }
            // Any other address is that of someone else's hook.
            let is_it = |it: &&Binding| {
                (is_lazy || it.real() == now) && it.name == dynamic.name_of(&import)
            };
            if let Some(binding) = found.clone().find(is_it) {
                let new = if keeps_real { binding.real() } else { binding.stand_in.addr() };
                writer.store(import.address, new);
            }
        }
    });
}

/// Redirects the pointers that a library keeps to these functions of its own, which have been installed for good.
pub fn redirect_pointers(bindings: &[&Binding]) {
    each_object(usize::MAX, |_, object, _| {
        let own = || bindings.iter().filter(|it| it.real() != 0 && object.holds(it.real()));
        let (Some(lowest), Some(highest)) =
            (own().map(|it| it.real()).min(), own().map(|it| it.real()).max())
        else {
            return;
        };
        let mut writer = Writer::new(object);
        let headers = object.headers().iter().filter(|header| header.p_type == libc::PT_LOAD);
        let parts = headers.zip(object.segments(libc::PT_LOAD));
        for (header, part) in parts.filter(|(header, _)| header.p_flags & libc::PF_W != 0) {
            let end = (part.start + header.p_filesz as usize) & !7;
            for address in (part.start.next_multiple_of(8)..end).step_by(8) {
                let now = word_at(address).load(Ordering::Relaxed);
                if (lowest..=highest).contains(&now)
                    && let Some(binding) = own().find(|it| it.real() == now)
                {
                    writer.store(address, binding.stand_in.addr());
                }
            }
        }
    });
}

/// Replaces the aligned word at `address`, if that is in a loaded object and the system allows it.
pub fn replace_word(address: usize, mut new: impl FnMut(usize) -> usize) {
    let _errno = os::ErrnoGuard::new();
    loader::find(|object| {
        let old = object.holds(address).then(|| word_at(address).load(Ordering::Relaxed))?;
        Some(Writer::new(object).store(address, new(old)))
    });
}

/// Puts the real functions back, for bindings that were installed [until then](Lifetime::UntilUndone).
pub fn undo(bindings: impl Iterator<Item = &'static Binding> + Clone) {
    each_object(usize::MAX, |_, object, dynamic| {
        let mut writer = Writer::new(object);
        for import in dynamic.imports() {
            let now = word_at(import.address).load(Ordering::Relaxed);
            if let Some(binding) = bindings.clone().find(|it| it.stand_in.addr() == now) {
                writer.store(import.address, binding.real());
            }
        }
    });
}

/// Visits the first `count` objects, with their positions.
pub(super) fn each_object(count: usize, mut visit: impl FnMut(usize, &Object, &Dynamic)) {
    let mut position = 0;
    loader::find(|object| {
        Dynamic::of(object).inspect(|dynamic| visit(position, object, dynamic));
        position += 1;
        (position == count).then_some(())
    });
}

pub(super) fn word_at<'a>(address: usize) -> &'a AtomicUsize {
    // SAFETY: the callers have the address of an aligned word from an object that stays loaded meanwhile.
    unsafe { &*ptr::with_exposed_provenance(address) }
}

/// Changes words of an object. It makes one of the object's parts writable at a time.
pub(super) struct Writer<'a> {
    object: &'a Object<'a>,
    /// The pages that it has made writable, and their usual protection.
    opened: Option<(Range<usize>, c_int)>,
}

impl<'a> Writer<'a> {
    pub fn new(object: &'a Object) -> Self {
        Self { object, opened: None }
    }

    /// Returns false if the system does not allow it.
    pub fn store(&mut self, address: usize, value: usize) -> bool {
        let is_open = self.opened.as_ref().is_some_and(|(pages, _)| pages.contains(&address));
        let is_writable = is_open || self.open(address).is_some();
        is_writable.then(|| word_at(address).store(value, Ordering::Release)).is_some()
    }

    fn open(&mut self, address: usize) -> Option<()> {
        let page_of = |address: usize| address & !(os::map_unit() - 1);
        // The loader protects the whole pages of this part once it has filled them.
        let mut protected =
            self.object.segments(libc::PT_GNU_RELRO).map(|it| page_of(it.start)..page_of(it.end));
        let headers = self.object.headers().iter().filter(|header| header.p_type == libc::PT_LOAD);
        let mut parts = headers.zip(self.object.segments(libc::PT_LOAD));
        let (header, part) = parts.find(|(_, part)| part.contains(&address))?;
        let (pages, access) = match protected.find(|pages| pages.contains(&address)) {
            Some(pages) => (pages, libc::PROT_READ),
            None if header.p_flags & libc::PF_W != 0 => return Some(()),
            None if header.p_flags & libc::PF_X != 0 => (
                page_of(address)..page_of(address) + os::map_unit(),
                libc::PROT_READ | libc::PROT_EXEC,
            ),
            None => (page_of(part.start)..part.end, libc::PROT_READ),
        };
        self.close();
        protect(&pages, access | libc::PROT_WRITE).then(|| self.opened = Some((pages, access)))
    }

    fn close(&mut self) {
        self.opened.take().inspect(|(pages, access)| _ = protect(pages, *access));
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        self.close();
    }
}

fn protect(pages: &Range<usize>, access: c_int) -> bool {
    // SAFETY: the callers keep every kind of access that the pages usually allow.
    unsafe {
        libc::mprotect(ptr::with_exposed_provenance_mut(pages.start), pages.len(), access) == 0
    }
}

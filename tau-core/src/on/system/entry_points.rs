//! Sends the calls of the executable's own functions to stand-ins. They pass through no table of the loader's, so each
//! function's first instructions are moved elsewhere and replaced by a jump.
#![allow(unsafe_code)]

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice};

use tau_system::elf::Symbols;

use super::bindings::{self, Binding, Writer, word_at};
use super::moved_code::{self, JUMP};
use super::{loader, os, unwind};

/// The room for each function: a jump to its stand-in, and then its moved instructions.
const ROOM: usize = 96;
const FAR_JUMP: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];
const MOVED: usize = 16;

/// Redirects all of these functions that the executable has, and returns how many that is. If it cannot, it changes
/// nothing.
pub fn redirect(bindings: impl Iterator<Item = &'static Binding>) -> Option<usize> {
    let (base, start) = loader::find(|executable| {
        let start = executable.segments(libc::PT_LOAD).next();
        Some(start.map(|it| (executable.0.dlpi_addr as usize, it.start)))
    })??;
    let found = find(&Vec::from_iter(bindings), base);
    if found.is_empty() {
        return Some(0);
    }
    // Another thread could be in the middle of those instructions.
    if !cfg!(target_arch = "x86_64") || os::thread_count() != Some(1) {
        return None;
    }
    let page = Page::below(start, found.len() * ROOM)?;
    let (mut code, mut jumps) = (Vec::new(), Vec::new());
    for (binding, function) in &found {
        let at = page.0.start + code.len();
        // SAFETY: the symbol table has a function there, in code that is loaded for good.
        let bytes = unsafe {
            slice::from_raw_parts(ptr::with_exposed_provenance(function.start), function.len())
        };
        code.extend(FAR_JUMP.into_iter().chain(binding.stand_in.addr().to_le_bytes()));
        code.resize(at + MOVED - page.0.start, 0);
        code.extend(moved_code::first_instructions(bytes, function.start, at + MOVED)?);
        code.resize(at + ROOM - page.0.start, 0);
        jumps.push(moved_code::jump(function.start, at)?);
    }
    page.fill(&code)?;
    let addresses = || found.iter().map(|it| it.1.start);
    // Storing what is there already shows whether the system allows it.
    addresses().try_for_each(|address| write_code(address, &[]))?;
    for (index, (binding, _)) in found.iter().enumerate() {
        binding.real.set((page.0.start + index * ROOM + MOVED) as u64);
    }
    addresses().zip(jumps).for_each(|(address, jump)| _ = write_code(address, &jump));
    keep_real_in_unwinder(&found);
    Some(found.len())
}

/// The functions that have these names, with their addresses. Of several names for one function, the first counts.
fn find(bindings: &[&'static Binding], base: usize) -> Vec<(&'static Binding, Range<usize>)> {
    let symbols = Symbols::read(Path::new("/proc/self/exe")).unwrap_or_default();
    let mut found = Vec::<(&Binding, Range<usize>)>::new();
    for symbol in symbols.all.iter().filter(|it| it.size > 0) {
        let (name, start) = (symbols.name_of(symbol), base.wrapping_add(symbol.address as usize));
        let is_new = |it: &&Binding| {
            !found.iter().any(|known| known.1.start == start || ptr::eq(known.0, *it))
        };
        let binding = bindings.iter().copied().find(|it| Some(it.name()) == name).filter(is_new);
        // An aligned function that is shorter than a jump is followed by padding, unless by another function.
        let is_padded = |size| {
            start % 16 == 0
                && !symbols.is_stripped
                && (size..JUMP as u64).all(|at| symbols.at(symbol.address + at).is_none())
        };
        let size = if is_padded(symbol.size) {
            JUMP.max(symbol.size as usize)
        } else {
            symbol.size as usize
        };
        found.extend(binding.map(|it| (it, start..start + size)));
    }
    found
}

/// Replaces up to [`JUMP`] bytes of the executable's code.
fn write_code(address: usize, bytes: &[u8]) -> Option<()> {
    loader::find(|executable| {
        let mut writer = Writer::new(executable);
        Some((address & !7..address + JUMP).step_by(8).all(|word| {
            let mut value = word_at(word).load(Relaxed).to_le_bytes();
            for (at, byte) in (word..).zip(&mut value) {
                *byte = *bytes.get(at.wrapping_sub(address)).unwrap_or(byte);
            }
            writer.store(word, usize::from_le_bytes(value))
        }))
    })?
    .then_some(())
}

/// The unwinder may allocate while it holds its lock, and a stand-in may unwind.
fn keep_real_in_unwinder(found: &[(&Binding, Range<usize>)]) {
    bindings::each_object(usize::MAX, |position, object, dynamic| {
        let mut writer = Writer::new(object);
        for import in
            dynamic.imports().take_while(|_| position > 0 && object.holds(unwind::address()))
        {
            let binding = found.iter().find(|it| it.0.name() == dynamic.name_of(&import));
            binding.map(|it| writer.store(import.address, it.0.real()));
        }
    });
}

/// Memory for code, which is never unmapped.
struct Page(Range<usize>);

impl Page {
    /// Maps it just below `end`, within reach of a jump from there.
    fn below(end: usize, length: usize) -> Option<Self> {
        let length = length.next_multiple_of(os::map_unit());
        let wanted = (end & !(os::map_unit() - 1)).checked_sub(length + (64 << 10))?;
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the address is only a hint, so the call replaces nothing.
        let start = unsafe {
            libc::mmap(ptr::without_provenance_mut(wanted), length, access, flags, -1, 0)
        };
        (start != libc::MAP_FAILED)
            .then(|| start.expose_provenance())
            .map(|it| Self(it..it + length))
    }

    fn fill(&self, code: &[u8]) -> Option<()> {
        let start = ptr::with_exposed_provenance_mut::<u8>(self.0.start);
        // SAFETY: the memory is ours, and nothing runs there yet.
        let result = unsafe {
            slice::from_raw_parts_mut(start, self.0.len())
                .get_mut(..code.len())?
                .copy_from_slice(code);
            libc::mprotect(start.cast(), self.0.len(), libc::PROT_READ | libc::PROT_EXEC)
        };
        (result == 0).then_some(())
    }
}

//! Writes native stacks, and the files that their code is in, to the run file.

use std::iter::successors;
use std::ops::Range;

use tau_model::runfile::layout::{kind, pair, stack};
use tau_model::samples::file::Code;

use super::store::Store;
use crate::on::system::cell::Word;
use crate::on::system::code_maps;
use crate::on::system::memory::Arena;
use crate::on::system::table::{Key, Table};

/// How many libraries have been unloaded. What is known of an address holds only while this stays the same.
pub static UNLOADED: Word = Word::new(0);

/// The stacks in this process's run file.
pub struct Stacks {
    latest_module: Option<&'static Module>,
    /// The place of each stack, by a hash of its frames.
    places: Table<u32>,
}

/// Some of the address space that holds code.
struct Module {
    addresses: Range<usize>,
    /// The module and offset of its first address.
    start: Code,
    number: u32,
    fingerprint: u64,
    /// The value of [`UNLOADED`] when it was last found there.
    found_at: Word,
    earlier: Option<&'static Module>,
}

impl Stacks {
    pub const fn new() -> Self {
        Self { latest_module: None, places: Table::new() }
    }

    pub fn count(&self) -> u32 {
        self.places.length()
    }

    /// The place of the stack with these return addresses, innermost first. It is added if it is new.
    pub fn place_of(
        &mut self,
        addresses: impl ExactSizeIterator<Item = usize> + Clone,
        is_whole: bool,
        (store, arena): (&mut Store, &mut Arena),
    ) -> Option<u32> {
        // This also adds the modules, which must come before the stack's block.
        let mix = |hash: u64, address: usize| {
            let code = self.code_at(address, store, arena).map_or(0, Code::to_word);
            (hash.rotate_left(26) ^ code).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let key = Key::new(addresses.clone().fold(is_whole.into(), mix));
        if let Some(&place) = self.places.get(key) {
            return Some(place);
        }
        let words = (stack::FRAMES + addresses.len()).next_multiple_of(8);
        let place = store.next_place(words * 8)?;
        let block = store.add_words(kind::STACK, 0, words)?;
        for (word, address) in block[stack::FRAMES..].iter().zip(addresses.clone()) {
            word.set(self.code_at(address, store, arena).map_or(0, Code::to_word));
        }
        block[stack::LENGTH].publish(pair(addresses.len() as u32, is_whole.into()));
        self.places.insert(key, arena.keep(place)?, arena).map(|()| place)
    }

    /// Adds a block for the static at the end of `within`, which begins where its module does.
    pub fn add_static(
        &mut self,
        within: Range<usize>,
        store: &mut Store,
        arena: &mut Arena,
    ) -> Option<u32> {
        let module = self.code_at(within.start, store, arena)?.module;
        let place = store.next_place(8 * 8)?;
        let block = store.add_words(kind::STACK, 0, 8)?;
        block[stack::FRAMES].set(Code::new(module, within.len() as u64).to_word());
        block[stack::LENGTH].publish(pair(1, stack::STATIC));
        Some(place)
    }

    fn modules(&self) -> impl Iterator<Item = &'static Module> + use<> {
        successors(self.latest_module, |module| module.earlier)
    }

    fn code_at(&mut self, address: usize, store: &mut Store, arena: &mut Arena) -> Option<Code> {
        let is_it =
            |it: &&Module| it.addresses.contains(&address) && it.found_at.get() == UNLOADED.get();
        let module = match self.modules().find(is_it) {
            Some(module) => module,
            None => self.add_module(address, store, arena)?,
        };
        let past_start = (address - module.addresses.start) as u64;
        Some(Code::new(module.start.module, module.start.offset.wrapping_add(past_start)))
    }

    fn add_module(
        &mut self,
        address: usize,
        store: &mut Store,
        arena: &mut Arena,
    ) -> Option<&'static Module> {
        let (earlier, last) = (self.latest_module, self.latest_module.map_or(0, |it| it.number));
        let mut find = |addresses: Range<usize>,
                        fingerprint,
                        add: &mut dyn FnMut() -> Option<Code>| {
            let is_same = |it: &&Module| it.addresses == addresses && it.fingerprint == fingerprint;
            self.modules().find(is_same).or_else(|| {
                let (start, found_at) = (add()?, Word::new(0));
                let number = last.max(start.module);
                arena.keep(Module { addresses, start, number, fingerprint, found_at, earlier })
            })
        };
        let unloaded = UNLOADED.get();
        let found = code_maps::with_mapping_at(address, |mapping| {
            let (fingerprint, offset) = (mapping.fingerprint(), mapping.offset as u64);
            let base = (mapping.addresses.start as u64).wrapping_sub(offset);
            find(mapping.addresses, fingerprint, &mut || {
                store.add_text(kind::MODULE, [fingerprint, base], &[&mapping.path])?;
                Some(Code::new(last + 1, offset))
            })
        });
        // Without `/proc` the code stays unknown. It is not looked for again, nor is the code around it.
        let nearby = address & !0xf_ffff..(address | 0xf_ffff).saturating_add(1);
        let module = found.unwrap_or_else(|| find(nearby, 0, &mut || Some(Code::default())))?;
        module.found_at.set(unloaded);
        if !self.modules().any(|known| std::ptr::eq(known, module)) {
            self.latest_module = Some(module);
        }
        Some(module)
    }
}

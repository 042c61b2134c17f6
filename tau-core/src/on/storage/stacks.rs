//! Writes native stacks, and the files that their code is in, to the run file.

use std::iter::successors;
use std::ops::Range;

use tau_model::runfile::layout::{kind, pair, stack};
use tau_model::samples::file::Code;

use super::store::Store;
use crate::on::system::code_maps;
use crate::on::system::memory::Arena;
use crate::on::system::table::{Key, Table};

/// The stacks in this process's run file.
pub struct Stacks {
    latest_module: Option<&'static Module>,
    /// The place of each stack, by a hash of its addresses.
    places: Table<u32>,
}

/// Some of the address space that holds code.
struct Module {
    addresses: Range<usize>,
    /// The module and offset of its first address.
    start: Code,
    number: u32,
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
        let mix = |hash: u64, address: usize| {
            (hash.rotate_left(26) ^ address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let key = Key::new(addresses.clone().fold(is_whole.into(), mix));
        if let Some(&place) = self.places.get(key) {
            return Some(place);
        }
        // The modules must come before the stack's block, which is filled after it has been added.
        addresses.clone().for_each(|address| _ = self.code_at(address, store, arena));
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

    fn code_at(&mut self, address: usize, store: &mut Store, arena: &mut Arena) -> Option<Code> {
        let mut known = successors(self.latest_module, |module| module.earlier);
        let module = match known.find(|module| module.addresses.contains(&address)) {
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
        let found = code_maps::with_mapping_at(address, |mapping| {
            let base = mapping.addresses.start.wrapping_sub(mapping.offset) as u64;
            store.add_text(kind::MODULE, [mapping.fingerprint(), base], &[&mapping.path])?;
            let start = Code::new(last + 1, mapping.offset as u64);
            Some(Module { addresses: mapping.addresses, start, number: last + 1, earlier })
        });
        // Without `/proc` the code stays unknown. It is not looked for again, nor is the code around it.
        let nearby = address & !0xf_ffff..(address | 0xf_ffff).saturating_add(1);
        let unknown = Module { addresses: nearby, start: Code::default(), number: last, earlier };
        arena
            .keep(found.unwrap_or(Some(unknown))?)
            .inspect(|&module| self.latest_module = Some(module))
    }
}

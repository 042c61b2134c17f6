//! Records problems in the run file. A sentence that repeats is stored once, with a count.

use std::fmt::Display;

use tau_model::ProblemKind;
use tau_model::runfile::layout::{PROBLEMS, kind};
use tau_system::Fnv;

use super::store::Store;
use crate::on::system::cell::Word;
use crate::on::system::memory::Arena;
use crate::on::system::table::{Key, Table};

/// The most distinct sentences that are stored. Further ones are only counted.
const MAX_DESCRIBED: u32 = 1000;

/// The first few sentences, each with its count. The exit prints these, and readers show all.
pub type FirstProblems = [Option<(&'static str, &'static Word)>; 10];

pub struct Problems {
    /// The word that holds each sentence's count, by the sentence's hash.
    counts: Table<Word>,
    pub first: FirstProblems,
}

impl Problems {
    pub const fn new() -> Self {
        Self { counts: Table::new(), first: [None; 10] }
    }

    pub fn report(
        &mut self,
        kind: ProblemKind,
        (text, times): (&dyn Display, u64),
        store: &mut Store,
        arena: &mut Arena,
    ) -> Option<()> {
        let known = |text: &dyn Display| self.counts.get(Key::new(Fnv::of(text)));
        let is_full = self.counts.length() >= MAX_DESCRIBED && known(text).is_none();
        let text = if is_full { &"more problems than are described" } else { text };
        if let Some(count) = known(text) {
            count.add(times);
            return Some(());
        }
        let number = PROBLEMS.iter().position(|&known| known == kind)? as u64;
        let block = store.add_text(kind::PROBLEM, [number, times], &[text])?;
        if let Some(free) = self.first.iter_mut().find(|entry| entry.is_none()) {
            *free = arena.text(text).map(|text| (text, &block[2]));
        }
        self.counts.insert(Key::new(Fnv::of(text)), &block[2], arena)
    }
}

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

/// The word that holds each sentence's count, by the sentence's hash.
#[derive(Default)]
pub struct Problems(Table<Word>);

impl Problems {
    pub const fn new() -> Self {
        Self(Table::new())
    }

    pub fn report(
        &self,
        kind: ProblemKind,
        text: &dyn Display,
        store: &mut Store,
        arena: &mut Arena,
    ) -> Option<()> {
        let known = |text: &dyn Display| self.0.get(Key::new(Fnv::of(text)));
        let is_full = self.0.length() >= MAX_DESCRIBED && known(text).is_none();
        let text = if is_full { &"more problems than are described" } else { text };
        if let Some(count) = known(text) {
            count.add(1);
            return Some(());
        }
        let number = PROBLEMS.iter().position(|&known| known == kind)? as u64;
        let block = store.add_text(kind::PROBLEM, [number, 1], &[text])?;
        self.0.insert(Key::new(Fnv::of(text)), &block[2], arena)
    }
}

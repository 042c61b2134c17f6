//! A row block of the run file: a thread's figures about one thing other than a timer's time.

use tau_model::runfile::layout::row;

use crate::on::system::cell::Word;

#[derive(Default)]
#[repr(C, align(64))]
pub struct Row {
    pub(super) header: Word,
    pub(super) owner: Word,
    pub(super) key: Word,
    pub figures: Figures,
}

pub type Figures = [Word; row::WORDS - row::FIGURES];

impl Row {
    /// Updates the row of the pending call with the result of [`row::figures_of`].
    #[inline]
    pub fn set_pending(&self, [kind, subject, tag]: [u64; 3]) {
        if kind != 0 {
            self.figures[1].set(subject);
            self.figures[2].set(tag);
        }
        self.figures[0].set(kind);
    }
}

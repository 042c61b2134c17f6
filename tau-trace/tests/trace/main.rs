//! Reading, cutting, folding and converting traces.

mod classic;
mod clocks;
mod cut;
mod fold;
mod listing;
mod made;
mod matching;
mod repair;
mod tau_files;
mod viewers;

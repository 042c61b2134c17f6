//! Reading, cutting, folding and converting traces.

mod clocks;
mod cut;
mod fold;
mod made;
mod matching;
mod repair;

//! Repairing, cutting, folding, matching and aligning traces.

mod clocks;
mod cut;
mod fold;
mod made;
mod matching;
mod repair;

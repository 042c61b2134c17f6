//! Reading, cutting, folding and converting traces.

mod cut;
mod fold;
mod made;
mod repair;

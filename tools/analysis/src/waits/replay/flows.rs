//! The flows that later work may depend on.

use rustc_hash::FxHashMap;

use super::point::Point;

/// Nothing says when a flow has had its last dependant, so only recent ones can be kept: at least
/// this many, and at most twice as many.
const GENERATION: usize = 1 << 18;

pub struct Flows<M> {
    young: FxHashMap<u64, Point<M>>,
    old: FxHashMap<u64, Point<M>>,
}

impl<M: Clone> Flows<M> {
    pub fn new() -> Self {
        Self { young: FxHashMap::default(), old: FxHashMap::default() }
    }

    pub fn insert(&mut self, id: u64, point: Point<M>) {
        if self.young.len() == GENERATION {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        self.young.insert(id, point);
    }

    /// A flow that is used counts as recent again.
    pub fn get(&mut self, id: u64) -> Option<Point<M>> {
        if let Some(point) = self.young.get(&id) {
            return Some(point.clone());
        }
        let point = self.old.remove(&id)?;
        self.insert(id, point.clone());
        Some(point)
    }
}

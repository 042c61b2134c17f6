//! Remembers the flows that later events may depend on.

use rustc_hash::FxHashMap;

/// A map from flow ids that keeps only the recently used ones.
///
/// No event says that a flow has had its last dependant, so a reader that kept every flow would
/// need memory in proportion to the trace.
pub struct RecentFlows<T> {
    young: FxHashMap<u64, T>,
    old: FxHashMap<u64, T>,
    kept: usize,
}

impl<T> RecentFlows<T> {
    /// A map that keeps at least the latest `kept` flows, and at most twice as many.
    pub fn new(kept: usize) -> Self {
        Self { young: FxHashMap::default(), old: FxHashMap::default(), kept }
    }

    /// Adds a flow, or replaces it.
    #[inline]
    pub fn insert(&mut self, id: u64, value: T) {
        if self.young.len() >= self.kept {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        self.young.insert(id, value);
    }

    /// Looks a flow up, which makes it recent again.
    #[inline]
    pub fn get(&mut self, id: u64) -> Option<T>
    where
        T: Clone,
    {
        if let Some(value) = self.young.get(&id) {
            return Some(value.clone());
        }
        let value = self.old.remove(&id)?;
        self.insert(id, value.clone());
        Some(value)
    }

    /// Takes a flow out.
    pub fn remove(&mut self, id: u64) -> Option<T> {
        let old = self.old.remove(&id);
        self.young.remove(&id).or(old)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flow_is_forgotten_unless_it_is_used() {
        let mut flows = RecentFlows::new(10);
        for id in 0..100 {
            flows.insert(id, id);
            assert_eq!(flows.get(0), Some(0));
        }
        assert_eq!((flows.get(1), flows.get(95)), (None, Some(95)));
    }
}

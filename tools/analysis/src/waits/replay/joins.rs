//! Flows that begin on several threads, as those of a barrier's arrivals and of the tasks that one waits for do.

use std::rc::Rc;

use tau_trace::RecentFlows;

use super::point::{Arrivals, Point};

/// How many of the latest such flows are known in full. Of an older one, only its last beginning is.
const KEPT: usize = 1 << 13;

pub struct Joins<M> {
    /// Each thread's latest beginning, which implies its earlier ones.
    open: RecentFlows<Vec<Point<M>>>,
    /// Those that a thread has waited for. All who wait for one share it.
    ended: RecentFlows<Rc<Arrivals<M>>>,
}

impl<M: Clone + Default> Joins<M> {
    pub fn new() -> Self {
        Self { open: RecentFlows::new(KEPT), ended: RecentFlows::new(KEPT) }
    }

    /// Adds a further beginning to a flow that has had the one at `known`.
    pub fn add(&mut self, id: u64, known: &Point<M>, point: &Point<M>) {
        let mut points = self.open.remove(id).unwrap_or_else(|| vec![known.clone()]);
        points.retain(|other| other.location != point.location);
        points.push(point.clone());
        self.open.insert(id, points);
    }

    /// All beginnings of a flow that has several. They must have been read.
    pub fn arrivals(&mut self, id: u64) -> Option<Rc<Arrivals<M>>> {
        if let Some(points) = self.open.remove(id) {
            self.ended.insert(id, Rc::new(Arrivals::new(points)?));
        }
        self.ended.get(id)
    }
}

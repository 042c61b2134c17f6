//! Grows a thread's call tree.

use tau_model::runfile::layout::{kind, node::CYCLIC, pair};
use tau_model::tracefile::layout::short_enter;

use super::node::{Detail, Node, TimerState};
use super::recorder::Recorder;
use crate::on::storage::process::{self, Process};
use crate::on::storage::region::Region;
use crate::on::system::table::Key;

impl Recorder {
    /// Returns the innermost node's child for `region`, and makes `key` find it from now on.
    #[inline]
    pub fn child(&self, key: Key, region: &'static Region) -> Option<&'static Node> {
        self.top().children.get(key).or_else(|| self.link_child(key, region))
    }

    #[cold]
    fn link_child(&self, key: Key, region: &'static Region) -> Option<&'static Node> {
        self.uncounted(|| self.find_or_add_child(key, region))
    }

    fn find_or_add_child(&self, key: Key, region: &'static Region) -> Option<&'static Node> {
        let (top, timer) = (self.top(), self.timer(region)?);
        let parent = top.fold_target();
        let edge = Key::new(pair(parent.detail().number, region.token()));
        let known = self.nodes.get(edge);
        let folds_to = known.map_or_else(|| self.close_cycle(parent, timer), |_| None);
        let mut process = process::lock();
        let child = match known {
            Some(child) => child,
            None if region.excluded => self.excluded,
            None => self.new_node(parent, timer, folds_to, &mut process)?,
        };
        if known.is_none() {
            self.nodes.insert(edge, child, &mut process.arena)?;
        }
        top.children.insert(key, child, &mut process.arena)?;
        process.refresh_calibration();
        Some(child)
    }

    pub fn timer(&self, region: &'static Region) -> Option<&'static TimerState> {
        self.timers.get(Key::of(region)).or_else(|| {
            let arena = &mut process::lock().arena;
            let timer = arena.keep(TimerState::new(region))?;
            self.timers.insert(Key::of(region), timer, arena).map(|()| timer)
        })
    }

    fn new_node(
        &self,
        parent: &'static Node,
        timer: &'static TimerState,
        folds_to: Option<&'static Node>,
        process: &mut Process,
    ) -> Option<&'static Node> {
        let (region, above) = (timer.region, parent.detail());
        let store = self.number.and(process.store.as_mut());
        let detail = process.arena.keep(Detail {
            place: store.map_or(Some(0), |store| store.next_place(size_of::<Node>()))?,
            number: self.nodes.length() + 1,
            depth: if parent.is_real() { above.depth + 1 } else { 0 },
            path_hash: (above.path_hash.rotate_left(26) ^ u64::from(region.token()))
                .wrapping_mul(0x9e37_79b9_7f4a_7c15),
            earlier: timer.latest.get(),
            ..Detail::new(timer, Some(parent).filter(|parent| parent.is_real()), folds_to)
        })?;
        let node = Node::new(detail);
        node.owner.set(pair(self.number.unwrap_or(0), region.id));
        node.links.set(pair(above.place, folds_to.map_or(0, |target| target.detail().place)));
        node.trace_code.set(short_enter(region.id));
        node.review_at.set(self.first_review(timer));
        // The root counts as cyclic, because readers tell from its stored inclusive time whether the
        // thread has ended.
        timer.cyclic.set(timer.cyclic.get() || !parent.is_real());
        if timer.cyclic.get() {
            node.links.add(CYCLIC);
        } else if !self.has_counters() && (node.trace_code.get() != 0 || !self.is_tracing()) {
            node.fast_token.set(region.token());
        }
        let node = match self.number.and(process.store.as_mut()) {
            Some(store) => store.add(kind::NODE, node, |node| &node.header)?,
            None => process.arena.keep(node)?,
        };
        detail.measures.set(self.new_measures(detail.place, process));
        timer.latest.set(Some(node));
        Some(node)
    }
}

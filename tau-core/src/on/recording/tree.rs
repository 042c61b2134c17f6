//! Grows a thread's call tree.

use tau_model::runfile::layout::{kind, node::CYCLIC, pair};
use tau_model::tracefile::layout::short_enter;

use super::node::{Detail, Node, Position, TimerState};
use super::recorder::Recorder;
use super::{folding, fresh_child, throttle};
use crate::on::storage::process::{self, Process};
use crate::on::storage::region::Region;
use crate::on::system::table::Key;

impl Recorder {
    /// Returns the current node's child for `region`, and as a rule makes `key` find it from now on.
    #[inline]
    pub fn child(&self, key: Key, region: &'static Region) -> Option<&'static Node> {
        self.current().children.get(key).or_else(|| self.link_child(key, region))
    }

    #[cold]
    fn link_child(&self, key: Key, region: &'static Region) -> Option<&'static Node> {
        self.uncounted(|| self.find_or_add_child(key, region))
    }

    fn find_or_add_child(&self, key: Key, region: &'static Region) -> Option<&'static Node> {
        if !region.site.interposed && self.number.is_some() {
            fresh_child::note_work();
        }
        let (top, timer) = (self.current(), self.timer(region)?);
        let parent = top.fold_target();
        if parent.detail().position == Position::FoldedCaller {
            // A worker has taken on a launcher's folded path, and what it calls may leave this subtree.
            self.make_cyclic(parent);
        }
        let child = match self.nodes.get(edge(parent, timer)) {
            Some(known) => known,
            None if region.excluded => self.excluded,
            None if self.has_room(parent, timer) => self.child_of(parent, timer)?,
            None => self.child_of(self.folded_caller(parent)?, timer)?,
        };
        if self.may_link(top, child) {
            let mut process = process::lock();
            top.children.insert(key, child, &mut process.arena)?;
            process.refresh_calibration();
        }
        Some(child)
    }

    /// Returns the child of `parent` for a timer, and adds it first if it is new.
    pub(super) fn child_of(
        &self,
        parent: &'static Node,
        timer: &'static TimerState,
    ) -> Option<&'static Node> {
        self.nodes.get(edge(parent, timer)).or_else(|| {
            let is_on_path = parent.detail().position == Position::OnPath;
            let folds_to = is_on_path.then(|| self.close_cycle(parent, timer)).flatten();
            let process = &mut *process::lock();
            let child = self.new_node(parent, timer, folds_to, process)?;
            self.nodes.insert(edge(parent, timer), child, &mut process.arena).map(|()| child)
        })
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
            position: folding::position_under(parent, timer),
            earlier_sibling: above.latest_child.get(),
            ..Detail::new(timer, Some(parent).filter(|parent| parent.is_real()), folds_to)
        })?;
        let node = Node::new(detail);
        node.owner.set(pair(self.number.unwrap_or(0), region.id));
        node.links.set(pair(above.place, folds_to.map_or(0, |target| target.detail().place)));
        node.trace_code.set(short_enter(region.id));
        if self.cursor.get().is_some() {
            node.review_at.set(throttle::first_review(timer));
            node.mark_closed();
        }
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
        detail.parent.inspect(|parent| parent.detail().latest_child.set(Some(node)));
        if detail.position == Position::FoldedPaths {
            self.folded_paths.set(Some(node));
        }
        Some(node)
    }
}

/// The key of a node among all of its recorder's.
fn edge(parent: &Node, timer: &TimerState) -> Key {
    Key::new(pair(parent.detail().number, timer.region.token()))
}

//! Reads one thread's rows of waits, releases and awaits, and what it is blocked on.

use super::blocks::Block;
use super::definitions::Ids;
use super::layout::row::{blocked, wait};
use super::layout::{halves, row};
use super::time::TimeScale;
use super::tree::Tree;
use crate::sites::Site;
use crate::waits::{AwaitStats, Blocked};
use crate::*;

/// What the rows of one thread refer to.
pub struct Reader<'a> {
    pub ids: &'a Ids,
    pub scale: TimeScale,
    pub tree: &'a Tree<'a>,
    pub run: &'a Run,
}

impl Reader<'_> {
    /// Adds the rows to a profile that has its tree, and only the sites of its timed calls.
    pub fn read(&self, blocks: &[Block], profile: &mut LocationProfile) {
        let of_kind = |kind| blocks.iter().filter(move |it| halves(it.word(row::OWNER)).1 == kind);
        profile.waits =
            of_kind(row::WAIT).filter_map(|&it| self.wait(it, &profile.sites)).collect();
        profile.awaits = of_kind(row::AWAIT).filter_map(|&it| self.awaits(it)).collect();
        profile.blocked = of_kind(row::PENDING).find_map(|&it| self.blocked(it, &profile.sites));
        add_open_wait(profile);
        profile.sites.extend(of_kind(row::RELEASE).map(|block| {
            let (place, stack) = halves(block.word(row::KEY));
            let caller = self.tree.index_of(place).unwrap_or(0) as u32;
            Site { caller, place, stack, ..Site::default() }
        }));
    }

    fn wait(&self, block: Block, sites: &[Site]) -> Option<WaitStats> {
        let figure = |index| block.word(row::FIGURES + index);
        let (place, object) = halves(block.word(row::KEY));
        let node =
            self.tree.index_of(place).filter(|_| figure(wait::COUNT) | figure(wait::TIME) != 0)?;
        let recorded = WaitKind::from_code(figure(wait::KIND) as u8).unwrap_or_default();
        Some(WaitStats {
            node: node as u32,
            kind: self.ids.wait_kind(self.tree.nodes[node].region).unwrap_or(recorded),
            object: self.object(object.into()),
            releaser: self.releaser(block),
            count: figure(wait::COUNT),
            time: self.scale.span(figure(wait::TIME)),
            longest: self.scale.span(figure(wait::LONGEST)),
            site: sites.binary_search_by_key(&place, |site| site.place).ok(),
        })
    }

    fn awaits(&self, block: Block) -> Option<AwaitStats> {
        let figure = |index| block.word(row::FIGURES + index);
        let (region, stack) = halves(block.word(row::KEY));
        Some(AwaitStats {
            region: self.ids.region(region.into())?,
            stack,
            waker: self.releaser(block),
            count: figure(wait::COUNT),
            time: self.scale.span(figure(wait::TIME)),
            longest: self.scale.span(figure(wait::LONGEST)),
            suspended: figure(wait::SUSPENDED) as i64,
            ..AwaitStats::default()
        })
    }

    fn blocked(&self, block: Block, sites: &[Site]) -> Option<Blocked> {
        let figure = |index| block.word(row::FIGURES + index);
        let node = self.tree.nodes.iter().rfind(|node| node.is_open())?;
        let is_a_wait = self.run.region(node.region).paradigm == Paradigm::Lock;
        Some(Blocked {
            site: sites.binary_search_by_key(&node.place(), |site| site.place).ok()?,
            kind: self.ids.wait_kind(node.region).unwrap_or(WaitKind::Lock),
            address: Some(figure(blocked::ADDRESS)).filter(|&it| it != 0 && is_a_wait)?,
            object: self.object(figure(blocked::OBJECT)),
            owner: Some(figure(blocked::OWNER)).filter(|&it| it != 0),
            thread_id: figure(blocked::THREAD_ID),
            handle: figure(blocked::HANDLE),
        })
    }

    fn object(&self, token: u64) -> Option<ValueId> {
        self.ids.value(token.checked_sub(1)?)
    }

    fn releaser(&self, block: Block) -> Option<Releaser> {
        let (thread, token) = halves(block.word(row::FIGURES + wait::RELEASER));
        let threads = &self.run.locations[self.ids.locations.clone()];
        let index = threads.binary_search_by_key(&thread, |it| it.id.thread).ok()?;
        let site = Some(block.word(row::FIGURES + wait::RELEASE_SITE)).filter(|&key| key != 0);
        Some(Releaser {
            location: self.ids.locations.start + index,
            region: self.ids.region(token.checked_sub(1)?.into())?,
            site: site.map(halves),
        })
    }
}

/// A wait is recorded when it ends. This adds the one that has not. In an interval of a run, it also takes out
/// what a wait had before the interval began.
fn add_open_wait(profile: &mut LocationProfile) {
    let LocationProfile { tree, waits, sites, stack, .. } = profile;
    let time_at = |node: u32| tree[node as usize].totals.measures[0].exclusive;
    if let Some((Blocked { site, kind, object, .. }, frame)) = profile.blocked.zip(stack.last()) {
        let node = sites[site].call.unwrap_or(0);
        let time = frame.open_for.min(time_at(node));
        let (releaser, site) = (None, Some(site));
        waits.push(WaitStats { node, kind, object, releaser, count: 1, time, longest: time, site });
    }
    let mut sums = vec![0.0; sites.len()];
    waits.iter().for_each(|wait| _ = wait.site.inspect(|&site| sums[site] += wait.time));
    for wait in waits {
        // A loop of queries is one wait, which includes the time between its calls.
        let is_polling =
            wait.kind == WaitKind::Device && tree[wait.node as usize].totals.calls > 2 * wait.count;
        let is_too_long = |&sum: &f64| sum > time_at(wait.node) && !is_polling;
        if let Some(sum) = wait.site.map(|site| sums[site]).filter(is_too_long) {
            wait.time *= time_at(wait.node) / sum;
        }
    }
}

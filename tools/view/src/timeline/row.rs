//! One row of marks on disk, under a tree of summaries.
//!
//! A leaf holds [`LEAF_SIZE`] marks. Every node holds its marks merged into about
//! [`BUNDLES_PER_NODE`] bundles, and their totals by kind. A window is answered by the highest nodes whose bundles are
//! no wider than a pixel, so its cost follows the number of pixels, however uneven the trace is.

use std::io;
use std::marker::PhantomData;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::marks::{Arrow, Bundler, Mark, Slice, decode, encode};
use super::store::{Extent, Store, Writer, put_varint, take_varint};

const LEAF_SIZE: u32 = 1024;
const BUNDLES_PER_NODE: u64 = 64;
const FAN_OUT: usize = 8;
/// Arrows in flight beyond this number are bundled, so that they are counted but not sent.
const MAX_IN_FLIGHT: usize = 256;

/// The number of slices begun and the time covered, by kind.
#[derive(Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Totals(
    #[cfg_attr(test, ts(type = "Record<number, [number, number]>"))] FxHashMap<u32, (u64, u64)>,
);

impl Totals {
    #[inline]
    pub fn add(&mut self, kind: u32, count: u64, time: u64) {
        let total = self.0.entry(kind).or_default();
        *total = (total.0.saturating_add(count), total.1.saturating_add(time));
    }

    fn add_encoded(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            self.add(
                take_varint(&mut bytes) as u32,
                take_varint(&mut bytes),
                take_varint(&mut bytes),
            );
        }
    }

    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let numbers = self.0.iter().flat_map(|(&kind, &(count, time))| [kind.into(), count, time]);
        numbers.for_each(|number| put_varint(&mut bytes, number));
        bytes
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Node {
    start: u64,
    end: u64,
    /// In a leaf, the earliest time at which any of its marks is drawn.
    visible_from: u64,
    /// Only a leaf has these.
    marks: Extent,
    bundles: Extent,
    totals: Extent,
}

impl Node {
    fn spanning(start: u64, end: u64) -> Self {
        let none = Extent::default();
        Self { start, end, visible_from: start, marks: none, bundles: none, totals: none }
    }

    fn bundle_width(&self) -> u64 {
        self.end.saturating_sub(self.start) / BUNDLES_PER_NODE
    }
}

/// Takes the marks of a row in order. It keeps one leaf in memory, encoded.
pub struct RowBuilder<M> {
    bytes: Vec<u8>,
    buffered: u32,
    start: u64,
    end: u64,
    row: Row<M>,
}

impl<M> Default for RowBuilder<M> {
    fn default() -> Self {
        let row = Row { levels: vec![Vec::new()], count: 0, marks: PhantomData };
        Self { bytes: Vec::new(), buffered: 0, start: 0, end: 0, row }
    }
}

impl<M: Mark> RowBuilder<M> {
    /// The earliest time at which the next mark may start.
    pub fn end(&self) -> u64 {
        self.end
    }

    #[inline]
    pub fn push(&mut self, mark: M, out: &mut Writer) {
        if self.buffered == 0 {
            (self.start, self.end) = (mark.start(), 0);
        }
        mark.write(self.end, &mut self.bytes);
        self.end = mark.end();
        self.buffered += 1;
        if self.buffered == LEAF_SIZE {
            self.close_leaf(out);
        }
    }

    /// Writes the buffered marks as a leaf.
    #[inline(never)]
    pub fn close_leaf(&mut self, out: &mut Writer) {
        if self.buffered == 0 {
            return;
        }
        let mut leaf = Node::spanning(self.start, self.end);
        let (mut bundler, mut totals) = (Bundler::<M>::new(leaf.bundle_width()), Totals::default());
        for mark in decode::<M>(&self.bytes) {
            leaf.visible_from = leaf.visible_from.min(mark.visible_from());
            bundler.add(mark);
            if let Some((kind, time)) = mark.kind_and_time() {
                totals.add(kind, 1, time);
            }
        }
        leaf.marks = out.append(&self.bytes);
        leaf.bundles = out.append(&encode(&bundler.marks));
        leaf.totals = out.append(&totals.encode());
        self.row.levels[0].push(leaf);
        self.row.count += u64::from(std::mem::take(&mut self.buffered));
        self.bytes.clear();
    }

    /// Writes the rest, and the levels above the leaves.
    pub fn finish(mut self, out: &mut Writer) -> io::Result<Row<M>> {
        self.close_leaf(out);
        let mut row = self.row;
        while let Some(level) = row.levels.last().filter(|level| level.len() > FAN_OUT) {
            let store = out.flush()?;
            let parents = level.chunks(FAN_OUT).map(|nodes| Self::parent(nodes, &store, out));
            let parents = parents.collect::<io::Result<_>>()?;
            row.levels.push(parents);
        }
        Ok(row)
    }

    fn parent(children: &[Node], store: &Store, out: &mut Writer) -> io::Result<Node> {
        let mut node = Node::spanning(children[0].start, children[children.len() - 1].end);
        let (mut bundler, mut totals) = (Bundler::<M>::new(node.bundle_width()), Totals::default());
        for child in children {
            decode(&store.read(child.bundles)?).for_each(|mark| bundler.add(mark));
            totals.add_encoded(&store.read(child.totals)?);
        }
        node.bundles = out.append(&encode(&bundler.marks));
        node.totals = out.append(&totals.encode());
        Ok(node)
    }
}

impl RowBuilder<Slice> {
    /// Adds a slice, less any part that overlaps the one before.
    pub fn push_span(&mut self, start: u64, end: u64, kind: u32, out: &mut Writer) {
        let start = start.max(self.end);
        self.push(Slice::new(start, end.max(start), kind), out);
    }
}

/// The directory of a finished row.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Row<M> {
    /// The leaves first.
    levels: Vec<Vec<Node>>,
    /// How many marks it has.
    pub count: u64,
    #[serde(skip)]
    marks: PhantomData<M>,
}

impl<M: Mark> Row<M> {
    /// The marks that touch `range` and the nearest one on either side, bundled for pixels that
    /// are `pixel` long.
    pub fn window(&self, store: &Store, range: &Range<u64>, pixel: u64) -> io::Result<Vec<M>> {
        let width = pixel.saturating_mul(M::PIXELS);
        let mut bundler = Bundler::new(width);
        let (mut before, mut after) = (None, None);
        let coarse_enough = |node: &Node| width > 0 && node.bundle_width() <= width;
        for node in self.cover(&self.with_neighbours(range), coarse_enough) {
            let block = if coarse_enough(node) { node.bundles } else { node.marks };
            for mark in decode::<M>(&store.read(block)?) {
                if mark.end() < range.start {
                    before = Some(mark);
                } else if mark.start() > range.end {
                    after.get_or_insert(mark);
                    break;
                } else {
                    bundler.add(mark);
                }
            }
        }
        Ok(before.into_iter().chain(bundler.marks).chain(after).collect())
    }

    /// Widens `range` until it touches a leaf with an earlier mark and one with a later mark.
    fn with_neighbours(&self, range: &Range<u64>) -> Range<u64> {
        let leaves = self.levels.first().map_or(&[][..], Vec::as_slice);
        let before = leaves[..leaves.partition_point(|leaf| leaf.start < range.start)].last();
        let after = leaves.get(leaves.partition_point(|leaf| leaf.end <= range.end));
        let start = before.map_or(range.start, |leaf| leaf.end.min(range.start));
        start..after.map_or(range.end, |leaf| leaf.start.max(range.end))
    }

    /// The nodes that touch `range`, in order: the highest that are `enough`, or else leaves.
    fn cover(&self, range: &Range<u64>, enough: impl Fn(&Node) -> bool) -> Vec<&Node> {
        let top = self.levels.len().saturating_sub(1);
        let roots = 0..self.levels.last().map_or(0, Vec::len);
        let mut pending: Vec<_> = roots.rev().map(|index| (top, index)).collect();
        let mut nodes = Vec::new();
        while let Some((level, index)) = pending.pop() {
            let touches = |node: &&Node| node.start <= range.end && node.end >= range.start;
            let Some(node) = self.levels[level].get(index).filter(touches) else { continue };
            if level == 0 || enough(node) {
                nodes.push(node);
            } else {
                pending.extend((0..FAN_OUT).rev().map(|i| (level - 1, index * FAN_OUT + i)));
            }
        }
        nodes
    }
}

impl Row<Arrow> {
    /// The arrows that have been sent by `time` and arrive after it. A row is in the order of
    /// arrival, so these can be anywhere in the rest of it.
    pub fn in_flight(&self, store: &Store, time: u64) -> io::Result<Vec<Arrow>> {
        let mut found = Vec::<Arrow>::new();
        let leaves = self.levels.first().into_iter().flatten();
        for leaf in leaves.filter(|leaf| leaf.visible_from <= time && time < leaf.end) {
            let bytes = store.read(leaf.marks)?;
            for arrow in decode::<Arrow>(&bytes).filter(|a| a.visible_from() <= time && time < a.at)
            {
                match found.get_mut(MAX_IN_FLIGHT - 1) {
                    Some(last) => last.merge(&arrow),
                    None => found.push(arrow),
                }
            }
        }
        Ok(found)
    }
}

impl Row<Slice> {
    /// Adds the exact time within `range`, and the slices that begin in it.
    pub fn add_totals(
        &self,
        store: &Store,
        range: &Range<u64>,
        totals: &mut Totals,
    ) -> io::Result<()> {
        let inside = |node: &Node| range.start <= node.start && node.end < range.end;
        for node in self.cover(range, inside) {
            if inside(node) {
                totals.add_encoded(&store.read(node.totals)?);
                continue;
            }
            for slice in decode::<Slice>(&store.read(node.marks)?) {
                let time = slice.end.min(range.end).saturating_sub(slice.start.max(range.start));
                let begun = range.contains(&slice.start);
                if time > 0 || begun {
                    totals.add(slice.kind, begun.into(), time);
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    /// Bursts of tiny slices between long gaps and long slices: the hard case for summaries.
    fn bursts(pattern: &[(u64, u64, u32)], repeats: usize) -> Vec<Slice> {
        let mut now = 0;
        let steps = pattern.iter().cycle().take(pattern.len() * repeats).enumerate();
        let slices = steps.map(|(i, &(gap, length, kind))| {
            let start = now + if i % 701 == 0 { gap * 5000 } else { gap };
            now = start + if i % 1999 == 0 { length * 5000 } else { length };
            Slice::new(start, now, kind)
        });
        slices.collect()
    }

    fn index(slices: &[Slice]) -> (Row<Slice>, Store) {
        let mut out = Writer::new(tempfile::tempfile().unwrap());
        let mut builder = RowBuilder::default();
        slices.iter().for_each(|&slice| builder.push(slice, &mut out));
        (builder.finish(&mut out).unwrap(), out.flush().unwrap())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 24, rng_seed: RngSeed::Fixed(1), ..Default::default()
        })]

        #[test]
        fn answers_agree_with_a_scan_of_all_slices(
            pattern in prop::collection::vec((0..50u64, 0..50u64, 0..5u32), 1..40),
            repeats in 1..2500usize,
            shares in (0.0..1.0f64, 0.0..1.0f64),
        ) {
            let slices = bursts(&pattern, repeats);
            let (row, store) = index(&slices);
            let end = slices.last().unwrap().end;
            let at = |share: f64| (share * end as f64) as u64;
            let range = at(shares.0.min(shares.1))..at(shares.0.max(shares.1));

            let first = slices.iter().rposition(|s| s.end < range.start).unwrap_or(0);
            let last = slices.iter().position(|s| s.start > range.end).unwrap_or(slices.len() - 1);
            prop_assert_eq!(&row.window(&store, &range, 0).unwrap(), &slices[first..=last]);

            let mut totals = Totals::default();
            row.add_totals(&store, &range, &mut totals).unwrap();
            for kind in 0..5 {
                let of_kind = || slices.iter().filter(|s| s.kind == kind);
                let clip = |time: u64| time.clamp(range.start, range.end);
                let time: u64 = of_kind().map(|s| clip(s.end) - clip(s.start)).sum();
                let begun = of_kind().filter(|s| range.contains(&s.start)).count() as u64;
                prop_assert_eq!(totals.0.get(&kind).copied().unwrap_or_default(), (begun, time));
            }

            let pixel = end / 100 + 1;
            let bundles = row.window(&store, &(0..end), pixel).unwrap();
            let busy = |all: &[Slice]| all.iter().map(|s| s.end - s.start - s.idle).sum::<u64>();
            prop_assert!(bundles.len() <= 202);
            prop_assert!(bundles.iter().all(|b| b.count == 1 || b.end - b.start < pixel));
            prop_assert_eq!(bundles.iter().map(|b| b.count).sum::<u64>(), slices.len() as u64);
            prop_assert_eq!(busy(&bundles), busy(&slices));
        }
    }

    #[test]
    fn every_arrow_in_flight_is_counted_however_late_it_arrives() {
        let mut out = Writer::new(tempfile::tempfile().unwrap());
        let mut builder = RowBuilder::default();
        // Every tenth arrow is sent at time 0, and the others arrive at once.
        for at in 1..=5000 {
            let since_sent = if at % 10 == 0 { at } else { 0 };
            let (sender, receiver, tag) = (0, 1, None);
            let arrow = Arrow {
                at,
                since_sent,
                since_arrived: 0,
                sender,
                receiver,
                bytes: 0,
                tag,
                count: 1,
            };
            builder.push(arrow, &mut out);
        }
        let (row, store) = (builder.finish(&mut out).unwrap(), out.flush().unwrap());
        for (time, expected) in [(5, 500), (4000, 100), (5000, 0)] {
            let arrows = row.in_flight(&store, time).unwrap();
            assert_eq!(arrows.iter().map(|arrow| arrow.count).sum::<u64>(), expected);
            assert_eq!(arrows.len(), MAX_IN_FLIGHT.min(expected as usize));
        }
    }

    #[test]
    fn a_bundle_is_named_after_the_kind_with_most_of_its_time() {
        let mut bundler = Bundler::new(100);
        for (start, end, kind) in [(0, 20, 1), (20, 31, 2), (31, 42, 2), (45, 56, 2), (56, 60, 3)] {
            bundler.add(Slice::new(start, end, kind));
        }
        let [bundle] = bundler.marks[..] else { panic!("{:?}", bundler.marks) };
        assert_eq!((bundle.kind, bundle.count, bundle.idle), (2, 5, 3));
    }
}

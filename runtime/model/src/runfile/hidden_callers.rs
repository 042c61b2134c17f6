//! Puts calls back under a caller whose probe was switched off.
//!
//! While a probe is off, its function's callees are recorded under the nearest caller whose probe is on.
//! That makes a new node there. If the function had been seen to make such calls before, the new node is
//! moved under it.

use std::collections::HashMap;
use std::iter::successors;

use crate::RegionId;

/// The most functions in a row that are taken to have been off at once.
const LONGEST_CHAIN: usize = 32;

/// A node, by its parent's index, its region, and the place of its block in the file.
pub type Link = (Option<u32>, RegionId, u32);

/// Changes the parents of such nodes. `switched_off` has the place in the file that was reached when a
/// region's probe was first switched off.
pub fn restore(nodes: &mut [Link], switched_off: &HashMap<RegionId, u32>) {
    // For a node and a region, the node through which it has called that region.
    let mut routes = HashMap::<(u32, RegionId), u32>::new();
    for index in 0..nodes.len() {
        let (Some(recorded), region, place) = nodes[index] else { continue };
        let off_since = |node: u32| switched_off.get(&nodes[node as usize].1);
        let route = routes.get(&(recorded, region)).copied();
        let parent = route.filter(|&it| off_since(it) < Some(&place)).unwrap_or(recorded);
        let above = |&node: &u32| off_since(node).and(nodes[node as usize].0);
        for caller in successors(Some(parent), above).skip(1).take(LONGEST_CHAIN) {
            routes.entry((caller, region)).or_insert(parent);
        }
        nodes[index].0 = Some(parent);
    }
}

#[test]
fn only_a_new_edge_that_a_switched_off_function_explains_is_moved() {
    let [main, hot, inner, rare, direct, later] = [0, 1, 2, 3, 4, 5];
    let before = [(0, hot), (1, inner), (2, rare), (1, direct), (0, direct)];
    let after = [(1, rare), (0, rare), (0, later)];
    let placed = |(place, (parent, region))| (Some(parent), region, place);
    let nodes = (1..).zip(before).chain((20..).zip(after)).map(placed);
    let mut nodes = Vec::from_iter([(None, main, 0)].into_iter().chain(nodes));
    restore(&mut nodes, &HashMap::from([(hot, 10), (inner, 11)]));
    assert_eq!(Vec::from_iter(nodes.iter().filter_map(|it| it.0)), [0, 1, 2, 1, 0, 2, 2, 0]);
}

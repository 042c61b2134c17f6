use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// A path with its exclusive value. The values are whole numbers, so their sums are exact.
type Stack = (Vec<RegionId>, u32);

fn stacks() -> impl Strategy<Value = Vec<Stack>> {
    prop::collection::vec((prop::collection::vec(0..4u32, 1..6), 0..100u32), 0..20)
}

fn tree_of(stacks: &[Stack]) -> Vec<TreeNode> {
    let mut tree = <CallTree>::default();
    for (path, value) in stacks {
        let value = f64::from(*value);
        let last = tree.add_path(path.clone(), |totals| totals.measures[0].inclusive += value);
        tree[last.unwrap() as usize].totals.measures[0].exclusive += value;
    }
    tree.into_nodes()
}

fn path_of(tree: &[TreeNode], node: &TreeNode) -> Vec<RegionId> {
    let mut path: Vec<_> = ancestry(tree, node).map(|node| node.region).collect();
    path.reverse();
    path
}

fn by_path(tree: &[TreeNode]) -> BTreeMap<Vec<RegionId>, Totals> {
    tree.iter().map(|node| (path_of(tree, node), node.totals.clone())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn merging_trees_equals_building_one(a in stacks(), b in stacks()) {
        let mut merged = <CallTree>::default();
        [&a, &b, &a].into_iter().for_each(|stacks| merged.add_tree(&tree_of(stacks)));
        let whole = tree_of(&[a.clone(), b, a].concat());
        prop_assert_eq!(merged.len(), by_path(&merged).len());
        prop_assert_eq!(by_path(&merged), by_path(&whole));
    }

    #[test]
    fn a_node_without_a_region_becomes_part_of_its_parent(stacks in stacks()) {
        let (tree, mut merged) = (tree_of(&stacks), <CallTree>::default());
        let is_kept = |node: &TreeNode| node.parent.is_none() || node.region != 0;
        let placed = merged.merge(&tree, |node| is_kept(node).then_some(node.region));
        for (node, index) in tree.iter().zip(placed) {
            let mut expected = path_of(&tree, node);
            let below_root = expected.split_off(1);
            expected.extend(below_root.into_iter().filter(|&region| region != 0));
            prop_assert_eq!(path_of(&merged, &merged[index as usize]), expected);
        }
    }

    #[test]
    fn nodes_and_rows_add_up(stacks in stacks()) {
        let tree = tree_of(&stacks);
        let sums = subtree_sums(&tree, |node| tree[node].totals.measures[0].exclusive);
        prop_assert!(tree.iter().map(|node| node.totals.measures[0].inclusive).eq(sums));
        for Row { region, totals, .. } in flat_rows(&tree, 1) {
            let sum = |counts: &dyn Fn(&[RegionId]) -> bool| -> f64 {
                stacks.iter().filter(|stack| counts(&stack.0)).map(|stack| f64::from(stack.1)).sum()
            };
            prop_assert_eq!(totals.measures[0].inclusive, sum(&|path| path.contains(&region)));
            prop_assert_eq!(totals.measures[0].exclusive, sum(&|path| path.ends_with(&[region])));
        }
    }

    #[test]
    fn a_walk_in_the_order_of_regions_sorts_the_paths(stacks in stacks()) {
        let tree = tree_of(&stacks);
        let mut order: Vec<_> = (0..tree.len()).filter(|&node| tree[node].region != 3).collect();
        order.sort_by_key(|&node| tree[node].region);
        let walked = preorder(&tree, order.into_iter());
        let walked = walked.into_iter().map(|(node, depth)| (path_of(&tree, &tree[node]), depth + 1));
        let listed = by_path(&tree).into_keys().filter(|path| !path.contains(&3));
        prop_assert!(walked.eq(listed.map(|path| (path.clone(), path.len()))));
    }
}

#[test]
fn a_merged_recursive_call_still_points_to_its_ancestor() {
    let mut recursive = tree_of(&[(vec![0, 2, 2], 1)]);
    recursive[2].folds_to = Some(1);
    let mut merged = <CallTree>::default();
    merged.add_tree(&tree_of(&[(vec![0, 1], 1)]));
    merged.add_tree(&recursive);
    assert_eq!(
        Vec::from_iter(merged.iter().map(|node| node.folds_to)),
        [None, None, None, Some(2)]
    );
}

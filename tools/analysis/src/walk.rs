//! Walks over trees that are stored parents first. None recurses, since depth is the user's.

/// Every node with its depth, each before its children, and siblings in the order of `siblings`,
/// which lists all nodes.
pub(crate) fn preorder(
    siblings: impl DoubleEndedIterator<Item = usize> + ExactSizeIterator,
    parent: impl Fn(usize) -> Option<u32>,
) -> Vec<(usize, usize)> {
    let count = siblings.len();
    let (mut first_root, mut first_child, mut next) = (None, vec![None; count], vec![None; count]);
    for node in siblings.rev() {
        let first = parent(node).map_or(&mut first_root, |p| &mut first_child[p as usize]);
        next[node] = first.replace(node);
    }
    let mut order = Vec::with_capacity(count);
    let mut pending: Vec<_> = first_root.map(|root| (root, 0)).into_iter().collect();
    while let Some((node, depth)) = pending.pop() {
        order.push((node, depth));
        pending.extend(next[node].map(|sibling| (sibling, depth)));
        pending.extend(first_child[node].map(|child| (child, depth + 1)));
    }
    order
}

/// For each node, whether no ancestor has its key. Only those add to a key's inclusive value.
pub(crate) fn outermost(
    count: usize,
    parent: impl Fn(usize) -> Option<u32>,
    key: impl Fn(usize) -> usize,
) -> Vec<bool> {
    let mut is_outermost = vec![false; count];
    let mut open = vec![0u32; (0..count).map(&key).max().map_or(0, |last| last + 1)];
    let mut path = Vec::new();
    for (node, depth) in preorder(0..count, parent) {
        path.drain(depth..).for_each(|left: usize| open[left] -= 1);
        is_outermost[node] = open[key(node)] == 0;
        open[key(node)] += 1;
        path.push(key(node));
    }
    is_outermost
}

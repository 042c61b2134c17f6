//! The paths of timers, going on into the frames below them.

use serde::Serialize;
use tau_model::samples::{FrameKind, Samples, Stack};
use tau_model::{CallTree, RegionId, TreeNode, call_tree};

use super::Amount;
use crate::{keep_top, rank_by};

/// A row of the answer: a timer, or a line of a function, along one path.
#[derive(Clone, Debug, Serialize)]
pub struct Node {
    /// The index of the node above it, which comes earlier.
    pub parent: Option<usize>,
    /// `timer`, `native`, `inlined`, `kernel` or `missing`.
    pub kind: &'static str,
    /// The timer's or the function's name.
    pub name: String,
    /// The source file, or empty.
    pub file: String,
    /// The line, or 0.
    pub line: u32,
    /// The timer that it is, or that it is below.
    #[serde(skip)]
    pub timer: RegionId,
    /// For a frame, its executable or library.
    pub module: Option<String>,
    /// The samples in it and below it.
    #[serde(flatten)]
    pub amount: Amount,
    /// The part of the estimate that is in none of its children.
    pub exclusive: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Timer(u32),
    Frame(u32),
}

#[derive(Default)]
struct Sampled {
    amount: Amount,
    exclusive: f64,
}

/// The `top` largest nodes in depth-first order, the larger child first, and how many are left out.
/// The standard library's inlined functions count as the lines that call them.
pub fn tree(samples: &Samples, stacks: &[&Stack], top: Option<usize>) -> (Vec<Node>, usize) {
    let is_shown: Vec<_> = samples.frames.iter().map(|frame| !frame.is_inlined_system()).collect();
    let mut tree = CallTree::<Step, Sampled>::default();
    for stack in stacks {
        let timers = samples.paths[stack.path].iter().copied().map(Step::Timer);
        let frames =
            stack.frames.iter().copied().filter(|&id| is_shown[id as usize]).map(Step::Frame);
        if let Some(last) = tree.add_path(timers.chain(frames), |sums| sums.amount.add(stack)) {
            tree[last as usize].totals.exclusive += stack.estimate;
        }
    }
    // A parent is as large as any child and was made before it, so it is kept if the child is.
    let mut ranked: Vec<_> = (0..tree.len()).collect();
    rank_by(&mut ranked, |&index| tree[index].totals.amount.estimate);
    let omitted = keep_top(&mut ranked, top);
    let (mut rows, mut row_of) = (Vec::<Node>::new(), vec![0; tree.len()]);
    for (index, _) in call_tree::preorder(&tree, ranked.into_iter()) {
        let parent = tree[index].parent.map(|parent| row_of[parent as usize]);
        let above = parent.map_or(0, |parent: usize| rows[parent].timer);
        row_of[index] = rows.len();
        rows.push(row(samples, &tree[index], parent, above));
    }
    (rows, omitted)
}

fn row(
    samples: &Samples,
    node: &TreeNode<Step, Sampled>,
    parent: Option<usize>,
    above: RegionId,
) -> Node {
    let timer = if let Step::Timer(id) = node.region { id } else { above };
    let (kind, name, file, line, module) = match node.region {
        Step::Timer(id) => {
            let timer = samples.run.region(id).clone();
            ("timer", timer.name, timer.file, timer.line, None)
        }
        Step::Frame(id) => {
            let frame = samples.frames[id as usize].clone();
            let kind = match frame.kind {
                FrameKind::Native => "native",
                FrameKind::Inlined => "inlined",
                FrameKind::Kernel => "kernel",
                FrameKind::Missing => "missing",
            };
            (kind, frame.function, frame.file, frame.line, Some(frame.module))
        }
    };
    Node {
        parent,
        kind,
        name,
        file,
        line,
        timer,
        module,
        amount: node.totals.amount,
        exclusive: node.totals.exclusive,
    }
}

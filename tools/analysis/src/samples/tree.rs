//! The paths of timers, going on into the frames below them.

use std::collections::HashMap;

use serde::Serialize;
use tau_model::RegionId;
use tau_model::samples::{FrameKind, Samples, Stack};

use super::Amount;
use crate::{keep_top, rank_by};

/// A timer, or a line of a function, along one path.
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

struct Draft {
    step: Step,
    amount: Amount,
    exclusive: f64,
    children: Vec<usize>,
}

/// The `top` largest nodes in depth-first order, the larger child first, and how many are left out.
/// The standard library's inlined functions count as the lines that call them.
pub fn tree(samples: &Samples, stacks: &[&Stack], top: Option<usize>) -> (Vec<Node>, usize) {
    let is_shown: Vec<_> = samples.frames.iter().map(|frame| !frame.is_inlined_system()).collect();
    let (mut drafts, mut roots, mut known) = (Vec::<Draft>::new(), Vec::new(), HashMap::new());
    for stack in stacks {
        let timers = samples.paths[stack.path].iter().copied().map(Step::Timer);
        let frames =
            stack.frames.iter().copied().filter(|&id| is_shown[id as usize]).map(Step::Frame);
        let mut parent = None::<usize>;
        for step in timers.chain(frames) {
            let index = *known.entry((parent, step)).or_insert_with(|| {
                let index = drafts.len();
                parent.map_or(&mut roots, |parent| &mut drafts[parent].children).push(index);
                drafts.push(Draft {
                    step,
                    amount: Amount::default(),
                    exclusive: 0.0,
                    children: Vec::new(),
                });
                index
            });
            drafts[index].amount.add(stack);
            parent = Some(index);
        }
        parent.into_iter().for_each(|last| drafts[last].exclusive += stack.estimate);
    }
    // A parent is as large as any child and was made before it, so it is kept if the child is.
    let mut ranked: Vec<_> = (0..drafts.len()).collect();
    rank_by(&mut ranked, |&index| drafts[index].amount.estimate);
    let omitted = keep_top(&mut ranked, top);
    let ranks: HashMap<_, _> = ranked.into_iter().zip(0usize..).collect();
    let last_first = |indexes: &[usize], parent| {
        let mut kept: Vec<_> =
            indexes.iter().filter_map(|index| Some((*ranks.get(index)?, *index, parent))).collect();
        kept.sort_unstable_by(|a, b| b.cmp(a));
        kept
    };
    let (mut nodes, mut waiting) = (Vec::<Node>::new(), last_first(&roots, None));
    while let Some((_, index, parent)) = waiting.pop() {
        waiting.extend(last_first(&drafts[index].children, Some(nodes.len())));
        let above = parent.map_or(0, |parent| nodes[parent].timer);
        nodes.push(node(samples, &drafts[index], parent, above));
    }
    (nodes, omitted)
}

fn node(samples: &Samples, draft: &Draft, parent: Option<usize>, above: RegionId) -> Node {
    let timer = if let Step::Timer(id) = draft.step { id } else { above };
    let (kind, name, file, line, module) = match draft.step {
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
        amount: draft.amount,
        exclusive: draft.exclusive,
    }
}

//! One process's threads, with the samples and sites that are to be put into their call trees.

use tau_model::Run;
use tau_model::call_tree::ancestry;
use tau_model::division::Division;

use crate::first_frame::{thread_start, timer_frame};
use crate::frames::Known;
use crate::function::Signature;
use crate::openmp;

/// The threads of one process, or of all the processes in a file that was sampled from outside.
#[derive(Default)]
pub struct Batch {
    /// A thread that never reached a probe has only a root, with the CPU time of its samples.
    pub threads: Vec<Division>,
    /// The numbers of the frames of each stack, outermost first.
    pub stacks: Vec<Vec<u32>>,
    pub samples: Vec<Sample>,
    /// The samples of `INNER_BLOCKING`, whose nodes need not be timed ones.
    pub blocked: Vec<Sample>,
    /// If they were asked for: the times of single samples, each with its index in `samples`.
    pub times: Vec<(u64, usize)>,
    /// For each site that has a stack: its index in its thread, and a sample at the function that made the call.
    pub sites: Vec<(usize, Sample)>,
    /// The CPU time in user and kernel mode, if sampling ended in good order.
    pub cpu_time: Option<[f64; 2]>,
}

/// The samples of one source that found one thread in one timer with one stack.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    /// An index into [`Batch::threads`].
    pub thread: usize,
    /// The innermost timed node of that thread's tree.
    pub node: u32,
    /// An index into the run's sources.
    pub source: usize,
    /// An index into [`Batch::stacks`].
    pub stack: usize,
    /// Where in the stack the thread's own first function is, if the stack reaches up to it.
    pub thread_start: Option<usize>,
    /// Where the function of the innermost timer that has a frame is.
    pub timer_frame: Option<usize>,
    /// Whether the stack reaches its own beginning.
    pub is_whole: bool,
    /// Whether the stack ends before it reaches either frame, or its own beginning.
    pub is_cut_short: bool,
    pub count: u64,
    pub weight: f64,
}

impl Sample {
    /// The first frame that is shown under the timers.
    pub fn first_frame(&self) -> usize {
        self.timer_frame.or(self.thread_start).unwrap_or(0)
    }
}

impl Batch {
    /// A sample without weight at a thread's node, with one of the stacks, whose frames are `frames`.
    pub fn sample_at(
        &self,
        (thread, node): (usize, u32),
        (stack, is_whole): (usize, bool),
        frames: &[&Known],
        signatures: &[Signature],
        run: &Run,
    ) -> Sample {
        let tree = &self.threads[thread].profile().tree;
        let timers = ancestry(tree, &tree[node as usize]).filter(|node| node.parent.is_some());
        let timers = timers.map(|it| (run.region(it.region), &signatures[it.region as usize]));
        let timers = timers.filter(|(timer, _)| !timer.interposed);
        let (thread_start, timer_frame) = (thread_start(frames), timer_frame(frames, timers));
        // A region or a task begins a stack of its own: its callers are those of the thread that launched it.
        let is_in_construct = |_: &usize| {
            ancestry(tree, &tree[node as usize]).any(|it| run.region(it.region).is_construct())
        };
        let (thread_start, timer_frame) = match openmp::body_start(frames).filter(is_in_construct) {
            Some(start) => {
                (Some(start.min(frames.len() - 1)), timer_frame.filter(|&at| at >= start))
            }
            None => (thread_start, timer_frame),
        };
        let is_cut_short = !is_whole && timer_frame.or(thread_start).is_none();
        Sample {
            thread,
            node,
            stack,
            thread_start,
            timer_frame,
            is_whole,
            is_cut_short,
            ..Sample::default()
        }
    }
}

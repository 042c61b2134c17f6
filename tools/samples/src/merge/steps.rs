//! Turns a sample's native frames into the functions that the call tree shows.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use tau_model::division::{Division, UNNAMED_CALLEES, overhead_region};
use tau_model::samples::FrameKind;
use tau_model::{Region, RegionId, Role, Run};

use super::callers::Callers;
use crate::batch::{Batch, Sample};
use crate::binary::is_c_library;
use crate::frames::{Frames, kernel_region};
use crate::function::{Signature, is_in_file, is_in_function, is_inside_runtime, is_stand_in};

/// A function on a sample's stack.
#[derive(Clone)]
pub enum Step {
    /// One with a probe. A symbol may not say which of these instantiations it is.
    Probed(Rc<[RegionId]>),
    /// One without.
    Sampled(RegionId),
}

/// Where some samples were.
pub struct Route {
    /// The functions above the innermost timed call and its own, outermost first.
    pub outer: Vec<Step>,
    /// The same as the tree has them.
    pub callers: Callers,
    /// Those that were running inside it.
    pub inner: Vec<Step>,
    /// Whether functions may be missing at the beginning of `inner`.
    pub is_cut_short: bool,
    /// Whether its frames have names. Those of a stripped or rebuilt binary say less than looks do.
    pub is_usable: bool,
    /// Whether it ends in the profiler's code.
    pub is_overhead: bool,
    pub weight: f64,
    pub count: f64,
}

/// The weight and the number of samples of some routes.
pub fn sums<'a>(routes: impl Iterator<Item = &'a Route>) -> (f64, f64) {
    routes.fold((0.0, 0.0), |(weight, count), route| (weight + route.weight, count + route.count))
}

/// The factor by which the weight of so many samples may be too low: three standard deviations of a Poisson
/// variable, which chance rarely exceeds.
pub fn by_chance(count: f64) -> f64 {
    1.0 + 3.0 / count.max(1.0).sqrt()
}

/// Finds the routes of one process's samples.
pub struct Router<'a> {
    pub(super) frames: &'a mut Frames,
    signatures: &'a [Signature],
    pub(super) run: &'a mut Run,
    /// The process's timers, by the last segment of their function's name.
    by_name: HashMap<&'a str, Vec<RegionId>>,
    /// The timers of async functions. A symbol names the body of one as a closure.
    pub(super) polled: HashSet<RegionId>,
    timers_of_frame: HashMap<u32, Rc<[RegionId]>>,
}

impl<'a> Router<'a> {
    pub fn new(
        threads: &[Division],
        frames: &'a mut Frames,
        signatures: &'a [Signature],
        run: &'a mut Run,
    ) -> Self {
        let (mut by_name, mut known) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
        for row in threads.iter().flat_map(|thread| thread.profile().rows.iter().skip(1)) {
            if known.insert(row.region)
                && run.region(row.region).is_call()
                && !run.region(row.region).interposed
            {
                by_name.entry(&*signatures[row.region as usize].name).or_default().push(row.region);
            }
        }
        let futures = threads.iter().flat_map(|thread| &thread.profile().futures);
        let polled = futures.map(|future| future.region).collect();
        Self { frames, signatures, run, by_name, polled, timers_of_frame: HashMap::new() }
    }

    /// The timers whose functions were on any stack.
    pub fn into_seen_timers(self) -> HashSet<RegionId> {
        self.timers_of_frame.values().flat_map(|timers| timers.iter().copied()).collect()
    }

    /// The timers whose function a frame is in, or is a closure of.
    fn timers_around(&self, id: u32) -> impl Iterator<Item = RegionId> {
        let known = self.frames.get(id);
        let named = self.by_name.get(&*known.signature.name).into_iter().flatten().copied();
        named.filter(move |&timer| {
            let its = &self.signatures[timer as usize];
            is_in_function(&known.frame, &known.signature, self.run.region(timer), its)
        })
    }

    /// The timers whose function a frame is. Of several in one file, as when a trait is implemented
    /// with different arguments, those that begin nearest above the frame's line are meant.
    pub(super) fn timers_of(&mut self, id: u32) -> Rc<[RegionId]> {
        if let Some(timers) = self.timers_of_frame.get(&id) {
            return timers.clone();
        }
        let known = self.frames.get(id);
        let is_own = |timer: &RegionId| match known.signature.closures {
            0 => true,
            1 => self.polled.contains(timer),
            _ => false,
        };
        let mut timers: Vec<_> = self.timers_around(id).filter(is_own).collect();
        let line_above = |&timer: &RegionId| {
            let timer = self.run.region(timer);
            (is_in_file(&known.frame, timer) && timer.line <= known.frame.line)
                .then_some(timer.line)
        };
        let nearest = timers.iter().map(line_above).max().flatten();
        timers.retain(|timer| line_above(timer) == nearest);
        self.timers_of_frame.entry(id).or_insert(timers.into()).clone()
    }

    pub fn route(&mut self, sample: &Sample, batch: &Batch) -> Route {
        let whole = &batch.stacks[sample.stack][..];
        let in_user_mode =
            whole.partition_point(|&id| self.frames.get(id).frame.kind != FrameKind::Kernel);
        let (stack, in_kernel) = whole.split_at(in_user_mode);
        let tree = &batch.threads[sample.thread].profile().tree;
        let node = &tree[sample.node as usize];
        let is_nameless =
            |&id: &u32| self.frames.get(id).is_unnamed() && !self.frames.get(id).is_system;
        let is_construct = self.run.region(node.region).is_construct();
        let is_usable = node.parent.is_none()
            || is_construct
            || sample.timer_frame.is_some()
            || !stack.iter().any(is_nameless)
            || stack.iter().any(|&id| !self.frames.get(id).frame.file.is_empty());
        // The timer of an interposed function stands for the library's code, and is moved under its callers later.
        let is_interposed = self.run.region(node.region).interposed;
        let inside = match is_interposed {
            true if is_construct => {
                let known = Vec::from_iter(stack.iter().map(|&id| self.frames.get(id)));
                crate::openmp::first_inner_frame(
                    &known,
                    self.run.region(node.region),
                    sample.is_cut_short,
                )
            }
            true => stack.len(),
            false => self.first_inner_frame(sample, stack, node.region),
        };
        let inside = inside.min(stack.len());
        let above = stack[..inside].iter().rposition(|&id| is_stand_in(&self.frames.get(id).frame));
        let above = above.filter(|_| is_interposed).unwrap_or(inside);
        // A construct is moved under its callers with all its time.
        let above = if is_construct { 0 } else { above };
        let outer = self.steps(stack, sample.thread_start.unwrap_or(0).min(above)..above);
        let callers = self.callers(sample, &stack[..inside], tree);
        let mut inner = Vec::new();
        let is_overhead = self.is_overhead(stack);
        if is_overhead {
            inner.push(Step::Sampled(self.run.intern_region(overhead_region())));
        } else {
            if sample.is_cut_short && (!is_interposed || is_construct && inside == 0) {
                let missing = self.frames.missing();
                inner.push(Step::Sampled(self.frames.region(missing, self.run)));
            }
            inner.extend(self.steps(stack, inside..stack.len()));
            inner.extend(self.unnamed_callees(stack, inner.last()));
            // The kernel's calls among its own functions are left to `tau samples --tree`.
            if let Some(&innermost) = in_kernel.last() {
                inner.push(Step::Sampled(self.run.intern_region(kernel_region())));
                inner.push(Step::Sampled(self.frames.region(innermost, self.run)));
            }
        }
        let (is_cut_short, weight, count) =
            (sample.is_cut_short, sample.weight, sample.count as f64);
        Route { outer, callers, inner, is_cut_short, is_usable, is_overhead, weight, count }
    }

    /// The step for a stack that ends in code without a name, below a function of the same stripped binary. In the C
    /// library such code is a part of that function, as of `malloc` or `sin`.
    fn unnamed_callees(&mut self, stack: &[u32], last: Option<&Step>) -> Option<Step> {
        let (innermost, &Step::Sampled(caller)) = (self.frames.get(*stack.last()?), last?) else {
            return None;
        };
        let caller = self.run.region(caller);
        if !innermost.is_unnamed()
            || is_c_library(innermost.frame.module.as_ref())
            || caller.line > 0
            || caller.name.starts_with('[')
        {
            return None;
        }
        let [name, function] =
            [&caller.name, &caller.function].map(|it| format!("{it} {UNNAMED_CALLEES}"));
        let region = Region { name, function, ..caller.clone() };
        Some(Step::Sampled(self.run.intern_region(region)))
    }

    /// The first frame that ran inside the innermost timed call, which is of `timer`.
    fn first_inner_frame(&mut self, sample: &Sample, stack: &[u32], timer: RegionId) -> usize {
        // An adapter opens a task or an idle timer just before it calls the code that runs in it.
        if matches!(self.run.region(timer).role, Role::Task | Role::Idle)
            && let Some(adapter) = stack.iter().rposition(|&id| self.frames.get(id).is_profiler)
        {
            return adapter + 1;
        }
        let Some((index, &id)) = sample.timer_frame.and_then(|at| Some((at, stack.get(at)?)))
        else {
            return sample.thread_start.unwrap_or(0);
        };
        // If only a closure of the timer's function was found, that closure gets its own node.
        let is_closure = self.timers_around(id).next().is_some() && self.timers_of(id).is_empty();
        index + usize::from(!is_closure)
    }

    /// Whether the thread was running the profiler's code, or the system's on its behalf.
    fn is_overhead(&self, stack: &[u32]) -> bool {
        let frames = || stack.iter().map(|&id| self.frames.get(id));
        let Some(last) = frames().rposition(|known| known.is_profiler) else { return false };
        let mut below = frames().skip(last + 1);
        let frame = &self.frames.get(stack[last]).frame;
        match is_inside_runtime(frame) {
            _ if is_stand_in(frame) => below.all(|known| known.is_inlined_system()),
            true => below.all(|known| known.is_system),
            // Without debug information, the program's code may have been inlined into this frame.
            false => {
                below.all(|known| known.is_inlined_system())
                    && frames().any(|known| !known.is_system && !known.frame.file.is_empty())
            }
        }
    }

    /// The steps of some of a stack's frames.
    pub(super) fn steps(&mut self, stack: &[u32], range: std::ops::Range<usize>) -> Vec<Step> {
        let mut steps = Vec::new();
        for index in range {
            let (id, known) = (stack[index], self.frames.get(stack[index]));
            if known.is_profiler || known.is_inlined_system() {
                continue;
            }
            let mut callers = stack[..index].iter().rev().map(|&id| self.frames.get(id));
            let caller = callers.find(|it| it.is_profiler || !it.is_inlined_system());
            // Code without a name, such as a PLT entry or a helper of `malloc`, counts as its caller
            // if that is in the same binary.
            if known.is_unnamed() && caller.is_some_and(|it| it.frame.module == known.frame.module)
            {
                continue;
            }
            // The probe of an async function moves its body into a further closure, which it polls.
            let is_polled = |timer| self.polled.contains(&timer);
            if caller.is_some_and(|it| it.is_profiler) && self.timers_around(id).any(is_polled) {
                continue;
            }
            let timers = self.timers_of(id);
            steps.push(match timers.is_empty() {
                true => Step::Sampled(self.frames.region(id, self.run)),
                false => Step::Probed(timers),
            });
        }
        steps
    }
}

//! Names waits from their native stacks: what kind each is, on which static, and in which function.

mod room;
mod table;

use std::collections::{HashMap, HashSet};

use tau_model::runfile::{Ids, ProcessFile};
use tau_model::sites::{FUTEX_WAIT, Purpose, Stacks};
use tau_model::waits::AwaitStats;
use tau_model::{Region, Role, Run, WaitKind, names};

use self::room::Supplier;
use crate::frames::{Known, OWN_GROUP, sampled_region};
use crate::function::is_in_file;
use crate::resolved::{Resolved, Resolver};
use crate::sleeps;
use crate::source_files::as_timers_spell;

/// Names the waits in the traces of a run's processes.
#[derive(Default)]
pub struct WaitNames(Resolver);

impl WaitNames {
    /// Gives each of a process's places of waiting a region of its own, with its caller in [`Run::callers`].
    pub fn rename(&mut self, file: &ProcessFile, ids: &mut Ids, run: &mut Run) {
        if ids
            .calls()
            .map(|it| run.region(it.1))
            .any(|it| it.is_library_wait() || sleeps::is_sleep(it))
            || crate::openmp::is_used(ids, run)
        {
            let stacks = file.stacks();
            rename(&stacks, &self.0.resolve_stacks(&stacks, &ids.path), ids, run, true);
        }
    }
}

/// Makes a process's waits stand for regions that say what they were for, and its statics for their symbols.
pub fn rename(stacks: &Stacks, resolved: &Resolved, ids: &mut Ids, run: &mut Run, by_place: bool) {
    crate::openmp::rename(stacks, resolved, ids, run, by_place);
    sleeps::rename(stacks, resolved, ids, run, by_place);
    let with_frames = stacks.all.iter().zip(&resolved.stacks);
    let relevant = with_frames.filter(|it| it.0.purpose != Purpose::Call);
    let indexes: HashMap<_, _> =
        relevant.map(|(stack, frames)| (stack.place, (stack, &frames.0))).collect();
    let frames_at = |place| {
        let indexes = indexes.get(&place).into_iter().flat_map(|it| it.1);
        indexes.map(|&index| &resolved.frames[index as usize])
    };
    let known_at = |place| Vec::from_iter(frames_at(place).cloned().map(Known::new));
    let wakers_at = |place| {
        let ends = indexes.get(&place).into_iter().flat_map(|it| &it.0.ended_by);
        ends.map(|&(waker, time)| (known_at(waker), time))
    };
    for (local, _, place) in Vec::from_iter(ids.statics()) {
        frames_at(place).for_each(|symbol| ids.rename(local, run.intern_value(&symbol.function)));
    }
    let timer_files: HashSet<_> =
        run.regions.iter().filter(|_| by_place).map(|it| it.file.clone()).collect();
    for (local, recorded, place) in Vec::from_iter(ids.calls()) {
        let mut region = run.region(recorded).clone();
        if !region.is_library_wait() {
            continue;
        }
        let known = known_at(place);
        let known = Vec::from_iter(&known);
        let (name, kind, role) = match (region.name == FUTEX_WAIT, region.role) {
            (true, _) => match table::of_thread(&known) {
                Some(table::SELECT) => table::of_select(wakers_at(place)),
                known => known.unwrap_or((FUTEX_WAIT, WaitKind::Condition, Role::Wait)),
            },
            (_, Role::Wait) => (&*region.name, WaitKind::Lock, Role::Wait),
            (_, Role::Barrier) => (&*region.name, WaitKind::Barrier, Role::Barrier),
            _ if region.name.contains("join") => (&*region.name, WaitKind::Task, Role::Idle),
            (_, role) => (&*region.name, WaitKind::Condition, role),
        };
        let named = |place| Some((indexes.get(&place)?.0, known_at(place)));
        let is_for_signal = (kind, role) == (WaitKind::Condition, Role::Idle)
            && ["Condvar::wait()", "pthread_cond_wait()", "sem_wait()"].contains(&name);
        let supplier = is_for_signal.then(|| room::supplier(&named(place)?, named)).flatten();
        let (name, kind, role) = match supplier {
            Some(Supplier::Room) => (format!("{name} for room"), WaitKind::Channel, Role::Wait),
            Some(Supplier::Workers) => (format!("{name} for workers"), WaitKind::Task, role),
            None => (name.to_owned(), kind, role),
        };
        (region.function, region.name, region.role) = (name.clone(), name, role);
        let caller = known[..up_to_caller(&known)].last().filter(|_| by_place).map(|known| {
            let frame = &known.frame;
            let file = as_timers_spell(&frame.file, &timer_files);
            (region.file, region.line) = (file.to_owned(), frame.line);
            if frame.line == 0 {
                region.name = format!("{} in {}", region.name, frame.function);
            }
            run.intern_region(Region {
                function: names::without_arguments(&frame.function).into_owned(),
                file: file.to_owned(),
                line: frame.line,
                ..sampled_region(&frame.function, OWN_GROUP)
            })
        });
        let id = run.intern_region(region);
        run.callers.extend(caller.map(|caller| (id, caller)));
        ids.rename(local, id);
        ids.set_wait_kind(id, kind);
    }
}

/// How many frames, from the outermost, lead to the function that waits or releases. That is the program's
/// innermost, or else the innermost of a library that is not the language's own. It is 0 for a pool's worker.
pub fn up_to_caller(stack: &[&Known]) -> usize {
    const OF_LANGUAGES: [&str; 5] = ["libc.so", "libpthread", "libstdc++", "libc++", "libstd-"];
    let is_own = |it: &&Known| !table::is_library(it) && it.frame.function != "_start";
    let is_of_other_library = |it: &&Known| {
        let module = it.frame.module.rsplit('/').next().unwrap_or_default();
        module.contains(".so")
            && !it.is_profiler
            && !OF_LANGUAGES.iter().any(|it| module.starts_with(it))
    };
    let named = stack.iter().rposition(|it| is_own(it) && !it.is_unnamed());
    let found = named.or_else(|| stack.iter().rposition(is_own));
    found.or_else(|| stack.iter().rposition(is_of_other_library)).map_or(0, |it| it + 1)
}

/// Fills in the line of an `await` and what it is for, from the stack that took the waker.
pub fn name_await(stats: &mut AwaitStats, stack: &[&Known], run: &Run) {
    let in_file = stack.iter().rfind(|it| is_in_file(&it.frame, run.region(stats.region)));
    let own = in_file.or(stack[..up_to_caller(stack)].last());
    stats.frame = own.map(|known| known.frame.clone());
    if let Some((name, _, role)) = table::of_task(stack) {
        (stats.awaited, stats.is_contention) = (name, role == Role::Wait);
    }
}

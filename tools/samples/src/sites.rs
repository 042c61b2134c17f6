//! Names the native frames of the places from which a process called system libraries.

use std::collections::HashMap;
use std::sync::Arc;

use tau_model::Run;
use tau_model::sites::{Purpose, Stacks};

use crate::batch::Batch;
use crate::frames::{Frames, Known};
use crate::function::Signature;
use crate::resolved::Resolved;
use crate::waits;

/// Gives each site its frames, and adds a sample for it to the batch.
pub fn name(
    batch: &mut Batch,
    stacks: &Stacks,
    resolved: &Resolved,
    (frames, signatures): (&mut Frames, &[Signature]),
    run: &Run,
) {
    let ids: Vec<_> = resolved.frames.iter().map(|frame| frames.number(frame)).collect();
    let shared: Vec<_> = ids.iter().map(|&id| Arc::new(frames.get(id).frame.clone())).collect();
    let mut by_place = HashMap::new();
    for (stack, (indexes, is_whole)) in stacks.all.iter().zip(&resolved.stacks) {
        let known = Vec::from_iter(indexes.iter().map(|&index| frames.get(ids[index as usize])));
        let of_program =
            known.iter().zip(indexes).take(up_to_library(&known)).filter(|it| !it.0.is_profiler);
        let all: Arc<[_]> = of_program.map(|(_, &index)| shared[index as usize].clone()).collect();
        let callers = match stack.purpose {
            Purpose::Call => up_to_calling_function(&known),
            _ => waits::up_to_caller(&known[..up_to_library(&known)]),
        };
        by_place.insert(stack.place, (all, batch.stacks.len(), *is_whole));
        batch.stacks.push(indexes[..callers].iter().map(|&index| ids[index as usize]).collect());
    }
    let places = stacks.all.iter().map(|stack| stack.place);
    let indexes: HashMap<_, _> = places.zip(resolved.stacks.iter().map(|it| &it.0)).collect();
    for stats in batch.threads.iter_mut().flat_map(|thread| thread.awaits_mut()) {
        let indexes = indexes.get(&stats.stack).into_iter().copied().flatten();
        let known = Vec::from_iter(indexes.map(|&index| frames.get(ids[index as usize])));
        waits::name_await(stats, &known, run);
    }
    for thread in 0..batch.threads.len() {
        for index in 0..batch.threads[thread].profile().sites.len() {
            let site = &mut batch.threads[thread].sites_mut()[index];
            let Some((all, stack, is_whole)) = by_place.get(&site.stack) else { continue };
            site.frames = all.clone();
            let (node, known) = (
                site.caller,
                Vec::from_iter(batch.stacks[*stack].iter().map(|&id| frames.get(id))),
            );
            if !known.is_empty() {
                let sample =
                    batch.sample_at((thread, node), (*stack, *is_whole), &known, signatures, run);
                batch.sites.push((index, sample));
            }
        }
    }
}

/// How many of a call's frames, from the outermost, lead to the function that has made it.
pub fn up_to_calling_function(stack: &[&Known]) -> usize {
    up_to_caller(&stack[..up_to_library(stack)])
}

/// How many frames, from the outermost, come before the runtime's stand-in and what that has called.
fn up_to_library(stack: &[&Known]) -> usize {
    let own = stack
        .iter()
        .rposition(|known| !known.is_system && !known.is_profiler)
        .map_or(0, |it| it + 1);
    // Fortran's bindings of MPI come before the wrappers, but are part of the call.
    let is_in_mpi = |known: &Known| {
        known.frame.module.rsplit('/').next().is_some_and(|file| file.starts_with("libmpi"))
    };
    own + stack[own..].iter().take_while(|known| !known.is_profiler && !is_in_mpi(known)).count()
}

/// How many frames lead to the function that counts as the caller. That is the innermost which is not of a
/// system library, since a row for `Vec::push` or `fwrite` would help nobody.
fn up_to_caller(stack: &[&Known]) -> usize {
    // The compiler makes functions such as `__rust_alloc`. All that they call is the allocator.
    let is_allocator = |known: &&Known| {
        let name = known.signature.name.strip_prefix("__rust_");
        name.is_some_and(|name| name.starts_with("alloc") || name == "realloc")
    };
    // A stripped program has no names, but its libraries may.
    let is_own = |known: &&Known| !known.is_system && !known.is_profiler && !known.is_unnamed();
    let is_start = |known: &Known| known.frame.function == "_start";
    let outside = stack.iter().position(is_allocator);
    let stack = &stack[..outside.unwrap_or(stack.len())];
    let own = stack.iter().rposition(|known| is_own(known) && !is_start(known));
    // Failing that, the inner workings of glibc's streams are still no caller.
    let in_stream = || stack.iter().position(|known| known.frame.function.starts_with("_IO_"));
    own.map(|it| it + 1).or_else(in_stream).unwrap_or(stack.len())
}

//! Names OpenMP's constructs after their functions and lines, and finds them in native stacks.

use std::collections::HashMap;

use tau_model::openmp::{self, OUTLINED};
use tau_model::runfile::Ids;
use tau_model::samples::{Frame, FrameKind, file::Code};
use tau_model::sites::{Module, Stacks};
use tau_model::{Count, Paradigm, Region, Role, Run, names};

use crate::frames::{Known, OWN_GROUP, sampled_region};
use crate::function::{is_profiler, is_profiler_library};
use crate::outlined;
use crate::resolved::Resolved;

/// Whether a process has recorded any OpenMP.
pub fn is_used(ids: &Ids, run: &Run) -> bool {
    ids.calls().any(|(_, region, _)| run.region(region).paradigm == Paradigm::OpenMp)
}

/// Gives each of a process's constructs a region of its own. With `by_place`, the functions that wait get into
/// [`Run::callers`] too.
pub fn rename(stacks: &Stacks, resolved: &Resolved, ids: &mut Ids, run: &mut Run, by_place: bool) {
    let all: HashMap<_, _> =
        stacks.all.iter().zip(&resolved.stacks).map(|it| (it.0.place, (it.0, &it.1.0))).collect();
    let frames_at = |place: u32| {
        let indexes = all.get(&place).into_iter().flat_map(|it| it.1);
        indexes.map(|&index| &resolved.frames[index as usize])
    };
    let offset_at = |place: u32| Some(all.get(&place)?.0.returns.first()?.offset.wrapping_sub(1));
    let call_in = |place: u32| {
        let mut returns = all.get(&place)?.0.returns.iter();
        let is_ours = |module: &Module| is_profiler_library(&String::from_utf8_lossy(&module.path));
        let module_of = |code: &Code| stacks.modules.get(code.module.checked_sub(1)? as usize);
        Some(returns.find(|code| !module_of(code).is_some_and(is_ours))?.offset)
    };
    for (local, recorded, place) in Vec::from_iter(ids.calls()) {
        let region = run.region(recorded);
        if region.paradigm != Paradigm::OpenMp {
            continue;
        }
        let is_caller =
            |it: &&Frame| !(is_profiler(it) || it.kind == FrameKind::Inlined && it.is_system());
        let (body, caller) = (ids.body(local), frames_at(place).rfind(is_caller));
        let renamed = match (region.is_construct(), frames_at(body).next().or(caller)) {
            (true, Some(frame)) => {
                let name = name_of(
                    frame,
                    &region.name,
                    body != 0,
                    offset_at(body).or_else(|| call_in(place)),
                );
                let in_name = openmp::split(&name, &region.name).and_then(|it| it.1.parse().ok());
                let (file, line) = (frame.file.clone(), in_name.unwrap_or(frame.line));
                let renamed = Region { function: name.clone(), name, file, line, ..region.clone() };
                let is_partly_counted = region.count == Count::AtLeast;
                let id = run.intern_region(renamed);
                if is_partly_counted {
                    run.region_mut(id).count = Count::AtLeast;
                }
                id
            }
            (false, Some(frame)) if by_place && region.role != Role::Idle && !frame.is_system() => {
                let (file, line) = (frame.file.clone(), frame.line);
                let name = match line {
                    0 => format!("{} in {}", region.name, frame.function),
                    _ => region.name.clone(),
                };
                let id =
                    run.intern_region(Region { name, file: file.clone(), line, ..region.clone() });
                let function =
                    openmp::split(&frame.function, OUTLINED).map_or(&*frame.function, |it| it.0);
                let caller = Region {
                    function: names::without_arguments(function).into_owned(),
                    file,
                    line,
                    ..sampled_region(function, OWN_GROUP)
                };
                let caller = run.intern_region(caller);
                run.callers.insert(id, caller);
                id
            }
            _ => continue,
        };
        ids.rename(local, renamed);
    }
}

/// The name of a construct of this kind at a frame, which is its outlined function's if it `has_body`. `offset` is that
/// of the frame's code.
fn name_of(frame: &Frame, kind: &str, has_body: bool, offset: Option<u64>) -> String {
    let place = match (openmp::split(&frame.function, OUTLINED).filter(|_| has_body), frame.line) {
        (Some((_, place)), _) => place.to_owned(),
        (None, 0) => format!("{:#x}", offset.unwrap_or(0)),
        (None, line) => line.to_string(),
    };
    openmp::name(&function_of(frame), kind, place)
}

/// The function in whose source a frame is, without its parameters.
fn function_of(frame: &Frame) -> String {
    openmp::split(&frame.function, OUTLINED)
        .map_or_else(|| outlined::short_name(&frame.function), |it| it.0.to_owned())
}

/// The first frame inside the innermost region or task on a stack, which comes outermost first.
pub fn body_start(stack: &[&Known]) -> Option<usize> {
    let runs_body = |known: &&Known| {
        let name = known.frame.function.strip_prefix("tau::on::interpose::openmp::");
        name.is_some_and(|name| name.starts_with("gcc::run_") || name.starts_with("llvm::run_"))
    };
    let last = stack.iter().rposition(runs_body)?;
    let is_ours = |known: &&&Known| known.is_profiler || known.is_inlined_system();
    Some(last + stack[last..].iter().take_while(is_ours).count())
}

/// The first frame that ran inside `construct`, which is the innermost timer, and is not the construct's own.
pub fn first_inner_frame(stack: &[&Known], construct: &Region, is_cut_short: bool) -> usize {
    let start = body_start(stack);
    let has_body = [openmp::PARALLEL, openmp::TASK].iter().any(|it| construct.is_construct_of(it));
    let owner = construct.name.rsplit_once(" [").map_or("", |it| it.0);
    let from = start.unwrap_or(0);
    let is_owner = |known: &&Known| !has_body && function_of(&known.frame) == owner;
    if let Some(at) = stack[from..].iter().position(is_owner) {
        return from + at + 1;
    }
    let is_outlined = |known: &&Known| openmp::split(&known.frame.function, OUTLINED).is_some();
    let Some(start) = start else {
        if is_cut_short {
            return stack.iter().rposition(is_outlined).map_or(0, |at| at + 1);
        }
        // The master is starting its team.
        let stand_in = stack.iter().rposition(|known| known.is_profiler);
        return stand_in.map_or(stack.len(), |at| at + 1);
    };
    let is_body =
        |known: &&&Known| is_outlined(known) || known.is_unnamed() && owner == known.frame.function;
    start + stack[start..].iter().take_while(is_body).count()
}

//! Names the sleeps that were timed after the functions that slept.

use tau_model::division::BLOCKED;
use tau_model::runfile::Ids;
use tau_model::sites::{SLEEP, Stacks};
use tau_model::{Count, Region, Run};

use crate::frames::Known;
use crate::resolved::Resolved;
use crate::sites::up_to_calling_function;

/// Whether a region is one that the runtime has recorded sleeps under.
pub fn is_sleep(region: &Region) -> bool {
    region.interposed && region.name == SLEEP
}

/// Makes each look as the blocked time of a function with a timer does. In a trace that is the function's own.
pub fn rename(stacks: &Stacks, resolved: &Resolved, ids: &mut Ids, run: &mut Run, in_trace: bool) {
    for (local, recorded, place) in
        Vec::from_iter(ids.calls().filter(|it| is_sleep(run.region(it.1))))
    {
        let stack = stacks.all.iter().zip(&resolved.stacks).find(|it| it.0.place == place);
        let frames =
            stack.into_iter().flat_map(|it| &it.1.0).map(|&it| &resolved.frames[it as usize]);
        let known = Vec::from_iter(frames.cloned().map(Known::new));
        if let Some(Known { frame, .. }) =
            known[..up_to_calling_function(&Vec::from_iter(&known))].last()
        {
            let name = format!("{} {BLOCKED}", frame.function);
            let function = if in_trace { &frame.function } else { &name }.clone();
            let (file, line) = (frame.file.clone(), frame.line);
            let recorded = run.region(recorded).clone();
            // The number of sleeps is not that of the function's calls.
            let count = if in_trace { recorded.count } else { Count::Unknown };
            let region = Region { name, function, file, line, count, ..recorded };
            ids.rename(local, run.intern_region(region));
        }
    }
}

//! The timers of functions that a compiler has put hooks into. The hooks themselves are in `tau-c`.

use tau_model::runfile::layout::kind;

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
use super::inline;
use super::{named, overhead};
use crate::definition::Definition;
use crate::on::recording::{local, thread};
use crate::on::storage::region::{self, CALIBRATION, Region};
use crate::on::storage::state;

/// Returns the function's timer. `is_partly_counted` says that some of its calls have no hooks.
pub fn define(
    definition: &Definition,
    automatic: bool,
    is_partly_counted: bool,
) -> Option<&'static Region> {
    let Definition { kind, name, function, file, line, .. } = *definition;
    thread::define(|process| {
        let timer = region::find_bounded(&name, kind, file, line).map_or_else(
            |name| {
                let site = named::add_site(definition, process)?;
                site.automatic.set(automatic);
                region::intern(process, name, &function, site)
            },
            Some,
        )?;
        if is_partly_counted {
            process.define(kind::PARTLY_COUNTED, [timer.id.into(), 1], &[])?;
        }
        Some(timer)
    })?
}

/// Measures the hooks if that can be done now, and returns whether it could. `calls` makes that many
/// calls of a timer through them.
pub fn measure(automatic: bool, calls: impl Fn(&'static Region, u64)) -> bool {
    let can = state::is_recording() && local::may_lock() && !local::is_inside();
    if can {
        overhead::record_for_adapter(automatic, |count| calls(&CALIBRATION, count));
    }
    can
}

/// The addresses of this thread's pointer to its cursor and of the fork page, for hooks that count
/// calls by themselves and were built for this layout.
pub fn inline_counting(_layout: &[u64]) -> Option<[usize; 2]> {
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    if _layout == inline::LAYOUT {
        let page = std::ptr::from_ref(&crate::on::system::fork_page::PAGE).expose_provenance();
        return Some([local::cursor_address(), page]);
    }
    None
}

/// Ends a call that such a hook has counted. `before` is what the cursor held until then.
pub fn end_inline(_before: usize) {
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    inline::exit(_before as isize);
}

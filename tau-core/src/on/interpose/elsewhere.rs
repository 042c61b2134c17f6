//! Stands in for `interpose` on systems where the program's calls cannot be redirected.

use tau_model::runfile::layout::flag;

pub fn choose(_groups: &str, allocator_is_wrapped: bool) -> u64 {
    if allocator_is_wrapped { flag::HEAP } else { 0 }
}

pub fn install(_watched: u64, _selected: &str) {}

pub fn end_last_barriers() {}

pub fn records_openmp() -> bool {
    false
}

pub fn note_unseen_io() {}

pub fn at_exit() {}

pub fn after_fork() {}

pub fn may_jump_from_handlers() -> bool {
    false
}

pub fn watch_unloading() {}

pub fn watch_jumps(_before_jump: fn(usize)) {}

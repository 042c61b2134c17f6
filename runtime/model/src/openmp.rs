//! The names of OpenMP's constructs.
//!
//! The runtime records every construct of one kind under one name. Readers rename it after its function and line.

use crate::{Paradigm, Region, Role};

/// A parallel region.
pub const PARALLEL: &str = "[parallel]";
/// An explicit task.
pub const TASK: &str = "[omp task]";
/// One thread's part of a loop that the runtime shares out.
pub const LOOP: &str = "[loop]";
/// One thread's part of some sections.
pub const SECTIONS: &str = "[sections]";
/// The inside of a critical section.
pub const CRITICAL: &str = "[critical]";
/// The inside of an ordered section.
pub const ORDERED: &str = "[ordered]";
/// An outlined function in a native stack, which may be any of the first two.
pub const OUTLINED: &str = "[omp]";

/// The name of a construct of this kind in a function, such as `solve [parallel:12]`.
pub fn name(function: &str, kind: &str, place: impl std::fmt::Display) -> String {
    format!("{function} {}:{place}]", kind.trim_end_matches(']'))
}

/// The function and the place in such a name, if it is of this kind.
pub fn split<'a>(name: &'a str, kind: &str) -> Option<(&'a str, &'a str)> {
    let (start, place) = name.strip_suffix(']')?.rsplit_once(':')?;
    Some((start.strip_suffix(kind.trim_end_matches(']'))?.strip_suffix(' ')?, place))
}

impl Region {
    /// Whether it times the program's own code inside an OpenMP construct.
    pub fn is_construct(&self) -> bool {
        self.interposed
            && self.paradigm == Paradigm::OpenMp
            && matches!(self.role, Role::Work | Role::Task)
    }

    /// Whether it is a construct of this kind.
    pub fn is_construct_of(&self, kind: &str) -> bool {
        self.is_construct() && (self.name == kind || split(&self.name, kind).is_some())
    }
}

/// If a symbol is of an outlined function: the symbol of the function that it was written in, which is empty if
/// the compiler does not say.
pub fn parent_in(symbol: &str) -> Option<&str> {
    const MARKS: [&str; 4] = ["._omp_fn.", ".omp_outlined", ".omp_task_entry", "..omp_par"];
    MARKS.iter().find_map(|mark| Some(symbol.split_once(mark)?.0))
}

//! Between the model's names and those in definition files, which are spelled as in profiles.

use tau_model::{Region, text};

use super::Definition;

/// The timer that a definition names. Only our own files have escapes.
pub(super) fn region(Definition { name, group, .. }: &Definition, ours: bool) -> Region {
    // A space and a type, which is often empty, follow each name.
    let name = name.strip_suffix(' ').unwrap_or(name);
    if ours { text::own_region_of(name, group) } else { text::region_of(name, group) }
}

/// The user event or metric that a definition names.
pub(super) fn event(definition: &Definition, ours: bool) -> String {
    if ours { text::unescape(&definition.name) } else { definition.name.clone() }
}

pub(super) fn timer(region: &Region) -> String {
    format!("{} ", text::TimerName(region))
}

/// A timer's primary group, as one word.
pub(super) fn group(region: &Region) -> String {
    let name = text::GroupName(region.groups.first()).to_string().replace(char::is_whitespace, "_");
    // That word marks the tracer's own records.
    if name == "TRACER" || name.is_empty() { format!("TAU_{name}") } else { name }
}

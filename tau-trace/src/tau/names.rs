//! Between the model's names and those in definition files.

use tau_model::{Region, groups};

use super::Definition;

/// The timer that a definition names. TAU puts a space and a type, often empty, after each name.
pub(super) fn region(definition: &Definition, _ours: bool) -> Region {
    let name = definition.name.trim_end();
    let groups = groups::split(&definition.group).map(|g| groups::canonical(g).to_owned());
    Region { groups: groups.collect(), ..Region::named(name) }
}

/// The user event or metric that a definition names.
pub(super) fn event(definition: &Definition, _ours: bool) -> String {
    definition.name.clone()
}

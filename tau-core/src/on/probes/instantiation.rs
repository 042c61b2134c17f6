//! Finds the region of one instantiation of a call site.

use tau_system::Fnv;

use super::site::{Describe, Description};
use crate::definition::Kind;
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::storage::region::{Function, Name, Region, intern};
use crate::on::system::table::{Key, Table};

/// Regions by the address of a `Describe` function, and also by a hash of what that returns. Only
/// the holder of the process's lock writes to it.
static REGIONS: Table<Region> = Table::new();

#[inline]
pub fn region_of(describe: Describe) -> Option<&'static Region> {
    let key = Key::new(describe as usize as u64);
    REGIONS.get(key).or_else(|| define(key, describe()))
}

#[cold]
fn define(key: Key, description: Description) -> Option<&'static Region> {
    let Description { site, closure, compute_name } = description;
    let _ignore =
        if compute_name.is_some() { IgnoreProbes::begin() } else { IgnoreProbes::as_missed() };
    // One instantiation can have a copy in each crate that uses it. Its name is computed only once.
    let instantiation = Key::new(Fnv::of(format_args!("{site:p}{closure}")));
    let computed = compute_name.filter(|_| REGIONS.get(instantiation).is_none()).map(|compute| {
        let mut name = String::new();
        let _ = compute(&mut name);
        name
    });
    let info = &site.info;
    let closure = if info.kind == Kind::Value { "" } else { closure };
    let (name, function) =
        (Name { given: info.name, closure }, Function { given: info.name, closure });
    local::with_process(|process| {
        let region = match (REGIONS.get(instantiation), &computed) {
            (Some(region), _) => region,
            (None, Some(name)) => intern(process, name, &function, info)?,
            (None, None) => intern(process, &name, &function, info)?,
        };
        // A site that is not generic has no other region, so it can be switched off altogether.
        if region.excluded && region.name == region.function {
            info.excluded.set(true);
            site.set(None);
        }
        for key in [key, instantiation].into_iter().filter(|&key| REGIONS.get(key).is_none()) {
            REGIONS.insert(key, region, &mut process.arena)?;
        }
        Some(region)
    })?
}

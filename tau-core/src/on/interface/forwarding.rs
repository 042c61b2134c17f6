//! The hot path of a copy of the runtime that forwards its calls to the primary.
//!
//! Such a copy never records. It has call sites and regions of its own, and defines each region in
//! the primary when it is first used. The tokens that its calls return are the primary's.

use super::abi::{Handle, RawDefinition};
use super::table;
use crate::definition::Definition;
use crate::on::probes::mode::{self, Mode};
use crate::on::probes::{early, instantiation, selection};
use crate::on::storage::region::{Region, SiteInfo, Token};
use crate::on::system::settings;

static FORWARDING: Mode = Mode {
    enter: |_, describe| instantiation::region_of(describe).map_or(0, begin),
    start: begin,
    exit: |_, token| early::take_token(token).into_iter().for_each(table::end),
    // Their callers fall back to the table.
    resume: |_, _| None,
    suspend: |_, _| None,
    pause: |_, _| None,
};

/// Makes this copy forward its calls, and take its selection from the primary.
pub fn join() {
    // Reading the settings allocates, so it cannot be left until a site is decided on under the lock.
    settings::get();
    mode::install(&FORWARDING);
    selection::FOLLOWS_PRIMARY.set(true);
    table::join();
}

/// The primary's region for one of this copy's.
#[inline]
pub fn handle_of(region: &'static Region) -> Handle {
    if table::is_primary() {
        return Some(region);
    }
    region.in_primary.get().or_else(|| define_in_primary(region))
}

#[cold]
fn define_in_primary(region: &Region) -> Handle {
    let Region { name, function, .. } = *region;
    let SiteInfo { kind, groups, file, line, paradigm, role, .. } = *region.site;
    let definition = Definition { kind, name, function, groups, file, line, paradigm, role };
    region.in_primary.set(table::define(&RawDefinition::new(&definition)));
    region.in_primary.get()
}

#[inline]
fn begin(region: &'static Region) -> Token {
    table::begin(handle_of(region), region.site.automatic.get(), region.site.polled.get())
}

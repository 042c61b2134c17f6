//! Decides which sites are selected: once for each site, and again when the selection changes.
//!
//! Everything here runs under the process's lock.

use tau_model::groups;
use tau_system::Fnv;

use super::mode::mode;
use super::site::{Describe, Site};
use super::slow;
use crate::definition::Kind;
use crate::on::storage::process::Process;
use crate::on::storage::region::SiteInfo;
use crate::on::storage::state;
use crate::on::system::cell::{Flag, Link};
use crate::on::system::settings::{self, ALL_GROUPS};
use crate::on::system::table::{Key, Table};

/// The head of the list of the sites that have been reached.
static LATEST: Link<Site> = Link::none();

/// Whether this copy of the runtime forwards its calls, and so takes its selection from another.
pub static FOLLOWS_PRIMARY: Flag = Flag::new();

/// The sites that have been reached, latest first.
pub fn sites() -> impl Iterator<Item = &'static Site> + Clone {
    std::iter::successors(LATEST.get(), |site| site.next.get())
}

/// Decides on a site and adds it to the list, unless that has been done.
pub fn register(site: &'static Site, process: &Process) {
    if !site.enter.is_decided() {
        site.next.set(LATEST.get());
        LATEST.set(Some(site));
        update(site, process);
        site.enter.mark_decided();
    }
}

/// Selects `groups`, or nothing. Returns whether that is a change.
pub fn select(groups: Option<&str>, process: &mut Process) -> bool {
    if process.selected_groups == groups {
        return false;
    }
    process.has_unseen_starts |= process.selected_groups.is_some() && groups.is_some();
    process.selected_groups = groups.and_then(|groups| keep(groups, process));
    update_all(process);
    true
}

/// Returns a copy of a list of groups that is never freed. A program may switch between a few lists
/// for ever, so each is copied only once.
fn keep(groups: &str, process: &mut Process) -> Option<&'static str> {
    static LISTS: Table<&'static str> = Table::new();
    let key = Key::new(Fnv::of(groups));
    LISTS.get(key).copied().or_else(|| {
        let arena = &mut process.arena;
        let copy = arena.text(groups)?;
        LISTS.insert(key, arena.keep(copy)?, arena).map(|()| copy)
    })
}

/// Applies the present selection and mode to every site.
pub fn update_all(process: &Process) {
    sites().for_each(|site| update(site, process));
}

pub(super) fn update(site: &Site, process: &Process) {
    let info = &site.info;
    let is_selected =
        process.selected_groups.is_some_and(|list| selects(list, info) && allowed(info));
    // A copy that forwards its calls is never recording. It leaves the numbering to the primary.
    let is_numbered = info.kind == Kind::NumberedPhase && state::is_recording();
    let enter = if is_numbered { slow::enter_numbered::<Describe> } else { mode().enter };
    site.set(is_selected.then_some(enter));
}

/// Whether a list of groups takes in the site. A site that has no group is in every selection.
fn selects(list: &str, site: &SiteInfo) -> bool {
    let mut wanted = groups::split(list).chain([groups::DEFAULT]);
    wanted.any(|name| {
        name.eq_ignore_ascii_case(ALL_GROUPS)
            || groups::split(site.groups).any(|group| groups::same(group, name))
    })
}

/// Whether the site is neither too hot nor excluded by a selection file.
fn allowed(site: &SiteInfo) -> bool {
    let lists = settings::get().select_file.as_ref();
    let lists = lists.filter(|_| site.kind != Kind::Value && !site.file.is_empty());
    !site.excluded.get()
        && !site.too_hot.get()
        && lists.is_none_or(|lists| lists.allows_file(site.file))
}

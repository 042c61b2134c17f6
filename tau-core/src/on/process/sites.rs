//! Decides which sites are selected, once for each site and again when the selection changes.

use tau_model::groups;

use super::settings;
use crate::on::base::memory::Arena;
use crate::on::probe::mode::mode;
use crate::on::probe::site::{Kind, Site};
use crate::on::probe::slow;

/// The group that stands for all groups.
pub const ALL: &str = "all";

pub struct Sites {
    /// The sites that have been reached, latest first.
    latest: Option<&'static Site>,
    /// The selected groups, or `None` while nothing is recorded.
    pub selected: Option<&'static str>,
    /// Whether the selection has changed since recording began.
    pub reselected: bool,
}

impl Sites {
    pub const fn new() -> Self {
        Self { latest: None, selected: None, reselected: false }
    }

    pub fn all(&self) -> impl Iterator<Item = &'static Site> + Clone + use<> {
        std::iter::successors(self.latest, |site| site.next.get())
    }

    pub fn introduce(&mut self, site: &'static Site) {
        if !site.enter.is_settled() {
            site.next.set(self.latest.replace(site));
            self.arm(site);
            site.enter.settle();
        }
    }

    /// Changes the selection, and returns it unless it was the same already.
    pub fn select(&mut self, groups: &str, arena: &mut Arena) -> Option<&'static str> {
        if self.selected == Some(groups) || !super::is_recording() {
            return None;
        }
        self.reselected = self.selected.replace(arena.text(groups)?).is_some();
        self.arm_all();
        self.selected
    }

    pub fn deselect(&mut self) {
        self.selected = None;
        self.arm_all();
    }

    pub fn arm_all(&self) {
        self.all().for_each(|site| self.arm(site));
    }

    pub fn arm(&self, site: &Site) {
        let selected =
            self.selected.is_some_and(|list| selects(list, site.groups) && allowed(site));
        let is_numbered = site.kind == Kind::NumberedPhase && super::is_recording();
        let enter = if is_numbered { slow::enter_numbered } else { mode().enter };
        site.was_selected.set(site.was_selected.get() || selected);
        site.enter.set(selected.then_some(enter));
    }
}

fn selects(list: &str, site_groups: &str) -> bool {
    let wanted = groups::split(list).chain([groups::DEFAULT]);
    { wanted }.any(|name| {
        name.eq_ignore_ascii_case(ALL) || groups::split(site_groups).any(|g| groups::same(g, name))
    })
}

fn allowed(site: &Site) -> bool {
    let lists = settings::get().select_file.as_ref();
    let lists = lists.filter(|_| site.kind != Kind::Value && !site.file.is_empty());
    !site.excluded.get() && lists.is_none_or(|lists| lists.allows_file(site.file))
}

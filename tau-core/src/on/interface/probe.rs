//! One instantiation of a call site, as the macros hold it.

use tau_model::{EventKind, Message};

use super::abi::RawEvent;
use super::{entry, forwarding, table};
use crate::definition::{Kind, Paradigm, Role};
use crate::on::probes::compact::CompactScope;
use crate::on::probes::early::{self, Call};
use crate::on::probes::site::{Describe, Site};
use crate::on::probes::{InlineScope, instantiation, named, overhead, selection};
use crate::on::recording::local::{self, Local};
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::storage::region::{Region, SiteInfo, Token};
use crate::on::storage::state;
use crate::on::system::cell::Flag;

/// A call site in the program. An empty `name` stands for the name of the enclosing function.
pub const fn site(
    kind: Kind,
    groups: &'static str,
    name: &'static str,
    file: &'static str,
    line: u32,
) -> Site {
    Site::new(SiteInfo { file, line, ..SiteInfo::new(kind, groups, name) }, first_call)
}

/// A call site that `cargo tau` has put in.
pub const fn automatic_site(
    groups: &'static str,
    name: &'static str,
    file: &'static str,
    line: u32,
) -> Site {
    Site::new(automatic(groups, name, file, line), first_call)
}

/// The same for a [`CompactScope`].
pub const fn compact_site(
    groups: &'static str,
    name: &'static str,
    file: &'static str,
    line: u32,
) -> Site {
    Site::new(automatic(groups, name, file, line), |local, describe| {
        if decide(describe().site) && table::is_primary() {
            overhead::record_for_compact_probes();
        }
        first_call(local, describe)
    })
}

const fn automatic(
    groups: &'static str,
    name: &'static str,
    file: &'static str,
    line: u32,
) -> SiteInfo {
    let info = SiteInfo { file, line, ..SiteInfo::new(Kind::Timer, groups, name) };
    SiteInfo { automatic: Flag::on(), may_switch_off: true, ..info }
}

/// A call site in an adapter. It has a meaning, and no place in the source.
pub const fn adapter_site(
    kind: Kind,
    groups: &'static str,
    name: &'static str,
    (paradigm, role): (Paradigm, Role),
) -> Site {
    Site::new(SiteInfo { paradigm, role, ..SiteInfo::new(kind, groups, name) }, first_call)
}

/// Whether the site's groups are selected and a recording is under way.
#[inline(always)]
pub(super) fn is_selected(site: &'static Site) -> bool {
    site.enter.is_on(|| decide(site))
}

/// Starts the runtime if needed, decides on a site, and returns whether it is selected.
#[cold]
fn decide(site: &'static Site) -> bool {
    if local::is_inside() {
        return false;
    }
    entry::ensure_started();
    thread::define(|process| selection::register(site, process));
    if !table::is_primary() {
        table::site_reached(site.info.groups.into(), site.info.times_calls());
    }
    site.enter.get().is_some()
}

/// What a site calls until it has been decided on.
fn first_call(local: &Local, describe: Describe) -> Token {
    let site = describe().site;
    match decide(site).then(|| site.enter.get()).flatten() {
        Some(enter) => enter(local, describe),
        None if local::is_inside() => local::ignore(0),
        None if state::is_asleep() => early::remember(Call::AtSite(describe)),
        None => 0,
    }
}

#[derive(Clone, Copy)]
pub struct Probe {
    pub(super) site: &'static Site,
    pub(super) describe: Describe,
}

impl Probe {
    #[inline(always)]
    pub fn new(site: &'static Site, describe: Describe) -> Self {
        Self { site, describe }
    }

    #[inline(always)]
    pub fn is_selected(self) -> bool {
        is_selected(self.site)
    }

    /// Whether it is known not to be selected. This is one load.
    #[inline(always)]
    pub fn is_off(self) -> bool {
        self.site.enter.get().is_none()
    }

    #[inline(always)]
    pub fn begin(self) -> Token {
        self.site.begin(self.describe)
    }

    #[inline(always)]
    pub fn compact_scope(self) -> CompactScope {
        CompactScope::begin(self.site, self.describe)
    }

    #[inline(always)]
    pub fn inline_scope(self) -> InlineScope {
        InlineScope::begin(self.site, self.describe)
    }

    pub fn value(self, value: f64) {
        record_value(|| instantiation::region_of(self.describe), value);
    }

    pub fn named_value(self, name: &str, value: f64) {
        record_value(|| named::at_site(&self.site.info, name), value);
    }

    pub fn sent(self, peer: u32, tag: i32, bytes: u64) {
        let message = Message { peer, tag, bytes, ..Message::default() };
        table::event(0, &RawEvent::of_event(EventKind::Send(message)));
    }

    pub fn received(self, peer: u32, tag: i32, bytes: u64) {
        let message = Message { peer, tag, bytes, ..Message::default() };
        table::event(0, &RawEvent::of_event(EventKind::Recv(message)));
    }
}

/// Records a value. Its name is not looked up in a signal handler that has interrupted the runtime.
#[inline]
pub(super) fn record_value(name: impl FnOnce() -> Option<&'static Region>, value: f64) {
    // Only the primary has recorders, so the common case needs no test of which copy this is.
    if let Some(recorder) = RecorderGuard::enter() {
        name().and_then(|name| recorder.value(name, value));
    } else if !local::is_inside() && !table::is_primary() {
        table::value(name().and_then(forwarding::handle_of), value);
    }
}

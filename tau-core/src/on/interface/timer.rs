//! Timers that are held as values, and may be started and stopped by hand.

use tau_model::secrets;

use super::probe::{self, Probe};
use super::{entry, forwarding, table};
use crate::definition::{Definition, Kind};
use crate::on::probes::early::{self, Call};
use crate::on::probes::site::Site;
use crate::on::probes::{instantiation, named, selection};
use crate::on::recording::local;
use crate::on::storage::region::{Region, SiteInfo, Token};
use crate::on::system::text::with_text;

#[derive(Clone, Copy)]
pub enum Timer {
    Off,
    /// Its name is in the source, and its region is looked up when it is needed.
    At(Probe),
    /// Its name was made at run time. Its site has been decided on.
    Named(&'static Region),
}

impl Timer {
    pub fn new(name: &str) -> Self {
        static NO_PLACE: Site = probe::site(Kind::Timer, "", "", "", 0);
        if !probe::is_selected(&NO_PLACE) && !NO_PLACE.enter.is_decided() {
            // The thread is inside the runtime, where the site was passed over.
            local::with_process(|process| selection::register(&NO_PLACE, process));
        }
        Self::of(named::at_site(&NO_PLACE.info, name))
    }

    pub fn define(definition: &Definition) -> Self {
        if !local::is_inside() {
            entry::ensure_started();
        }
        Self::of(named::define(definition))
    }

    #[inline(always)]
    pub fn at(probe: Probe) -> Self {
        Self::At(probe)
    }

    /// A timer with the groups and place of a probe that is selected.
    pub fn named_at(probe: Probe, name: &str) -> Self {
        Self::of(named::at_site(&probe.site.info, name))
    }

    #[inline(always)]
    pub fn off() -> Self {
        Self::Off
    }

    fn of(region: Option<&'static Region>) -> Self {
        region.map_or(Self::Off, Self::Named)
    }

    #[inline]
    fn site(self) -> Option<&'static SiteInfo> {
        match self {
            Self::Off => None,
            Self::At(probe) => Some(&probe.site.info),
            Self::Named(region) => Some(region.site),
        }
    }

    #[inline]
    pub(super) fn region(self) -> Option<&'static Region> {
        match self {
            Self::Off => None,
            Self::At(probe) => instantiation::region_of(probe.describe),
            Self::Named(region) => Some(region),
        }
    }

    #[inline]
    pub fn is_selected(self) -> bool {
        match self {
            Self::Off => false,
            Self::At(probe) => probe.is_selected(),
            Self::Named(region) => region.site.selected.acquire(),
        }
    }

    /// Its region, while it is selected.
    #[inline]
    pub(super) fn selected(self) -> Option<&'static Region> {
        self.is_selected().then(|| self.region())?
    }

    #[inline]
    pub fn scope(self) -> Token {
        match self {
            Self::At(probe) if probe.is_selected() => probe.begin(),
            Self::Named(region) => named::begin(region),
            _ => 0,
        }
    }

    #[inline]
    pub fn start(self) {
        self.scope();
    }

    #[inline]
    pub fn stop(self) {
        if self.site().is_some_and(|site| site.was_selected.get()) {
            self.stop_region();
        }
    }

    fn stop_region(self) {
        match self.region() {
            Some(region) if table::is_primary() => named::stop(region),
            region => table::stop(region.and_then(forwarding::handle_of)),
        }
    }

    #[inline]
    pub fn name(self) -> Option<&'static str> {
        self.region().map(|region| region.name)
    }

    pub fn number(self) -> Option<u32> {
        self.region().and_then(forwarding::handle_of).map(table::number_of)
    }

    pub fn rename(self, name: &str, groups: &str) {
        if let Some(timer) = self.region().and_then(forwarding::handle_of) {
            with_text(secrets::hide_in_name(name), |name| {
                table::rename(timer, name.into(), groups.into())
            });
        }
    }

    /// Records a value of the user event that this stands for.
    pub fn value(self, value: f64) {
        if self.is_selected() {
            probe::record_value(|| self.region(), value);
        }
    }

    /// Remembers a call that was not selected, so that it can be timed if it is selected while open.
    pub fn remember(self, by_hand: bool) -> Token {
        let call = if by_hand { Call::ByHand } else { Call::Scope };
        self.region().map_or(0, |region| early::remember(call(region)))
    }

    /// Forgets the remembered calls that were started by hand.
    #[inline]
    pub fn forget(self) {
        if let Self::Named(region) = self {
            early::forget_by_hand(region);
        }
    }
}

//! Timers that are started and stopped by hand.

use super::fast::{self, Token};
use super::mode::mode;
use super::site::{Probe, Site};
use super::slow::Subject;
use crate::on::process::region::{self, Region};
use crate::on::record::thread;

#[derive(Clone, Copy)]
pub enum Timer {
    Off,
    /// Its name is in the source, and its region is looked up when it is needed.
    At(Probe),
    Named(&'static Region),
}

impl Timer {
    pub fn new(name: &str) -> Self {
        static ANYWHERE: Site = Site::new("", "", 0, "", 0);
        Self::named(region::named_at(&ANYWHERE, name))
    }

    pub fn named(region: Option<&'static Region>) -> Self {
        region.map_or(Self::Off, Self::Named)
    }

    #[inline]
    fn site(self) -> Option<&'static Site> {
        match self {
            Self::Off => None,
            Self::At(probe) => Some(probe.site),
            Self::Named(region) => Some(region.site),
        }
    }

    /// Its region, while it is selected.
    #[inline]
    pub fn selected(self) -> Option<&'static Region> {
        self.site().filter(|site| site.is_selected()).and_then(|_| self.region())
    }

    #[inline]
    fn region(self) -> Option<&'static Region> {
        match self {
            Self::Off => None,
            Self::At(probe) => probe.describe.region(),
            Self::Named(region) => Some(region),
        }
    }

    #[inline]
    pub fn scope(self) -> Token {
        match self {
            Self::At(probe) if probe.is_selected() => probe.site.begin(probe.describe),
            Self::Named(region) if region.site.is_selected() => (mode().start)(region),
            _ => 0,
        }
    }

    #[inline]
    pub fn start(self) {
        if let Some(site) = self.site().filter(|site| site.is_selected()) {
            // Tested first, so that threads do not fight over the cache line.
            if !site.by_hand.get() {
                site.by_hand.set(true);
            }
            self.scope();
        }
    }

    #[inline]
    pub fn stop(self) {
        if self.site().is_some_and(|site| site.was_selected.get()) {
            self.stop_region();
        }
    }

    fn stop_region(self) {
        // A throttled start opens nothing, and so its stop must close nothing.
        let untimed = |region: &Region| {
            region.excluded || region.throttled.get() && thread::has_throttled(region)
        };
        if let Some(region) = self.region().filter(|region| !untimed(region)) {
            fast::end(region.token());
        }
    }
}

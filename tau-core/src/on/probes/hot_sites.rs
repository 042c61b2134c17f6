//! Switches off the automatic sites that are called too often even to be counted.
//!
//! Samples then give their time, and their counts become lower bounds. So this is done only while
//! samples are being taken. The thread that takes looks does it, from the counts that it reads.

use tau_model::runfile::layout::kind;

use super::selection;
use crate::on::recording::throttle;
use crate::on::storage::process;
use crate::on::storage::region::{self, SiteInfo};
use crate::on::system::clock;

/// The share of the threads' running time that counting may cost, and the calls that may be counted
/// besides. The second keeps the counts of a short run exact, however slow the machine is.
const BUDGET: f64 = 0.01;
const ALLOWED_CALLS: f64 = 1.2e6;
/// Among a program's own code, a probe competes for caches and branch prediction. There it costs about this
/// many times as much as in the loop that measures it.
const COST_IN_PROGRAM: f64 = 4.0;
/// Over the budget, a site is switched off if it alone costs more than this share.
const HOT: f64 = 0.001;
/// All sites are switched on again after this many nanoseconds, since they may have cooled down.
/// Each further period is twice as long, up to the second figure.
const FIRST_PERIOD_NS: f64 = 2e9;
const LONGEST_PERIOD_NS: f64 = 16e9;

/// All figures are in ticks.
pub struct HotSites {
    spent: f64,
    running: f64,
    running_in_period: f64,
    period: f64,
    period_began: u64,
    may_have_any: bool,
}

impl HotSites {
    pub fn new(now: u64) -> Self {
        let period = FIRST_PERIOD_NS / clock::tick_ns();
        Self {
            spent: 0.0,
            running: 0.0,
            running_in_period: 0.0,
            period,
            period_began: now,
            may_have_any: false,
        }
    }

    /// Whether calls have been counted at a site that may be switched off.
    pub fn may_have_any(&self) -> bool {
        self.may_have_any
    }

    /// Adds time for which threads have run.
    pub fn ran(&mut self, ticks: u64, now: u64) {
        self.running += ticks as f64;
        self.running_in_period += ticks as f64;
        if now.saturating_sub(self.period_began) as f64 > self.period {
            self.period = (2.0 * self.period).min(LONGEST_PERIOD_NS / clock::tick_ns());
            (self.period_began, self.running_in_period) = (now, 0.0);
            let process = process::lock();
            for site in selection::sites() {
                site.info.recent_calls.set(0);
                if site.info.too_hot.get() {
                    site.info.too_hot.set(false);
                    selection::update(site, &process);
                }
            }
        }
    }

    /// Adds calls that were counted at a site, and switches the site off if it is too hot.
    pub fn counted(&mut self, site: &'static SiteInfo, calls: u64) {
        let cost = COST_IN_PROGRAM * throttle::costs_at(site)[2];
        site.recent_calls.add(calls);
        self.may_have_any |= site.may_switch_off;
        self.spent += calls as f64 * cost;
        let allowance = ALLOWED_CALLS * cost;
        let may_stop = self.spent > BUDGET * self.running + allowance || site.was_too_hot.get();
        let is_hot =
            site.recent_calls.get() as f64 * cost > HOT * self.running_in_period.max(allowance);
        if may_stop && is_hot && site.may_switch_off && !site.too_hot.get() {
            switch_off(site);
        }
    }
}

#[cold]
fn switch_off(info: &'static SiteInfo) {
    let process = &mut *process::lock();
    info.too_hot.set(true);
    let Some(site) = selection::sites().find(|site| std::ptr::eq(&site.info, info)) else { return };
    if !info.was_too_hot.get() {
        for token in 1..=process.regions {
            let region = region::of_token(token, process);
            if let Some(region) = region.filter(|region| std::ptr::eq(region.site, info))
                && process.define(kind::PARTLY_COUNTED, [region.id.into(), 0], &[]).is_none()
            {
                return;
            }
        }
        info.was_too_hot.set(true);
    }
    selection::update(site, process);
}

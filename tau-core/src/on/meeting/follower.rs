//! A copy of the runtime that passes its timers on to the leader.
//!
//! It stays asleep, with regions and tokens of its own, and has a hot path that only forwards.

use super::services::Services;
use super::wire::Handle;
use crate::on::base::cell::Flag;
use crate::on::base::table::{Key, Table};
use crate::on::probe::dormant;
use crate::on::probe::fast::Token;
use crate::on::probe::mode::{self, Mode};
use crate::on::probe::site::Describe;
use crate::on::probe::slow::Subject;
use crate::on::process::region::Region;
use crate::on::process::{self, settings};

/// A region of ours, and the leader's that stands for it.
struct Twin {
    region: &'static Region,
    theirs: Handle,
    leader: &'static Services,
}

/// By token.
static TWINS: Table<Twin> = Table::new();
/// By the key of a probe, which saves looking its region up.
static TWINS_OF_PROBES: Table<Twin> = Table::new();
static JOINED: Flag = Flag::new();

static FORWARDING: Mode = Mode {
    enter: |_, describe| begin(TWINS_OF_PROBES.get(describe.key()).or_else(|| meet(describe))),
    start: |region| begin(twin_of(region)),
    exit: |_, token| end(token),
    resume: |_, _| None,
    suspend: |_, _| None,
    pause: |_, _| None,
};

pub fn join(leader: &Services) {
    // Read now, as it cannot be under the lock.
    settings::get();
    mode::install(&FORWARDING);
    JOINED.set(true);
    (leader.join)();
}

/// Takes on the leader's selection.
pub fn select(groups: &str) {
    if JOINED.get() {
        process::with(|process| {
            if process.sites.selected != Some(groups) {
                process.sites.selected = process.arena.text(groups);
                process.sites.arm_all();
            }
        });
    }
}

#[inline]
fn twin_of(region: &'static Region) -> Option<&'static Twin> {
    TWINS.get(Key::new(region.token().into())).or_else(|| introduce(region))
}

#[cold]
fn introduce(region: &'static Region) -> Option<&'static Twin> {
    let (leader, site, key) = (super::leader()?, region.site, Key::new(region.token().into()));
    let texts = [region.name, region.function, site.groups, site.file].map(Into::into);
    let theirs = (leader.define)(&texts, site.line, site.kind as u8);
    process::with(|process| {
        TWINS.get(key).or_else(|| {
            let twin = process.arena.keep(Twin { region, theirs, leader })?;
            TWINS.insert(key, twin, &mut process.arena).map(|()| twin)
        })
    })?
}

#[cold]
fn meet(describe: Describe) -> Option<&'static Twin> {
    let twin = twin_of(describe.region()?)?;
    process::with(|process| {
        if TWINS_OF_PROBES.get(describe.key()).is_none() {
            TWINS_OF_PROBES.insert(describe.key(), twin, &mut process.arena);
        }
    });
    Some(twin)
}

#[inline]
fn begin(twin: Option<&Twin>) -> Token {
    let Some(&Twin { region, theirs, leader }) = twin else { return 0 };
    // The state of a future's call cannot be passed on, so it is not timed.
    let is_timed = !region.site.polled.get() && (leader.begin)(theirs, region.site.by_hand.get());
    if is_timed { region.token() } else { 0 }
}

fn end(token: Token) {
    if dormant::owns(token) {
        return dormant::end(token);
    }
    // A table that is growing may hide an entry from all but the holder of the lock.
    let find = || TWINS.get(Key::new(token.into()));
    if let Some(twin) = find().or_else(|| process::with(|_| find())?) {
        (twin.leader.end)(twin.theirs, twin.region.site.by_hand.get());
    }
}

pub fn value(name: &'static Region, value: f64) {
    if let Some(twin) = twin_of(name) {
        (twin.leader.value)(twin.theirs, value);
    }
}

//! The timer of each span's call site, and the user event of each numeric field.

use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use tau::__private::adapter::{self, Definition, Kind};
use tau::Timer;
use tracing_core::Metadata;

use crate::{SLOTS, slot_of};

/// How many slots are searched for an entry.
const SEARCH: usize = 32;

/// How many values of the grouping field get timers of their own, over all call sites.
const MAX_VALUES: usize = 1000;

/// A table that only grows, and is read with no lock.
pub struct Timers {
    slots: Box<[Slot]>,
    values: AtomicUsize,
}

/// Only the thread that takes the slot sets its entry, so no thread ever waits for another. In a forked
/// child such a wait would never end.
#[derive(Default)]
struct Slot {
    is_taken: AtomicBool,
    entry: OnceLock<Entry>,
}

struct Entry {
    site: &'static Metadata<'static>,
    /// The value of a span's grouping field, the name of an event's field, or nothing.
    detail: Box<str>,
    timer: Timer,
}

impl Timers {
    pub fn new() -> Self {
        Self { slots: (0..SLOTS).map(|_| Slot::default()).collect(), values: 0.into() }
    }

    #[inline]
    pub fn of_span(&self, site: &'static Metadata<'static>, group: Option<&str>) -> Timer {
        let by_target = || Some(define(site, site.name(), None, Kind::Timer));
        let by_field = |group| {
            let known = self.values.fetch_add(1, Relaxed);
            (known < MAX_VALUES).then(|| define(site, site.name(), Some(group), Kind::Timer))
        };
        let timer = group.and_then(|group| self.find(site, group, || by_field(group)));
        timer.or_else(|| self.find(site, "", by_target)).expect("every target has a timer")
    }

    /// A field whose name is a secret's has no user event.
    pub fn of_field(&self, site: &'static Metadata<'static>, field: &str) -> Option<Timer> {
        let define =
            || (!adapter::is_secret(field)).then(|| define(site, field, None, Kind::Value));
        self.find(site, field, define)
    }

    /// The timer that was defined for `site` and `detail`, by `define` if this is the first time or
    /// the table has no room.
    #[inline]
    fn find(
        &self,
        site: &'static Metadata<'static>,
        detail: &str,
        define: impl FnOnce() -> Option<Timer>,
    ) -> Option<Timer> {
        let mix = |hash: u64, byte| hash.wrapping_mul(31).wrapping_add(u64::from(byte));
        let first = slot_of(detail.bytes().fold(ptr::from_ref(site).addr() as u64, mix));
        for slot in (first..first + SEARCH).map(|index| &self.slots[index % SLOTS]) {
            match slot.entry.get() {
                Some(entry) if ptr::eq(entry.site, site) && *entry.detail == *detail => {
                    return Some(entry.timer);
                }
                _ if slot.is_taken.load(Relaxed) => {}
                _ => {
                    let timer = define()?;
                    // If another thread takes the slot first, the next call takes a later one.
                    if !slot.is_taken.swap(true, Relaxed) {
                        let _ = slot.entry.set(Entry { site, detail: detail.into(), timer });
                    }
                    return Some(timer);
                }
            }
        }
        define()
    }
}

#[cold]
fn define(site: &Metadata<'_>, name: &str, group: Option<&str>, kind: Kind) -> Timer {
    let group = group.map(|value| adapter::hide_secrets(value).to_string());
    let function = format!("{}::{name}", site.target());
    let (name, groups) = match group {
        Some(group) => (format!("{function} [{group}]"), group),
        None => (function.clone(), groups_of(site.target())),
    };
    let (file, line) = (site.file().unwrap_or_default(), site.line().unwrap_or_default());
    let (function, groups) = (&function, &groups);
    adapter::define(&Definition { function, groups, file, line, ..Definition::new(kind, &name) })
}

/// A target and each module around it, so that selecting `app` takes in `app::db`.
fn groups_of(target: &str) -> String {
    let outer = target.rmatch_indices("::").map(|(end, _)| &target[..end]);
    std::iter::once(target).chain(outer).collect::<Vec<_>>().join("|")
}

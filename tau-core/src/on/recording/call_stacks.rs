//! Finds the native stack of a call into a system library, so that readers can name callers that have no probe.

use std::ops::Range;
use std::ptr;

use super::known_stacks::{Check, Frame, KnownStack};
use super::local::IgnoreProbes;
use super::recorder::Recorder;
use crate::definition::Kind;
use crate::on::storage::process::{self, Process};
use crate::on::storage::region::{self, Region, SiteInfo};
use crate::on::storage::stacks::UNLOADED;
use crate::on::system::cell::{HalfWord, Link, Word};
use crate::on::system::table::{Key, Table};
use crate::on::system::{clock, os, unwind};

/// A stack holds at most this many return addresses, or the smaller number once the process has used up half
/// of one of the budgets below. Past a whole budget, new stacks are unknown.
const MAX_DEPTH: usize = 96;
const SHORT_DEPTH: usize = 12;
const MAX_CHECKS: u64 = 600_000;
const MAX_STACKS: u64 = 60_000;
/// The most regions that are made for stacks. Each becomes a node of the call tree.
const MAX_TIMERS: u32 = 8_000;

static CHECKS: Word = Word::new(0);

/// The calling thread's native stack.
#[derive(Clone, Copy)]
pub struct Stack(Option<&'static KnownStack>);

impl Stack {
    /// Its place in the run file, or 0 if it is unknown.
    pub fn place(self) -> u32 {
        self.0.map_or(0, |stack| stack.place.get())
    }

    /// The region for the calls at `site` that have this stack.
    #[inline]
    pub fn timer(self, site: &'static SiteInfo) -> Option<&'static Region> {
        let last = self.0.and_then(|stack| stack.timer.get());
        last.filter(|timer| ptr::eq(timer.site, site)).or_else(|| self.find_timer(site))
    }

    #[cold]
    fn find_timer(self, site: &'static SiteInfo) -> Option<&'static Region> {
        static TIMERS: Table<Region> = Table::new();
        // A forked child has the table, but a new run file, in which places mean other stacks.
        let generation = u64::from(std::process::id()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let key = |place: u32| {
            Key::new(
                generation
                    ^ (ptr::from_ref(site).addr() as u64)
                    ^ u64::from(place).rotate_right(22),
            )
        };
        let place = if TIMERS.length() < MAX_TIMERS { self.place() } else { 0 };
        let known = || TIMERS.get(key(self.place())).or_else(|| TIMERS.get(key(place)));
        let timer = known().or_else(|| {
            let (_ignore, mut process) = (IgnoreProbes::as_missed(), process::lock());
            known().or_else(|| {
                let timer = region::define_for_stack(&mut process, site, place)?;
                TIMERS.insert(key(place), timer, &mut process.arena).map(|()| timer)
            })
        });
        self.0.inspect(|stack| stack.timer.set(timer));
        timer
    }
}

/// The region that stands for the static at the end of `within`, which begins where its executable or library does.
/// Readers give it the name of its symbol. The calling thread ignores probes.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub fn region_of_static(within: Range<usize>) -> Option<&'static Region> {
    /// An array may have any number of locks. Those past this number are known by the places of their calls.
    const MAX_STATICS: u32 = 1024;
    static SITE: SiteInfo = SiteInfo::new(Kind::Value, "", "[static]");
    static REGIONS: Table<Region> = Table::new();
    // A forked child has a new run file, and so a new header.
    let file =
        ptr::from_ref(process::HEADER.get()?).addr() as u64 ^ UNLOADED.get().rotate_right(16);
    let key = Key::new(file.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ within.end as u64);
    REGIONS.get(key).or_else(|| {
        let process = &mut *(REGIONS.length() < MAX_STATICS).then(process::lock)?;
        REGIONS.get(key).or_else(|| {
            let Process { store, arena, stacks, .. } = process;
            let place = stacks.add_static(within, store.as_mut()?, arena)?;
            let region = region::define_for_stack(process, &SITE, place)?;
            REGIONS.insert(key, region, &mut process.arena).map(|()| region)
        })
    })
}

impl Recorder {
    /// The stack of the function that this is inlined into. This must be the calling thread's recorder.
    #[inline(always)]
    pub fn native_stack(&self) -> Stack {
        let pointer = unwind::stack_pointer();
        let known =
            self.stacks.get(Key::new(pointer as u64)).and_then(|it| it.recognise(drop).ok());
        let is_current = |stack: &&KnownStack| stack.unloaded.get() == UNLOADED.get();
        Stack(known.filter(is_current).or_else(|| self.learn_stack(pointer)))
    }

    #[cold]
    #[inline(never)]
    fn learn_stack(&self, pointer: usize) -> Option<&'static KnownStack> {
        let (_ignore, _no_cancel) = (IgnoreProbes::as_missed(), os::NoCancelGuard::begin());
        // The stack for the handlers of crashes may be too small for the unwinder.
        if CHECKS.get() >= MAX_CHECKS || os::is_on_signal_stack() {
            return None;
        }
        let (began, mut frames, mut depth) = (clock::now(), [Frame::default(); MAX_DEPTH], 0);
        let is_whole = unwind::return_addresses(pointer, |slot, address| {
            frames[depth] = (slot, address);
            depth += 1;
            depth < MAX_DEPTH
        });
        let stack = self.uncounted(|| {
            self.add_stack(pointer, &frames[..depth], is_whole, &mut process::lock())
        });
        self.spent_on_library_call(clock::now().saturating_sub(began));
        stack
    }

    fn add_stack(
        &self,
        pointer: usize,
        frames: &[Frame],
        is_whole: bool,
        Process { store, arena, stacks, .. }: &mut Process,
    ) -> Option<&'static KnownStack> {
        let (key, mut known) = (Key::new(pointer as u64), 0);
        // A slot may still hold the address of an earlier call, so not every frame that is found is one of these.
        let passed = |frame| known += usize::from(frames.get(known) == Some(&frame));
        let unloaded = UNLOADED.get();
        let failed = match self.stacks.get(key).map(|first| first.recognise(passed)) {
            Some(Ok(stack)) => {
                // Its addresses may now be another library's.
                let addresses = frames[..known].iter().map(|frame| frame.1);
                stack.place.set(stacks.place_of(
                    addresses,
                    stack.is_whole,
                    (store.as_mut()?, arena),
                )?);
                stack.timer.set(None);
                stack.unloaded.set(unloaded);
                return Some(stack);
            }
            other => other.and_then(Result::err),
        };
        let used = (2 * CHECKS.get() / MAX_CHECKS).max(2 * u64::from(stacks.count()) / MAX_STACKS);
        if used > 1 {
            CHECKS.set(MAX_CHECKS);
            return None;
        }
        let depth = frames.len().min(if used > 0 { SHORT_DEPTH.max(known + 1) } else { MAX_DEPTH });
        let (addresses, is_whole) =
            (frames[..depth].iter().map(|frame| frame.1), is_whole && depth == frames.len());
        let place = stacks.place_of(addresses, is_whole, (store.as_mut()?, arena))?;
        let empty = || Check { frame: Frame::default(), otherwise: Link::none() };
        let checks = arena.slice(depth - known, empty)?;
        checks.iter_mut().zip(&frames[known..]).for_each(|(check, &frame)| check.frame = frame);
        CHECKS.add(checks.len() as u64);
        let (place, unloaded) = (HalfWord::new(place), Word::new(unloaded));
        let stack =
            arena.keep(KnownStack { checks, place, is_whole, unloaded, timer: Link::none() })?;
        match failed {
            Some(check) => check.otherwise.set(Some(stack)),
            None => self.stacks.insert(key, stack, arena)?,
        }
        Some(stack)
    }
}

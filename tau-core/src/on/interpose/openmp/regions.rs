//! The timers of OpenMP's constructs. Readers name each after its native stack or its outlined function.

use std::ptr;

use tau_model::groups::OPENMP;
use tau_model::openmp as names;

use crate::definition::{Kind, Paradigm, Role};
use crate::on::interpose::call;
use crate::on::probes::selection;
use crate::on::probes::site::Site;
use crate::on::recording::local;
use crate::on::storage::process::{HEADER, Process};
use crate::on::storage::region::{self, Region, SiteInfo};
use crate::on::system::os::ErrnoGuard;
use crate::on::system::table::{Key, Table};

/// Past this many regions, new ones do not tell native stacks apart.
const MAX_REGIONS: u32 = 8_000;

/// A kind of construct or of wait.
pub struct Construct(Site);

pub static PARALLEL: Construct = Construct::new(names::PARALLEL, Role::Work);
pub static TASK: Construct = Construct::new(names::TASK, Role::Task);
pub static LOOP: Construct = Construct::new(names::LOOP, Role::Work);
pub static SECTIONS: Construct = Construct::new(names::SECTIONS, Role::Work);
pub static CRITICAL: Construct = Construct::new(names::CRITICAL, Role::Work);
pub static ORDERED: Construct = Construct::new(names::ORDERED, Role::Work);

pub static IDLE: Construct = Construct::new("OpenMP idle", Role::Idle);
pub static BARRIER: Construct = Construct::new("OpenMP barrier", Role::Barrier);
pub static LAST_BARRIER: Construct = Construct::new("OpenMP implicit barrier", Role::Barrier);
pub static REDUCTION: Construct = Construct::new("OpenMP reduction", Role::Barrier);
pub static TASKWAIT: Construct = Construct::new("OpenMP taskwait", Role::Wait);
pub static TASKGROUP: Construct = Construct::new("OpenMP taskgroup wait", Role::Wait);
pub static CRITICAL_WAIT: Construct = Construct::new("OpenMP critical wait", Role::Wait);
pub static ORDERED_WAIT: Construct = Construct::new("OpenMP ordered wait", Role::Wait);
pub static LOCK_WAIT: Construct = Construct::new("OpenMP lock wait", Role::Wait);

impl Construct {
    const fn new(name: &'static str, role: Role) -> Self {
        let timer = SiteInfo::new(Kind::Timer, OPENMP, name);
        let info = SiteInfo { paradigm: Paradigm::OpenMp, role, interposed: true, ..timer };
        Self(Site::new(info, |_, _| 0))
    }

    #[inline(always)]
    pub fn is_selected(&'static self) -> bool {
        if !self.0.enter.is_decided() {
            local::with_process(|process| selection::register(&self.0, process));
        }
        self.0.info.selected.get()
    }

    /// Its region for the calling function's native stack, unless it is not to be recorded. `body` is the
    /// address of its outlined function, or 0.
    #[inline(always)]
    pub fn here(&'static self, body: usize) -> Option<&'static Region> {
        let recorder = call::recorder().filter(|_| self.is_selected())?;
        self.region(recorder.native_stack().place(), body)
    }

    /// Its region for any native stack. Tasks use this, since recursion gives them any number of stacks.
    #[inline(always)]
    pub fn anywhere(&'static self, body: usize) -> Option<&'static Region> {
        self.region(0, body)
    }

    #[inline]
    fn region(&'static self, stack: u32, body: usize) -> Option<&'static Region> {
        static REGIONS: Table<Region> = Table::new();
        // A forked child has a new run file, and so a new header.
        let file = ptr::from_ref(HEADER.get()?).addr();
        let key = |stack: u32| {
            let mix = |hash: u64, word: usize| {
                (hash.rotate_left(26) ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
            };
            let words = [file, ptr::from_ref(self).addr(), stack as usize, body];
            Key::new(words.into_iter().fold(0, mix))
        };
        REGIONS.get(key(stack)).or_else(|| {
            let stack = if REGIONS.length() < MAX_REGIONS { stack } else { 0 };
            REGIONS.get(key(stack)).or_else(|| self.define(&REGIONS, key(stack), stack, body))
        })
    }

    #[cold]
    fn define(
        &'static self,
        regions: &Table<Region>,
        key: Key,
        stack: u32,
        body: usize,
    ) -> Option<&'static Region> {
        let _errno = ErrnoGuard::new();
        let add = |process: &mut Process| {
            let Process { store, arena, stacks, .. } = process;
            // Readers take each address for a return address, and look just before it.
            let body = match body {
                0 => 0,
                _ => stacks.place_of([body + 1].into_iter(), false, (store.as_mut()?, arena))?,
            };
            let region = region::define_with_body(process, &self.0.info, stack, body)?;
            regions.insert(key, region, &mut process.arena).map(|()| region)
        };
        local::with_process(|process| regions.get(key).or_else(|| add(process)))?
    }
}

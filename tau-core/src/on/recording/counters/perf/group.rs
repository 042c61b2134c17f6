//! One thread's open group of events.

use std::io;

use tau_model::ProblemKind;
use tau_model::metrics::MAX_METRICS;
use tau_perf::metrics::Source;
use tau_perf::{Attr, flag};

use super::descriptor::Descriptor;
use super::members::{Class, Member, Members, Role};
use super::page::Mapping;
use crate::on::recording::counters::change::Change;
use crate::on::recording::problems;
use crate::on::system::cell::{Flag, Word};
use crate::on::system::os::NoCancelGuard;

/// `PERF_FORMAT_TOTAL_TIME_ENABLED`, `TOTAL_TIME_RUNNING`, `ID` and `GROUP`. A read then gives the
/// number of events, the two times, and each event's count and id.
const READ_FORMAT: u64 = 0b1111;
const ENABLED: usize = 1;
const RUNNING: usize = 2;
const EVENTS: usize = 3;

pub struct Group {
    events: [Open; MAX_METRICS],
    /// The latest reading, as the kernel lays it out.
    reading: [Word; EVENTS + 2 * MAX_METRICS],
    /// The times at the reading before.
    enabled: Word,
    running: Word,
    in_user_space: Flag,
}

/// An event. Its page keeps it alive, so only the leader needs to keep a descriptor too.
#[derive(Default)]
struct Open {
    descriptor: Descriptor,
    page: Mapping,
    count: Word,
}

impl Default for Group {
    fn default() -> Self {
        let (events, enabled, running, in_user_space) = Default::default();
        let reading = std::array::from_fn(|_| Word::new(0));
        Self { events, reading, enabled, running, in_user_space }
    }
}

impl Group {
    /// Opens these events for a moment, and returns whether they counted.
    pub(super) fn trial(members: &Members) -> io::Result<bool> {
        let group = Self::default();
        let counts = group.open(members).map(|()| group.fetch(members, false));
        group.close();
        Ok(counts? && group.reading[RUNNING].get() > 0)
    }

    /// Begins to count for the calling thread, or notes why it cannot.
    pub fn start(&self, members: &Members, sources: &[Source]) {
        if let Err(error) = self.open(members) {
            self.close();
            let why = match error.raw_os_error() {
                Some(libc::EMFILE | libc::ENFILE) => {
                    "counters may use a quarter of the file descriptors. Raise `ulimit -n`"
                }
                Some(libc::EACCES | libc::EPERM) => "the program had given up the permission",
                _ => "the kernel refused it, though it had opened at the start",
            };
            report(members, sources, format_args!("is not counted on a thread: {why}"));
        }
    }

    fn open(&self, members: &Members) -> io::Result<()> {
        let leader = &self.events[0].descriptor;
        let allows_rdpmc = matches!(members.class, Class::Pmu { allows_rdpmc: true, .. });
        for (i, (open, member)) in self.events.iter().zip(&members.events).enumerate() {
            let attr = Attr { read_format: READ_FORMAT, ..member.attr };
            let attr = attr.with(if i == 0 { flag::DISABLED } else { 0 });
            let event = Descriptor::open(&attr, (i > 0).then_some(leader))?;
            let is_mapped = (i > 0 || allows_rdpmc) && open.page.map(&event);
            if i == 0 || !is_mapped {
                open.descriptor.keep(&event)?;
            }
            open.count.set(0);
        }
        let mut pages = self.events[..members.events.len()].iter().map(|open| &open.page);
        self.in_user_space.set(allows_rdpmc && pages.all(Mapping::is_mapped));
        self.enabled.set(0);
        self.running.set(0);
        leader.enable()
    }

    /// Hands `each` the index of each event's metric, and its change since the last call.
    #[inline(always)]
    pub fn read(
        &self,
        members: &Members,
        sources: &[Source],
        check: bool,
        mut each: impl FnMut(usize, Change),
    ) {
        if !self.fetch(members, check) {
            return self.recover(members, sources);
        }
        // The times that user space works out can be a little ahead of the kernel's next ones, and
        // a difference of two counters can fall.
        let advance = |last: &Word, total: u64| {
            let more = total.saturating_sub(last.get());
            last.add(more);
            more
        };
        let (enabled, running) = match members.class {
            Class::Kernel => (0, 0),
            Class::Pmu { .. } | Class::TopDown { .. } => (
                advance(&self.enabled, self.reading[ENABLED].get()),
                advance(&self.running, self.reading[RUNNING].get()),
            ),
        };
        let totals = self.reading[EVENTS..].iter().step_by(2);
        let mut sum = 0.0;
        for ((open, member), total) in self.events.iter().zip(&members.events).zip(totals) {
            let total = total.get();
            let total = match member.role {
                Role::Count => total,
                Role::LastTerm(factor) => (std::mem::take(&mut sum) + factor * total as f64) as u64,
                Role::Term(factor) => {
                    sum += factor * total as f64;
                    continue;
                }
                Role::Leader => continue,
            };
            let enabled = if member.is_first { enabled } else { 0 };
            each(member.metric, Change { count: advance(&open.count, total), enabled, running });
        }
    }

    /// Takes a reading, and returns whether it is one of this group.
    #[inline(always)]
    fn fetch(&self, members: &Members, check: bool) -> bool {
        let (leader, count) = (&self.events[0].descriptor, members.events.len());
        self.in_user_space.get() && self.fetch_in_user_space(count)
            || (!check || leader.is_ours())
                && leader.read(&self.reading[..EVENTS + 2 * count])
                && leader.has_id(self.reading[EVENTS + 1].get())
    }

    #[inline(always)]
    fn fetch_in_user_space(&self, count: usize) -> bool {
        let totals = self.reading[EVENTS..].iter().step_by(2);
        for (i, (open, total)) in self.events[..count].iter().zip(totals).enumerate() {
            let Some(reading) = open.page.read(i == 0) else { return false };
            total.set(reading.count);
            if i == 0 {
                self.reading[ENABLED].set(reading.enabled);
                self.reading[RUNNING].set(reading.running);
            }
        }
        true
    }

    /// Opens the group again if the program has closed its descriptor.
    #[cold]
    fn recover(&self, members: &Members, sources: &[Source]) {
        if self.events[0].descriptor.is_set() {
            let _no_cancel = NoCancelGuard::begin();
            self.close();
            let text = "lost its counts from one probe to the next: the program closed its \
                        file descriptor";
            report(members, sources, text);
            self.start(members, sources);
        }
    }

    pub fn close(&self) {
        let _no_cancel = NoCancelGuard::begin();
        self.in_user_space.set(false);
        for open in self.events.iter().rev() {
            open.page.unmap();
            open.descriptor.close();
        }
    }

    /// Closes the group in a forked child, which inherits the descriptors but not the mapped pages.
    pub fn close_inherited(&self) {
        self.events.iter().for_each(|open| open.page.forget_inherited());
        self.close();
    }
}

fn report(members: &Members, sources: &[Source], what: impl std::fmt::Display) {
    let ends_metric = |it: &&Member| matches!(it.role, Role::Count | Role::LastTerm(_));
    for member in members.events.iter().filter(ends_metric) {
        let name = sources[member.metric].name();
        problems::report(ProblemKind::Lost, format_args!("{name} {what}"));
    }
}

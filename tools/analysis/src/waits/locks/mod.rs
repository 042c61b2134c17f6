//! Sums the waits of a run file by place and by the function that ended them.

mod answer;
mod late_work;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tau_model::call_tree::ancestry;
use tau_model::heap::NOT_SEEN_KEY;
use tau_model::sites::{FUTEX_WAIT, Site, SiteMetric};
use tau_model::waits::AwaitStats;
use tau_model::{
    LocationProfile, Paradigm, ProfileReader, RegionId, Role, Run, TreeNode, WaitKind, WaitStats,
};
use tau_text::ranges;

pub use self::answer::{Class, Locks, Releaser, WaitingPlace};
use self::late_work::{LateWork, Waiter};
use crate::routines::starts_or_ends_mpi;
use crate::waits::{Function, Kind};
use crate::{rank_by, share};

/// A wait on several channels that no call has ended. It may be for room in one or for a message.
const SELECT: &str = "select!";

/// Analyses all remaining profiles of `reader`. It is `None` if the run did not record waits.
pub fn locks(reader: &mut dyn ProfileReader) -> Option<Locks> {
    let mut sums = LockSums::default();
    while let Some(profile) = reader.next_profile() {
        sums.add(reader.run(), &profile);
    }
    sums.finish(reader.run())
}

/// Whether it is an await, and the fields of a [`WaitingPlace`] that tell it from others.
type Key = (bool, Class, Option<Kind>, Function, String, Option<String>);

#[derive(Default)]
struct Sums {
    ranks: BTreeSet<u32>,
    threads: BTreeSet<u32>,
    waits: u64,
    time: f64,
    longest: f64,
    still_waiting: i64,
    is_openmp: bool,
    released_by: BTreeMap<Function, BTreeMap<(u32, u32), f64>>,
}

/// Builds a [`Locks`], one location at a time.
#[derive(Default)]
pub struct LockSums {
    places: BTreeMap<Key, Sums>,
    thread_time: f64,
    in_mpi: f64,
    /// The process that is being read. A releaser may be a thread of it that has not been read yet.
    process: usize,
    /// The caller at each of its sites of releases, by the site's place and stack.
    releasers: HashMap<(u32, u32), Function>,
    /// For an OpenMP wait, the last field is `Some`.
    unnamed: Vec<(Key, tau_model::Releaser, f64, Option<Option<Waiter>>)>,
    late_work: LateWork,
    unseen: crate::UnseenSums,
}

impl LockSums {
    /// Adds a location.
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        let location = &run.locations[profile.location];
        if location.process != std::mem::replace(&mut self.process, location.process) {
            self.name_releasers(run);
        }
        let root = profile.tree.first().filter(|_| !location.is_track && !location.is_service());
        self.late_work.add(run, profile);
        self.unseen.add(run, profile);
        self.thread_time += root.map_or(0.0, |root| root.totals.measures[0].inclusive);
        self.in_mpi += time_in_mpi(profile, run);
        for site in profile.sites.iter().filter(|site| site.call.is_none() && site.place != 0) {
            self.releasers.insert((site.place, site.stack), caller(site, profile, run));
        }
        let mut add =
            |key: Key, (count, time, longest), (by, waiter): (Option<_>, _), still_waiting: i64| {
                self.unnamed.extend(by.map(|by| (key.clone(), by, time, waiter)));
                let sums = self.places.entry(key).or_default();
                sums.ranks.insert(location.id.node);
                sums.threads.insert(location.id.thread);
                sums.waits = sums.waits.saturating_add(count);
                (sums.time, sums.longest) = (sums.time + time, sums.longest.max(longest));
                sums.still_waiting = sums.still_waiting.wrapping_add(still_waiting);
            };
        for (index, it) in profile.waits.iter().enumerate() {
            if is_inside_mpi(it, profile, run) {
                continue;
            }
            let is_openmp =
                run.region(profile.tree[it.node as usize].region).paradigm == Paradigm::OpenMp;
            // The wait that has not ended is the last.
            let is_open = profile.blocked.is_some() && index + 1 == profile.waits.len();
            add(
                key_of_wait(it, profile, run),
                (it.count, it.time, it.longest),
                (it.releaser, is_openmp.then(|| Waiter::of(it, profile, run))),
                is_open.into(),
            );
        }
        for it in &profile.awaits {
            add(
                key_of_await(it, run),
                (it.count, it.time, it.longest),
                (it.waker, None),
                it.suspended,
            );
        }
    }

    fn name_releasers(&mut self, run: &Run) {
        for (key, by, time, waiter) in self.unnamed.drain(..) {
            let at_site = by.site.and_then(|site| self.releasers.get(&site)).cloned();
            let function = at_site.unwrap_or_else(|| function(by.region, by.location, run));
            let late = waiter.map(|it| self.late_work.blame(it, by, time, run)).unwrap_or_default();
            let whole = late.is_empty().then_some((function, 1.0));
            let parts = late.into_iter().map(|it| (self::function(it.0, by.location, run), it.1));
            let (place, id) = (self.places.entry(key).or_default(), run.locations[by.location].id);
            place.is_openmp |= waiter.is_some();
            for (function, share) in parts.chain(whole) {
                let by_thread = place.released_by.entry(function).or_default();
                *by_thread.entry((id.node, id.thread)).or_default() += time * share;
            }
        }
        self.late_work.clear();
        self.releasers.clear();
    }

    /// The answer, unless the run did not record waits.
    pub fn finish(mut self, run: &Run) -> Option<Locks> {
        self.name_releasers(run);
        let is_recorded = run.metrics.iter().any(|it| it.name == SiteMetric::LOCK_WAIT_TIME.name);
        let unseen = self.unseen.finish(run);
        let mut answer =
            (is_recorded || unseen.is_some() || !self.places.is_empty()).then(Locks::default)?;
        for (key, sums) in self.places {
            if key.0 { &mut answer.awaits } else { &mut answer.places }.push(place(key, sums));
        }
        rank_by(&mut answer.places, |place| place.time);
        rank_by(&mut answer.awaits, |place| place.time);
        answer.awaits.sort_by_key(|place| place.class != Class::Contention);
        let contended = answer.places.iter().filter(|place| place.class == Class::Contention);
        let contention = contended.fold(0.0, |sum, place| sum + place.time);
        let reasons = run.processes.iter().filter_map(|process| process.metadata(NOT_SEEN_KEY));
        Some(Locks {
            run: run.id.clone(),
            rank_count: ranges(run.processes.iter().map(|process| process.node)).len(),
            contention,
            contention_share: share(contention, self.thread_time),
            in_mpi: Some(self.in_mpi).filter(|&time| time > 0.0),
            not_seen: reasons.filter(|why| !why.contains("malloc")).map(str::to_owned).next(),
            unseen,
            ..answer
        })
    }
}

fn place((_, class, kind, waiting_in, call, object): Key, sums: Sums) -> WaitingPlace {
    let releaser = |(function, by_thread): (_, BTreeMap<(u32, u32), f64>)| {
        let (time, most) =
            (by_thread.values().sum(), by_thread.values().fold(0.0, |a, b| b.max(a)));
        // Every thread of a team is the last now and then, by microseconds.
        let least = if sums.is_openmp { most / 10.0 } else { 0.0 };
        let threads = || by_thread.iter().filter(|it| *it.1 >= least).map(|it| it.0);
        let (ranks, threads) = (ranges(threads().map(|it| it.0)), ranges(threads().map(|it| it.1)));
        Releaser { function, ranks, threads, time, share: share(time, sums.time) }
    };
    let mut released_by = Vec::from_iter(sums.released_by.into_iter().map(releaser));
    rank_by(&mut released_by, |releaser| releaser.time);
    WaitingPlace {
        class,
        kind,
        waiting_in,
        call,
        object,
        ranks: ranges(sums.ranks),
        threads: ranges(sums.threads),
        waits: sums.waits,
        time: sums.time,
        longest: sums.longest,
        still_waiting: sums.still_waiting.max(0) as u64,
        released_by,
        is_openmp: sums.is_openmp,
    }
}

/// A thread's time in the MPI calls in which it can wait for other ranks, apart from MPI's start and end.
fn time_in_mpi(profile: &LocationProfile, run: &Run) -> f64 {
    let is_mpi = |node: &TreeNode| run.region(node.region).paradigm == Paradigm::Mpi;
    let counts = |node: &&TreeNode| {
        let region = run.region(node.region);
        is_mpi(node)
            && region.is_waiting()
            && !starts_or_ends_mpi(region)
            && !ancestry(&profile.tree, node).skip(1).any(is_mpi)
    };
    profile.tree.iter().filter(counts).map(|node| node.totals.measures[0].inclusive).sum()
}

/// Whether a wait is MPI's own, as part of an MPI call or on one of the library's threads.
fn is_inside_mpi(wait: &WaitStats, profile: &LocationProfile, run: &Run) -> bool {
    const LIBRARIES: [&str; 5] =
        ["libmpi.", "libmpich.", "libopen-pal.", "libopen-rte.", "libpmix."];
    let mut callers = ancestry(&profile.tree, &profile.tree[wait.node as usize]).skip(1);
    let frames = wait.site.iter().flat_map(|&site| profile.sites[site].frames.iter());
    let mut modules = frames.filter_map(|frame| frame.module.rsplit('/').next());
    callers.any(|node| run.region(node.region).paradigm == Paradigm::Mpi)
        || modules.any(|module| LIBRARIES.iter().any(|it| module.starts_with(it)))
}

fn key_of_wait(wait: &WaitStats, profile: &LocationProfile, run: &Run) -> Key {
    let node = &profile.tree[wait.node as usize];
    let region = run.region(node.region);
    let class = match (wait.kind, region.role) {
        _ if region.name == FUTEX_WAIT || region.function == SELECT => Class::Unknown,
        (WaitKind::Task | WaitKind::Barrier | WaitKind::Device, _) => Class::Join,
        (WaitKind::Condition, _) | (_, Role::Idle) => Class::Idle,
        (WaitKind::Lock | WaitKind::Channel, _) => Class::Contention,
    };
    let is_library = region.is_waiting() || region.role == Role::Idle;
    let caller_of_wait =
        ancestry(&profile.tree, node).skip(1).find(|it| !run.region(it.region).is_library());
    let waiting_in = match (wait.site, caller_of_wait.filter(|_| is_library)) {
        (Some(site), _) => caller(&profile.sites[site], profile, run),
        (None, Some(above)) => function(above.region, profile.location, run),
        (None, None) => function(node.region, profile.location, run),
    };
    let call = if is_library { region.function.clone() } else { String::new() };
    let object = wait.object.map(|name| run.value_names[name as usize].clone());
    (false, class, (class != Class::Unknown).then(|| wait.kind.into()), waiting_in, call, object)
}

fn key_of_await(stats: &AwaitStats, run: &Run) -> Key {
    let region = run.region(stats.region);
    let (file, line) = match stats.frame.as_ref().filter(|frame| frame.line > 0) {
        Some(frame) => (frame.file.clone(), frame.line),
        None => (region.file.clone(), 0),
    };
    let class = if stats.is_contention { Class::Contention } else { Class::Idle };
    let waiting_in = Function { name: region.function.clone(), file, line };
    (true, class, None, waiting_in, stats.awaited.to_owned(), None)
}

/// The program's function that made the call at a site, with the line of the call.
pub(crate) fn caller(site: &Site, profile: &LocationProfile, run: &Run) -> Function {
    let region = site.own_caller(&profile.tree, run);
    let function = function(region, profile.location, run);
    Function { line: site.line_in(region, run).map_or(function.line, |it| it.1), ..function }
}

/// A region's function. A thread that is in none of the program's is called by its name.
fn function(region: RegionId, location: usize, run: &Run) -> Function {
    let region = run.region(region);
    let name = match &*run.locations[location].name {
        _ if region.name != tau_model::ROOT_NAME => region.function.trim_end().to_owned(),
        "" => "[a thread]".to_owned(),
        thread => format!("[thread {thread}]"),
    };
    Function { name, file: region.file.clone(), line: region.line }
}

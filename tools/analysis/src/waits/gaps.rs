//! Divides the time between a trace's events among the functions that samples found there.
//!
//! One gap has few samples or none. So it is divided like all the gaps of its thread that follow the same event
//! and are about as long. That keeps the phases of a step apart, and a slow step from the usual ones.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tau_model::samples::SampledThread;
use tau_model::{EventStream, RegionId, Trace};
use tau_trace::{CallStack, Step};

/// Gaps of one length are divided by their own samples only if they have this many.
const ENOUGH_SAMPLES: u64 = 24;

/// The event before a gap, and the function whose exclusive time the gap is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub after: RegionId,
    pub function: u32,
}

/// What the division must know of the trace's functions.
pub struct Known<'a> {
    /// The function of a region, if its time is to be divided.
    pub divided: &'a dyn Fn(RegionId) -> Option<u32>,
    /// The first path that is to the analysis as a given one is.
    pub first_alike: &'a dyn Fn(u32) -> u32,
}

/// The classes of a length, from the narrowest: an eighth of a power of two, a power of two, and any.
fn classes(length: u64) -> [u16; 3] {
    let power = length.max(8).ilog2();
    [(8 * power + (length >> (power - 3)) as u32 % 8) as u16, 1024 + power as u16, u16::MAX]
}

/// A share of a gap, and the index of the path that it was in.
pub type Part = (f32, u32);

/// How one thread's gaps divide. What their parts leave over stays with the timer.
#[derive(Default)]
pub struct Gaps(FxHashMap<(Place, u16), Box<[Part]>>);

#[derive(Default)]
struct Tally {
    time: u64,
    samples: u64,
    by_path: BTreeMap<u32, u64>,
}

impl Gaps {
    /// Those of each location, or none if there are no samples. The clocks must not have been aligned.
    pub fn of_all(trace: Trace, functions: &Known) -> Vec<Self> {
        let Trace { run, streams, .. } = trace;
        let Some(routines) = &run.routines else { return Vec::new() };
        let of_one = |(location, stream): (&tau_model::Location, _)| {
            let thread = routines.threads.get(&location.id);
            thread.map(|thread| Self::of(stream, thread, functions)).unwrap_or_default()
        };
        run.locations.iter().zip(streams).map(of_one).collect()
    }

    fn of(stream: Box<dyn EventStream>, thread: &SampledThread, functions: &Known) -> Self {
        let mut tallies = tally(stream, &thread.samples, functions);
        let sampled = |tally: &Tally| (tally.samples as f64 * thread.period).min(tally.time as f64);
        // Samples miss the time in which a thread is blocked, and that in which it waits for a CPU.
        let whole = tallies.iter().filter(|((_, class), _)| *class == u16::MAX);
        let missed: f64 = whole.map(|(_, tally)| tally.time as f64 - sampled(tally)).sum();
        let blocked_share = (thread.blocked / missed.max(1.0)).min(1.0);
        tallies.retain(|key, it| it.samples >= if key.1 == u16::MAX { 1 } else { ENOUGH_SAMPLES });
        let parts = |tally: &Tally| {
            let running = 1.0 - blocked_share * (1.0 - sampled(tally) / tally.time.max(1) as f64);
            let share = |count: u64| (running * count as f64 / tally.samples as f64) as f32;
            tally.by_path.iter().map(|(&path, &count)| (share(count), path)).collect()
        };
        Self(tallies.iter().map(|(&key, tally)| (key, parts(tally))).collect())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn parts(&self, place: Place, length: u64) -> &[Part] {
        let [narrow, wide, any] = classes(length).map(|class| (place, class));
        let Some(any) = self.0.get(&any) else { return &[] };
        self.0.get(&narrow).or_else(|| self.0.get(&wide)).unwrap_or(any)
    }
}

fn tally(
    mut stream: Box<dyn EventStream>,
    mut samples: &[(u64, u32)],
    functions: &Known,
) -> FxHashMap<(Place, u16), Tally> {
    let (mut tallies, mut stack) = (FxHashMap::<_, Tally>::default(), CallStack::<()>::default());
    let (mut events, mut began, mut after) = (Vec::new(), 0, 0);
    loop {
        events.clear();
        stream.read(&mut events, 4096, &mut Vec::new());
        if events.is_empty() {
            return tallies;
        }
        for event in &events {
            let (Step::Push(region) | Step::Pop(region)) = Step::of(&event.kind) else { continue };
            let inside;
            (inside, samples) =
                samples.split_at(samples.iter().take_while(|it| it.0 < event.time).count());
            if let Some(function) = stack.innermost().and_then(|it| (functions.divided)(it.region))
            {
                let length = event.time - began;
                for class in classes(length) {
                    let tally = tallies.entry((Place { after, function }, class)).or_default();
                    tally.time += length;
                    tally.samples += inside.len() as u64;
                    let same = |it: &(u64, u32)| (functions.first_alike)(it.1);
                    inside.iter().for_each(|it| *tally.by_path.entry(same(it)).or_default() += 1);
                }
            }
            stack.follow(event);
            (began, after) = (event.time, region);
        }
    }
}

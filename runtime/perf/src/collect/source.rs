//! Turns the list of sources into events that open here.

use tau_model::Unit;
use tau_model::samples::file::{BorrowedRecord, Rate};
use tau_system::host::kernel_text;

use super::record;
use crate::Request;
use crate::{Attr, Event, Machine, flag, kind};

const SECOND: u64 = 1_000_000_000;
/// The most polls per second. Polling every thread in `/proc` more often would keep a core busy.
const MAX_POLL_RATE: u64 = 5000;
/// The shortest period that the kernel's sampling timer supports.
const MIN_PERIOD_NS: u64 = 10_000;
/// The samples per second to expect from an event that is sampled once in so many occurrences.
const GUESSED_RATE: u64 = 2000;

/// `PERF_COUNT_SW_DUMMY`, which counts nothing.
pub fn dummy() -> Attr {
    Attr::new(kind::SOFTWARE, 9)
}

/// What a source samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A perf event. CPU time is one of these.
    Event,
    /// The time that a thread is blocked.
    Blocked,
    /// Wall-clock time, whether the thread is running or blocked.
    Real,
}

const TIME_SOURCES: [(&str, Kind, &[&str]); 3] = [
    ("CPU_TIME", Kind::Event, &["cputime"]),
    ("BLOCKTIME", Kind::Blocked, &["blocktime", "blockedtime"]),
    ("REALTIME", Kind::Real, &["realtime", "time", "walltime", "wallclock"]),
];

/// Something to sample.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub kind: Kind,
    unit: Unit,
    rate: Rate,
    /// What the number of events that a sample stands for is multiplied by.
    scale: f64,
    /// The events to open, ready for sampling.
    pub attrs: Vec<Attr>,
}

impl Source {
    /// Returns the requested sources that can be sampled here. Calls `note` with the reason for
    /// each one that cannot.
    pub fn all(request: &Request, note: &mut dyn FnMut(String)) -> Vec<Self> {
        let (machine, mut sources) = (Machine::this(), Vec::<Self>::new());
        let limit = kernel_text("/proc/sys/kernel/perf_event_max_sample_rate").trim().parse();
        let limit = limit.unwrap_or(u64::MAX).max(1);
        for item in crate::split(&request.events, &machine, |name| time_source(name).is_some()) {
            match Self::named(&item, request, limit, &machine) {
                Ok(source) if sources.iter().any(|known| known.name == source.name) => {
                    note(format!("{item} is ignored: {} is sampled already", source.name));
                }
                Ok(source) => sources.push(source),
                Err(why) => note(format!("{item} is not sampled: {why}")),
            }
        }
        sources
    }

    fn named(item: &str, request: &Request, limit: u64, machine: &Machine) -> Result<Self, String> {
        let (name, rate) = match item.rsplit_once('@') {
            Some((name, rate)) => (name.trim(), parse_rate(rate)?),
            None => (item, Rate::Frequency(request.rate)),
        };
        let own = time_source(name);
        let kind = own.map_or(Kind::Event, |own| own.1);
        // Blocked time needs no samples from the kernel. But it does need the side-band records
        // about threads, so perf events must work for it too.
        let event = Event::named(own.map_or(name, |_| "task-clock"), machine);
        let event = event.map_err(|refusal| refusal.text)?;
        if !event.can_be_sampled() {
            return Err("it is worked out from several counters. Count it with TAU_METRICS".into());
        }
        let limit = if kind == Kind::Event { limit } else { limit.min(MAX_POLL_RATE) };
        let is_clock = event.unit == Unit::Nanoseconds;
        let rate = match rate {
            Rate::Frequency(frequency) => Rate::Frequency(frequency.min(limit)),
            Rate::Period(period) if is_clock => {
                Rate::Period(period.max(SECOND / limit).max(MIN_PERIOD_NS))
            }
            period => period,
        };
        let prepare = |attr: Attr| {
            let attr = match rate {
                Rate::Period(sample_period) => Attr { sample_period, ..attr },
                Rate::Frequency(n) if is_clock => Attr { sample_period: SECOND / n, ..attr },
                Rate::Frequency(n) => Attr { sample_period: n, ..attr }.with(flag::FREQ),
            };
            record::for_samples(attr, request.stack)
        };
        let event = event.into_openable(machine, prepare).map_err(|refusal| refusal.text)?;
        let attrs = event.attrs.iter().filter(|_| kind != Kind::Blocked).map(|&attr| prepare(attr));
        let name = own.map_or(event.name.as_str(), |own| own.0).to_owned();
        Ok(Self { name, kind, unit: event.unit, rate, scale: event.scale, attrs: attrs.collect() })
    }

    /// The weight of a sample that the kernel took after this many events.
    pub fn weight(&self, events: u64) -> u64 {
        (events as f64 * self.scale).round() as u64
    }

    /// For a source of time, the nanoseconds from one sample to the next.
    pub fn period(&self) -> u64 {
        match self.rate {
            Rate::Frequency(frequency) => SECOND / frequency,
            Rate::Period(period) => period,
        }
    }

    /// About how many samples the kernel takes of a busy thread in a second.
    pub fn samples_per_second(&self) -> u64 {
        match self.rate {
            _ if self.attrs.is_empty() => 0,
            Rate::Period(_) if self.unit != Unit::Nanoseconds => GUESSED_RATE,
            _ => SECOND / self.period().max(1),
        }
    }

    pub fn record(&self) -> BorrowedRecord<'_> {
        let in_kernel = self.attrs.iter().all(|attr| attr.flags & flag::EXCLUDE_KERNEL == 0);
        BorrowedRecord::Source { name: &self.name, unit: self.unit, rate: self.rate, in_kernel }
    }
}

/// The usual name and the kind of the time source that `name` means, if it means one.
fn time_source(name: &str) -> Option<(&'static str, Kind)> {
    let name = name.trim().to_ascii_lowercase().replace(['_', '-'], "");
    TIME_SOURCES.iter().find(|own| own.2.contains(&name.as_str())).map(|own| (own.0, own.1))
}

fn parse_rate(text: &str) -> Result<Rate, String> {
    let text = text.trim();
    let number = |text: &str| text.parse().ok().filter(|number| (1..1 << 63).contains(number));
    let rate = match text.strip_prefix(['f', 'F']) {
        Some(frequency) => number(frequency).map(Rate::Frequency),
        None => number(text).map(Rate::Period),
    };
    rate.ok_or_else(|| {
        "expected @f100 for 100 samples a second, or @1000000 for one in a million events"
            .to_owned()
    })
}

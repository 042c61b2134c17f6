//! Keeps every thread's rows in a scratch file, and turns them into the model one thread at a time.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use tau_model::text::{Builder, TimerLine, Visitor, event_stats, metric_named, metric_order};
use tau_model::{
    Error, LocationId, LocationProfile, Problem, ProblemKind, ProfileReader, Result, Run,
};
use tempfile::SpooledTempFile;

use crate::MOST_METRICS;

/// A job with fewer bytes of figures than this needs no scratch file.
const IN_MEMORY: usize = 16 << 20;

/// Keys and values.
pub type Metadata = Vec<(String, String)>;

/// Names, each with a number.
#[derive(Default)]
pub struct Names {
    /// Each name, with a timer's groups.
    all: Vec<(String, String)>,
    numbers: HashMap<String, usize>,
}

impl Names {
    /// The number of a name, which is added if it is new.
    pub fn number(&mut self, name: String, groups: String) -> usize {
        *self.numbers.entry(name).or_insert_with_key(|name| {
            self.all.push((name.clone(), groups));
            self.all.len() - 1
        })
    }
}

/// One thread's figures. Timers, metrics and user events go by their numbers in the [`Store`].
#[derive(Default)]
pub struct Rows {
    pub metrics: Vec<usize>,
    /// For each timer: its number, calls, calls made, and each metric's exclusive and inclusive value.
    pub timers: Vec<f64>,
    /// For each user event: its number, count, maximum, minimum, mean and sum of squares.
    pub events: Vec<f64>,
}

impl Rows {
    /// Fails if these cannot be the metrics of a table. The cause continues a sentence about it.
    pub fn check_metrics(metrics: &[usize]) -> std::result::Result<(), String> {
        if metrics.len() > MOST_METRICS || metrics.iter().any(|&it| it >= MOST_METRICS) {
            return Err(format!("has more than the limit of {MOST_METRICS} metrics"));
        }
        match BTreeSet::from_iter(metrics).len() {
            0 => Err("has no metric".to_owned()),
            distinct if distinct < metrics.len() => Err("has a metric twice".to_owned()),
            _ => Ok(()),
        }
    }

    /// Whether these can be a timer's figures, from its calls on.
    pub fn is_sound(figures: &[f64]) -> bool {
        figures.iter().all(|it| it.is_finite()) && figures.iter().take(2).all(|&it| it >= 0.0)
    }
}

/// A start and a length in the scratch file.
type Span = (u64, usize);

#[derive(Default)]
struct Thread {
    metadata: Vec<Span>,
    /// The metrics, timers and events of its [`Rows`].
    rows: Option<(Vec<usize>, Span, Span)>,
}

/// What has been read of a job.
#[derive(Default)]
pub struct Store {
    /// The file that is being read.
    pub path: PathBuf,
    pub metrics: Names,
    pub timers: Names,
    pub events: Names,
    /// What holds for each thread that does not say otherwise.
    pub common_metadata: Metadata,
    threads: BTreeMap<LocationId, Thread>,
    scratch: Scratch,
    damage: Vec<Error>,
}

impl Store {
    /// Notes damage in the file that is being read.
    pub fn damaged(&mut self, cause: String) {
        self.damage.push(Error::new(&self.path, cause));
    }

    /// Adds to a thread's metadata.
    pub fn add_metadata(&mut self, id: LocationId, metadata: &Metadata) -> io::Result<()> {
        let texts = metadata.iter().flat_map(|(key, value)| [key, value]);
        let joined: String = texts.map(|text| text.replace('\0', " ") + "\0").collect();
        let span = self.scratch.put(joined.as_bytes())?;
        self.threads.entry(id).or_default().metadata.push(span);
        Ok(())
    }

    /// Sets a thread's figures. Those of a later snapshot include the earlier ones.
    pub fn set_rows(&mut self, id: LocationId, rows: Rows) -> io::Result<()> {
        let mut put = |numbers: &[f64]| {
            self.scratch.put(&Vec::from_iter(numbers.iter().flat_map(|it| it.to_ne_bytes())))
        };
        let spans = (rows.metrics, put(&rows.timers)?, put(&rows.events)?);
        self.threads.entry(id).or_default().rows = Some(spans);
        Ok(())
    }

    /// Fails if there is nothing to show.
    pub fn into_reader(mut self, id: String) -> Result<Reader> {
        self.threads.retain(|_, thread| thread.rows.is_some());
        if self.threads.is_empty() || self.metrics.all.is_empty() {
            let cause = "it has no profile of any thread; under TAU_SUMMARY, TAU keeps none";
            let first = self.damage.into_iter().next();
            return Err(first.unwrap_or_else(|| Error::new(self.path, cause)));
        }
        let metrics =
            self.metrics.all.iter().take(MOST_METRICS).map(|(name, _)| metric_named(name.clone()));
        let mut metrics: Vec<_> = metrics.enumerate().collect();
        metrics.sort_by_cached_key(|(_, metric)| metric_order(metric));
        let mut places = vec![0; metrics.len()];
        metrics.iter().enumerate().for_each(|(place, &(number, _))| places[number] = place);
        let mut run = Run::new(id, metrics.into_iter().map(|(_, metric)| metric).collect());
        for error in &self.damage {
            run.report(Problem::new(ProblemKind::Damaged, error.to_string()));
        }
        Ok(Reader { store: self, places, builder: Builder::new(run) })
    }
}

/// Yields the threads of a [`Store`].
pub struct Reader {
    store: Store,
    /// The index in the run of each of the store's metrics.
    places: Vec<usize>,
    builder: Builder,
}

impl Reader {
    fn add(&mut self, id: LocationId, thread: Thread) -> io::Result<()> {
        let Self { store, places, builder } = self;
        let Some((metrics, timers, events)) = thread.rows else { return Ok(()) };
        let mut own = Vec::new();
        thread.metadata.iter().try_for_each(|&span| store.scratch.get(span, &mut own))?;
        let own = String::from_utf8_lossy(&own);
        let texts: Vec<_> = own.split('\0').collect();
        let common = store.common_metadata.iter().map(|(key, value)| (&**key, &**value));
        let all = common.chain(texts.chunks_exact(2).map(|pair| (pair[0], pair[1])));
        let latest = BTreeMap::from_iter(all).into_iter();
        builder.select(id, 0);
        builder.begin(latest.map(|(key, value)| (Cow::from(key), Cow::from(value))), false);

        let timers = store.scratch.numbers(timers)?;
        for (column, &metric) in metrics.iter().enumerate() {
            builder.select(id, places[metric]);
            for row in timers.chunks_exact(3 + 2 * metrics.len()) {
                let (name, groups) = &store.timers.all[row[0] as usize];
                let figures = [row[1], row[2], row[3 + 2 * column], row[4 + 2 * column]];
                builder.timer(&TimerLine::new(name.as_bytes(), groups.as_bytes(), figures));
            }
        }
        for &[event, figures @ ..] in store.scratch.numbers(events)?.as_chunks::<6>().0 {
            if let Some(stats) = event_stats(figures) {
                builder.event(store.events.all[event as usize].0.as_bytes(), stats);
            }
        }
        Ok(())
    }
}

impl ProfileReader for Reader {
    fn run(&self) -> &Run {
        &self.builder.run
    }

    fn next_profile(&mut self) -> Option<LocationProfile> {
        loop {
            let (id, thread) = self.store.threads.pop_first()?;
            if let Err(error) = self.add(id, thread) {
                let error = Error::new(&self.store.path, format!("thread {id}: {error}"));
                self.builder.run.report(Problem::new(ProblemKind::Damaged, error.to_string()));
            }
            if let Some(profile) = self.builder.finish() {
                return Some(profile);
            }
        }
    }
}

struct Scratch(SpooledTempFile);

impl Default for Scratch {
    fn default() -> Self {
        Self(SpooledTempFile::new(IN_MEMORY))
    }
}

impl Scratch {
    fn put(&mut self, bytes: &[u8]) -> io::Result<Span> {
        let start = self.0.seek(SeekFrom::End(0))?;
        let explain = |error| io::Error::other(format!("no scratch file in $TMPDIR: {error}"));
        self.0.write_all(bytes).map_err(explain)?;
        Ok((start, bytes.len()))
    }

    /// Appends the span to `bytes`.
    fn get(&mut self, (start, length): Span, bytes: &mut Vec<u8>) -> io::Result<()> {
        self.0.seek(SeekFrom::Start(start))?;
        let known = bytes.len();
        bytes.resize(known + length, 0);
        self.0.read_exact(&mut bytes[known..])
    }

    fn numbers(&mut self, span: Span) -> io::Result<Vec<f64>> {
        let mut bytes = Vec::new();
        self.get(span, &mut bytes)?;
        Ok(bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect())
    }
}

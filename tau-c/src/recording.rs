//! The process's own recording as it is now, for the program's queries and dumps.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::time::SystemTime;

use tau::__private::adapter;
use tau_model::runfile::{Definitions, Ids, ProcessFile};
use tau_model::{
    LocationProfile, Metric, ROOT_NAME, RegionId, Run, Totals, Unit, ValueStats, text,
};

use crate::timer::Timer;

pub struct Recording {
    run: Run,
    ids: Ids,
    threads: Vec<LocationProfile>,
    /// The number of the calling thread.
    own: u32,
}

/// A timer's figures on the calling thread, with a value for each counter. Times are in microseconds.
pub struct Figures {
    pub calls: u64,
    pub child_calls: u64,
    pub exclusive: Vec<f64>,
    pub inclusive: Vec<f64>,
}

impl Recording {
    /// If nothing is being recorded, all figures are zero.
    pub fn now() -> Self {
        let read = || {
            let (bytes, own) = adapter::copy_recording()?;
            let (file, mut definitions) = (ProcessFile::parse(&bytes).ok()?, Definitions::new(""));
            let ids = file.define("the run file", &mut definitions);
            let threads = file.flat_profiles(&ids, &mut definitions.run);
            Some(Self { run: definitions.run, ids, threads, own })
        };
        let run = || Run::new("", vec![Metric::time()]);
        read().unwrap_or_else(|| Self {
            run: run(),
            ids: Ids::default(),
            threads: Vec::new(),
            own: 0,
        })
    }

    fn own(&self) -> Option<&LocationProfile> {
        self.threads.iter().find(|it| self.run.locations[it.location].id.thread == self.own)
    }

    /// The indexes of the metrics that were asked for.
    fn metrics(&self) -> std::ops::Range<usize> {
        /// `TAU_MAX_COUNTERS`, by which programs size their arrays.
        const MOST: usize = 25;
        let first = usize::from(self.run.default_metric > 0);
        first..self.run.metrics.len().min(first + MOST)
    }

    pub fn counter_names(&self) -> Vec<&str> {
        self.run.metrics[self.metrics()].iter().map(|metric| &*metric.name).collect()
    }

    /// The names of the timers that have been called, without their types, in the order of their first use.
    pub fn timer_names(&self) -> Vec<&str> {
        let mut called: Vec<_> =
            self.threads.iter().flat_map(|it| &it.rows).map(|row| row.region).collect();
        called.sort_unstable();
        called.dedup();
        let own = called.into_iter().map(|id| self.run.region(id)).filter(|it| !it.interposed);
        let names = own.map(|region| &*region.function).filter(|name| *name != ROOT_NAME);
        [ROOT_NAME].into_iter().chain(names).collect()
    }

    pub fn event_names(&self) -> Vec<&str> {
        let mut used: Vec<_> =
            self.threads.iter().flat_map(|it| &it.values).map(|value| value.0).collect();
        used.sort_unstable();
        used.dedup();
        used.into_iter().map(|id| &*self.run.value_names[id as usize]).collect()
    }

    fn is_named(&self, id: RegionId, name: &str) -> bool {
        let region = self.run.region(id);
        region.function == name.trim_end() || region.name == name
    }

    pub fn figures_by_name(&self, name: &str) -> Figures {
        self.figures(|id| self.is_named(id, name))
    }

    pub fn figures_of(&self, timer: Option<&Timer>) -> Figures {
        let own = timer.and_then(|it| self.ids.region(adapter::number_of(it.inner)?.into()));
        self.figures(|id| Some(id) == own)
    }

    fn figures(&self, is_it: impl Fn(RegionId) -> bool) -> Figures {
        let mut sum = Totals::default();
        let rows = self.own().into_iter().flat_map(|thread| &thread.rows);
        rows.filter(|row| is_it(row.region)).for_each(|row| sum += &row.totals);
        let unit = |metric: usize| {
            if self.run.metrics[metric].unit == Unit::Nanoseconds { 1e3 } else { 1.0 }
        };
        Figures {
            calls: sum.calls,
            child_calls: sum.subrs,
            exclusive: self.metrics().map(|it| sum.measures[it].exclusive / unit(it)).collect(),
            inclusive: self.metrics().map(|it| sum.measures[it].inclusive / unit(it)).collect(),
        }
    }

    fn values_in(&self, thread: &LocationProfile, name: &str) -> Option<ValueStats> {
        thread.values.iter().find(|it| self.run.value_names[it.0 as usize] == name).map(|it| it.1)
    }

    /// An event's values on the calling thread.
    pub fn values(&self, name: &str) -> ValueStats {
        self.own().and_then(|thread| self.values_in(thread, name)).unwrap_or_default()
    }

    /// A line for each event's values, after one for each thread if that is asked for.
    pub fn statistics(&self, for_each_thread: bool) -> String {
        let mut text = String::new();
        let mut line = |name: &str, whose: &str, ValueStats { count, min, max, mean, .. }| {
            let sum = mean * count as f64;
            let _ = writeln!(
                text,
                "{name}, {whose}: count {count}, minimum {min}, maximum {max}, mean {mean}, sum {sum}"
            );
        };
        for name in self.event_names() {
            let mut all = ValueStats::default();
            for (thread, values) in
                self.threads.iter().filter_map(|it| Some((it, self.values_in(it, name)?)))
            {
                all.merge(&values);
                for_each_thread.then(|| {
                    line(
                        name,
                        &format!("thread {}", self.run.locations[thread.location].id),
                        values,
                    )
                });
            }
            line(name, "all threads", all);
        }
        text
    }

    /// Writes `PREFIX.N.C.T` for every thread. With `timers`, it has only the calling thread and these rows.
    pub fn dump(&self, prefix: &str, is_dated: bool, timers: Option<&[String]>) {
        let date =
            SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        let prefix = if is_dated { format!("{prefix}__{date}__") } else { prefix.to_owned() };
        let only = |names: &[String]| {
            let mut own = LocationProfile { paths: Vec::new(), ..self.own()?.clone() };
            own.rows.retain(|row| names.iter().any(|name| self.is_named(row.region, name)));
            Some(vec![own])
        };
        let part = timers.map(|names| only(names).unwrap_or_default());
        for thread in part.as_ref().unwrap_or(&self.threads) {
            for metric in self.metrics() {
                let several = self.metrics().len() > 1;
                let folder = if several {
                    text::metric_folder(&self.run.metrics[metric].name)
                } else {
                    String::new()
                };
                self.write(&folder, &prefix, thread, |out| {
                    text::write(out, &self.run, thread, metric)
                });
            }
        }
    }

    pub fn dump_names(&self) {
        let names = self.timer_names();
        let fill = |out: &mut BufWriter<File>| {
            writeln!(out, "number of functions {}\n{}", names.len(), names.join("\n"))
        };
        self.own().inspect(|own| self.write("", "dump_functionnames_n,c,t", own, fill));
    }

    fn write(
        &self,
        folder: &str,
        prefix: &str,
        thread: &LocationProfile,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) {
        let (folder, id) =
            (adapter::profile_folder().join(folder), self.run.locations[thread.location].id);
        let path = folder.join(format!("{prefix}.{}.{}.{}", id.node, id.context, id.thread));
        let write = || {
            fs::create_dir_all(&folder)?;
            let mut out = BufWriter::new(File::create(&path)?);
            fill(&mut out).and_then(|()| out.flush())
        };
        write().unwrap_or_else(|error| {
            adapter::warn(&format!("a dump could not be written: {error}"))
        });
    }
}

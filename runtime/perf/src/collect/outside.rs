//! Samples the programs that a thread starts, with all their threads and children.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread::JoinHandle;

use super::collector::Collector;
use super::log::Log;
use super::source::Source;
use super::tap::{self, Tap, Target};
use super::{Timers, sys};
use crate::Request;
use tau_model::samples::file::Start;
use tau_system::host::kernel_text;

/// Sampling from outside, which goes on until this is finished.
pub struct Outside {
    /// Closing it tells the collector to end.
    signal: PipeWriter,
    collector: JoinHandle<(Vec<String>, Option<PathBuf>)>,
}

struct NoTimers;

impl Timers for NoTimers {
    fn place(&self, _: u32, _: Option<u64>) -> Option<u32> {
        Some(0)
    }
}

impl Outside {
    /// Samples what the calling thread starts from now on, into the folder of a run.
    /// `notes` are kept with the samples. If nothing can be sampled, the sentences say why.
    pub fn begin(
        request: Request,
        mut notes: Vec<String>,
        folder: PathBuf,
        node: u32,
    ) -> Result<Self, Vec<String>> {
        let failed = |error: io::Error| vec![format!("no samples are taken: {error}")];
        let (parent, (ended, signal)) = (sys::thread_id(), io::pipe().map_err(failed)?);
        let (tell, began) = mpsc::channel();
        let work = move || {
            let sources = Source::all(&request, &mut |text| notes.push(text));
            if sources.is_empty() {
                return (notes, None);
            }
            let taps =
                open_taps(parent, &sources, request.stack).map_err(|error| tap::explain(&error));
            let log = |taps| match Log::create(&folder, Start { node, ..Start::default() }) {
                Ok(created) => Ok((taps, created)),
                Err(error) => Err(format!("{}: {error}", folder.display())),
            };
            match taps.and_then(log) {
                Ok((taps, (log, path))) => {
                    let mut collector = Collector::new(sources, log, request.stack, &NoTimers);
                    notes.into_iter().for_each(|text| collector.note(text));
                    collect(&mut collector, &taps, &ended, || _ = tell.send(()));
                    (collector.notes, Some(path))
                }
                Err(why) => ([notes, vec![format!("no samples are taken: {why}")]].concat(), None),
            }
        };
        let outside =
            Self { signal, collector: std::thread::Builder::new().spawn(work).map_err(failed)? };
        if began.recv().is_ok() { Ok(outside) } else { Err(outside.finish(false)) }
    }

    /// Ends the file, which is removed unless it is to be kept, and returns what went wrong.
    pub fn finish(self, keep: bool) -> Vec<String> {
        drop(self.signal);
        let (notes, path) = self.collector.join().unwrap_or_default();
        if let Some(path) = path.filter(|_| !keep) {
            let _ = std::fs::remove_file(&path);
            let _ = path.parent().map(std::fs::remove_dir);
        }
        notes
    }
}

/// A tap on each CPU, with rings as large as may be locked for all of them.
fn open_taps(parent: u32, sources: &[Source], stack: u32) -> io::Result<Vec<Tap>> {
    let online = kernel_text("/sys/devices/system/cpu/online");
    let cpus: Vec<u32> = tau_model::ranges::parse(&online).flatten().flatten().collect();
    if cpus.is_empty() {
        return Err(io::Error::other("/sys does not list the CPUs"));
    }
    let (mut size, least) = tap::ring_sizes(sources, stack);
    loop {
        let open = |&cpu| Tap::open(Target::Offspring { parent, cpu }, sources, size, size);
        match cpus.iter().map(open).collect() {
            Err(_) if size > least => size /= 2,
            taps => return taps,
        }
    }
}

fn collect(collector: &mut Collector, taps: &[Tap], ended: &PipeReader, began: impl FnOnce()) {
    let before = sys::cpu_time(libc::RUSAGE_CHILDREN);
    collector.flush_if_due();
    began();
    // A thread's last samples can follow the news of its end, so it is forgotten a round later.
    let mut dying = Vec::new();
    while !collector.wait([ended.as_fd()].into_iter().chain(taps.iter().flat_map(Tap::files)))[0] {
        collector.look_if_due();
        let changes = collector.drain(taps);
        if changes.has_gap {
            let text =
                "processes began faster than they could be followed, so some frames are unknown";
            collector.note(text.to_owned());
        }
        for tid in std::mem::replace(&mut dying, changes.ended) {
            let pid = collector.threads.remove(&tid).map(|thread| thread.pid);
            if let Some(pid) =
                pid.filter(|&pid| collector.threads.values().all(|other| other.pid != pid))
            {
                collector.spaces.remove(&pid);
            }
        }
        collector.flush_if_due();
    }
    let after = sys::cpu_time(libc::RUSAGE_CHILDREN);
    collector.finish(taps, [0, 1].map(|mode| after[mode].saturating_sub(before[mode])));
}

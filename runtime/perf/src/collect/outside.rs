//! Samples the programs that a thread starts, with all their threads and children.

use std::ffi::OsStr;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread::JoinHandle;

use tau_model::samples::file::Start;

use super::budget::{Budget, Limits, Scope};
use super::collector::Collector;
use super::heap::List;
use super::sampler::{self, Sampler, Target};
use super::source::Source;
use super::writer::Writer;
use super::{Timers, sys};
use crate::{Event, Machine, Request, flag};

/// Samples child processes until [`finish`](Self::finish) is called.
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
    /// Starts to sample every process that the calling thread starts from now on. The samples and
    /// `notes` go into `folder`, which is a run's. If nothing can be sampled, the error lists the
    /// reasons.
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
            let samplers = open_samplers(parent, &sources, &request)
                .map_err(|error| sampler::explain(&error).to_string());
            let create = || {
                std::fs::create_dir_all(&folder)?;
                Writer::create(
                    folder.as_os_str().as_bytes(),
                    None,
                    Start { node, ..Start::default() },
                )
            };
            let writer = |samplers| match create() {
                Ok(created) => Ok((samplers, created)),
                Err(error) => Err(format!("{}: {error}", folder.display())),
            };
            match samplers.and_then(writer) {
                Ok((samplers, (writer, path))) => {
                    let mut collector = Collector::new(&sources, writer, request.stack, &NoTimers);
                    notes.iter().for_each(|text| collector.note(text));
                    collect(&mut collector, &samplers, &ended, || _ = tell.send(()));
                    let notes = collector.notes.iter().map(|text| text.to_string());
                    (notes.collect(), Some(OsStr::from_bytes(&path).into()))
                }
                Err(why) => ([notes, vec![format!("no samples are taken: {why}")]].concat(), None),
            }
        };
        let outside =
            Self { signal, collector: std::thread::Builder::new().spawn(work).map_err(failed)? };
        if began.recv().is_ok() { Ok(outside) } else { Err(outside.finish(false)) }
    }

    /// Stops sampling and returns the warnings. The sample file is removed unless `keep` is set.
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

/// Has the kernel get ready for sampling, for the sake of programs that this process is about to start. It takes
/// some 20 ms to open a machine's first event, and they would get no samples meanwhile.
pub fn warm_up() {
    std::thread::spawn(|| {
        let machine = Machine::this();
        let event =
            Event::named("task-clock", &machine).ok()?.into_openable(&machine, |it| it).ok()?;
        let (attr, process) = (event.attrs[0].with(flag::DISABLED), std::process::id() as i32);
        crate::sys::open(&attr, process, -1, None).map(std::mem::forget).ok()
    });
}

/// Opens a sampler on each CPU that this thread, and so the program, may use.
fn open_samplers(parent: u32, sources: &[Source], request: &Request) -> io::Result<Vec<Sampler>> {
    let cpus = sys::allowed_cpus()?;
    let budget = Budget::new(request, sources, Scope::Cpu, Limits::of_this_process());
    sampler::largest_that_opens(budget.within(budget.total / cpus.len().max(1)), |sizes| {
        let open = |&cpu| Sampler::open(Target::Descendants { parent, cpu }, sources, sizes);
        cpus.iter().map(open).collect()
    })
}

fn collect(
    collector: &mut Collector,
    samplers: &[Sampler],
    ended: &PipeReader,
    began: impl FnOnce(),
) {
    let before = sys::cpu_time(libc::RUSAGE_CHILDREN);
    collector.flush_if_due();
    began();
    // A thread's last samples can arrive after the record of its exit, so the thread is forgotten
    // one round later.
    let mut ended_last_round = List::new();
    let files = || [ended.as_fd()].into_iter().chain(samplers.iter().flat_map(Sampler::files));
    while collector.wait(files(), None).first() == Some(&false) {
        collector.poll_if_due();
        let changes = collector.drain(samplers);
        if changes.lost_sideband {
            let text =
                "processes began faster than they could be followed, so some frames are unknown";
            collector.note(text);
        }
        for &tid in std::mem::replace(&mut ended_last_round, changes.ended).iter() {
            let pid = collector.threads.remove(tid).map(|thread| thread.pid);
            if let Some(pid) =
                pid.filter(|&pid| collector.threads.values().all(|other| other.pid != pid))
            {
                collector.address_spaces.remove(pid);
            }
        }
        collector.flush_if_due();
    }
    let after = sys::cpu_time(libc::RUSAGE_CHILDREN);
    collector.finish(samplers, [0, 1].map(|mode| after[mode].saturating_sub(before[mode])));
}

//! A thread that collects CUPTI's records, and puts them on the tracks of their streams.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use tau::__private::adapter::device::{self, Device, DeviceWork, Done, Finished};
use tau::__private::adapter::{self, Role};
use tau::Timer;

use super::buffers::{self, Record, What};
use super::calls::Sends;
use super::cupti::Cupti;
use super::kernel_names::KernelNames;
use super::launches::LAUNCHES;
use super::layout;
use super::shared::{GROUP, HAS_ENDED, lock};
use crate::names;
use crate::panics::contained;

const PERIOD: Duration = Duration::from_millis(100);

static TRACKS: Mutex<Option<Tracks>> = Mutex::new(None);

struct Tracks {
    cupti: &'static Cupti,
    kernels: KernelNames,
    devices: BTreeMap<u32, Device>,
    /// How many records have been dropped.
    dropped: u64,
    /// How many kernels have come whose launch is not known.
    strays: u64,
}

pub fn start(cupti: &'static Cupti) {
    extern "C" fn in_child() {
        HAS_ENDED.store(true, SeqCst);
    }
    let (kernels, devices) = (KernelNames::new(), BTreeMap::new());
    *lock(&TRACKS) = Some(Tracks { cupti, kernels, devices, dropped: 0, strays: 0 });
    // SAFETY: both functions stay valid, because the driver never unloads this library.
    unsafe {
        libc::pthread_atfork(None, None, Some(in_child));
        libc::atexit(at_exit);
    }
    if !adapter::spawn(keep_collecting) {
        adapter::warn("no thread could be started, so the GPU's work is recorded only at the exit");
    }
}

fn keep_collecting() {
    loop {
        std::thread::sleep(PERIOD);
        let Some(tracks) = &mut *lock(&TRACKS) else { return };
        // Until the first launch the driver may still be starting up, and there is nothing to collect.
        if buffers::have_been_lent() {
            contained(|| tracks.collect(false));
        }
    }
}

extern "C" fn at_exit() {
    contained(|| {
        let Some(mut tracks) = (!HAS_ENDED.load(SeqCst)).then(|| lock(&TRACKS).take()).flatten()
        else {
            return;
        };
        tracks.collect(true);
        HAS_ENDED.store(true, SeqCst);
        let unreported = lock(&LAUNCHES).unreported(tracks.strays + tracks.dropped);
        let text = "a kernel was launched, but CUPTI never reported it: it had not ended at the exit, or \
                    the program's own profiler took the records";
        device::report_lost(text, unreported);
    });
}

/// How far the records of one launch have been put on tracks.
#[derive(Default)]
struct Progress {
    /// The place of the one that ends last.
    last: usize,
    /// The end, and the flow from it, of the latest few.
    earlier: Vec<(u64, Done)>,
}

impl Tracks {
    fn collect(&mut self, is_final: bool) {
        self.cupti.flush(is_final);
        buffers::read_overdue(self.cupti);
        let buffers::Delivery { mut records, dropped } = buffers::take();
        let text = "a record of the GPU's work was dropped, because records came faster than they were read";
        let dropped = dropped + self.cupti.dropped();
        device::report_lost(text, dropped);
        self.dropped += dropped;

        records.sort_by_key(|record| record.start);
        let mut launches = HashMap::<u32, Progress>::new();
        for (at, record) in records.iter().enumerate() {
            let progress = launches
                .entry(record.correlation)
                .or_insert(Progress { last: at, ..Progress::default() });
            if record.end >= records[progress.last].end {
                progress.last = at;
            }
        }
        let mut untimed = 0;
        for (at, record) in records.iter().enumerate() {
            let progress = launches.entry(record.correlation).or_default();
            untimed += u64::from(self.record(record, at == progress.last, progress).is_none());
        }
        let text = "a kernel or copy was left out, because CUPTI gave no time for it, as when it has not \
                    ended at the exit";
        device::report_lost(text, untimed);
    }

    fn record(&mut self, record: &Record, is_last: bool, progress: &mut Progress) -> Option<()> {
        let launched = lock(&LAUNCHES).take(record.correlation);
        self.strays += u64::from(launched.is_none() && matches!(record.what, What::Kernel(..)));
        let times = buffers::instant(record.start)?..buffers::instant(record.end)?;
        let is_graph = launched.as_ref().is_some_and(|launched| launched.sends == Sends::Graph);
        let (mut launch, mut after) =
            launched.map_or_else(Default::default, |it| (it.launch, it.after));
        if !is_last {
            launch = launch.for_part();
        }
        // CUPTI does not give a graph's edges. A node is taken to follow the one that ended last before it.
        if is_graph && launch.done() != 0 {
            const REMEMBERED: usize = 32;
            let ended = progress.earlier.iter().filter(|earlier| earlier.0 <= record.start);
            after = ended.max().map_or(after, |&(_, done)| vec![done]);
            progress.earlier.drain(..progress.earlier.len().saturating_sub(REMEMBERED));
            progress.earlier.push((record.end, launch.done()));
        }
        let (timer, work) = self.describe(&record.what);
        let device = self.devices.entry(record.device);
        let device = device.or_insert_with(|| Device::new(&format!("gpu {}", record.device)));
        let (stream, bytes) = (record.stream, record.bytes);
        device.record(Finished { stream, launch, timer, work, bytes, times, after: &after });
        Some(())
    }

    fn describe(&mut self, what: &What) -> (Timer, DeviceWork) {
        let (name, work) = match *what {
            What::Kernel(ref name, shape) => {
                return (self.kernels.timer(name, shape), DeviceWork::Kernel);
            }
            What::Fill => ("memset", DeviceWork::Fill),
            What::Copy(layout::HOST_TO_DEVICE | layout::HOST_TO_ARRAY) => {
                ("copy to device", DeviceWork::CopyToDevice)
            }
            What::Copy(layout::DEVICE_TO_HOST | layout::ARRAY_TO_HOST) => {
                ("copy to host", DeviceWork::CopyToHost)
            }
            What::Copy(layout::PEER_TO_PEER) => ("copy between devices", DeviceWork::OtherCopy),
            What::Copy(layout::HOST_TO_HOST) => ("copy within host", DeviceWork::OtherCopy),
            What::Copy(_) => ("copy within device", DeviceWork::OtherCopy),
        };
        let role = if work == DeviceWork::Fill { Role::Work } else { Role::Transfer };
        (names::gpu_timer(GROUP, name, name, role), work)
    }
}

//! Submits timed passes, and records each when its timestamps arrive.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tau::__private::adapter::device::{self, Device, DeviceWork, Finished, Wait};
use tau::__private::adapter::{self, Role};

use crate::clock::Clock;
use crate::queries::{Block, Passes, Pool, lock, timer};

const LAST_WAIT: Duration = Duration::from_secs(1);

pub struct Timeline {
    pool: Arc<Pool>,
    track: Mutex<(Device, Clock)>,
    /// The end of the pass that was submitted last, until a thread has waited for it.
    latest: AtomicU64,
    /// How many passes have been submitted and not yet read.
    unread: AtomicU64,
}

impl Timeline {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Option<Arc<Self>> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        if !adapter::is_selected(timer("wgpu::Queue::submit", Role::Work)) {
            return None;
        } else if !device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            let text = "wgpu's passes were not timed: the device has no timestamp queries. Request \
                        `tau_wgpu::features(&adapter)`";
            device::report_lost(text, 1);
            return None;
        }
        let name = format!("wgpu {}", COUNT.fetch_add(1, Relaxed));
        let track = Mutex::new((Device::new(&name), Clock::new(queue.get_timestamp_period())));
        let (pool, latest, unread) = (Pool::new(device), AtomicU64::new(0), AtomicU64::new(0));
        let timeline = Arc::new(Self { pool, track, latest, unread });
        timeline.set_clock(device, queue);
        Some(timeline)
    }

    /// An empty pass starts sooner than the program's first, whose shaders may be compiled only then.
    fn set_clock(self: &Arc<Self>, device: &wgpu::Device, queue: &wgpu::Queue) {
        let (mut encoder, mut passes) =
            (device.create_command_encoder(&Default::default()), self.passes());
        let timestamp_writes =
            passes.add_with(None).map(|(query_set, first)| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(first),
                end_of_pass_write_index: Some(first + 1),
            });
        drop(
            encoder
                .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }),
        );
        self.send(queue, [(encoder, Some(passes))].into_iter());
    }

    pub fn passes(&self) -> Passes {
        Passes::new(&self.pool)
    }

    pub fn submit(
        self: &Arc<Self>,
        queue: &wgpu::Queue,
        encoders: impl Iterator<Item = (wgpu::CommandEncoder, Option<Passes>)>,
    ) -> Option<wgpu::SubmissionIndex> {
        // The iterator may run the program's own code, which is not part of this call.
        let encoders: Vec<_> = encoders.collect();
        let _scope = timer("wgpu::Queue::submit", Role::Work).scope();
        self.send(queue, encoders.into_iter())
    }

    fn send(
        self: &Arc<Self>,
        queue: &wgpu::Queue,
        encoders: impl Iterator<Item = (wgpu::CommandEncoder, Option<Passes>)>,
    ) -> Option<wgpu::SubmissionIndex> {
        let (mut blocks, mut commands) = (Vec::new(), Vec::new());
        for (mut encoder, passes) in encoders {
            for block in passes.into_iter().flat_map(|passes| passes.blocks) {
                block.resolve(&mut encoder);
                blocks.push(block);
            }
            commands.push(encoder.finish());
        }
        let passes = blocks.iter_mut().flat_map(|block| &mut block.passes);
        for (_, launch) in passes.filter(|(timer, _)| timer.is_some()) {
            *launch = launch.sent();
            self.latest.store(launch.done(), Relaxed);
        }
        let submitted = Instant::now();
        let index = queue.submit(commands);
        for block in blocks {
            self.unread.fetch_add(block.passes.len() as u64, Relaxed);
            // The timeline holds the device, which holds this callback: a strong pointer would leak both.
            let (timeline, buffer) = (Arc::downgrade(self), block.readable.clone());
            buffer.map_async(wgpu::MapMode::Read, .., move |mapped| {
                if let Some(timeline) = timeline.upgrade().filter(|_| mapped.is_ok()) {
                    timeline.record(block, submitted);
                }
            });
        }
        index
    }

    fn record(&self, block: Block, submitted: Instant) {
        let (now, timestamps) = (Instant::now(), block.read());
        let is_valid = |&&(start, end): &&(u64, u64)| start != 0 && start <= end;
        let span =
            timestamps.iter().filter(is_valid).copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (device, clock) = &mut *lock(&self.track);
        span.into_iter().for_each(|span| clock.learn(span, submitted, now));
        for (&(timer, launch), times) in block.passes.iter().zip(&timestamps) {
            let times = Some(times)
                .filter(is_valid)
                .and_then(|it| Some(clock.instant(it.0)?..clock.instant(it.1)?));
            match (timer, times) {
                (Some(timer), Some(times)) => {
                    let (stream, work, bytes, after) = (0, DeviceWork::Kernel, 0, &[]);
                    device.record(Finished { stream, launch, timer, work, bytes, times, after });
                }
                (Some(_), None) => {
                    device::report_lost("a pass was left out: the device gave no time for it", 1)
                }
                (None, _) => {}
            }
        }
        self.unread.fetch_sub(timestamps.len() as u64, Relaxed);
        self.pool.put(block);
    }

    pub fn wait<T>(&self, wait: impl FnOnce() -> T) -> T {
        let _scope = timer("wgpu::Device::poll", Role::Wait).scope();
        let (recorded, done) = (Wait::begin(), self.latest.load(Relaxed));
        let result = wait();
        if done != 0 || !adapter::is_tracing() {
            recorded.end(&[done]);
        }
        let _ = self.latest.compare_exchange(done, 0, Relaxed, Relaxed);
        result
    }

    /// Reads the passes that are still running, unless they take too long.
    pub fn finish(&self, device: &wgpu::Device) {
        if self.unread.load(Relaxed) > 0 && !std::thread::panicking() {
            let _ = device
                .poll(wgpu::PollType::Wait { submission_index: None, timeout: Some(LAST_WAIT) });
        }
        let text = "a pass was left out: it had not ended when its profiler was dropped";
        device::report_lost(text, self.unread.load(Relaxed));
    }
}

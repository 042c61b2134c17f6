//! Times wgpu's passes on the device, and puts them on a track under the timers that encoded them.
//!
//! ```no_run
//! # async fn frame(adapter: wgpu::Adapter) {
//! let required_features = tau_wgpu::features(&adapter);
//! let wanted = wgpu::DeviceDescriptor { required_features, ..Default::default() };
//! let (device, queue) = adapter.request_device(&wanted).await.unwrap();
//! let profiler = tau_wgpu::Profiler::new(&device, &queue);
//!
//! let mut encoder = profiler.create_command_encoder(&Default::default());
//! let blur = wgpu::ComputePassDescriptor { label: Some("blur"), timestamp_writes: None };
//! drop(encoder.begin_compute_pass(&blur)); // a pass is named by its label
//! profiler.submit([encoder]);
//! profiler.wait().unwrap();
//! # }
//! ```
//!
//! Times are read when wgpu says that they are ready, so the queue never waits for them. Without the
//! feature `enable` of `tau-profiler`, every call goes straight to wgpu.

mod clock;
mod queries;
mod timeline;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use tau::__private::ENABLED;
use tau::__private::adapter;

use crate::queries::Passes;
use crate::timeline::Timeline;

/// The features to ask of `adapter`, so that its passes can be timed. There are none if it cannot
/// time them, or if profiling is compiled out.
#[inline]
pub fn features(adapter: &wgpu::Adapter) -> wgpu::Features {
    if ENABLED {
        adapter.features() & wgpu::Features::TIMESTAMP_QUERY
    } else {
        wgpu::Features::empty()
    }
}

/// Times the passes of one device. Dropping it waits up to a second for those that are still running.
pub struct Profiler {
    device: wgpu::Device,
    queue: wgpu::Queue,
    timeline: Option<Arc<Timeline>>,
}

impl Profiler {
    /// Call it after `tau::init`: it times nothing unless a recording is under way.
    #[inline]
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let timeline = (ENABLED && adapter::is_recording()).then(|| Timeline::new(device, queue));
        Self { device: device.clone(), queue: queue.clone(), timeline: timeline.flatten() }
    }

    #[inline]
    fn timeline(&self) -> Option<&Arc<Timeline>> {
        self.timeline.as_ref().filter(|_| ENABLED)
    }

    /// Stands in for [`wgpu::Device::create_command_encoder`].
    #[inline]
    pub fn create_command_encoder(&self, descriptor: &wgpu::CommandEncoderDescriptor) -> Encoder {
        let passes = self.timeline().map(|timeline| timeline.passes());
        Encoder { encoder: self.device.create_command_encoder(descriptor), passes }
    }

    /// Finishes the encoders, and gives them to [`wgpu::Queue::submit`].
    #[inline]
    pub fn submit(
        &self,
        encoders: impl IntoIterator<Item = Encoder>,
    ) -> Option<wgpu::SubmissionIndex> {
        let encoders = encoders.into_iter().map(|it| (it.encoder, it.passes.filter(|_| ENABLED)));
        match self.timeline() {
            Some(timeline) => timeline.submit(&self.queue, encoders),
            None => self.queue.submit(encoders.map(|(encoder, _)| encoder.finish())),
        }
    }

    /// Waits for all that has been submitted, and records that as a wait for its last pass.
    #[inline]
    pub fn wait(&self) -> Result<wgpu::PollStatus, wgpu::PollError> {
        let wait = || self.device.poll(wgpu::PollType::wait_indefinitely());
        self.timeline().map_or_else(wait, |timeline| timeline.wait(wait))
    }
}

impl Drop for Profiler {
    #[inline]
    fn drop(&mut self) {
        self.timeline().inspect(|timeline| timeline.finish(&self.device));
    }
}

/// A [`wgpu::CommandEncoder`] whose passes are timed. One that writes timestamps of its own is not.
pub struct Encoder {
    encoder: wgpu::CommandEncoder,
    passes: Option<Passes>,
}

/// The place for the timestamps of a pass, unless it has its own.
#[inline]
fn queries<'a>(
    passes: &'a mut Option<Passes>,
    has_own: bool,
    name: &str,
) -> Option<(&'a wgpu::QuerySet, u32)> {
    passes.as_mut().filter(|_| ENABLED && !has_own)?.add(name)
}

impl Encoder {
    /// Stands in for [`wgpu::CommandEncoder::begin_compute_pass`].
    #[inline]
    pub fn begin_compute_pass(
        &mut self,
        pass: &wgpu::ComputePassDescriptor,
    ) -> wgpu::ComputePass<'_> {
        let (has_own, name) =
            (pass.timestamp_writes.is_some(), pass.label.unwrap_or("compute pass"));
        let Some((query_set, first)) = queries(&mut self.passes, has_own, name) else {
            return self.encoder.begin_compute_pass(pass);
        };
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        });
        self.encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { timestamp_writes, ..*pass })
    }

    /// Stands in for [`wgpu::CommandEncoder::begin_render_pass`].
    #[inline]
    pub fn begin_render_pass(&mut self, pass: &wgpu::RenderPassDescriptor) -> wgpu::RenderPass<'_> {
        let (has_own, name) =
            (pass.timestamp_writes.is_some(), pass.label.unwrap_or("render pass"));
        let Some((query_set, first)) = queries(&mut self.passes, has_own, name) else {
            return self.encoder.begin_render_pass(pass);
        };
        let timestamp_writes = Some(wgpu::RenderPassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        });
        self.encoder
            .begin_render_pass(&wgpu::RenderPassDescriptor { timestamp_writes, ..pass.clone() })
    }
}

impl Deref for Encoder {
    type Target = wgpu::CommandEncoder;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.encoder
    }
}

impl DerefMut for Encoder {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.encoder
    }
}

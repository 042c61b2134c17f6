//! The timestamp queries of an encoder's passes, and the buffers that they are read through.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tau::__private::adapter::device::Launch;
use tau::__private::adapter::{self, Definition, Kind, Paradigm, Role};
use tau::Timer;
use wgpu::BufferUsages as Usage;

/// How many passes share a [`Block`], and how many unused blocks are kept.
const BLOCK_PASSES: usize = 32;
const MAX_SPARE: usize = 64;
const PASS_BYTES: u64 = 2 * wgpu::QUERY_SIZE as u64;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn timer(name: &str, role: Role) -> Timer {
    let (timer, paradigm) = (Definition::new(Kind::Timer, name), Paradigm::Gpu);
    adapter::define(&Definition { groups: "WGPU", paradigm, role, ..timer })
}

/// Room for the timestamps of some passes.
pub struct Block {
    set: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    pub readable: wgpu::Buffer,
    /// Each pass that uses it. One without a timer only serves to set the clock.
    pub passes: Vec<(Option<Timer>, Launch)>,
}

impl Block {
    /// Has the device copy the timestamps to where the host can read them.
    pub fn resolve(&self, encoder: &mut wgpu::CommandEncoder) {
        let count = self.passes.len() as u32;
        encoder.resolve_query_set(&self.set, 0..2 * count, &self.resolved, 0);
        let bytes = u64::from(count) * PASS_BYTES;
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readable, 0, bytes);
    }

    /// Each pass's start and end. Its buffer must be mapped, and is not afterwards.
    pub fn read(&self) -> Vec<(u64, u64)> {
        let words = self.readable.get_mapped_range(..).map_or(Vec::new(), |bytes| {
            bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect()
        });
        self.readable.unmap();
        words
            .as_chunks()
            .0
            .iter()
            .map(|&[start, end]| (start, end))
            .take(self.passes.len())
            .collect()
    }
}

/// Makes blocks, and keeps them for reuse.
pub struct Pool {
    device: wgpu::Device,
    spare: Mutex<Vec<Block>>,
}

impl Pool {
    pub fn new(device: &wgpu::Device) -> Arc<Self> {
        Arc::new(Self { device: device.clone(), spare: Mutex::default() })
    }

    fn take(&self) -> Block {
        let (label, size) = (Some("tau"), BLOCK_PASSES as u64 * PASS_BYTES);
        let buffer = |usage| {
            self.device.create_buffer(&wgpu::BufferDescriptor {
                label,
                size,
                usage,
                mapped_at_creation: false,
            })
        };
        let (ty, count) = (wgpu::QueryType::Timestamp, 2 * BLOCK_PASSES as u32);
        let spare = lock(&self.spare).pop();
        spare.unwrap_or_else(|| Block {
            set: self.device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count }),
            resolved: buffer(Usage::QUERY_RESOLVE | Usage::COPY_SRC),
            readable: buffer(Usage::COPY_DST | Usage::MAP_READ),
            passes: Vec::new(),
        })
    }

    pub fn put(&self, mut block: Block) {
        block.passes.clear();
        let mut spare = lock(&self.spare);
        if spare.len() < MAX_SPARE {
            spare.push(block);
        }
    }
}

/// The timed passes of one encoder.
pub struct Passes {
    pool: Arc<Pool>,
    pub blocks: Vec<Block>,
}

impl Passes {
    pub fn new(pool: &Arc<Pool>) -> Self {
        Self { pool: Arc::clone(pool), blocks: Vec::new() }
    }

    /// Adds a pass under this thread's open timers, if its timer is selected. Returns its query set
    /// and the first of its two queries.
    pub fn add(&mut self, name: &str) -> Option<(&wgpu::QuerySet, u32)> {
        let timer = Some(timer(name, Role::Work)).filter(|&timer| adapter::is_selected(timer))?;
        self.add_with(Some(timer))
    }

    pub fn add_with(&mut self, timer: Option<Timer>) -> Option<(&wgpu::QuerySet, u32)> {
        if self.blocks.last().is_none_or(|block| block.passes.len() == BLOCK_PASSES) {
            self.blocks.push(self.pool.take());
        }
        let block = self.blocks.last_mut()?;
        block.passes.push((timer, Launch::here()));
        Some((&block.set, 2 * (block.passes.len() as u32 - 1)))
    }
}

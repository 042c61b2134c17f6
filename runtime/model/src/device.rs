//! How a device, such as a GPU, was used.

use crate::{RegionId, ValueId};

/// What a device does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum DeviceWork {
    /// It runs a kernel or a pass.
    Kernel,
    /// It copies from the host's memory.
    CopyToDevice,
    /// It copies to the host's memory.
    CopyToHost,
    /// It makes any other copy, as within a device or between two.
    OtherCopy,
    /// It fills memory with a value.
    Fill,
}

/// The sums over one kind of [`DeviceWork`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WorkStats {
    /// How often it was done.
    pub count: u64,
    /// The nanoseconds that it took.
    pub time: f64,
    /// The bytes that it copied or filled.
    pub bytes: u64,
}

/// One lane's part of a device's figures. Only the sum over all lanes of the process has a meaning.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeviceStats {
    /// The device's name.
    pub device: ValueId,
    /// The nanoseconds from the start of its first work to the end of its last.
    pub span: f64,
    /// The part of those in which any of its streams had work running.
    pub busy: f64,
    /// The sums for each [`DeviceWork`], in the order of its variants.
    pub work: [WorkStats; 5],
    /// What the host did for the rest of the span.
    pub idle: Vec<IdleStats>,
}

/// A host function's part in a device's idle time, in nanoseconds. A lane's part can be negative,
/// because work that is reported late takes back idle time that another lane has counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IdleStats {
    /// The host function.
    pub region: RegionId,
    /// For how long looks found it running on the thread whose launch ended the idle time.
    pub running: f64,
    /// The idle time that no looks cover, and that a launch from this function ended.
    pub before_launch: f64,
}

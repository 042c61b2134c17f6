//! The kernel's description of an event, as in `linux/perf_event.h`.

/// `struct perf_event_attr`, up to the fields of Linux 4.1. The kernel takes the rest as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
#[allow(missing_docs, reason = "the fields have the kernel's names")]
pub struct Attr {
    /// `type`: one of [`kind`], or the number of a PMU.
    pub kind: u32,
    /// Opening the event fills this in.
    pub size: u32,
    pub config: u64,
    /// The events between two samples or, with [`flag::FREQ`], the samples per second.
    pub sample_period: u64,
    pub sample_type: u64,
    pub read_format: u64,
    /// The bits of [`flag`].
    pub flags: u64,
    /// How many records wake the reader or, with [`flag::WATERMARK`], how many bytes.
    pub wakeup_events: u32,
    pub bp_type: u32,
    /// For a breakpoint, this is the address.
    pub config1: u64,
    /// For a breakpoint, this is the length.
    pub config2: u64,
    pub branch_sample_type: u64,
    pub sample_regs_user: u64,
    pub sample_stack_user: u32,
    pub clockid: i32,
    pub sample_regs_intr: u64,
    pub aux_watermark: u32,
    pub sample_max_stack: u16,
    pub reserved: u16,
}

const _: () = assert!(size_of::<Attr>() == 112, "PERF_ATTR_SIZE_VER5");

impl Attr {
    /// Whether it is one of the software events `cpu-clock` and `task-clock`.
    pub(crate) fn is_clock(&self) -> bool {
        self.kind == kind::SOFTWARE && matches!(self.config, 0 | 1)
    }

    /// An event of this [`kind`], with all else zero.
    pub fn new(kind: u32, config: u64) -> Self {
        Self { kind, config, ..Self::default() }
    }

    /// The same with these bits of [`flag`] set too.
    pub fn with(self, flags: u64) -> Self {
        Self { flags: self.flags | flags, ..self }
    }
}

/// `enum perf_type_id`.
#[allow(missing_docs, reason = "they have the kernel's names")]
pub mod kind {
    pub use tau_model::metrics::names::{HARDWARE, HW_CACHE, SOFTWARE};
    pub const TRACEPOINT: u32 = 2;
    pub const RAW: u32 = 4;
    pub const BREAKPOINT: u32 = 5;
}

/// The bit fields of [`Attr`].
#[allow(missing_docs, reason = "they have the kernel's names")]
pub mod flag {
    /// C lays bit fields out from the top on a big-endian machine.
    const fn bit(n: u32) -> u64 {
        1 << if cfg!(target_endian = "big") { 63 - n } else { n }
    }

    pub const DISABLED: u64 = bit(0);
    pub const INHERIT: u64 = bit(1);
    pub const EXCLUDE_USER: u64 = bit(4);
    pub const EXCLUDE_KERNEL: u64 = bit(5);
    pub const EXCLUDE_HV: u64 = bit(6);
    pub const MMAP: u64 = bit(8);
    pub const COMM: u64 = bit(9);
    pub const FREQ: u64 = bit(10);
    pub const ENABLE_ON_EXEC: u64 = bit(12);
    pub const TASK: u64 = bit(13);
    pub const WATERMARK: u64 = bit(14);
    pub const SAMPLE_ID_ALL: u64 = bit(18);
    pub const EXCLUDE_CALLCHAIN_USER: u64 = bit(22);
    pub const COMM_EXEC: u64 = bit(24);
    pub const USE_CLOCKID: u64 = bit(25);

    /// The flags that restrict counting to user mode.
    pub const USER_ONLY: u64 = EXCLUDE_KERNEL | EXCLUDE_HV;

    /// `precise_ip`, from 0 to 3.
    pub const fn precise(level: u64) -> u64 {
        level << if cfg!(target_endian = "big") { 47 } else { 15 }
    }
}

//! The runtime. `docs/architecture.md` explains it, and `probes::fast` is the hot path.
//!
//! The modules are layers, listed here from the bottom up. Each uses only those with a lower
//! number, which `tests/layers.rs` checks.
//!
//! 1. `system`: the operating system, the clock, mapped memory and the settings.
//! 2. `storage`: the files, and the definitions that all threads share under one lock.
//! 3. `recording`: one thread's call tree, figures and trace.
//! 4. `probes`: the hot and slow paths, and the selection of call sites.
//! 5. `interpose`: the stand-ins for the C library's allocator, I/O and waits.
//! 6. `lifecycle`: start-up, `fork`, the background threads and the exit.
//! 7. `interface`: what the public API and the adapters call. It starts the runtime on first use,
//!    or forwards each call to another copy of the runtime.
//!
//! Probes may run in signal handlers, allocators and destructors. So once recording has begun,
//! nothing that a probe reaches uses the allocator, and a thread ignores probes while it is inside
//! the runtime.

mod interface;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "interpose/elsewhere.rs"
)]
mod interpose;
mod lifecycle;
mod probes;
mod recording;
mod storage;
mod system;

pub use interface::context::{
    Context, Dependency, Task, is_recording, is_tracing, register_thread,
};
pub use interface::entry::{apply_flag, dump, metadata, select, set_node};
pub use interface::future::{Timed, carry_future};
pub use interface::probe::Probe;
pub use interface::quantity::count_allocation;
pub use interface::shared_call::SharedCall;
pub use interface::timer::Timer;
pub use interface::{adapter, device, track};
pub use probes::bypass::Bypass;
pub use probes::mode::end;
pub use probes::site::ComputeName;
pub use recording::heap::wrapped as heap;
pub use storage::region::Token;

/// What the macros and the tests need when the runtime is compiled in.
pub mod hidden {
    pub use crate::on::interface::probe::{adapter_site, automatic_site, compact_site, site};
    pub use crate::on::lifecycle::looks::look_now;
    pub use crate::on::probes::InlineScope;
    pub use crate::on::probes::compact::CompactScope;
    pub use crate::on::probes::site::{Description, Site, type_name_of};
    pub use crate::on::storage::process::times_locked;
    pub use crate::on::system::clock::script_clock;
}

/// Whether the runtime is compiled in.
pub const ENABLED: bool = true;

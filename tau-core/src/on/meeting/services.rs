//! What one copy of the runtime does for the others.

use super::follower;
use super::wire::{Handle, Items, Text};
pub use super::wire::{Wait, Words};
use crate::on::probe::timer::Timer;
use crate::on::probe::{adapter, fast};
use crate::on::process::{self, region};

/// Copies meet only if this is equal. It changes with any change to the table or to `wire`.
pub const VERSION: u32 = 1;

/// The table of one copy. All but `selected` are called only in the leader.
#[repr(C)]
pub struct Services {
    /// Wakes if the environment asks, and tells the followers what is selected.
    pub join: extern "C" fn(),
    pub selected: extern "C" fn(groups: Text),
    pub select: extern "C" fn(groups: Text),
    pub set_node: extern "C" fn(node: u32),
    pub metadata: extern "C" fn(key: Text, value: Text),
    pub dump: extern "C" fn(),
    pub warn: extern "C" fn(text: Text),
    /// The texts are the name, the function, the groups and the file.
    pub define: extern "C" fn(texts: &[Text; 4], line: u32, kind: u8) -> Handle,
    /// Returns whether the call must be ended.
    pub begin: extern "C" fn(timer: Handle, by_hand: bool) -> bool,
    pub end: extern "C" fn(timer: Handle, by_hand: bool),
    pub value: extern "C" fn(name: Handle, value: f64),
    pub mpi_started: extern "C" fn(library: Text, rank: u32, ranks: u32),
    pub define_communicator: extern "C" fn(key: u64, name: Text, members: Items<u32>) -> u32,
    pub count_collective: extern "C" fn(communicator: u32),
    pub set_pending: extern "C" fn(pending: Wait),
    pub stamp: extern "C" fn() -> u64,
    pub event: extern "C" fn(stamp: u64, event: &Words),
}

/// Fills the table with C functions that have these bodies.
macro_rules! services {
    ($($name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {
        Services {$($name: {
            extern "C" fn $name($($parameter: $type),*) $(-> $result)? $body
            $name
        }),*}
    };
}

pub static SERVICES: Services = services! {
    join() {
        process::start_if_asked();
        process::with(|process| process.sites.selected).flatten().map(super::announce);
    }
    selected(groups: Text) { follower::select(groups.text()) }
    select(groups: Text) { process::select(groups.text()) }
    set_node(node: u32) { process::set_node(node) }
    metadata(key: Text, value: Text) { process::metadata(key.text(), &value.text()) }
    dump() { super::dump() }
    warn(text: Text) { adapter::warn(text.text()) }
    define(texts: &[Text; 4], line: u32, kind: u8) -> Handle {
        let [name, function, groups, file] = texts.map(Text::text);
        Handle(region::define(name, function, groups, (file, line), kind))
    }
    begin(timer: Handle, by_hand: bool) -> bool {
        let timer = Timer::named(timer.0);
        if by_hand {
            timer.start();
        }
        by_hand || timer.scope() != 0
    }
    end(timer: Handle, by_hand: bool) {
        match timer.0 {
            Some(region) if !by_hand => fast::end(region.token()),
            region => Timer::named(region).stop(),
        }
    }
    value(name: Handle, value: f64) { adapter::value(crate::Timer(Timer::named(name.0)), value) }
    mpi_started(library: Text, rank: u32, ranks: u32) {
        adapter::mpi_started(library.text(), rank, ranks)
    }
    define_communicator(key: u64, name: Text, members: Items<u32>) -> u32 {
        adapter::define_communicator(key, name.text(), members.get())
    }
    count_collective(communicator: u32) { adapter::count_collective(communicator) }
    set_pending(pending: Wait) { adapter::set_pending_here(pending.figures()) }
    stamp() -> u64 { adapter::stamp() }
    event(stamp: u64, event: &Words) {
        event.event().inspect(|&event| adapter::record_here(stamp, event));
    }
};

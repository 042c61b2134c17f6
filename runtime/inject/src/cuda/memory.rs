//! The memory of each device, as a space of its own.

use std::collections::BTreeMap;
use std::sync::Mutex;

use tau::__private::adapter::MemorySpace;

use super::cupti::Cupti;
use super::shared::{GROUP, lock};

/// By the device's number, if that is known.
static SPACES: Mutex<BTreeMap<Option<u32>, MemorySpace>> = Mutex::new(BTreeMap::new());

pub fn allocated(context: usize, address: usize, size: u64) {
    let device = Cupti::in_use().and_then(|cupti| cupti.device_of(context));
    let name = || device.map_or("gpu".to_owned(), |device| format!("gpu {device}"));
    let space = *lock(&SPACES).entry(device).or_insert_with(|| MemorySpace::new(GROUP, &name()));
    space.allocated(address, size, true);
}

/// All devices share one range of addresses, and a block may be freed from any of them.
pub fn freed(address: usize) {
    lock(&SPACES).values().any(|space| space.freed(address));
}

//! The launches whose work has yet to be reported, by CUPTI's correlation id.

use std::collections::BTreeMap;
use std::sync::Mutex;

use tau::__private::adapter::device::{Done, Launch};

use super::calls::Sends;

/// At least this many are kept, and at most twice as many.
const KEPT: usize = 1 << 15;

pub static LAUNCHES: Mutex<Launches> =
    Mutex::new(Launches { young: BTreeMap::new(), old: BTreeMap::new(), unreported_kernels: 0 });

#[derive(Clone)]
pub struct Launched {
    pub launch: Launch,
    pub sends: Sends,
    /// The work that it follows.
    pub after: Vec<Done>,
}

pub struct Launches {
    young: BTreeMap<u32, Launched>,
    old: BTreeMap<u32, Launched>,
    pub unreported_kernels: u64,
}

impl Launches {
    pub fn add(&mut self, correlation: u32, launched: Launched) {
        if self.young.len() >= KEPT {
            self.old = std::mem::take(&mut self.young);
        }
        self.unreported_kernels += u64::from(launched.sends == Sends::Kernel);
        self.young.insert(correlation, launched);
    }

    /// Finds a launch. That of a kernel is then forgotten; any other may have more records to come.
    pub fn take(&mut self, correlation: u32) -> Option<Launched> {
        let has_it = |map: &&mut BTreeMap<_, _>| map.contains_key(&correlation);
        let map = [&mut self.young, &mut self.old].into_iter().find(has_it)?;
        if map[&correlation].sends != Sends::Kernel {
            return map.get(&correlation).cloned();
        }
        self.unreported_kernels = self.unreported_kernels.saturating_sub(1);
        map.remove(&correlation)
    }
}

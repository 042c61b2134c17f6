//! The launches whose work has yet to be reported, by CUPTI's correlation id.

use std::collections::BTreeMap;
use std::sync::Mutex;

use tau::__private::adapter::device::{Done, Launch};

use super::calls::Sends;

pub static LAUNCHES: Mutex<Launches> = Mutex::new(Launches::new());

#[derive(Clone)]
pub struct Launched {
    pub launch: Launch,
    pub sends: Sends,
    /// The work that it follows.
    pub after: Vec<Done>,
}

pub struct Launches {
    /// A kernel has one record, and is forgotten when that comes. So this holds only the backlog.
    kernels: BTreeMap<u32, Launched>,
    /// Any other launch may have more records to come, and stays until later ones push it out.
    others: BTreeMap<u32, Launched>,
    /// How many kernels have been pushed out.
    forgotten: u64,
}

/// How many of each are kept.
const MAX_KERNELS: usize = 1 << 19;
const MAX_OTHERS: usize = 1 << 16;

impl Launches {
    const fn new() -> Self {
        Self { kernels: BTreeMap::new(), others: BTreeMap::new(), forgotten: 0 }
    }

    pub fn add(&mut self, correlation: u32, launched: Launched) {
        let is_kernel = launched.sends == Sends::Kernel;
        let (map, most) = match is_kernel {
            true => (&mut self.kernels, MAX_KERNELS),
            false => (&mut self.others, MAX_OTHERS),
        };
        if map.len() >= most {
            // Ids wrap around, so the oldest is the first one above the newest, if there is one.
            let later = map.range(correlation.saturating_add(1 << 24)..).chain(map.iter());
            let oldest = later.map(|(&id, _)| id).next();
            map.remove(&oldest.unwrap_or_default());
            self.forgotten += u64::from(is_kernel);
        }
        map.insert(correlation, launched);
    }

    /// Finds the launch of a record.
    pub fn take(&mut self, correlation: u32) -> Option<Launched> {
        self.kernels.remove(&correlation).or_else(|| self.others.get(&correlation).cloned())
    }

    /// How many kernels have been launched and not reported, beyond the `known` ones.
    pub fn unreported(&self, known: u64) -> u64 {
        (self.kernels.len() as u64 + self.forgotten).saturating_sub(known)
    }
}

#[test]
fn a_long_backlog_is_kept_and_the_oldest_go_first_also_where_ids_wrap_around() {
    let mut launches = Launches::new();
    let of = |sends| Launched { launch: Launch::default(), sends, after: Vec::new() };
    (0..70_000).for_each(|id| launches.add(id, of(Sends::Kernel)));
    assert!(launches.take(0).is_some() && launches.take(0).is_none());
    assert_eq!(launches.unreported(9), 69_990);

    let mut launches = Launches::new();
    let id = |index: usize| (u32::MAX - 100).wrapping_add(index as u32);
    (0..MAX_OTHERS + 50).for_each(|index| launches.add(id(index), of(Sends::Graph)));
    assert_eq!(
        [49, 50, 50, 200].map(|it| launches.take(id(it)).is_some()),
        [false, true, true, true]
    );
}

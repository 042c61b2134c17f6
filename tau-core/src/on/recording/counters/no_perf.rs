//! Stands in for `perf` where there are no perf events. No event name resolves there, so no
//! group is ever made.

use tau_perf::metrics::Source;
use tau_perf::{Event, Machine, Refusal};

use super::change::Change;

pub enum Members {}

#[derive(Default)]
pub struct Group;

impl Group {
    pub fn start(&self, members: &Members, _: &[Source]) {
        match *members {}
    }

    pub fn read(&self, members: &Members, _: &[Source], _: bool, _: impl FnMut(usize, Change)) {
        match *members {}
    }

    pub fn close(&self) {}

    pub fn close_inherited(&self) {}
}

pub fn place(_: &mut Vec<Members>, _: &Event, _: usize, _: &Machine) -> Result<(), Refusal> {
    Ok(())
}

pub fn unchecked_ns() -> f64 {
    0.0
}

pub fn switches() -> u64 {
    0
}

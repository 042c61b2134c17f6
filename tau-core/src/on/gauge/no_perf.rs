//! Stands in for `perf` where there are no perf events. None settles there, so none gets this far.

use tau_perf::{Event, Machine, Refusal};

use super::Change;
use crate::on::process::metrics::Plan;

pub enum Members {}

#[derive(Default)]
pub struct Group;

impl Group {
    pub fn start(&self, members: &Members, _: &Plan) {
        match *members {}
    }

    pub fn read(&self, members: &Members, _: &Plan, _: bool, _: impl FnMut(usize, Change)) {
        match *members {}
    }

    pub fn close(&self) {}

    pub fn disown(&self) {}
}

pub fn place(_: &mut Vec<Members>, _: &Event, _: usize, _: &Machine) -> Result<(), Refusal> {
    Ok(())
}

pub fn patience_ns() -> f64 {
    0.0
}

pub fn switches() -> u64 {
    0
}

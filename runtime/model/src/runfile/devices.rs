//! Reads a lane's rows about devices.

use super::blocks::Block;
use super::definitions::Ids;
use super::layout::{halves, row};
use super::time::TimeScale;
use crate::{DeviceStats, IdleStats, WorkStats};

/// Adds a row of the kind `DEVICE` or `DEVICE_IDLE`, unless it refers to nothing known.
pub fn add(block: Block, ids: &Ids, scale: TimeScale, all: &mut Vec<DeviceStats>) -> Option<()> {
    let (name, detail) = halves(block.word(row::KEY));
    let (device, figure) = (ids.value(name.into())?, |index| block.word(row::FIGURES + index));
    if all.iter().all(|stats| stats.device != device) {
        all.push(DeviceStats { device, ..DeviceStats::default() });
    }
    let stats = all.iter_mut().find(|stats| stats.device == device)?;
    if halves(block.word(row::OWNER)).1 == row::DEVICE_IDLE {
        let [running, before_launch] = [0, 1].map(|i| figure(i) as i64 as f64 * scale.tick_ns);
        stats.idle.push(IdleStats { region: ids.region(detail.into())?, running, before_launch });
    } else {
        let [count, time, bytes, span, busy] = [0, 1, 2, 3, 4].map(figure);
        *stats.work.get_mut(detail as usize)? = WorkStats { count, time: time as f64, bytes };
        stats.span += span as f64;
        stats.busy += busy as f64;
    }
    Some(())
}

//! The `waiting` part: the waits that are known without a trace, and how devices were used.

use serde::Serialize;
use tau_analysis::report::Devices;
use tau_analysis::waits::{Class, Locks, WaitingPlace};
use tau_analysis::{Activity, Summary};

use crate::waiters::Waiter;

/// The waits of the profile.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Waiting<'a> {
    /// The command's sentences about the whole.
    heading: Vec<String>,
    /// For locks, channels, messages, and the work of other threads or devices.
    busy: Vec<Waiter>,
    /// For a job or a signal.
    idle: Vec<Waiter>,
    awaits: Vec<Waiter>,
    devices: Vec<Device<'a>>,
    device_work: Vec<DeviceShare<'a>>,
    device_idle: Vec<DeviceShare<'a>>,
}

/// One device, as one process used it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Device<'a> {
    name: &'a str,
    rank: u32,
    utilisation: f64,
    busy: f64,
    idle: f64,
    kernels: u64,
    copies: u64,
    to_device: u64,
    to_host: u64,
}

/// A host function's part in the devices' work, or in their idle time.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct DeviceShare<'a> {
    function: &'a str,
    /// The kernel or copy that it launched. For idle time it is a remark, or empty.
    detail: String,
    time: f64,
    share: f64,
}

impl<'a> Waiting<'a> {
    /// `summary` is of the threads' time.
    pub fn new(locks: Option<&Locks>, summary: &Summary, devices: Option<&'a Devices>) -> Self {
        let mut all = Self::default();
        if let Some(locks) = locks {
            let waiter = |place: &WaitingPlace| Waiter::of_profile(place, locks.rank_count > 1);
            for place in &locks.places {
                let list = if place.class == Class::Idle { &mut all.idle } else { &mut all.busy };
                list.push(waiter(place));
            }
            all.awaits = locks.awaits.iter().map(waiter).collect();
            all.heading = tau_render::locks::headline(locks);
        }
        let others = other_waits(summary, locks.map_or(&[], |locks| &locks.places));
        all.busy.extend(others);
        devices.inspect(|devices| all.add_devices(devices));
        all
    }

    fn add_devices(&mut self, devices: &'a Devices) {
        self.devices.extend(devices.each.iter().map(|it| Device {
            name: &it.name,
            rank: it.node,
            utilisation: it.utilisation,
            busy: it.busy,
            idle: (it.span - it.busy).max(0.0),
            kernels: it.kernels,
            copies: it.copies,
            to_device: it.bytes_to_device,
            to_host: it.bytes_to_host,
        }));
        self.device_work.extend(devices.work.iter().map(|it| DeviceShare {
            function: &it.launcher.name,
            detail: it.name.clone(),
            time: it.time,
            share: it.share,
        }));
        self.device_idle.extend(devices.while_idle.iter().map(|it| DeviceShare {
            function: &it.function.name,
            detail: match (it.was_running, &it.mostly_in) {
                (false, _) => "not seen; its launch ended the idle time".to_owned(),
                (true, Some(name)) => format!("mostly in {name}"),
                (true, None) => String::new(),
            },
            time: it.time,
            share: it.share,
        }));
    }
}

/// The calls that communicate or synchronise and are not among the `known`, such as MPI's, by
/// their callers. Only a trace says who is to blame for them.
fn other_waits(summary: &Summary, known: &[WaitingPlace]) -> Vec<Waiter> {
    let is_wait = |entry: usize| summary.entries[entry].activity == Activity::Waiting;
    let is_known = |name: &str| {
        known.iter().any(|place| place.call.trim_end() == name || place.waiting_in.name == name)
    };
    let edges = summary.counted_edges().into_iter().filter(|edge| {
        let is_outermost = is_wait(edge.callee) && !is_wait(edge.caller);
        is_outermost && edge.calls > 0 && !is_known(summary.name(edge.callee))
    });
    let waiters = edges.map(|edge| Waiter {
        function: summary.name(edge.caller).to_owned(),
        place: summary.entries[edge.caller].figures.of.place(),
        call: summary.name(edge.callee).to_owned(),
        waits: edge.calls,
        time: edge.inclusive,
        ..Waiter::default()
    });
    waiters.filter(|_| summary.overview.measures_wall_time()).collect()
}

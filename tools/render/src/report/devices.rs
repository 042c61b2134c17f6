//! The part of a report that is about devices.

use std::io::{self, Write};

use tau_analysis::report::{Devices, WhileIdle};
use tau_text::{Column, Table, bytes, count, percent, time};

/// Host functions with a smaller share of the idle time are left out.
const LEAST_IDLE_SHARE: f64 = 0.01;

pub fn write_text(devices: &Devices, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    for table in [usage(devices), work(devices), while_idle(devices)] {
        if !table.is_empty() {
            writeln!(out)?;
            table.write(out, width)?;
        }
    }
    tau_text::omitted(out, devices.omitted)
}

fn usage(devices: &Devices) -> Table {
    let figures = ["busy%", "busy", "idle", "kernels", "copies", "copy%", "to device", "to host"];
    let mut table =
        Table::new(figures.map(Column::figure).into_iter().chain([Column::name("device")]));
    let has_ranks = devices.each.iter().any(|device| device.node > 0);
    for device in &devices.each {
        let rank = if has_ranks { format!(" of rank {}", device.node) } else { String::new() };
        let process = (device.context > 0).then(|| format!(", process {}", device.context));
        table.row([
            percent(device.utilisation),
            time(device.busy),
            time((device.span - device.busy).max(0.0)),
            count(device.kernels),
            count(device.copies),
            percent(device.copy_share),
            bytes(device.bytes_to_device as f64),
            bytes(device.bytes_to_host as f64),
            format!("{}{rank}{}", device.name, process.unwrap_or_default()),
        ]);
    }
    table.note("A device's time counts from its first work to its last, and is no thread's time.");
    table
}

fn work(devices: &Devices) -> Table {
    let figures = ["share", "device time", "calls"].map(Column::figure);
    let names = ["kernel or copy", "launched by", "place"].map(Column::name);
    let mut table = Table::new(figures.into_iter().chain(names));
    for row in &devices.work {
        let (name, launcher) = (row.name.clone(), row.launcher.name.clone());
        table.row([
            percent(row.share),
            time(row.time),
            count(row.calls),
            name,
            launcher,
            row.launcher.place(),
        ]);
    }
    table
}

fn while_idle(devices: &Devices) -> Table {
    let figures = ["share", "device idle"].map(Column::figure);
    let names = ["while the host ran", "place"].map(Column::name);
    let mut table = Table::new(figures.into_iter().chain(names));
    let rows = || devices.while_idle.iter().filter(|row| row.share >= LEAST_IDLE_SHARE);
    for WhileIdle { function, was_running, time: idle, share, mostly_in } in rows() {
        let name = match (was_running, mostly_in) {
            (false, _) => format!("(not seen) before a launch from {}", function.name),
            (true, Some(code)) => format!("{} (much of it in {code})", function.name),
            (true, None) => function.name.clone(),
        };
        table.row([percent(*share), time(*idle), name, function.place()]);
    }
    if rows().all(|row| !row.was_running) {
        table.note("To see what the host ran, record with `tau run` or TAU_THROTTLE=1.");
    }
    table
}

//! The critical path as people read it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use tau_text::{Column, Table, omitted, percent, plural, signed, time};

use crate::trace_heading::{self, NO_LINKS};
use tau_analysis::waits::{Bin, CriticalPath};

const PLACES_SHOWN: usize = 4;

fn share(part: u64, whole: u64) -> f64 {
    tau_analysis::share(part as f64, whole as f64)
}

/// Writes the answer for people, in `width` columns if that is given.
pub fn write_text(
    path: &CriticalPath,
    out: &mut dyn Write,
    width: Option<usize>,
) -> io::Result<()> {
    trace_heading::write_text(&path.overview, out)?;
    if !path.overview.has_links() && path.overview.thread_count > 1 {
        writeln!(out, "{NO_LINKS}")?;
    }
    if path.segments.is_empty() {
        return writeln!(out, "No time passes in this trace.");
    }
    writeln!(out, "{}\n", whereabouts(path))?;
    functions_table(path).write(out, width)?;
    omitted(out, path.omitted)?;
    writeln!(out)?;
    write_utilisation(path, out)?;
    if !path.predictions.is_empty() {
        writeln!(out)?;
        predictions_table(path).write(out, width)?;
    }
    Ok(())
}

fn whereabouts(path: &CriticalPath) -> String {
    let by_thread = path.overview.rank_count == 1;
    let mut times = BTreeMap::<u32, u64>::new();
    for segment in &path.segments {
        let place = if by_thread { segment.thread } else { segment.node };
        *times.entry(place).or_default() += segment.end - segment.start;
    }
    let mut times = Vec::from_iter(times);
    times.sort_by_key(|&(_, time)| Reverse(time));
    let noun = if by_thread { "thread" } else { "rank" };
    let describe = |&(place, time): &(u32, u64)| {
        let track = path.overview.track_names.get(&place).map(|name| tau_text::safe(name).into());
        let place: String = track.unwrap_or_else(|| format!("{noun} {place}"));
        format!("{} on {place}", percent(share(time, path.overview.wall)))
    };
    let mut parts: Vec<String> = times.iter().take(PLACES_SHOWN).map(describe).collect();
    let others = times.len().saturating_sub(PLACES_SHOWN) as u64;
    parts.extend((others > 0).then(|| format!("the rest on {}", plural(others, noun))));
    let segments = plural(path.segments.len() as u64, "segment");
    format!("The critical path has {segments}: {}.", parts.join(", "))
}

fn functions_table(path: &CriticalPath) -> Table {
    let mut table = Table::new([
        Column::figure("share"),
        Column::figure("time on path"),
        Column::figure("total time"),
        Column::figure("slack"),
        Column::figure("max saving"),
        Column::name("function"),
        Column::text("place"),
    ]);
    let if_known = |ns: Option<u64>| ns.map(|ns| time(ns as f64)).unwrap_or_default();
    for row in &path.functions {
        let on_path = row.on_path > 0;
        table.row([
            if on_path { percent(row.share) } else { "off".to_owned() },
            if_known(on_path.then_some(row.on_path)),
            time(row.exclusive as f64),
            if on_path { "none".to_owned() } else { if_known(row.slack) },
            if_known(row.most_gain.filter(|_| on_path)),
            row.function.name.clone(),
            row.function.place(),
        ]);
    }
    table
}

fn write_utilisation(path: &CriticalPath, out: &mut dyn Write) -> io::Result<()> {
    let shares = |bin: &Bin| [bin.working, bin.communicating, bin.waiting, bin.idle];
    writeln!(out, "The threads' time, from start to end:")?;
    // Without MPI, that state is the time in calls that wait for nobody, as when a woken thread needs a CPU.
    let has_mpi =
        path.overview.rank_count > 1 || path.overview.messages + path.overview.collectives > 0;
    let in_calls = if has_mpi { "in MPI" } else { "waking" };
    for (state, name) in ["working", in_calls, "waiting", "idle"].into_iter().enumerate() {
        let overall = shares(&path.overall)[state];
        let bar = |bin| tau_text::bar(shares(bin)[state]);
        let bars: String = path.utilisation.iter().map(bar).collect();
        if overall > 0.0 || name != in_calls {
            writeln!(out, " {name:<7} {:>6} |{bars}|", percent(overall))?;
        }
    }
    Ok(())
}

fn predictions_table(path: &CriticalPath) -> Table {
    let mut table = Table::new([
        Column::name("what if"),
        Column::figure("run time"),
        Column::figure("change"),
        Column::figure("speed-up"),
        Column::name("applies to"),
    ]);
    for prediction in &path.predictions {
        table.row([
            prediction.what_if.clone(),
            time(prediction.wall as f64),
            signed(percent(share(prediction.wall, path.overview.wall) - 1.0)),
            format!("{:.2}x", prediction.speed_up),
            match &prediction.functions[..] {
                [function] => function.clone(),
                several => plural(several.len() as u64, "function"),
            },
        ]);
    }
    table
}

//! Writes one location's profile as TAU's `pprof`, ParaProf and Hatchet read it.

use std::borrow::Borrow;
use std::fmt;
use std::io::{self, Write};

use super::{escape, metadata};
use crate::{
    Count, LocationProfile, Measure, PathRow, ROOT_NAME, Region, Role, Run, Totals, Unit, groups,
};

/// Writes the `profile.N.C.T` file of one location and one of [`Run::metrics`]. It makes many
/// small writes, so `out` should be buffered.
pub fn write(
    out: &mut impl Write,
    run: &Run,
    profile: &LocationProfile,
    metric: usize,
) -> io::Result<()> {
    write_with_paths(out, run, profile, metric, profile.paths.iter())
}

/// Like [`write()`], with these path rows in place of the profile's. They can be made one at a time.
pub fn write_with_paths(
    out: &mut impl Write,
    run: &Run,
    profile: &LocationProfile,
    metric: usize,
    mut paths: impl ExactSizeIterator<Item = impl Borrow<PathRow>>,
) -> io::Result<()> {
    let name = &run.metrics[metric].name;
    let kind = name.replace(|c: char| c.is_whitespace() || c.is_control(), "_");
    let rows = profile.rows.len() + paths.len();
    writeln!(out, "{rows} templated_functions_MULTI_{kind}")?;
    let xml = metadata::to_xml(run, profile.location, metric);
    writeln!(out, "# Name Calls Subrs Excl Incl ProfileCalls # {xml}")?;
    write_timers(out, run, profile, metric)?;
    paths.try_for_each(|path| write_path(out, run, path.borrow(), metric))?;
    writeln!(out, "0 aggregates")?;
    write_events(out, run, profile)
}

fn write_timers(
    out: &mut dyn Write,
    run: &Run,
    profile: &LocationProfile,
    metric: usize,
) -> io::Result<()> {
    let unit = unit_of(run, metric);
    let mut measures: Vec<_> = profile.rows.iter().map(|row| whole(&row.totals, metric)).collect();
    if profile.rows.first().is_some_and(|row| run.region(row.region).name == ROOT_NAME) {
        make_root_whole(&mut measures, unit);
    }
    let has_phases = profile.rows.iter().any(|row| run.region(row.region).phase);
    for (row, measure) in profile.rows.iter().zip(measures) {
        let region = run.region(row.region);
        write!(out, "\"{}{}", name_prefix(region), TimerName(region))?;
        write_figures(out, calls_in_file(run, region, &row.totals), &row.totals, measure, unit)?;
        if region.count != Count::Exact {
            write!(out, "{SAMPLE_GROUP}|")?;
        }
        write!(out, "{}", GroupName(region.groups.first()))?;
        for group in region.groups.iter().skip(1) {
            write!(out, "|{}", GroupName(Some(group)))?;
        }
        let is_phase = region.phase || (has_phases && region.name == ROOT_NAME);
        let phase = if is_phase { "|TAU_PHASE" } else { "" };
        let throttled = if region.throttled { "|TAU_DISABLE" } else { "" };
        let is_estimate =
            region.count == Count::Exact && row.totals.measures.variance(metric) > 0.0;
        write!(out, "{phase}{throttled}")?;
        if is_estimate {
            write!(out, "|{}", crate::groups::ESTIMATE)?;
        }
        writeln!(out, "{}\" ", role_group(region))?;
    }
    Ok(())
}

/// What the name of a row begins with if its calls were not all counted, and its first group. TAU
/// marks its rows of samples so.
pub const SAMPLE_PREFIX: &str = "[SAMPLE] ";
pub(super) const SAMPLE_GROUP: &str = "TAU_SAMPLE";

/// The last group of a path row whose calls are an [estimate](Totals::most_calls).
pub(super) const ESTIMATED_CALLS_GROUP: &str = "TAU_ESTIMATED_CALLS";

/// What stands before a region's name in a profile.
pub fn name_prefix(region: &Region) -> &'static str {
    if region.count == Count::Exact { "" } else { SAMPLE_PREFIX }
}

/// The number in a row's column of calls. A row of samples has, as in TAU, the number of samples that
/// its time stands for. Looks count as samples of a millisecond.
pub fn calls_in_file(run: &Run, region: &Region, totals: &Totals) -> u64 {
    const LOOK_PERIOD_NS: f64 = 1e6;
    let samples = totals.measures[0].inclusive / run.sample_period.unwrap_or(LOOK_PERIOD_NS);
    if region.count == Count::Exact { totals.calls } else { (samples.round() as u64).max(1) }
}

/// A group that states a region's role, where a reader would infer a wrong one from its name.
fn role_group(region: &Region) -> &'static str {
    let inferred = || {
        let (paradigm, role) = Default::default();
        Region { paradigm, role, ..region.clone() }.with_inferred_meaning()
    };
    match region.role {
        Role::Work if !region.is_waiting() && inferred().is_waiting() => "|TAU_WORK",
        Role::Idle => "|TAU_IDLE",
        _ if region.is_waiting() && !inferred().is_waiting() => "|TAU_WAIT",
        _ => "",
    }
}

fn write_path(out: &mut dyn Write, run: &Run, path: &PathRow, metric: usize) -> io::Result<()> {
    for (depth, &region) in path.regions.iter().enumerate() {
        let before = if depth == 0 { "\"" } else { " => " };
        let region = run.region(region);
        write!(out, "{before}{}{}", name_prefix(region), TimerName(region))?;
    }
    let (last, totals) = (path.regions.last().map(|&last| run.region(last)), &path.totals);
    let calls = last.map_or(totals.calls, |last| calls_in_file(run, last, totals));
    write_figures(out, calls, totals, whole(totals, metric), unit_of(run, metric))?;
    if last.is_some_and(|last| last.count != Count::Exact) {
        write!(out, "{SAMPLE_GROUP}|")?;
    }
    let group = last.and_then(|last| last.groups.first());
    write!(out, "TAU_CALLPATH|{}", GroupName(group))?;
    if totals.most_calls > 0 {
        write!(out, "|{ESTIMATED_CALLS_GROUP}")?;
    }
    writeln!(out, "\" ")
}

/// What a metric's values are divided by: the files have times in microseconds.
fn unit_of(run: &Run, metric: usize) -> f64 {
    if run.metrics[metric].unit == Unit::Nanoseconds { 1000.0 } else { 1.0 }
}

/// Writes all that stands between a row's name and its groups.
fn write_figures(
    out: &mut dyn Write,
    calls: u64,
    totals: &Totals,
    of: Measure,
    unit: f64,
) -> io::Result<()> {
    let (exclusive, inclusive) = (Number(of.exclusive / unit), Number(of.inclusive / unit));
    write!(out, "\" {calls} {} {exclusive} {inclusive} 0 GROUP=\"", totals.subrs)
}

/// A row's values in whole nanoseconds or counts, which add up without rounding.
fn whole(totals: &Totals, metric: usize) -> Measure {
    let Measure { inclusive, exclusive } = totals.measures[metric];
    Measure { inclusive: inclusive.round(), exclusive: exclusive.round() }
}

/// Makes the root's values multiples of `unit`, since Hatchet reads that one row as integers.
///
/// The exclusive values must still add up to the root's inclusive value, so the other rows must add
/// up to a multiple of `unit` too. The remainder is taken from the largest row, where it matters
/// least.
fn make_root_whole(rows: &mut [Measure], unit: f64) {
    let Some((root, others)) = rows.split_first_mut() else { return };
    let mut below: f64 = others.iter().map(|row| row.exclusive).sum();
    let adds_up = (root.exclusive + below - root.inclusive).abs() <= others.len() as f64 + 1.0;
    let round_up = |value: f64| (value / unit).ceil() * unit;
    if !adds_up {
        (root.exclusive, root.inclusive) = (round_up(root.exclusive), round_up(root.inclusive));
        return;
    }
    root.inclusive = round_up(root.exclusive + below);
    if let Some(largest) = others.iter_mut().max_by(|a, b| a.exclusive.total_cmp(&b.exclusive)) {
        let fraction = below % unit;
        let change = if fraction <= largest.exclusive { -fraction } else { unit - fraction };
        *largest += Measure { inclusive: change, exclusive: change };
        below += change;
    }
    root.exclusive = root.inclusive - below;
}

fn write_events(out: &mut dyn Write, run: &Run, profile: &LocationProfile) -> io::Result<()> {
    let triggered = profile.values.iter().filter(|(_, stats)| stats.count > 0);
    let count = triggered.clone().count();
    if count > 0 {
        writeln!(out, "{count} userevents\n# eventname numevents max min mean sumsqr")?;
    }
    for (id, stats) in triggered {
        let name = escape::event(&run.value_names[*id as usize]);
        let squares = stats.squares + stats.mean * stats.mean * stats.count as f64;
        let [max, min, mean, squares] = [stats.max, stats.min, stats.mean, squares].map(Number);
        writeln!(out, "\"{name}\" {} {max} {min} {mean} {squares}", stats.count)?;
    }
    Ok(())
}

/// A timer's name with its source place and marks.
pub struct TimerName<'a>(pub &'a Region);

impl fmt::Display for TimerName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Region { name, file, line, throttled, .. } = self.0;
        f.write_str(&escape::timer(name))?;
        // Hatchet cannot read a source location after a name with a brace, such as
        // `apply<main::{{closure}}>`.
        if !file.is_empty() && !name.contains('{') {
            write!(f, " [{{{}}} {{{line},0}}]", escape::file(file))?;
        }
        f.write_str(if *throttled { " [THROTTLED]" } else { "" })
    }
}

/// A group as TAU spells it; `None` is the default group.
pub struct GroupName<'a>(pub Option<&'a String>);

impl fmt::Display for GroupName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.0.map_or(groups::DEFAULT, String::as_str);
        match groups::built_in(name) {
            // TAU's tools recognise MPI calls by the exact group name `MPI`, without a prefix.
            Some(built_in) if name != "MPI" => write!(f, "TAU_{built_in}"),
            _ => f.write_str(&escape::group(name)),
        }
    }
}

/// A number that C, Java and Python all read back exactly.
struct Number(f64);

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            f64::INFINITY => f.write_str("Infinity"),
            f64::NEG_INFINITY => f.write_str("-Infinity"),
            value if value == 0.0 || (1e-5..1e21).contains(&value.abs()) => write!(f, "{value}"),
            value => write!(f, "{value:E}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Location, Metric, PathRow, Process, Row, ValueStats};

    fn totals(calls: u64, exclusive: f64, inclusive: f64) -> Totals {
        Totals { calls, measures: Measure { inclusive, exclusive }.into(), ..Totals::default() }
    }

    #[test]
    fn a_file_has_taus_layout() {
        let mut run = Run::new("run <1>", vec![Metric::time()]);
        run.processes.push(Process::default());
        run.locations.push(Location::default());
        let root = run.intern_region(Region::named(ROOT_NAME));
        let save = run.intern_region(Region {
            groups: vec!["IO".into(), "Checkpoint".into()],
            file: "src/io.rs".into(),
            line: 7,
            ..Region::named("save")
        });
        let odd = run.intern_region(Region { throttled: true, ..Region::named("a => \"b\"\n") });
        let mut drift = ValueStats::default();
        [-3.0, 2.0].into_iter().for_each(|value| drift.add(value));
        let row = |region, totals| Row { region, totals, partial: false };
        let profile = LocationProfile {
            rows: vec![
                row(root, totals(1, 1200.0, 7750.0)),
                row(save, totals(2, 6300.0, 6550.0)),
                row(odd, totals(9, 250.0, 250.0)),
            ],
            paths: vec![PathRow { regions: vec![root, save], totals: totals(2, 6300.0, 6550.0) }],
            values: vec![(run.intern_value("drift"), drift)],
            ..LocationProfile::default()
        };
        let mut file = Vec::new();
        write(&mut file, &run, &profile, 0).unwrap();
        assert_eq!(crate::text::run_id_of(&file).as_deref(), Some("run <1>"));
        let file = String::from_utf8(file).unwrap();
        let lines: Vec<_> = file.lines().map(str::trim_end).collect();
        assert_eq!(lines[0], "4 templated_functions_MULTI_TIME");
        let expected = [
            r#"".TAU application" 1 0 2 8 0 GROUP="TAU_DEFAULT""#,
            r#""save [{src/io.rs} {7,0}]" 2 0 5.75 6 0 GROUP="TAU_IO|Checkpoint""#,
            r#""a =\x3e "b"\x0a [THROTTLED]" 9 0 0.25 0.25 0 GROUP="TAU_DEFAULT|TAU_DISABLE""#,
            r#"".TAU application => save [{src/io.rs} {7,0}]" 2 0 6.3 6.55 0 GROUP="TAU_CALLPATH|TAU_IO""#,
            "0 aggregates",
            "1 userevents",
            "# eventname numevents max min mean sumsqr",
            r#""drift" 2 2 -3 -0.5 13"#,
        ];
        assert_eq!(lines[2..], expected);
    }
}

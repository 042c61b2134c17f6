//! Finds the functions whose hooks cost too much in a run, and adds them to a selection file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tau_instrument::refine::{Observed, leave_out};
use tau_model::selection::Selection;
use tau_model::{ProfileReader, Role};

/// A function that is to have no hooks.
pub struct LeftOut {
    /// Its name.
    pub name: String,
    /// How often it was called.
    pub calls: u64,
    /// The share of the run's time that its hooks took.
    pub share: f64,
}

/// Returns the functions, dearest first. What `file` excludes already stays in it, since a refined run
/// cannot find those again.
pub fn refine(reader: &mut dyn ProfileReader, file: &Path) -> Result<Vec<LeftOut>> {
    let (mut functions, mut total, mut has_samples) =
        (BTreeMap::<String, (Observed, u64)>::new(), 0.0, false);
    while let Some(profile) = reader.next_profile() {
        let run = reader.run();
        let process = &run.processes[run.locations[profile.location].process];
        has_samples |= profile.samples > 0;
        for row in profile.rows.iter().skip(1) {
            let (region, totals) = (run.region(row.region), &row.totals);
            let exclusive = totals.measures[0].exclusive;
            total += if region.role == Role::Idle { 0.0 } else { exclusive };
            if region.automatic && !region.file.ends_with(".rs") {
                let cost = process.probe_cost_of(region).unwrap_or_default();
                let (sum, calls) = functions.entry(region.name.clone()).or_default();
                *sum +=
                    Observed { cost: cost.of_calls(totals.calls, totals.untimed_calls), exclusive };
                *calls += totals.calls;
            }
        }
    }
    ensure!(!functions.is_empty(), "nothing in this run was built with `tau compile`");
    let functions = Vec::from_iter(functions);
    let observed: Vec<_> = functions.iter().map(|(_, (observed, _))| *observed).collect();
    let left_out = leave_out(&observed, total, has_samples).into_iter().rev().map(|index| {
        let (name, (observed, calls)) = &functions[index];
        LeftOut { name: name.clone(), calls: *calls, share: observed.cost / total }
    });
    let left_out: Vec<_> = left_out.collect();
    add_to(file, &left_out).with_context(|| format!("cannot add to {}", file.display()))?;
    Ok(left_out)
}

fn add_to(file: &Path, left_out: &[LeftOut]) -> Result<()> {
    let known = if file.exists() { Selection::read(file)? } else { Selection::default() };
    let new = left_out.iter().filter(|it| known.allows_routine(&[&it.name]));
    let lines: String =
        new.map(|it| format!("\"{}\"\n", it.name.replace(char::is_control, "?"))).collect();
    let mut file = File::options().append(true).create(true).open(file)?;
    if !lines.is_empty() {
        write!(file, "\n# From `tau refine`\nBEGIN_EXCLUDE_LIST\n{lines}END_EXCLUDE_LIST\n")?;
    }
    Ok(())
}

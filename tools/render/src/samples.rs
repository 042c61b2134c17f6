//! The samples as tables.

use std::io::{self, Write};

use tau_analysis::samples::{Amount, Answer, Node, Source, Timer};
use tau_text::{Column, Table};

/// Writes a table for each source.
pub fn write_text(answer: &Answer, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    for (index, source) in answer.sources.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        tau_text::line(out, &heading(source))?;
        let figures = ["share", "estimate", "samples"].map(Column::figure);
        let names = [
            Column::name("timer, and code in it"),
            Column::name("place"),
            Column::name("running in"),
        ];
        let mut table = Table::new(figures.into_iter().chain(names));
        source.timers.iter().flatten().for_each(|timer| add_timer(source, timer, &mut table));
        add_tree(source, source.tree.as_deref().unwrap_or_default(), &mut table);
        table.write(out, width)?;
        tau_text::omitted(out, source.omitted)?;
    }
    Ok(())
}

fn show(source: &Source, value: f64) -> String {
    tau_text::value(value, source.unit)
}

fn heading(source: &Source) -> String {
    let rate = match (source.frequency, source.period) {
        (Some(frequency), _) => format!("{} a second", tau_text::count(frequency)),
        (_, period) => format!("one for every {}", show(source, period.unwrap_or(0) as f64)),
    };
    let (name, mode) = (&source.name, if source.kernel { "" } else { ", user mode only" });
    match source.amount.samples {
        0 => format!("{name}: no samples ({rate}{mode})"),
        count => {
            let (estimate, count) =
                (show(source, source.amount.estimate), tau_text::plural(count, "sample"));
            format!("{name}: about {estimate}, estimated from {count} ({rate}{mode})")
        }
    }
}

fn add_row(source: &Source, amount: Amount, names: [String; 3], table: &mut Table) {
    let share = tau_text::percent(tau_analysis::share(amount.estimate, source.amount.estimate));
    table.row(
        [share, show(source, amount.estimate), tau_text::count(amount.samples)]
            .into_iter()
            .chain(names),
    );
}

fn add_timer(source: &Source, timer: &Timer, table: &mut Table) {
    add_row(
        source,
        timer.amount,
        [timer.name.clone(), place(&timer.file, timer.line), String::new()],
        table,
    );
    for row in &timer.rows {
        let inside: Vec<_> =
            row.inside.as_deref().into_iter().chain(row.kernel.then_some("kernel")).collect();
        add_row(
            source,
            row.amount,
            [format!("  {}", row.name), place(&row.file, row.line), inside.join(", ")],
            table,
        );
    }
}

fn add_tree(source: &Source, nodes: &[Node], table: &mut Table) {
    let mut depths = Vec::<usize>::new();
    for node in nodes {
        let depth = node.parent.map_or(0, |parent| depths[parent] + 1);
        depths.push(depth);
        let module = || node.module.as_deref().and_then(|path| path.rsplit('/').next());
        let kind = if node.kind == "native" { module().unwrap_or_default() } else { node.kind };
        let name = format!("{}{}", " ".repeat(depth), node.name);
        add_row(source, node.amount, [name, place(&node.file, node.line), kind.to_owned()], table);
    }
}

/// Shortens the absolute paths of debug information to their last three components, or for Rust to
/// the crate's folder and what follows.
fn place(file: &str, line: u32) -> String {
    let in_source = file.rsplit_once("/src/").filter(|_| file.ends_with(".rs"));
    let kept = in_source.map_or(3, |(_, below)| 2 + below.split('/').count());
    let start = file.rmatch_indices('/').nth(kept - 1).filter(|_| file.starts_with(['/', '.']));
    tau_text::place(&file[start.map_or(0, |start| start.0 + 1)..], line)
}

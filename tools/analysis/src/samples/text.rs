//! The samples as tables.

use std::io::{self, Write};

use super::{Amount, Answer, Node, Source, Timer};
use crate::show::{self, Column, Table};

impl Answer {
    /// Writes a table for each source.
    pub fn write_text(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        for (index, source) in self.sources.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            show::line(out, &source.heading())?;
            let figures = ["share", "estimate", "samples"].map(Column::figure);
            let names =
                [Column::name("timer, and code in it"), Column::name("place"), Column::name("in")];
            let mut table = Table::new(figures.into_iter().chain(names));
            source.timers.iter().flatten().for_each(|timer| source.add_timer(timer, &mut table));
            source.add_tree(source.tree.as_deref().unwrap_or_default(), &mut table);
            table.write(out, width)?;
            show::omitted(out, source.omitted)?;
        }
        Ok(())
    }
}

impl Source {
    fn show(&self, value: f64) -> String {
        show::value(value, self.unit)
    }

    fn heading(&self) -> String {
        let rate = match (self.frequency, self.period) {
            (Some(frequency), _) => format!("{} a second", show::count(frequency)),
            (_, period) => format!("one for every {}", self.show(period.unwrap_or(0) as f64)),
        };
        let (name, mode) = (&self.name, if self.kernel { "" } else { ", user mode only" });
        match self.amount.samples {
            0 => format!("{name}: no samples ({rate}{mode})"),
            count => {
                let (estimate, count) =
                    (self.show(self.amount.estimate), show::plural(count, "sample"));
                format!("{name}: about {estimate}, estimated from {count} ({rate}{mode})")
            }
        }
    }

    fn add_row(&self, amount: Amount, names: [String; 3], table: &mut Table) {
        let share = show::percent(self.share(amount));
        table.row(
            [share, self.show(amount.estimate), show::count(amount.samples)]
                .into_iter()
                .chain(names),
        );
    }

    fn add_timer(&self, timer: &Timer, table: &mut Table) {
        self.add_row(
            timer.amount,
            [timer.name.clone(), place(&timer.file, timer.line), String::new()],
            table,
        );
        for row in &timer.rows {
            let inside: Vec<_> =
                row.inside.as_deref().into_iter().chain(row.kernel.then_some("kernel")).collect();
            self.add_row(
                row.amount,
                [format!("  {}", row.name), place(&row.file, row.line), inside.join(", ")],
                table,
            );
        }
    }

    fn add_tree(&self, nodes: &[Node], table: &mut Table) {
        let mut depths = Vec::<usize>::new();
        for node in nodes {
            let depth = node.parent.map_or(0, |parent| depths[parent] + 1);
            depths.push(depth);
            let module = || node.module.as_deref().and_then(|path| path.rsplit('/').next());
            let kind = if node.kind == "native" { module().unwrap_or_default() } else { node.kind };
            let name = format!("{}{}", " ".repeat(depth), node.name);
            self.add_row(node.amount, [name, place(&node.file, node.line), kind.to_owned()], table);
        }
    }
}

/// Debug information has whole paths, of which the end says enough.
fn place(file: &str, line: u32) -> String {
    let start = file.rmatch_indices('/').nth(2).filter(|_| file.starts_with(['/', '.']));
    show::place(&file[start.map_or(0, |start| start.0 + 1)..], line)
}

//! `cargo tau list`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use tau_browse::Browser;
use tau_instrument::{Database, Reason};
use tau_text::{Column, Table};

use crate::common::Output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo tau list --skipped solver")]
pub struct List {
    /// Only the functions that this picks: a path such as `Stencil::*`, or a file
    pattern: Option<String>,
    /// Only those that are timed
    #[arg(long, conflicts_with = "skipped")]
    timed: bool,
    /// Only those that are skipped
    #[arg(long)]
    skipped: bool,
    #[command(flatten)]
    project: super::ProjectArgs,
    #[command(flatten)]
    output: Output,
}

#[derive(Default, Serialize)]
struct Listing<'a> {
    found: u64,
    timed: u64,
    skipped: BTreeMap<Reason, u64>,
    functions: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    file: &'a str,
    line: u32,
    groups: &'a [String],
    skipped: Option<Reason>,
}

impl List {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let database = Database::of(&self.project.read()?);
        let browser =
            Browser { database: &database, pattern: self.pattern.as_deref(), tests: true };
        let mut listing = Listing::default();
        for (_, function) in browser.picked() {
            let skipped = function.skipped;
            listing.found += 1;
            *skipped
                .map_or(&mut listing.timed, |reason| listing.skipped.entry(reason).or_default()) +=
                1;
            if if skipped.is_some() { !self.timed } else { !self.skipped } {
                let (file, line) = (&database.files[function.file].path, function.line);
                listing.functions.push(Entry {
                    name: &function.path,
                    file,
                    line,
                    groups: &function.groups,
                    skipped,
                });
            }
        }
        self.output.print("list", &listing, &[], |out, width| listing.write_text(out, width))
    }
}

impl Listing<'_> {
    fn write_text(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        let mut table = Table::new([
            Column::text("status"),
            Column::name("function"),
            Column::text("place"),
            Column::text("reason"),
        ]);
        for entry in &self.functions {
            let (status, reason) =
                entry.skipped.map_or(("timed", ""), |reason| ("skipped", reason.words()));
            table.row([
                status.into(),
                entry.name.into(),
                tau_text::place(entry.file, entry.line),
                reason.into(),
            ]);
        }
        table.write(out, width)?;
        let (found, timed) =
            (tau_text::plural(self.found, "function"), tau_text::count(self.timed));
        let skipped = tau_text::count(self.found - self.timed);
        let reasons = if self.skipped.is_empty() {
            String::new()
        } else {
            format!(" ({})", reasons(&self.skipped))
        };
        writeln!(out, "\n{found}: {timed} timed, {skipped} skipped{reasons}")
    }
}

/// Formats the counts, as in `604 tiny, 31 const fn`.
pub fn reasons(counts: &BTreeMap<Reason, u64>) -> String {
    let parts = counts
        .iter()
        .map(|(reason, &count)| format!("{} {}", tau_text::count(count), reason.words()));
    parts.collect::<Vec<_>>().join(", ")
}

//! The communication matrix as text.

use std::io::{self, Write};

use tau_analysis::matrix::{Communication, Pair};
use tau_text::{Column, Table, count, line, plural};

/// The most rows and columns of the grid. Beyond that, neighbouring ranks share a cell.
const MOST_CELLS: usize = 16;
const CELL_WIDTH: usize = 11;
const PAIRS_LISTED: usize = 5;

/// What the grid shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// The number of messages.
    Messages,
    /// Their bytes.
    Bytes,
}

impl Quantity {
    fn of(self, pair: &Pair) -> u64 {
        if self == Self::Bytes { pair.bytes } else { pair.messages }
    }

    fn show(self, value: u64) -> String {
        if self == Self::Bytes { tau_text::bytes(value as f64) } else { count(value) }
    }
}

/// Writes the matrix for people, in `width` columns if that is given.
pub fn write_text(
    matrix: &Communication,
    out: &mut dyn Write,
    quantity: Quantity,
    width: Option<usize>,
) -> io::Result<()> {
    matrix.partial.iter().try_for_each(|partial| line(out, &partial.sentence()))?;
    let (messages, bytes) =
        (plural(matrix.messages, "message"), tau_text::bytes(matrix.bytes as f64));
    let pairs = plural(matrix.pairs.len() as u64, "pair");
    line(out, &format!("{}: {messages}, {bytes}, between {pairs} of ranks", matrix.run))?;
    writeln!(out)?;
    let cells = width.map_or(MOST_CELLS, |width| (width / CELL_WIDTH).clamp(3, MOST_CELLS + 1) - 1);
    grid(matrix, quantity, cells).write(out, None)?;

    let mut heaviest: Vec<_> = matrix.pairs.iter().collect();
    heaviest.sort_by_key(|pair| std::cmp::Reverse(quantity.of(pair)));
    writeln!(out, "\nHeaviest:")?;
    for pair in heaviest.iter().take(PAIRS_LISTED) {
        let Pair { from, to, messages, bytes, .. } = **pair;
        let each = tau_text::bytes(bytes as f64 / messages as f64);
        let (messages, bytes) = (plural(messages, "message"), tau_text::bytes(bytes as f64));
        writeln!(out, "  {from} -> {to}: {messages}, {bytes}, {each} each")?;
    }
    write_mismatches(matrix, out)
}

fn grid(matrix: &Communication, quantity: Quantity, cells: usize) -> Table {
    let mut ranks: Vec<_> = matrix.pairs.iter().flat_map(|pair| [pair.from, pair.to]).collect();
    ranks.sort_unstable();
    ranks.dedup();
    let per_cell = ranks.len().div_ceil(cells).max(1);
    let label = |some: &[u32]| match some {
        [first, .., last] => format!("{first}-{last}"),
        _ => some[0].to_string(),
    };
    let labels: Vec<_> = ranks.chunks(per_cell).map(label).collect();
    let cell = |rank| ranks.partition_point(|&other| other < rank) / per_cell;
    let mut sums: Vec<Vec<Option<u64>>> = vec![vec![None; labels.len()]; labels.len()];
    for pair in &matrix.pairs {
        let sum = sums[cell(pair.from)][cell(pair.to)].get_or_insert(0);
        *sum = sum.saturating_add(quantity.of(pair));
    }
    let titles = ["from \\ to".to_owned()].into_iter().chain(labels.iter().cloned());
    let mut table = Table::new(titles.map(Column::figure));
    for (label, row) in labels.iter().zip(sums) {
        let shown = row.into_iter().map(|sum| sum.map_or(".".to_owned(), |s| quantity.show(s)));
        table.row([label.clone()].into_iter().chain(shown));
    }
    if per_cell > 1 {
        table.note("Neighbouring ranks share a cell; --nodes looks closer, --json has every pair.");
    }
    table
}

fn write_mismatches(matrix: &Communication, out: &mut dyn Write) -> io::Result<()> {
    let uneven = |pair: &&Pair| pair.received.is_some_and(|received| received != pair.messages);
    let uneven: Vec<_> = matrix.pairs.iter().filter(uneven).collect();
    if !uneven.is_empty() {
        writeln!(out, "Sent and received differ for {}:", plural(uneven.len() as u64, "pair"))?;
    }
    uneven.iter().take(PAIRS_LISTED).try_for_each(|pair| {
        let (sent, received) = (count(pair.messages), count(pair.received.unwrap_or(0)));
        writeln!(out, "  {} -> {}: {sent} sent, {received} received", pair.from, pair.to)
    })
}

//! Aligned columns that fit the terminal.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::{safe, shorten};

/// Indentation is reduced so that at least this many columns of a name remain.
const LEAST_AFTER_INDENT: usize = 12;

const GAP: &str = "  ";
/// A column of names is never made narrower than this, even if the line then wraps.
const NARROWEST_NAME: usize = 24;
/// Where names are not shortened, one that is wider than this overflows and does not widen its column.
const WIDEST_PADDED: usize = 80;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Figure,
    Text,
    Name,
}

/// A column's title and alignment.
pub struct Column {
    title: String,
    kind: Kind,
}

impl Column {
    /// Figures, aligned to the right.
    pub fn figure(title: impl Into<String>) -> Self {
        Self { title: title.into(), kind: Kind::Figure }
    }

    /// Text, aligned to the left.
    pub fn text(title: impl Into<String>) -> Self {
        Self { title: title.into(), kind: Kind::Text }
    }

    /// Names, aligned to the left and shortened to make the table fit. Indentation is kept.
    pub fn name(title: impl Into<String>) -> Self {
        Self { title: title.into(), kind: Kind::Name }
    }
}

enum Line {
    Cells(Vec<String>),
    Note(String),
}

/// A table. Its cells are made [`safe`], and a column without any content is left out.
pub struct Table {
    columns: Vec<Column>,
    lines: Vec<Line>,
}

impl Table {
    /// A table with no rows yet.
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), lines: Vec::new() }
    }

    /// A table of these figures, followed by a name under the title `noun`, and its source place.
    pub fn of_functions<S: Into<String>>(figures: impl IntoIterator<Item = S>, noun: &str) -> Self {
        let last = [Column::name(noun), Column::name("place")];
        Self::new(figures.into_iter().map(Column::figure).chain(last))
    }

    /// Adds a row. Cells missing at its end are empty.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        let mut cells: Vec<_> = cells.into_iter().map(|cell| safe(&cell).into_owned()).collect();
        cells.resize(self.columns.len(), String::new());
        self.lines.push(Line::Cells(cells));
    }

    /// Adds a line that belongs to no column.
    pub fn note(&mut self, text: &str) {
        self.lines.push(Line::Note(safe(text).into_owned()));
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        !self.lines.iter().any(|line| matches!(line, Line::Cells(_)))
    }

    /// Writes the table, in at most `width` columns where one is given and the names allow.
    pub fn write(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        let widths = self.widths(width);
        let titles: Vec<_> = self.columns.iter().map(|c| safe(&c.title).into_owned()).collect();
        if widths.iter().any(|&width| width > 0) {
            writeln!(out, "{}", self.aligned(&titles, &widths, width))?;
        }
        self.lines.iter().try_for_each(|line| match line {
            Line::Cells(cells) => writeln!(out, "{}", self.aligned(cells, &widths, width)),
            Line::Note(text) => writeln!(out, "{text}"),
        })
    }

    fn widths(&self, limit: Option<usize>) -> Vec<usize> {
        let mut widths = vec![0; self.columns.len()];
        for line in &self.lines {
            let Line::Cells(cells) = line else { continue };
            for ((width, cell), column) in widths.iter_mut().zip(cells).zip(&self.columns) {
                if !cell.is_empty() {
                    let overflows = limit.is_none() && cell.width() > WIDEST_PADDED;
                    let needed = if overflows { 1 } else { cell.width() };
                    *width = needed.max(safe(&column.title).width()).max(*width);
                }
            }
        }
        let total: usize = widths.iter().filter(|&&w| w > 0).map(|w| w + GAP.len()).sum();
        let excess = limit.map_or(0, |limit| total.saturating_sub(limit.saturating_add(GAP.len())));
        for _ in 0..excess {
            let names = widths.iter_mut().zip(&self.columns).filter(|(_, c)| c.kind == Kind::Name);
            match names.map(|(width, _)| width).max() {
                Some(widest) if *widest > NARROWEST_NAME => *widest -= 1,
                _ => break,
            }
        }
        widths
    }

    fn aligned(&self, cells: &[String], widths: &[usize], limit: Option<usize>) -> String {
        let shown = cells.iter().zip(&self.columns).zip(widths).filter(|&(_, &width)| width > 0);
        let padded = shown.map(|((cell, column), &width)| {
            if limit.is_none() && cell.width() > width {
                return cell.clone();
            }
            let name = cell.trim_start_matches(' ');
            let indent = (cell.len() - name.len())
                .min(width.saturating_sub(name.width().min(LEAST_AFTER_INDENT)));
            let text = " ".repeat(indent) + &shorten(name, width - indent);
            let padding = " ".repeat(width.saturating_sub(text.width()));
            if column.kind == Kind::Figure { padding + &text } else { text + &padding }
        });
        padded.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_signature_in_a_pipe_stays_whole_and_pads_no_other_row() {
        let long = format!("solve({})", ["std::vector<double> const&"; 20].join(", "));
        let mut table = Table::of_functions(["calls"], "function");
        table.row(["1", &long, "a.cc:1"].map(String::from));
        table.row(["2", "Mesh::refine", "b.cc:2"].map(String::from));
        let mut out = Vec::new();
        table.write(&mut out, None).unwrap();
        let expected = format!(
            "calls  function      place\n    1  {long}  a.cc:1\n    2  Mesh::refine  b.cc:2\n"
        );
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }

    #[test]
    fn names_give_way_and_empty_columns_vanish() {
        let columns = [Column::figure("calls"), Column::text("mark"), Column::name("function")];
        let mut table = Table::new(columns.into_iter().chain([Column::text("place")]));
        table.row(["1,000,000", "", "関数\n", "a.rs:1"].map(String::from));
        table.row(["7", "", "  field::Stencil<alloc::vec::Vec<f64>, 3>::apply"].map(String::from));
        table.note("2 more");
        let mut out = Vec::new();
        table.write(&mut out, Some(47)).unwrap();
        let expected = [
            "    calls  function                      place",
            "1,000,000  関数\\n                        a.rs:1",
            "        7    field::Stencil<…>::apply",
            "2 more\n",
        ];
        assert_eq!(String::from_utf8(out).unwrap(), expected.join("\n"));
    }
}

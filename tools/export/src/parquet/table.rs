//! A table that is written a row at a time, as a folder of Parquet files of bounded size.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::Result as ParquetResult;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use tau_model::{Error, LocationId, Result};

/// The rows that are held in memory, and that a query can skip together.
const ROWS_PER_GROUP: usize = 1 << 16;
/// The groups in one file: the unit of work of a cluster.
const GROUPS_PER_FILE: usize = 64;

/// The type of a column. Integers are signed, since Spark has no others.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Integer,
    Float,
    Text,
    Flag,
}

/// One value of a row.
pub(super) enum Cell<'a> {
    Null,
    Integer(i64),
    Float(f64),
    Text(&'a str),
    Flag(bool),
}

macro_rules! cell_from {
    ($($from:ty => $convert:expr),*) => {$(
        impl<'a> From<$from> for Cell<'a> {
            fn from(value: $from) -> Self {
                $convert(value)
            }
        }
    )*};
}

cell_from!(
    u64 => |value| Cell::Integer(crate::signed(value)),
    u32 => |value| Cell::Integer(i64::from(value)),
    i32 => |value| Cell::Integer(i64::from(value)),
    f64 => Cell::Float,
    &'a str => Cell::Text,
    bool => Cell::Flag
);

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// The cells of a row, from values of any of the types above.
macro_rules! cells {
    ($($value:expr),* $(,)?) => { &[$($crate::parquet::table::Cell::from($value)),*] };
}
pub(super) use cells;

/// The buffered values of a column; only the list of its kind is used.
#[derive(Default)]
struct Column {
    /// Parquet's definition levels: 1 for each row with a value, 0 for a null.
    present: Vec<i16>,
    integers: Vec<i64>,
    floats: Vec<f64>,
    texts: Vec<ByteArray>,
    flags: Vec<bool>,
}

impl Column {
    fn push(&mut self, cell: &Cell) {
        self.present.push(i16::from(!matches!(cell, Cell::Null)));
        match *cell {
            Cell::Null => {}
            Cell::Integer(value) => self.integers.push(value),
            Cell::Float(value) => self.floats.push(value),
            Cell::Text(value) => self.texts.push(value.into()),
            Cell::Flag(value) => self.flags.push(value),
        }
    }

    fn write(self, writer: &mut ColumnWriter) -> ParquetResult<usize> {
        let present = Some(&self.present[..]);
        match writer {
            ColumnWriter::Int64ColumnWriter(to) => to.write_batch(&self.integers, present, None),
            ColumnWriter::DoubleColumnWriter(to) => to.write_batch(&self.floats, present, None),
            ColumnWriter::ByteArrayColumnWriter(to) => to.write_batch(&self.texts, present, None),
            ColumnWriter::BoolColumnWriter(to) => to.write_batch(&self.flags, present, None),
            _ => unreachable!("the schema has only these kinds"),
        }
    }
}

pub(super) struct Table {
    folder: PathBuf,
    schema: String,
    columns: Vec<Column>,
    file: Option<SerializedFileWriter<File>>,
    files: usize,
}

impl Table {
    pub fn new(folder: &Path, columns: &[(&str, Kind)]) -> Self {
        let field = |&(name, kind): &(&str, Kind)| match kind {
            Kind::Integer => format!("optional int64 {name};"),
            Kind::Float => format!("optional double {name};"),
            Kind::Text => format!("optional binary {name} (STRING);"),
            Kind::Flag => format!("optional boolean {name};"),
        };
        let schema = format!("message tau {{ {} }}", columns.iter().map(field).collect::<String>());
        let columns = columns.iter().map(|_| Column::default()).collect();
        Self { folder: folder.to_owned(), schema, columns, file: None, files: 0 }
    }

    /// A table whose rows start with `node`, `context` and `thread`.
    pub fn by_location(folder: &Path, columns: &[(&str, Kind)]) -> Self {
        let location = ["node", "context", "thread"].map(|name| (name, Kind::Integer));
        Self::new(folder, &[&location, columns].concat())
    }

    pub fn row(&mut self, cells: &[Cell]) -> Result<()> {
        self.row_of(&[cells])
    }

    pub fn row_at(&mut self, id: LocationId, cells: &[Cell]) -> Result<()> {
        self.row_of(&[cells![id.node, id.context, id.thread], cells])
    }

    /// Adds the row that is made of `parts`.
    pub fn row_of(&mut self, parts: &[&[Cell]]) -> Result<()> {
        debug_assert_eq!(parts.iter().map(|part| part.len()).sum::<usize>(), self.columns.len());
        let cells = parts.iter().copied().flatten();
        self.columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
        if self.columns[0].present.len() < ROWS_PER_GROUP {
            return Ok(());
        }
        self.write_group(false).map_err(|error| Error::new(&self.folder, error))
    }

    /// Writes the last rows. A table without rows still gets a file, so that queries find it.
    pub fn finish(mut self) -> Result<()> {
        self.write_group(true).map_err(|error| Error::new(&self.folder, error))
    }

    fn write_group(&mut self, is_last: bool) -> ParquetResult<()> {
        let mut file = self.file.take().map_or_else(|| self.next_file(), Ok)?;
        if !self.columns[0].present.is_empty() {
            let mut group = file.next_row_group()?;
            for column in &mut self.columns {
                let mut writer = group.next_column()?.expect("the schema has every column");
                std::mem::take(column).write(writer.untyped())?;
                writer.close()?;
            }
            group.close()?;
        }
        if is_last || file.flushed_row_groups().len() == GROUPS_PER_FILE {
            return Ok(tau_system::files::close(file.into_inner()?)?);
        }
        self.file = Some(file);
        Ok(())
    }

    fn next_file(&mut self) -> ParquetResult<SerializedFileWriter<File>> {
        fs::create_dir_all(&self.folder)?;
        let file = File::create(self.folder.join(format!("part-{:05}.parquet", self.files)))?;
        self.files += 1;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        SerializedFileWriter::new(
            file,
            Arc::new(parse_message_type(&self.schema)?),
            Arc::new(properties),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use parquet::file::reader::{FileReader, SerializedFileReader};

    #[test]
    fn a_full_file_is_followed_by_another() {
        let folder = tau_testkit::scratch();
        let mut table = Table::new(folder.path(), &[("n", Kind::Integer)]);
        for n in 0..GROUPS_PER_FILE as u64 + 2 {
            table.row(cells![n]).unwrap();
            table.write_group(false).unwrap();
        }
        table.finish().unwrap();
        let rows = ["part-00000.parquet", "part-00001.parquet"].map(|name| {
            let file = SerializedFileReader::new(File::open(folder.path().join(name)).unwrap());
            file.unwrap().metadata().file_metadata().num_rows()
        });
        assert_eq!(rows, [GROUPS_PER_FILE as i64, 2]);
    }
}

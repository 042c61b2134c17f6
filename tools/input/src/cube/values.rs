//! Reads one metric's values: `N.index` lists call paths, and `N.data` has a row for each of them,
//! with a value for every location.

use std::io::{self, BufReader, Read, Write};
use std::ops::Range;
use std::rc::Rc;

use flate2::read::ZlibDecoder;
use tau_model::TreeNode;

use super::anchor::Metric;
use super::archive::{Member, scratch_file};
use crate::unpack;

const INDEX_MAGIC: &[u8] = b"CUBEX.INDEX";
const DATA_MAGIC: &[u8] = b"CUBEX.DATA";
const COMPRESSED_MAGIC: &[u8] = b"ZCUBEX.DATA";
/// The kinds of index: it lists some call paths, or stands for all.
const SPARSE: u64 = 1;
const DENSE: u64 = 3;

/// The error is a place and a cause.
type Result<T> = std::result::Result<T, String>;

/// A type of number, with its size in bytes.
#[derive(Clone, Copy)]
pub enum Number {
    Float,
    Signed(usize),
    Unsigned(usize),
}

impl Number {
    /// `None` for tuples, histograms and their like.
    pub fn named(data_type: &str) -> Option<Self> {
        Some(match data_type {
            "DOUBLE" | "FLOAT" | "MINDOUBLE" | "MAXDOUBLE" => Self::Float,
            "INT8" => Self::Signed(1),
            "INT16" | "SHORT INT" | "SIGNED SHORT INT" => Self::Signed(2),
            "INT32" | "INT" | "SIGNED INT" => Self::Signed(4),
            "INT64" | "INTEGER" | "SIGNED INTEGER" => Self::Signed(8),
            "UINT8" | "CHAR" => Self::Unsigned(1),
            "UINT16" | "UNSIGNED SHORT INT" => Self::Unsigned(2),
            "UINT32" | "UNSIGNED INT" => Self::Unsigned(4),
            // A counter that has stepped back leaves a value just below 2^64.
            "UINT64" | "UNSIGNED INTEGER" => Self::Signed(8),
            _ => return None,
        })
    }

    fn size(self) -> usize {
        match self {
            Self::Float => 8,
            Self::Signed(size) | Self::Unsigned(size) => size,
        }
    }

    fn value(self, bits: u64) -> f64 {
        let unused = 64 - 8 * self.size();
        match self {
            Self::Float => f64::from_bits(bits),
            Self::Signed(_) => ((bits << unused) as i64 >> unused) as f64,
            Self::Unsigned(_) => bits as f64,
        }
    }
}

/// The values of one metric.
pub struct Values {
    /// The node of each row.
    nodes: Vec<usize>,
    rows: Member,
    number: Number,
    locations: usize,
    is_big_endian: bool,
    pub is_inclusive: bool,
}

impl Values {
    /// Checks the two members, and unpacks compressed rows into a scratch file.
    pub fn open(
        metric: &Metric,
        number: Number,
        [index, data]: [&Member; 2],
        tree: &[TreeNode<usize, ()>],
        locations: usize,
    ) -> Result<Self> {
        let is_inclusive = metric.kind == "INCLUSIVE";
        let order = if is_inclusive { families_first(tree) } else { (0..tree.len()).collect() };
        let (nodes, is_big_endian) =
            read_index(index, &order).map_err(|cause| format!("{}.index: {cause}", metric.id))?;
        let rows = data.clone();
        let mut values = Self { nodes, rows, number, locations, is_big_endian, is_inclusive };
        values.rows = values.find_rows(data).map_err(|it| format!("{}.data: {it}", metric.id))?;
        Ok(values)
    }

    fn row_bytes(&self) -> u64 {
        (self.locations * self.number.size()) as u64
    }

    fn find_rows(&self, data: &Member) -> Result<Member> {
        let mut input = Input::new(data, self.is_big_endian)?;
        let (head, length) =
            (input.bytes(DATA_MAGIC.len())?, self.row_bytes() * self.nodes.len() as u64);
        if head == DATA_MAGIC {
            let found = data.length - input.offset;
            let wrong =
                || format!("it has {found} bytes of values, and its index calls for {length}");
            let rows = Member { start: data.start + input.offset, length, ..data.clone() };
            return (found >= length).then_some(rows).ok_or_else(wrong);
        }
        if [head, input.bytes(1)?].concat() != COMPRESSED_MAGIC {
            return Err("byte 0: it does not start with CUBEX.DATA".to_owned());
        }
        // Each row has its place among the values, and the place and size of its zlib stream.
        let entries = (0..input.integer(8)?)
            .map(|_| Ok([input.integer(8)?, input.integer(8)?, input.integer(8)?]));
        let entries: Vec<_> = entries.collect::<Result<_>>()?;
        if entries.len() < self.nodes.len() {
            return Err(format!(
                "it has {} rows, and its index {}",
                entries.len(),
                self.nodes.len()
            ));
        }
        let start = input.offset;
        let file = scratch_file().map_err(|error| error.to_string())?;
        let mut row = vec![0; self.row_bytes() as usize];
        for &[_, offset, size] in &entries[..self.nodes.len()] {
            let offset = start.saturating_add(offset);
            let mut copy = || {
                row.fill(0);
                if size > 0 {
                    ZlibDecoder::new(data.from(offset)?.take(size)).read_exact(&mut row)?;
                }
                (&file).write_all(&row)
            };
            copy().map_err(|error| format!("byte {offset}: {}", unpack::cause(&error)))?;
        }
        Ok(Member { file: Rc::new(file), start: 0, length })
    }

    /// Calls `set` with a column, a node and their value, for all values in these columns.
    pub fn read(
        &self,
        columns: Range<usize>,
        mut set: impl FnMut(usize, usize, f64),
    ) -> io::Result<()> {
        let size = self.number.size();
        let mut bytes = vec![0; columns.len() * size];
        for (&node, row) in self.nodes.iter().zip(0..) {
            let offset = row * self.row_bytes() + (columns.start * size) as u64;
            self.rows.from(offset)?.read_exact(&mut bytes)?;
            for (column, bytes) in columns.clone().zip(bytes.chunks_exact(size)) {
                set(column, node, self.number.value(integer(bytes, self.is_big_endian)));
            }
        }
        Ok(())
    }
}

/// The node of each row, and whether numbers are big-endian. The index has positions in `order`.
fn read_index(index: &Member, order: &[usize]) -> Result<(Vec<usize>, bool)> {
    let mut input = Input::new(index, false)?;
    if input.bytes(INDEX_MAGIC.len())? != INDEX_MAGIC {
        return Err("byte 0: it does not start with CUBEX.INDEX".to_owned());
    }
    input.is_big_endian = input.integer(4)? != 1;
    let _version = input.integer(2)?;
    let nodes = match input.integer(1)? {
        DENSE => order.to_vec(),
        SPARSE => {
            let (count, paths) = (input.integer(4)?, order.len());
            let node = |_| {
                let (at, position) = (input.offset, input.integer(4)?);
                let node = order.get(position as usize).copied();
                node.ok_or_else(|| format!("byte {at}: it lists call path {position}, of {paths}"))
            };
            (0..count).map(node).collect::<Result<_>>()?
        }
        kind => return Err(format!("byte {}: the kind {kind} is unknown", input.offset - 1)),
    };
    Ok((nodes, input.is_big_endian))
}

/// The order of an inclusive metric's rows: each root, and then the children of each node below it,
/// with those nodes taken depth first. Other metrics have the nodes themselves depth first.
fn families_first(tree: &[TreeNode<usize, ()>]) -> Vec<usize> {
    let mut order: Vec<_> = (0..tree.len()).collect();
    order.sort_by_key(|&node| (tree[node].parent.map_or(node, |parent| parent as usize), node));
    order
}

fn integer(bytes: &[u8], is_big_endian: bool) -> u64 {
    let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
    if is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) }
}

/// The start of a member.
struct Input<'a> {
    stream: Box<dyn Read + 'a>,
    offset: u64,
    is_big_endian: bool,
}

impl<'a> Input<'a> {
    fn new(member: &'a Member, is_big_endian: bool) -> Result<Self> {
        let stream = Box::new(BufReader::new(member.from(0).map_err(|error| error.to_string())?));
        Ok(Self { stream, offset: 0, is_big_endian })
    }

    fn bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        let read = self.stream.read_exact(&mut bytes);
        read.map_err(|error| format!("byte {}: {}", self.offset, unpack::cause(&error)))?;
        self.offset += count as u64;
        Ok(bytes)
    }

    fn integer(&mut self, size: usize) -> Result<u64> {
        Ok(integer(&self.bytes(size)?, self.is_big_endian))
    }
}

//! Splits a run file into its header and blocks. No input can make this panic.

use super::layout::{ALIGN, MAGIC, VERSION, halves, header, kind, measures, quantity};

/// The header or one block.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    /// Its offset in the file divided by [`ALIGN`]. Other blocks refer to it by this number.
    pub place: u32,
    pub bytes: &'a [u8],
}

impl<'a> Block<'a> {
    /// The header of a file, or why it has none that this release can read.
    pub fn header(file: &'a [u8]) -> Result<Self, String> {
        let bytes = file.get(..header::WORDS * 8).ok_or("it is cut short within its header")?;
        let block = Self { place: 0, bytes };
        match block.word(header::VERSION) {
            _ if !bytes.starts_with(&MAGIC) => Err("it is not a run file".to_owned()),
            1..=VERSION => Ok(block),
            0 => Err("its header has no version".to_owned()),
            version => Err(crate::error::too_new(version, VERSION)),
        }
    }

    pub fn kind(self) -> u32 {
        halves(self.word(0)).0
    }

    /// The word at an index. Past the block's end it is 0, so that a later release can add words.
    #[inline]
    pub fn word(self, index: usize) -> u64 {
        let bytes = self.bytes.get(index * 8..).and_then(|rest| rest.first_chunk());
        bytes.map_or(0, |bytes| u64::from_le_bytes(*bytes))
    }

    /// For a measures or quantity block: each metric's index in the run, and where its words begin.
    /// `counters` and `metrics` give the indexes of the process's counters and of all its metrics.
    pub fn metric_words<'b>(
        self,
        counters: &'b [usize],
        metrics: &[usize],
    ) -> impl Iterator<Item = (usize, usize)> + use<'b> {
        let is_quantity = self.kind() == kind::QUANTITY;
        let number = usize::try_from(self.word(quantity::METRIC)).ok().filter(|_| is_quantity);
        let quantity = number.and_then(|number| Some((*metrics.get(number)?, quantity::FIGURES)));
        let counters = if is_quantity { &[] } else { counters };
        counters
            .iter()
            .copied()
            .zip((measures::FIGURES..).step_by(measures::STRIDE))
            .chain(quantity)
    }

    pub fn float(self, index: usize) -> f64 {
        f64::from_bits(self.word(index))
    }

    /// Whether the first string of a text block begins with `text`.
    pub fn starts_with(self, text: &str) -> bool {
        self.bytes.get(24 + 4..).is_some_and(|rest| rest.starts_with(text.as_bytes()))
    }

    /// The strings of a text block; missing ones are empty.
    pub fn strings<const N: usize>(self) -> [String; N] {
        self.texts().map(|text| String::from_utf8_lossy(text).into_owned())
    }

    /// The bytes of those strings.
    pub fn texts<const N: usize>(self) -> [&'a [u8]; N] {
        let mut rest = self.bytes.get(24..).unwrap_or_default();
        std::array::from_fn(|_| {
            let (length, after) = rest.split_first_chunk().unwrap_or((&[0; 4], &[]));
            let text;
            (text, rest) = after.split_at((u32::from_le_bytes(*length) as usize).min(after.len()));
            text
        })
    }
}

/// Visits each complete block of a file, and returns the offset at which the last one ends.
pub fn each_block<'a>(file: &'a [u8], mut visit: impl FnMut(Block<'a>)) -> usize {
    let mut offset = header::WORDS * 8;
    loop {
        let rest = file.get(offset..).unwrap_or_default();
        let length = halves(Block { place: 0, bytes: rest }.word(0)).1 as usize;
        match rest.get(..length) {
            Some(bytes) if length > 0 && length.is_multiple_of(ALIGN) => {
                visit(Block { place: (offset / ALIGN) as u32, bytes });
            }
            _ => return offset,
        }
        offset += length;
    }
}

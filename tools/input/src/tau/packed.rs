//! Reads ParaProf's packed profiles, which Java's `DataOutputStream` has written into gzip.
//!
//! After the magic, two versions and the metadata come the metrics, groups, timers and user events,
//! and then each thread's figures. Every list starts with its length, and numbers are big-endian.
//! A length never decides the size of an allocation, so a damaged file cannot exhaust memory.

use std::fmt::Display;
use std::io::{self, Read};

use tau_model::LocationId;

use super::store::{Metadata, Rows, Store};
use crate::unpack::{self, Unpacked};

/// `PPK` in Java's characters.
pub const MAGIC: &[u8] = b"\0P\0P\0K";
/// The latest version that is understood.
const VERSION: u32 = 2;

/// The error is a place and a cause.
type Result<T> = std::result::Result<T, String>;

/// Adds a file to `store`, as far as it can be read.
pub fn read(file: Unpacked, store: &mut Store) -> Result<()> {
    let mut input = Input { file, offset: 0, last: 0 };
    if input.array::<6>()? != MAGIC {
        return Err(input.error("this is no packed profile, which starts with `PPK`"));
    }
    let (version, oldest_reader) = (input.count()?, input.count()?);
    if oldest_reader > VERSION {
        return Err(tau_model::too_new(oldest_reader.into(), VERSION.into()));
    }
    if version >= 2 {
        let _length_of_header = input.count()?;
    }
    for _ in 0..input.count()? {
        let _reserved = input.array::<1>()?;
    }
    if version >= 2 {
        store.common_metadata = input.metadata()?;
        for _ in 0..input.count()? {
            let (id, metadata) = (input.location()?, input.metadata()?);
            store.add_metadata(id, &metadata).map_err(|error| error.to_string())?;
        }
    }

    let metrics = input.list(|input| Ok(store.metrics.number(input.text()?, String::new())))?;
    Rows::check_metrics(&metrics).map_err(|cause| input.error(format!("the file {cause}")))?;
    let groups = input.list(Input::text)?;
    let timers = input.list(|input| {
        let name = input.text()?;
        let groups = input.list(|input| input.one_of(&groups, "group").map(String::as_str))?;
        Ok(store.timers.number(name, groups.join("|")))
    })?;
    let events = input.list(|input| Ok(store.events.number(input.text()?, String::new())))?;

    for _ in 0..input.count()? {
        let id = input.location()?;
        let mut rows = Rows { metrics: metrics.clone(), ..Rows::default() };
        for _ in 0..input.count()? {
            rows.timers.push(*input.one_of(&timers, "timer")? as f64);
            let start = rows.timers.len();
            for _ in 0..2 + 2 * metrics.len() {
                rows.timers.push(input.double()?);
            }
            // A ratio that ParaProf has derived is not a number where it divided by zero.
            let values = rows.timers[start + 2..].iter_mut().skip(2);
            values.filter(|value| !value.is_finite()).for_each(|value| *value = 0.0);
            if !Rows::is_sound(&rows.timers[start..]) {
                return Err(input.error("a count is negative, or a value is not finite"));
            }
        }
        for _ in 0..input.count()? {
            let (event, count) = (*input.one_of(&events, "user event")?, input.count()?);
            let [min, max, mean, squares] = [(); 4].map(|()| input.double());
            rows.events.extend([event as f64, count.into(), max?, min?, mean?, squares?]);
        }
        store.set_rows(id, rows).map_err(|error| error.to_string())?;
    }
    // Only at the end of its stream does gzip compare the checksum.
    let rest = input.file.bytes.read(&mut [0]);
    rest.map(drop).map_err(|error| input.error(unpack::cause(&error)))
}

struct Input<'a> {
    file: Unpacked<'a>,
    offset: usize,
    /// The offset of the last thing that was read.
    last: usize,
}

impl Input<'_> {
    fn error(&self, cause: impl Display) -> String {
        let of = if self.file.was_compressed { " of the unpacked data" } else { "" };
        format!("byte {}{of}: {cause}", self.last)
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.last = self.offset;
        let read: io::Result<()> = self.file.bytes.read_exact(bytes);
        read.map_err(|error| self.error(unpack::cause(&error)))?;
        self.offset += bytes.len();
        Ok(())
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    fn count(&mut self) -> Result<u32> {
        let number = i32::from_be_bytes(self.array()?);
        number.try_into().map_err(|_| self.error(format!("a count or a number is {number}")))
    }

    fn double(&mut self) -> Result<f64> {
        self.array().map(f64::from_be_bytes)
    }

    fn text(&mut self) -> Result<String> {
        let mut bytes = vec![0; u16::from_be_bytes(self.array()?).into()];
        self.fill(&mut bytes)?;
        let text =
            cesu8::from_java_cesu8(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes));
        Ok(text.into_owned())
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.count()?).map(|_| item(self)).collect()
    }

    /// The item whose index comes next.
    fn one_of<'a, T>(&mut self, items: &'a [T], noun: &str) -> Result<&'a T> {
        let index = self.count()?;
        items
            .get(index as usize)
            .ok_or_else(|| self.error(format!("{noun} {index} is not defined")))
    }

    fn location(&mut self) -> Result<LocationId> {
        Ok(LocationId { node: self.count()?, context: self.count()?, thread: self.count()? })
    }

    fn metadata(&mut self) -> Result<Metadata> {
        self.list(|input| Ok((input.text()?, input.text()?)))
    }
}

//! Reads TAU's XML: `tauprofile.xml`, and the `snapshot.N.C.T` files of TAU and Score-P.
//!
//! A file is a series of `<profile_xml>` blocks. These hold a `<thread>` with its metadata,
//! `<definitions>` for one thread or for all (`*`), and a `<profile>` for each snapshot of a thread.
//! Statistics over all threads follow in other elements, which are passed over.

use std::collections::HashMap;
use std::io::Read;

use tau_model::LocationId;

use super::store::{Metadata, Rows, Store};
use crate::xml::{Result, Tag, Xml};

/// The thread whose definitions hold for all.
const ALL_THREADS: &str = "*";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Metric,
    Timer,
    Event,
}

/// What the file's ids stand for in the store.
type Definitions = HashMap<(Kind, u64), usize>;

struct Parser<'a> {
    xml: Xml<'a>,
    store: &'a mut Store,
    threads: HashMap<String, LocationId>,
    definitions: HashMap<String, Definitions>,
}

/// Adds a file to `store`, as far as it can be read.
pub fn read<'a>(bytes: impl Read + 'a, store: &'a mut Store) -> Result<()> {
    let (threads, definitions) = Default::default();
    let mut parser = Parser { xml: Xml::new(bytes), store, threads, definitions };
    let mut has_blocks = false;
    while let Some(block) = parser.xml.child()? {
        if block.name != "profile_xml" {
            return Err(block.error("is not TAU's XML, which consists of <profile_xml> blocks"));
        }
        has_blocks = true;
        while let Some(tag) = parser.xml.child()? {
            match &*tag.name {
                "thread" => parser.thread(&tag)?,
                "definitions" => parser.definitions(&tag)?,
                "profile" => parser.profile(&tag)?,
                _ => parser.xml.skip()?,
            }
        }
    }
    has_blocks.then_some(()).ok_or_else(|| "line 1: it is empty, or is no XML".to_owned())
}

impl Parser<'_> {
    fn thread(&mut self, tag: &Tag) -> Result<()> {
        let [node, context, thread] = ["node", "context", "thread"].map(|key| tag.number(key));
        let id = LocationId { node: node?, context: context?, thread: thread? };
        self.threads.insert(tag.attribute("id").unwrap_or_default().to_owned(), id);
        let mut metadata = Metadata::new();
        while self.xml.child()?.is_some() {
            while self.xml.child()?.is_some() {
                let [key, value] = self.xml.fields(["name", "value"])?;
                metadata.push((key, value));
            }
        }
        // When it merges, TAU drops from the other ranks what they have in common with rank 0.
        if id == LocationId::default() && self.definitions.contains_key(ALL_THREADS) {
            self.store.common_metadata.extend_from_slice(&metadata);
        }
        self.store.add_metadata(id, &metadata).map_err(|error| error.to_string())
    }

    fn definitions(&mut self, tag: &Tag) -> Result<()> {
        let owner = tag.attribute("thread").unwrap_or(ALL_THREADS).to_owned();
        let mut defined = self.definitions.remove(&owner).unwrap_or_default();
        while let Some(tag) = self.xml.child()? {
            let [name, groups] = self.xml.fields(["name", "group"])?;
            let (kind, names) = match &*tag.name {
                "metric" => (Kind::Metric, &mut self.store.metrics),
                "event" => (Kind::Timer, &mut self.store.timers),
                "userevent" => (Kind::Event, &mut self.store.events),
                _ => continue,
            };
            defined.insert((kind, tag.number("id")?), names.number(name.trim().to_owned(), groups));
        }
        self.definitions.insert(owner, defined);
        Ok(())
    }

    /// A profile with a wrong figure is left out, and the other threads are still read.
    fn profile(&mut self, tag: &Tag) -> Result<()> {
        let mut tables = Vec::new();
        while let Some(child) = self.xml.child()? {
            tables.push((child, self.xml.text()?));
        }
        match self.rows(tag, &tables) {
            Ok((id, rows)) => self.store.set_rows(id, rows).map_err(|error| error.to_string())?,
            Err(cause) => self.store.damaged(cause),
        }
        Ok(())
    }

    fn rows(&self, tag: &Tag, tables: &[(Tag, String)]) -> Result<(LocationId, Rows)> {
        let thread = tag.attribute("thread").unwrap_or_default();
        let unknown = || tag.error(format!("is of {thread:.40?}, which no <thread> has declared"));
        let id = *self.threads.get(thread).ok_or_else(unknown)?;
        let known = [ALL_THREADS, thread].map(|owner| self.definitions.get(owner));
        let find = |kind: Kind, word: &str| {
            let key = (kind, word.parse().ok()?);
            known.iter().find_map(|defined| (*defined)?.get(&key).copied())
        };
        let mut rows = Rows::default();
        for (tag, text) in tables {
            match &*tag.name {
                "interval_data" => {
                    let words = tag.attribute("metrics").unwrap_or_default().split_whitespace();
                    let metrics: Option<Vec<_>> = words.map(|it| find(Kind::Metric, it)).collect();
                    rows.metrics = metrics.ok_or_else(|| tag.error("has an undefined metric"))?;
                    Rows::check_metrics(&rows.metrics).map_err(|cause| tag.error(cause))?;
                    let (width, find) =
                        (3 + 2 * rows.metrics.len(), |it: &str| find(Kind::Timer, it));
                    rows.timers = table(tag, text, width, find, Rows::is_sound)?;
                }
                "atomic_data" => {
                    let find = |word: &str| find(Kind::Event, word);
                    rows.events = table(tag, text, 6, find, |figures| figures[0] >= 0.0)?;
                }
                _ => {}
            }
        }
        match rows.metrics.is_empty() {
            true => Err(tag.error("has no <interval_data>")),
            false => Ok((id, rows)),
        }
    }
}

/// The numbers in an element's text. They form rows of `width`, each of which starts with an id.
fn table(
    tag: &Tag,
    text: &str,
    width: usize,
    find: impl Fn(&str) -> Option<usize>,
    is_sound: impl Fn(&[f64]) -> bool,
) -> Result<Vec<f64>> {
    let mut numbers = Vec::new();
    for (words, line) in text.lines().zip(tag.line()..) {
        for word in words.split_ascii_whitespace() {
            let (number, fault) = match numbers.len() % width {
                0 => (find(word).map(|number| number as f64), "is no id that has been defined"),
                _ => (word.parse().ok(), "is not a number"),
            };
            numbers.push(number.ok_or_else(|| format!("line {line}: {word:.40?} {fault}"))?);
            if numbers.len() % width == 0 && !is_sound(&numbers[numbers.len() - width + 1..]) {
                return Err(format!("line {line}: a count is negative, or a value is not finite"));
            }
        }
    }
    match numbers.len() % width {
        0 => Ok(numbers),
        _ => Err(tag.error(format!("should have {width} numbers in each row"))),
    }
}

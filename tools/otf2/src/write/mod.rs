//! Writes an archive, one location at a time.

mod chunks;
mod definitions;
mod events;
mod layout;

use std::path::{Path, PathBuf};
use std::{fs, io};

use tau_model::{Error, Event, Problem, ProblemKind, Result, Run};

use self::chunks::Chunks;
use self::events::{EventFile, Summary};
use self::layout::Layout;
use crate::anchor::Anchor;
use crate::format::{chunk, ours};

/// The archive's name, which some readers assume.
const NAME: &str = "traces";

/// Writes `traces.otf2`, `traces.def` and `traces/` into a folder. Its memory does not grow with
/// the number of events, and it has one file open at a time.
pub struct Writer {
    folder: PathBuf,
    layout: Layout,
    /// What was written for each location that is done.
    summaries: Vec<Option<Summary>>,
    current: Option<(usize, EventFile)>,
}

impl Writer {
    /// Begins an archive of `run`'s locations. An archive already in `folder` is never touched.
    pub fn create(folder: &Path, run: &Run) -> Result<Self> {
        if run.locations.is_empty() {
            return Err(Error::new(folder, "an OTF2 archive needs at least one thread"));
        }
        let events = folder.join(NAME);
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        fs::create_dir(&events).map_err(Error::io(&events))?;
        let (layout, summaries) = (Layout::new(run), vec![None; run.locations.len()]);
        Ok(Self { folder: folder.to_owned(), layout, summaries, current: None })
    }

    /// Adds events that nest to the location with this index. All the events of one location
    /// must come before those of another.
    pub fn write(&mut self, location: usize, events: &[Event]) -> Result<()> {
        let mut file = match self.current.take_if(|(current, _)| *current == location) {
            Some((_, file)) => file,
            None => {
                self.close_location()?;
                let path = self.path(location, "evt");
                EventFile::create(&path, &self.layout).map_err(Error::io(&path))?
            }
        };
        let written = file.write(events, &self.layout);
        self.current = Some((location, file));
        written.map_err(|error| Error::new(self.path(location, "evt"), error))
    }

    /// Writes the definitions, and last the anchor. Returns what had to be left out.
    pub fn finish(mut self, run: &Run) -> Result<Vec<Problem>> {
        self.close_location()?;
        for location in 0..self.summaries.len() {
            if self.summaries[location].is_none() {
                self.write(location, &[])?;
                self.close_location()?;
            }
        }
        let summaries: Vec<Summary> = self.summaries.iter().flatten().copied().collect();
        let records = definitions::encode(run, &self.layout, &summaries);
        let path = self.folder.join(NAME).with_extension("def");
        let anchor = Anchor {
            event_chunk: events::CHUNK_SIZE as u64,
            definition_chunk: write_definitions(&path, &records).map_err(Error::io(&path))? as u64,
            locations: summaries.len() as u64,
            definitions: records.len() as u64,
            creator: format!("{} {}", ours::CREATOR, env!("CARGO_PKG_VERSION")),
            description: run.id.clone(),
        };

        let total = |count: fn(&Summary) -> u64| summaries.iter().map(count).sum::<u64>();
        let dropped = total(|summary| summary.dropped);
        let every_message = dropped + total(|summary| summary.has_gaps.into()) == 0
            && total(|summary| summary.sends) == total(|summary| summary.receives);
        let path = path.with_extension("otf2");
        tau_system::files::write(&path, &anchor.encode(every_message)).map_err(Error::io(&path))?;

        let text = "a send or receive was left out: its peer is not in the archive".to_owned();
        let problem = Problem { kind: ProblemKind::Lost, text, count: dropped };
        Ok((dropped > 0).then_some(problem).into_iter().collect())
    }

    fn path(&self, location: usize, ending: &str) -> PathBuf {
        self.folder.join(NAME).join(format!("{location}.{ending}"))
    }

    fn close_location(&mut self) -> Result<()> {
        let Some((location, file)) = self.current.take() else { return Ok(()) };
        let summary = file.finish().map_err(Error::io(&self.path(location, "evt")))?;
        self.summaries[location] = Some(summary);
        // Readers complain if a location has no definitions of its own, but accept empty ones.
        let path = self.path(location, "def");
        write_definitions(&path, &[]).map(drop).map_err(Error::io(&path))
    }
}

/// Writes a definition file in chunks that hold its longest record, and returns their size.
fn write_definitions(path: &Path, records: &[Vec<u8>]) -> io::Result<usize> {
    let longest = records.iter().map(Vec::len).max().unwrap_or(0);
    let needed = chunk::HEADER_LEN + longest + chunk::END_OF_FILE.len();
    let size = needed.next_power_of_two().max(chunk::SMALLEST);
    if size > chunk::LARGEST {
        return Err(io::Error::other(
            "a name or a group is larger than the 16 MiB that OTF2 allows",
        ));
    }
    let mut chunks = Chunks::create(path, size)?;
    for record in records {
        chunks.make_room(record.len())?;
        chunks.out.bytes(record);
    }
    chunks.finish().map(|()| size)
}

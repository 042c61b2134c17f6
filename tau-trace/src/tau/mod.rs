//! TAU's traces: `.trc` files of fixed-size records, with `.edf` files that define their events.

mod decode;
mod edf;
mod encode;
mod names;
mod record;
mod split;
mod stream;
mod verbatim;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tau_model::{Error, LocationId, Problem, ProblemKind, Result, Run, text};

use crate::events::Batches;
pub use edf::{Class, Definition, Edf};
pub use record::{Record, Stored, unpack};
use stream::{Bytes, Ids, RecordStream};

fn location_of(path: &Path) -> Option<LocationId> {
    text::location_of(path.file_name()?.to_str()?.strip_suffix(".trc")?, "tautrace")
}

fn is_trc(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("trc"))
}

/// The files of the trace at `path`. A folder stands for its files of single threads, or else for
/// its `tau.trc`, or else for its only `.trc` file.
pub(crate) fn find(path: &Path) -> Option<Vec<PathBuf>> {
    if path.is_file() {
        return is_trc(path).then(|| vec![path.to_owned()]);
    }
    let entries = path.read_dir().ok()?.filter_map(|entry| Some(entry.ok()?.path()));
    let (mut threads, mut merged): (Vec<_>, Vec<_>) =
        entries.filter(|file| is_trc(file)).partition(|file| location_of(file).is_some());
    threads.sort_by_cached_key(|file| location_of(file));
    if merged.len() > 1 {
        merged.retain(|file| file.ends_with("tau.trc"));
    }
    [threads, merged].into_iter().find(|files| !files.is_empty())
}

/// The records of one thread.
#[derive(Clone)]
pub(crate) struct Thread {
    pub id: LocationId,
    pub records: RecordStream,
    /// The positions of the definitions that may be metadata of its process.
    listed: Arc<[u32]>,
}

/// A trace as TAU's own tools see it: one list of definitions, and each thread's records.
#[derive(Clone)]
pub(crate) struct Archive {
    pub name: String,
    pub edf: Edf,
    pub threads: Vec<Thread>,
    pub problems: Vec<Problem>,
}

impl Archive {
    /// Opens what [`find`] found.
    pub fn open(files: &[PathBuf]) -> Result<Self> {
        let first = files.first().ok_or_else(|| Error::new(".", "no trace files"))?;
        let folder = first.canonicalize().map_err(Error::io(first))?;
        let name = folder.parent().and_then(Path::file_name).unwrap_or_default();
        let name = name.to_string_lossy().into_owned();
        let mut archive =
            Self { name, edf: Edf::default(), threads: Vec::new(), problems: Vec::new() };
        match location_of(first) {
            Some(_) => archive.add_threads(files)?,
            None => archive.add_merged(first)?,
        }
        Ok(archive)
    }

    /// Unifies the nodes' definitions as `tau_merge` does. A node that has none is left out.
    fn add_threads(&mut self, files: &[PathBuf]) -> Result<()> {
        let mut nodes: BTreeMap<u32, Vec<_>> = BTreeMap::new();
        for (id, file) in files.iter().filter_map(|file| Some((location_of(file)?, file))) {
            nodes.entry(id.node).or_default().push((id, file));
        }
        let (mut unified, mut read, mut errors) = (edf::Unifier::default(), Vec::new(), Vec::new());
        for (node, threads) in nodes {
            let path = threads[0].1.with_file_name(format!("events.{node}.edf"));
            match Edf::read(&path, &mut self.problems) {
                Ok(edf) => read.push((unified.add(edf), threads)),
                Err(error) => errors.push(error),
            }
        }
        if read.is_empty() && !errors.is_empty() {
            return Err(errors.swap_remove(0));
        }
        let left_out = |error| format!("{error}; the threads of that node are left out");
        self.problems
            .extend(errors.iter().map(|e| Problem::new(ProblemKind::Damaged, left_out(e))));
        self.edf = unified.finish();
        let positions: HashMap<_, _> = self.edf.positions().collect();
        for (own_ids, threads) in read {
            let own = own_ids.iter().map(|(own, unified)| (*own, positions[unified]));
            let listed: Arc<[u32]> = own.clone().map(|(_, position)| position).collect();
            let ids = Arc::new(Ids::new(own));
            let bytes = |file: &Path| Bytes::File(file.metadata().map_or(0, |about| about.len()));
            self.threads.extend(threads.into_iter().map(|(id, file)| Thread {
                id,
                records: RecordStream::new(file, bytes(file), Arc::clone(&ids)),
                listed: Arc::clone(&listed),
            }));
        }
        Ok(())
    }

    fn add_merged(&mut self, file: &Path) -> Result<()> {
        let own = file.with_extension("edf");
        let path = if own.exists() { own } else { file.with_file_name("tau.edf") };
        self.edf = Edf::read(&path, &mut self.problems)?;
        let ids = Arc::new(Ids::new(self.edf.positions()));
        let watched: Vec<_> = self.edf.metadata().map(|item| item.is_some()).collect();
        for (id, part) in split::by_thread(file, &ids, &watched, &mut self.problems)? {
            let records = RecordStream::new(file, part.bytes, Arc::clone(&ids));
            self.threads.push(Thread { id, records, listed: part.seen.into() });
        }
        Ok(())
    }
}

/// The records of one thread, in time order.
pub trait Recorded {
    /// Like [`EventStream::read`](tau_model::EventStream::read).
    fn read(&mut self, out: &mut Vec<Record>, limit: usize, problems: &mut Vec<Problem>);
}

impl Batches for Box<dyn Recorded> {
    type Item = Record;

    fn fill(&mut self, out: &mut Vec<Record>, limit: usize, problems: &mut Vec<Problem>) {
        self.read(out, limit, problems);
    }

    #[inline]
    fn time(record: &Record) -> u64 {
        record.time
    }
}

/// Any trace as TAU's records, which is what TAU's formats are written from.
pub struct Records {
    /// It collects the problems of reading. Its definitions may be empty.
    pub run: Run,
    /// What the records' positions refer to.
    pub edf: Edf,
    /// The node and thread of each stream, in rising order. Records have no context, so the
    /// threads of a node's further processes are numbered on from those of the first.
    pub places: Vec<(u32, u32)>,
    /// The records of each thread.
    pub streams: Vec<Box<dyn Recorded>>,
}

fn places(ids: impl Iterator<Item = LocationId>) -> Vec<(u32, u32)> {
    let (mut last, mut first_thread) = (None::<(LocationId, u32)>, 0u32);
    let place = |id: LocationId| {
        match last {
            Some((before, _)) if before.node != id.node => first_thread = 0,
            Some((before, thread)) if before.context != id.context => {
                first_thread = thread.saturating_add(1);
            }
            _ => {}
        }
        let thread = first_thread.saturating_add(id.thread);
        last = Some((id, thread));
        (id.node, thread)
    };
    ids.map(place).collect()
}

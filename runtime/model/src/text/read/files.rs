//! Finds the files of a profile, and reads them one at a time.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tau_system::read_ahead::{Loaded, ReadAhead};

use super::parse::{Damage, Header, Parser, Visitor};
use crate::text::{METRIC_FOLDER_PREFIX, location_of};
use crate::{Error, LocationId, Metric, Problem, ProblemKind, Result, Unit};

/// The largest file that is read; each is held in memory while it is parsed.
const LARGEST_FILE: u64 = 1 << 30;
/// Enough of a file for the start of its header.
const HEAD_BYTES: u64 = 16 << 10;
/// What TAU's files are called unless a prefix says otherwise.
const STEM: &str = "profile";

/// The files of one profile: one for each location and metric.
#[derive(Debug)]
pub struct TextFiles {
    sets: Vec<Set>,
    locations: Vec<LocationId>,
    is_single: bool,
}

/// Some of a profile's files, waiting to be [visited](TextFiles::visit).
pub struct Queue(ReadAhead);

/// The files of one metric.
#[derive(Debug)]
struct Set {
    /// A file's path without its three numbers, or the whole path of a single file.
    prefix: PathBuf,
    metric: Metric,
    run_id: Option<String>,
    modified: SystemTime,
}

impl Set {
    /// Learns the metric from the first of `files` that has a header.
    fn new(prefix: PathBuf, files: impl Iterator<Item = PathBuf>) -> Result<Self> {
        let mut first_error = None;
        for path in files {
            match Self::from_head(&prefix, &path) {
                Ok(set) => return Ok(set),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| Error::new(prefix, "no such profile files")))
    }

    fn from_head(prefix: &Path, path: &Path) -> Result<Self> {
        let mut head = Vec::new();
        let (file, about) = open_file(path).map_err(Error::io(path))?;
        file.take(HEAD_BYTES).read_to_end(&mut head).map_err(Error::io(path))?;
        decode(&mut head);
        let Header { metric, run_id, .. } =
            Parser::new(&head).header().map_err(|damage| Error::new(path, damage))?;
        let modified = about.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Ok(Self { prefix: prefix.to_owned(), metric, run_id, modified })
    }

    /// Why a file with this header does not belong with the others.
    fn mismatch(&self, header: &Header) -> Option<String> {
        let (ours, theirs) = (&self.metric.name, &header.metric.name);
        if !ours.eq_ignore_ascii_case(theirs) {
            return Some(format!("left out: it holds {theirs}, and the first file {ours}"));
        }
        let (ours, theirs) = (self.run_id.as_ref()?, header.run_id.as_ref()?);
        (ours != theirs)
            .then(|| format!("left out: it is of run {theirs}, and the first file of {ours}"))
    }
}

impl std::fmt::Display for Damage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

/// Opens a plain file. Anything else could block or never end.
fn open_file(path: &Path) -> io::Result<(File, fs::Metadata)> {
    let about = fs::metadata(path)?;
    if !about.is_file() {
        return Err(io::Error::other("not a plain file"));
    }
    if about.len() > LARGEST_FILE {
        return Err(io::Error::other("larger than the limit of 1 GiB for one profile file"));
    }
    Ok((File::open(path)?, about))
}

fn load(path: &Path, bytes: &mut Vec<u8>) -> io::Result<()> {
    open_file(path)?.0.read_to_end(bytes)?;
    decode(bytes);
    Ok(())
}

/// Decodes a file that has a byte-order mark. Any other is parsed as bytes, because TAU writes
/// names in whatever encoding the program had them in, and `pprof` prints them unchanged.
fn decode(bytes: &mut Vec<u8>) {
    if encoding_rs::Encoding::for_bom(bytes).is_some() {
        *bytes = crate::input::text(bytes).into_owned().into_bytes();
    }
}

/// The names in a folder; none if it does not exist.
fn names_in(folder: &Path) -> Result<impl Iterator<Item = String>> {
    let listing = match fs::read_dir(Path::new(".").join(folder)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        listing => Some(listing.map_err(Error::io(folder))?),
    };
    Ok(listing.into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok()))
}

/// A key that sorts metrics by name, with times first.
pub fn metric_order(metric: &Metric) -> impl Ord + use<> {
    (metric.name != "TIME", metric.unit != Unit::Nanoseconds, metric.name.clone())
}

fn numbered(prefix: &Path, id: LocationId) -> PathBuf {
    let mut path = prefix.as_os_str().to_owned();
    path.push(format!(".{id}"));
    path.into()
}

impl TextFiles {
    /// The `profile.N.C.T` files in a folder or in its `MULTI__` folders, if there are any.
    pub fn in_folder(folder: &Path) -> Result<Option<Self>> {
        Self::with_prefix(&folder.join(STEM))
    }

    /// Like [`in_folder`](Self::in_folder), for files called `PREFIX.N.C.T`. Where a folder has
    /// both files and `MULTI__` folders, they are of two runs, and the newer is taken.
    pub fn with_prefix(prefix: &Path) -> Result<Option<Self>> {
        let (Some(folder), Some(stem)) =
            (prefix.parent(), prefix.file_name().and_then(|s| s.to_str()))
        else {
            return Ok(None);
        };
        let plain = Self::in_folders([folder.to_owned()], stem)?;
        let names = names_in(folder)?.filter(|name| name.starts_with(METRIC_FOLDER_PREFIX));
        let folders = names.map(|name| folder.join(name)).filter(|folder| folder.is_dir());
        Ok([Self::in_folders(folders, stem)?, plain]
            .into_iter()
            .flatten()
            .max_by_key(Self::modified))
    }

    fn in_folders(folders: impl IntoIterator<Item = PathBuf>, stem: &str) -> Result<Option<Self>> {
        let mut found = Vec::new();
        for folder in folders {
            let mut ids: Vec<_> =
                names_in(&folder)?.filter_map(|n| location_of(&n, stem)).collect();
            ids.sort_unstable();
            let prefix = folder.join(stem);
            if !ids.is_empty() {
                let files = ids.iter().map(|&id| numbered(&prefix, id));
                found.push((Set::new(prefix.clone(), files)?, ids));
            }
        }
        let Some((newest, _)) = found.iter().max_by_key(|(set, _)| set.modified) else {
            return Ok(None);
        };
        // An earlier run with other metrics leaves its folders behind.
        let run_id = newest.run_id.clone();
        found.retain(|(set, _)| set.run_id == run_id);
        found.sort_by_cached_key(|(set, _)| metric_order(&set.metric));
        let (sets, ids): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let mut locations = ids.concat();
        locations.sort_unstable();
        locations.dedup();
        Ok(Some(Self { sets, locations, is_single: false }))
    }

    /// One file of any name.
    pub fn single(path: &Path) -> Result<Self> {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let locations = vec![location_of(name, STEM).unwrap_or_default()];
        let sets = vec![Set::from_head(path, path)?];
        Ok(Self { sets, locations, is_single: true })
    }

    /// The metrics, with time first.
    pub fn metrics(&self) -> Vec<Metric> {
        self.sets.iter().map(|set| set.metric.clone()).collect()
    }

    /// The locations that have a file, in order. There may be gaps.
    pub fn locations(&self) -> &[LocationId] {
        &self.locations
    }

    /// The path of a metric's files without their numbers, or that of the single file.
    pub fn prefix(&self, metric: usize) -> &Path {
        &self.sets[metric].prefix
    }

    /// Whether the user named one single file.
    pub fn is_single(&self) -> bool {
        self.is_single
    }

    /// The id of our run that wrote the files; `None` for another tool's.
    pub fn run_id(&self) -> Option<&str> {
        self.sets[0].run_id.as_deref()
    }

    /// When the files were written.
    pub fn modified(&self) -> SystemTime {
        self.sets[0].modified
    }

    /// The files of these metrics and locations, which are read in that order.
    pub fn queue(&self, wanted: impl Iterator<Item = (usize, LocationId)>) -> Queue {
        let prefixes: Vec<_> = self.sets.iter().map(|set| set.prefix.clone()).collect();
        let is_single = self.is_single;
        let paths = Vec::from_iter(wanted).into_iter().map(move |(metric, id)| match is_single {
            true => prefixes[metric].clone(),
            false => numbered(&prefixes[metric], id),
        });
        Queue(ReadAhead::new(paths, load))
    }

    /// Passes everything that can be read of the next file in `queue` to `visitor`. The file must
    /// belong to `metric`.
    pub fn visit(
        &self,
        queue: &mut Queue,
        metric: usize,
        visitor: &mut impl Visitor,
    ) -> std::result::Result<(), Problem> {
        let Some(Loaded { path, bytes, error }) = queue.0.next() else { return Ok(()) };
        let damaged = |cause: &dyn std::fmt::Display| {
            Problem::new(ProblemKind::Damaged, Error::new(&*path, cause).to_string())
        };
        if let Some(error) = error {
            return Err(damaged(error));
        }
        let (set, mut parser) = (&self.sets[metric], Parser::new(bytes));
        let header = parser.header().map_err(|damage| damaged(&damage))?;
        if let Some(cause) = set.mismatch(&header) {
            return Err(damaged(&cause));
        }
        visitor.header(&header);
        parser.body(&header, visitor).map_or(Ok(()), |damage| Err(damaged(&damage)))
    }
}

//! Keeps the indexes of large traces, so that they open at once the second time.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;

use super::layer::Layer;
use super::store::Writer;

/// Before an index is added, the oldest ones are removed until the rest fit in this size.
const SIZE_LIMIT: u64 = 4 << 30;
/// An unfinished index this old was left by a process that was killed.
const ABANDONED: Duration = Duration::from_secs(24 * 3600);

/// Where one run's indexes are kept.
pub struct Cache {
    folder: PathBuf,
    key: u64,
}

impl Cache {
    /// The entry for the run at `path`. It changes whenever a file in or beside the run does, and
    /// with every build of this program, because an index holds the analyses' results.
    pub fn of(folder: &Path, path: &Path) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let top = path.parent().filter(|_| path.is_file()).unwrap_or(&path);
        let mut hasher = DefaultHasher::new();
        (&path, stamp(&std::env::current_exe()?)).hash(&mut hasher);
        for child in children(top) {
            let files = if child.is_dir() { children(&child) } else { vec![child] };
            for file in files.iter().filter(|file| file.is_file() && !is_own_output(file, folder)) {
                (file, stamp(file)).hash(&mut hasher);
            }
        }
        Ok(Self { folder: folder.to_owned(), key: hasher.finish() })
    }

    fn path(&self, layer: &str) -> PathBuf {
        self.folder.join(format!("{:016x}.{layer}", self.key))
    }

    /// The layer, if it is there and readable.
    fn load(&self, layer: &str) -> Option<Layer> {
        let file = File::open(self.path(layer)).ok()?;
        // Only the order of eviction depends on this.
        let _ = file.set_modified(SystemTime::now());
        Layer::reopen(file).ok()
    }

    fn stage(&self) -> io::Result<NamedTempFile> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)?;
        self.evict();
        NamedTempFile::new_in(&self.folder)
    }

    fn evict(&self) {
        let stamped = |path: PathBuf| Some((stamp(&path)?, path));
        let mut entries: Vec<_> = children(&self.folder).into_iter().filter_map(stamped).collect();
        entries.sort();
        let mut total = 0;
        for ((modified, size), path) in entries.into_iter().rev() {
            total += size;
            let unwanted = match path.extension() {
                Some(_) => total > SIZE_LIMIT,
                None => modified.elapsed().is_ok_and(|age| age > ABANDONED),
            };
            if unwanted {
                // Another viewer may have removed it first.
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// Finds a layer in the cache or makes it there; without a usable cache, in a temporary file.
pub fn layer(
    cache: Option<&Cache>,
    name: &str,
    fill: impl FnOnce(Writer) -> anyhow::Result<Layer>,
) -> anyhow::Result<Layer> {
    if let Some(layer) = cache.and_then(|cache| cache.load(name)) {
        return Ok(layer);
    }
    let Some((cache, staged)) = cache.and_then(|cache| Some((cache, cache.stage().ok()?))) else {
        return fill(Writer::new(tempfile::tempfile()?));
    };
    let layer = fill(Writer::new(staged.reopen()?))?;
    staged.persist(cache.path(name))?;
    Ok(layer)
}

/// Whether a file near a run is the viewer's own output.
fn is_own_output(file: &Path, cache: &Path) -> bool {
    file.starts_with(cache) || file.extension().is_some_and(|end| end == "html")
}

fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

//! Reads a large job's files on a second thread, while the caller parses the earlier ones.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};

/// This many files are read on demand before the thread starts, so that a small running job is seen
/// in its latest state.
const SMALL_JOB: usize = 64;
/// Files are handed over in batches, which end at this many files or bytes.
const BATCH_FILES: usize = 64;
const BATCH_BYTES: usize = 512 << 10;

/// Appends a file's bytes.
pub type Load = fn(&Path, &mut Vec<u8>) -> io::Result<()>;

/// A file that has been read.
#[derive(Default)]
pub struct Loaded {
    /// Where it was read from.
    pub path: PathBuf,
    /// Its contents.
    pub bytes: Vec<u8>,
    /// The error, if the file could not be read to its end.
    pub error: Option<io::Error>,
}

type Batch = Vec<Loaded>;

/// Gives files in order. At most three batches are in memory.
pub struct ReadAhead {
    source: Arc<Mutex<Source>>,
    /// Full batches come from the thread, and go back to be filled again.
    thread: Option<(Receiver<Batch>, Sender<Batch>)>,
    batch: Batch,
    taken: usize,
    given: usize,
}

struct Source {
    paths: Box<dyn Iterator<Item = PathBuf> + Send>,
    load: Load,
}

/// Reads up to `most` files into the buffers of `batch`, which is empty at the end.
fn refill(source: &Mutex<Source>, batch: &mut Batch, most: usize) {
    let Source { paths, load } = &mut *source.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut files, mut bytes) = (0, 0);
    while files < most
        && bytes < BATCH_BYTES
        && let Some(path) = paths.next()
    {
        batch.resize_with(batch.len().max(files + 1), Loaded::default);
        let file = &mut batch[files];
        file.bytes.clear();
        (file.error, file.path) = (load(&path, &mut file.bytes).err(), path);
        (files, bytes) = (files + 1, bytes + file.bytes.capacity());
    }
    batch.truncate(files);
}

impl ReadAhead {
    /// Prepares to read each of `paths` with `load`.
    pub fn new(paths: impl Iterator<Item = PathBuf> + Send + 'static, load: Load) -> Self {
        let source = Arc::new(Mutex::new(Source { paths: Box::new(paths), load }));
        Self { source, thread: None, batch: Vec::new(), taken: 0, given: 0 }
    }

    /// The next file. Its buffer is reused for a later one.
    #[expect(clippy::should_implement_trait, reason = "an iterator cannot lend its items")]
    pub fn next(&mut self) -> Option<&mut Loaded> {
        if self.given == SMALL_JOB {
            self.start_thread();
        }
        if self.taken == self.batch.len() {
            match &self.thread {
                Some((full, used)) => {
                    // This fails once the thread has read the last file and ended, which is fine.
                    let _ = used.send(std::mem::take(&mut self.batch));
                    self.batch = full.recv().unwrap_or_default();
                }
                None => refill(&self.source, &mut self.batch, 1),
            }
            self.taken = 0;
        }
        self.given += 1;
        let file = self.batch.get_mut(self.taken)?;
        self.taken += 1;
        Some(file)
    }

    /// Where no thread can be started, files go on being read one by one.
    fn start_thread(&mut self) {
        let ((deliver, full), (used, returned)) = (sync_channel(1), channel());
        let source = Arc::clone(&self.source);
        let read = move || {
            loop {
                let mut batch = returned.try_recv().unwrap_or_default();
                refill(&source, &mut batch, BATCH_FILES);
                if batch.is_empty() || deliver.send(batch).is_err() {
                    break;
                }
            }
        };
        self.thread = std::thread::Builder::new().spawn(read).ok().map(|_| (full, used));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_comes_once_and_in_order_with_its_error() {
        let load: Load = |path, bytes| {
            let number: usize = path.to_str().unwrap().parse().unwrap();
            bytes.resize(number * number % 90_001, number as u8);
            if number.is_multiple_of(7) { Err(io::Error::other("seventh")) } else { Ok(()) }
        };
        for count in [0, 1, SMALL_JOB, SMALL_JOB + 1, 1000] {
            let mut files = ReadAhead::new((0..count).map(|i| i.to_string().into()), load);
            for number in 0..count {
                let file = files.next().unwrap();
                assert_eq!(file.bytes, vec![number as u8; number * number % 90_001]);
                assert_eq!(file.error.is_some(), number.is_multiple_of(7));
            }
            assert!(files.next().is_none() && files.next().is_none());
        }
    }
}

//! Appends to a sample file, and keeps it within its limit.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tau_model::samples::file::{self, Code, Origin, Record, Start, Word};
use tau_system::Fnv;
use tau_system::host::{self, boot_id};

/// The size that a file never reaches, unless `ulimit -f` is lower.
const LIMIT: u64 = 256 << 20;
/// How many words are remembered, so that stacks can share them.
const REMEMBERED: usize = 100_000;

pub struct Log<W = File> {
    /// It is gone once a write has failed.
    out: Option<W>,
    limit: u64,
    written: u64,
    buffer: Vec<u8>,
    /// The samples since the last write, with their count and weight.
    samples: HashMap<Origin, (u64, u64)>,
    words: HashMap<Word, u32>,
    last_word: u32,
    modules: HashMap<(Vec<u8>, u64), u32>,
    threads: u32,
    random: u64,
}

impl Log {
    /// Creates a file in a run's folder. `start` need only say who is sampled.
    pub fn create(folder: &Path, start: Start) -> io::Result<(Self, PathBuf)> {
        let started = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let (boot, pid) = (boot_id(), std::process::id());
        let unique = Fnv::of(format_args!("{boot} {started}")) as u32;
        std::fs::create_dir_all(folder)?;
        let path = folder.join(format!("{pid}-{unique:08x}.{}", file::EXTENSION));
        let out = File::create_new(&path)?;
        let machine = std::env::consts::ARCH.to_owned();
        let host = host::name();
        let mut log = Self::new(out, LIMIT.min(super::sys::file_size_limit()).max(1));
        log.add(&Record::Start(Start {
            version: file::VERSION,
            boot,
            started,
            machine,
            host,
            ..start
        }));
        Ok((log, path))
    }
}

impl<W: Write> Log<W> {
    fn new(out: W, limit: u64) -> Self {
        Self {
            out: Some(out),
            limit,
            written: 0,
            buffer: file::MAGIC.to_vec(),
            samples: HashMap::new(),
            words: HashMap::new(),
            last_word: 0,
            modules: HashMap::new(),
            threads: 0,
            random: 0x9e37_79b9_7f4a_7c15,
        }
    }

    pub fn add(&mut self, record: &Record) {
        record.write(&mut self.buffer);
    }

    /// A number that looks random.
    pub fn random(&mut self) -> u64 {
        self.random ^= self.random << 13;
        self.random ^= self.random >> 7;
        self.random ^= self.random << 17;
        self.random
    }

    /// Only one sample in this many is kept. It grows fourfold each time that half of the remaining
    /// room is used, so each such stage lasts twice as long as the one before.
    pub fn thinning(&self) -> u64 {
        let room = self.limit.saturating_sub(self.written + self.buffer.len() as u64).max(1);
        1 << (2 * (self.limit / room).ilog2()).min(40)
    }

    /// Whether to keep the next sample, and then for how many it stands.
    pub fn admit(&mut self) -> Option<u64> {
        let thinning = self.thinning();
        (self.random() >> 16).is_multiple_of(thinning).then_some(thinning)
    }

    pub fn sample(&mut self, origin: Origin, weight: u64) {
        let sums = self.samples.entry(origin).or_default();
        *sums = (sums.0 + 1, sums.1.saturating_add(weight));
    }

    /// The number of a word, which is written if it is new.
    pub fn word(&mut self, word: Word) -> u32 {
        if self.words.len() >= REMEMBERED {
            self.words.clear();
        }
        *self.words.entry(word).or_insert_with(|| {
            Record::Word(word).write(&mut self.buffer);
            self.last_word += 1;
            self.last_word
        })
    }

    /// The number of the innermost of some frames, which come innermost first.
    pub fn frames(&mut self, frames: impl DoubleEndedIterator<Item = Code>) -> u32 {
        frames.rfold(0, |outer, value| self.word(Word { outer, address: 0, value }))
    }

    /// The number of the module that is at `path` now, which is written if it is new.
    pub fn module(&mut self, path: &[u8]) -> u32 {
        let path = if path.is_empty() || path == b"//anon" { b"[generated code]" } else { path };
        let of_file = || file::fingerprint(OsStr::from_bytes(path).as_ref());
        let fingerprint = path.starts_with(b"/").then(of_file).flatten().unwrap_or(0);
        let next = self.modules.len() as u32 + 1;
        *self.modules.entry((path.to_vec(), fingerprint)).or_insert_with(|| {
            Record::Module { path: path.to_vec(), fingerprint }.write(&mut self.buffer);
            next
        })
    }

    /// Writes a thread, and returns its number.
    pub fn thread(&mut self, pid: u32, tid: u32, name: &str) -> u32 {
        self.add(&Record::Thread { pid, tid, name: name.to_owned() });
        self.threads += 1;
        self.threads - 1
    }

    /// Writes all that has been added. Only the first failure is returned, and nothing more is
    /// written after it.
    pub fn flush(&mut self) -> io::Result<()> {
        for (origin, (count, weight)) in self.samples.drain() {
            Record::Samples { origin, count, weight }.write(&mut self.buffer);
        }
        self.written += self.buffer.len() as u64;
        let result = match &mut self.out {
            None => Ok(()),
            Some(_) if self.written > self.limit => Err(io::ErrorKind::FileTooLarge.into()),
            Some(out) => out.write_all(&self.buffer),
        };
        self.buffer.clear();
        result.inspect_err(|_| self.out = None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_stays_within_the_limit_and_keeps_its_shares() {
        const SAMPLES: u64 = 400_000;
        let mut log = Log::new(Vec::new(), 200_000);
        for i in 0..SAMPLES {
            if let Some(weight) = log.admit() {
                log.sample(Origin { place: (i * 2 / SAMPLES) as u32, ..Origin::default() }, weight);
                log.flush().expect("there is room");
            }
        }
        assert!(log.thinning() >= 64);
        let (bytes, mut halves) = (log.out.expect("no write failed"), [0, 0]);
        let mut rest = &bytes[file::MAGIC.len()..];
        while let Some(Record::Samples { origin, weight, .. }) = Record::read(&mut rest) {
            halves[origin.place as usize] += weight;
        }
        assert!(halves.iter().all(|half| half.abs_diff(SAMPLES / 2) < SAMPLES / 25), "{halves:?}");
    }
}

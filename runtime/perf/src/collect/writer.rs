//! Appends to a sample file, and keeps it within its limit.

use std::fs::File;
use std::io::{self, Write};

use tau_model::samples::file::{self, BorrowedRecord as Record, Code, Origin, Start, Word};
use tau_system::Fnv;
use tau_system::host::{boot_id, with_kernel_text};
use tau_system::shared_file::Member;

use super::files;
use super::heap::{self, List, Map, Text, text};

/// The largest size of a sample file, unless `ulimit -f` is lower.
const LIMIT: u64 = 256 << 20;
/// How many stack words are cached, so that later stacks can refer to them without repeating them.
const MAX_CACHED_WORDS: usize = 100_000;

/// A file of its own, or a member of a shared one.
pub struct SampleFile {
    file: File,
    member: Option<(Member, Text)>,
}

impl Write for SampleFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some((member, name)) = &mut self.member else { return self.file.write(bytes) };
        member.write_at(&self.file, bytes, member.length())?;
        member.commit(&self.file, &**name).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Writer<W = SampleFile> {
    /// This becomes `None` when a write fails.
    out: Option<W>,
    limit: u64,
    written: u64,
    buffer: List<u8>,
    /// The samples since the last write, with their count and weight.
    samples: Map<Origin, (u64, u64)>,
    words: Map<Word, u32>,
    last_word: u32,
    /// The numbers of the modules, by the hash of their path and their fingerprint.
    modules: Map<(u64, u64), u32>,
    threads: u32,
    random: u64,
    /// When the file was started, on the clock of the kernel's records.
    started: u64,
}

impl Writer {
    /// Creates a sample file in a run's folder, or else in the `shared` file, and returns its path too. The
    /// caller sets only `pid` or `node` in `start`.
    pub fn create(
        folder: &[u8],
        shared: Option<File>,
        start: Start<&str>,
    ) -> io::Result<(Self, List<u8>)> {
        let started = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let (monotonic, boot, pid) = (super::sys::monotonic_time(), boot_id(), std::process::id());
        let unique = Fnv::of(format_args!("{boot} {started}")) as u32;
        let name = text!("{pid}-{unique:08x}.{}", file::EXTENSION);
        let path: List<u8> = folder.iter().copied().chain(*b"/").chain(name.bytes()).collect();
        let limit = LIMIT.min(super::sys::file_size_limit()).max(1);
        let out = match shared {
            Some(file) => SampleFile { file, member: Some((Member::default(), name)) },
            None => SampleFile { file: files::create_new(&path)?, member: None },
        };
        let mut writer = Self { started: monotonic, ..Self::new(out, limit) };
        with_kernel_text("/proc/sys/kernel/hostname", |host| {
            let (version, machine, host) = (file::VERSION, std::env::consts::ARCH, host.trim());
            writer.add(&Record::Start(Start { version, boot, started, machine, host, ..start }));
        });
        Ok((writer, path))
    }

    /// Fails if the file system has lost what it had accepted.
    pub fn confirm(&self) -> io::Result<()> {
        let copy = self.out.as_ref().and_then(|out| out.file.try_clone().ok());
        copy.map_or(Ok(()), tau_system::files::close)
    }
}

impl<W: Write> Writer<W> {
    fn new(out: W, limit: u64) -> Self {
        Self {
            out: Some(out),
            limit,
            written: 0,
            buffer: file::MAGIC.into_iter().collect(),
            samples: Map::default(),
            words: Map::default(),
            last_word: 0,
            modules: Map::default(),
            threads: 0,
            random: 0x9e37_79b9_7f4a_7c15,
            started: 0,
        }
    }

    pub fn add(&mut self, record: &Record) {
        record.write(&mut self.buffer);
    }

    /// The next number of a xorshift generator.
    pub fn random(&mut self) -> u64 {
        self.random ^= self.random << 13;
        self.random ^= self.random >> 7;
        self.random ^= self.random << 17;
        self.random
    }

    /// Only one sample in this many is kept, so that the file stays within its limit. The factor
    /// grows fourfold whenever half of the remaining space is used up. Each stage therefore lasts
    /// twice as long as the one before.
    pub fn downsampling(&self) -> u64 {
        let room = self.limit.saturating_sub(self.written + self.buffer.len() as u64).max(1);
        1 << (2 * (self.limit / room).ilog2()).min(40)
    }

    /// Decides whether to keep the next sample. If so, returns how many samples it stands for.
    pub fn keep_next(&mut self) -> Option<u64> {
        let downsampling = self.downsampling();
        (self.random() >> 16).is_multiple_of(downsampling).then_some(downsampling)
    }

    pub fn sample(&mut self, origin: Origin, weight: u64) {
        if let Some(sums) = self.samples.get_or_add(origin, || (0, 0)) {
            *sums = (sums.0 + 1, sums.1.saturating_add(weight));
        }
    }

    /// Writes a sample by itself, with the time of its record.
    pub fn sample_at(&mut self, time: u64, origin: Origin, weight: u64) {
        self.add(&Record::Time(time.saturating_sub(self.started)));
        self.add(&Record::Samples { origin, count: 1, weight });
    }

    /// Returns the number of a stack word, and writes the word if it is new.
    pub fn word(&mut self, word: Word) -> u32 {
        if self.words.len() >= MAX_CACHED_WORDS {
            self.words.drain(drop);
        }
        let add = || {
            Record::Word(word).write(&mut self.buffer);
            self.last_word += 1;
            self.last_word
        };
        self.words.get_or_add(word, add).map_or(0, |number| *number)
    }

    /// Writes a list of frames, given innermost first, and returns the number of the innermost.
    pub fn frames(&mut self, frames: impl DoubleEndedIterator<Item = Code>) -> u32 {
        frames.rfold(0, |outer, value| self.word(Word { outer, address: 0, value }))
    }

    /// Returns the number of the executable or library that is now at `path`, and writes its record
    /// if it is new.
    pub fn module(&mut self, path: &[u8]) -> u32 {
        let path = if path.is_empty() || path == b"//anon" { b"[generated code]" } else { path };
        let of_file = || file::fingerprint(&files::open_regular(path)?);
        let fingerprint = path.starts_with(b"/").then(of_file).flatten().unwrap_or(0);
        let next = self.modules.len() as u32 + 1;
        let add = || (Record::Module { path, fingerprint }.write(&mut self.buffer), next).1;
        let key = (Fnv::of(path.escape_ascii()), fingerprint);
        self.modules.get_or_add(key, add).map_or(0, |number| *number)
    }

    /// Writes a thread, and returns its number.
    pub fn thread(&mut self, pid: u32, tid: u32, name: &str) -> u32 {
        self.add(&Record::Thread { pid, tid, name });
        self.threads += 1;
        self.threads - 1
    }

    /// Writes all that has been added. Only the first failure is returned, and nothing more is
    /// written after it.
    pub fn flush(&mut self) -> io::Result<()> {
        self.samples.drain(|(origin, (count, weight))| {
            Record::Samples { origin, count, weight }.write(&mut self.buffer);
        });
        self.written += self.buffer.len() as u64;
        let result = match &mut self.out {
            None => Ok(()),
            Some(_) if self.written > self.limit => Err(io::ErrorKind::FileTooLarge.into()),
            // A part of the buffer may be missing.
            Some(_) if heap::has_failed() => Err(io::ErrorKind::OutOfMemory.into()),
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
        let mut writer = Writer::new(Vec::new(), 200_000);
        for i in 0..SAMPLES {
            if let Some(weight) = writer.keep_next() {
                writer.sample(
                    Origin { place: (i * 2 / SAMPLES) as u32, ..Origin::default() },
                    weight,
                );
                writer.flush().expect("there is room");
            }
        }
        assert!(writer.downsampling() >= 64);
        let (bytes, mut halves) = (writer.out.expect("no write failed"), [0, 0]);
        let mut rest = &bytes[file::MAGIC.len()..];
        while let Some(file::Record::Samples { origin, weight, .. }) = file::Record::read(&mut rest)
        {
            halves[origin.place as usize] += weight;
        }
        assert!(halves.iter().all(|half| half.abs_diff(SAMPLES / 2) < SAMPLES / 25), "{halves:?}");
    }
}

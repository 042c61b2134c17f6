//! Reads one sample file.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use tau_model::Unit;
use tau_model::samples::Source;
use tau_model::samples::file::{Context, MAGIC, Origin, Record, Start, VERSION, Word};
use tau_system::shared_file;

/// The name of the source that samples a thread's time on a CPU.
pub const CPU_TIME: &str = "CPU_TIME";

/// The collector writes no record longer than this, in bytes.
const LONGEST_RECORD: usize = 8192;

/// A recorded stack is at most 64 KiB, which is this many words.
const MOST_STACK_WORDS: usize = 8192;

#[derive(Clone, Default)]
pub struct Thread {
    pub pid: u32,
    pub tid: u32,
    pub name: String,
}

/// Samples with the same thread, source, timer and stack, counted together.
pub struct Sampled {
    pub thread: usize,
    pub source: usize,
    pub place: u32,
    /// An index into [`Recorded::contexts`].
    pub context: usize,
    pub count: u64,
    pub weight: u64,
}

/// What a file holds. Every index in it has been checked.
#[derive(Default)]
pub struct Recorded {
    pub start: Start,
    pub sources: Vec<Source>,
    /// Each module's path and fingerprint. Module 1 is the first.
    pub modules: Vec<(Vec<u8>, u64)>,
    pub threads: Vec<Thread>,
    words: Vec<Word>,
    /// In the order of their first samples, as are the samples.
    pub contexts: Vec<Context>,
    pub samples: Vec<Sampled>,
    /// For each sample that has a time: that time in nanoseconds since 1970, and its index in `samples`.
    pub times: Vec<(u64, usize)>,
    pub lost: u64,
    pub notes: Vec<String>,
    /// The CPU time in user and kernel mode, if sampling ended in good order.
    pub cpu_time: Option<[u64; 2]>,
    /// When sampling ended, in nanoseconds since 1970, or 0.
    pub ended: u64,
    /// The bytes that were read, and whether what follows them is damage.
    pub length: usize,
    pub is_damaged: bool,
}

impl Recorded {
    pub fn read(path: &Path) -> Result<Self, String> {
        Self::parse(&shared_file::read(path).map_err(|error| error.to_string())?)
    }

    /// The first record of a file, without reading the rest. What cannot be read is all zeros.
    pub fn start_of(path: &Path) -> Start {
        let mut head = Vec::new();
        let _ = shared_file::open(path)
            .and_then(|file| file.take(LONGEST_RECORD as u64).read_to_end(&mut head));
        Self::parse(&head).map(|file| file.start).unwrap_or_default()
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let mut file = Self::default();
        let Some(mut rest) = bytes.strip_prefix(&MAGIC) else {
            // Its process was killed before it wrote anything.
            return if MAGIC.starts_with(bytes) {
                Ok(file)
            } else {
                Err("it is no sample file".into())
            };
        };
        let (mut contexts, mut origins, mut next_time) = (HashMap::new(), HashMap::new(), None);
        while let Some(record) = Record::read(&mut rest) {
            match record {
                Record::Start(start) if start.version > VERSION => {
                    return Err(tau_model::too_new(start.version, VERSION));
                }
                Record::Start(start) => file.start = start,
                Record::Source { name, unit, rate, in_kernel } => {
                    file.sources.push(Source { name, unit, rate, in_kernel });
                }
                Record::Module { path, fingerprint } => file.modules.push((path, fingerprint)),
                Record::Thread { pid, tid, name } => file.threads.push(Thread { pid, tid, name }),
                Record::Word(word) if word.outer as usize <= file.words.len() => {
                    file.words.push(word)
                }
                Record::Samples { origin, count, weight } if file.knows(&origin) => {
                    let index =
                        *origins.entry(origin).or_insert_with(|| file.add(origin, &mut contexts));
                    file.times.extend(next_time.take().map(|time| (time, index)));
                    let sampled = &mut file.samples[index];
                    sampled.count = sampled.count.saturating_add(count);
                    sampled.weight = sampled.weight.saturating_add(weight);
                }
                Record::Word(_) | Record::Samples { .. } => {
                    file.is_damaged = true;
                    return Ok(file);
                }
                Record::Lost(count) => file.lost = file.lost.saturating_add(count),
                Record::Note(text) => file.notes.push(text),
                Record::End { user, system, ended } => {
                    (file.cpu_time, file.ended) = (Some([user, system]), ended)
                }
                Record::Time(time) => next_time = Some(file.start.started.saturating_add(time)),
                Record::Unknown => {}
            }
            file.length = bytes.len() - rest.len();
        }
        // A half-written last record is not damage, but a remainder longer than any record is.
        file.is_damaged =
            rest.len() > LONGEST_RECORD || file.cpu_time.is_some() && !rest.is_empty();
        Ok(file)
    }

    fn knows(&self, origin: &Origin) -> bool {
        (origin.thread as usize) < self.threads.len()
            && (origin.source as usize) < self.sources.len()
            && origin.context.stack.max(origin.context.kernel) as usize <= self.words.len()
    }

    fn add(&mut self, origin: Origin, contexts: &mut HashMap<Context, usize>) -> usize {
        let context = *contexts.entry(origin.context).or_insert_with(|| {
            self.contexts.push(origin.context);
            self.contexts.len() - 1
        });
        let (thread, source) = (origin.thread as usize, origin.source as usize);
        self.samples.push(Sampled {
            thread,
            source,
            place: origin.place,
            context,
            count: 0,
            weight: 0,
        });
        self.samples.len() - 1
    }

    /// For each context, whether only clocks have sampled it. A page fault, unlike those, has the address of its own
    /// instruction.
    pub fn contexts_of_clocks(&self) -> Vec<bool> {
        let mut are = vec![true; self.contexts.len()];
        for sampled in &self.samples {
            are[sampled.context] &= self.sources[sampled.source].unit == Unit::Nanoseconds;
        }
        are
    }

    /// The words of a stack, from the one numbered `innermost` outwards. The limit on their number
    /// is never reached by a stack that was really recorded.
    pub fn words(&self, innermost: u32) -> impl Iterator<Item = Word> {
        let word = |number: u32| self.words.get((number as usize).checked_sub(1)?).copied();
        std::iter::successors(word(innermost), move |inner| word(inner.outer))
            .take(MOST_STACK_WORDS)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tau_model::samples::file::{Code, Rate};

    use super::*;

    fn bytes_of(records: &[Record]) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        records.iter().for_each(|record| record.write(&mut bytes));
        bytes
    }

    fn opening() -> Vec<Record> {
        let (unit, rate) = (Unit::Count, Rate::Period(7));
        vec![
            Record::Start(Start { version: VERSION, host: "é".into(), ..Start::default() }),
            Record::Source { name: "faults".into(), unit, rate, in_kernel: true },
            Record::Module { path: b"/a b\xff".to_vec(), fingerprint: u64::MAX },
            Record::Thread { pid: 1, tid: 2, name: "main".into() },
            Record::Unknown,
            Record::Word(Word { outer: 0, address: 8, value: Code::new(1, 99) }),
        ]
    }

    fn samples() -> impl Strategy<Value = Record> {
        (any::<[u32; 4]>(), any::<u64>(), 0..1u64 << 40).prop_map(
            |([a, b, c, d], offset, weight)| {
                let (code, link) = (Code::new(a, offset), Code::new(b % 2, offset >> 50));
                let context = Context {
                    code,
                    link,
                    stack_pointer: c,
                    frame_pointer: d % 3,
                    stack: d % 2,
                    kernel: a % 2,
                };
                Record::Samples {
                    origin: Origin { place: b, context, ..Origin::default() },
                    count: 1,
                    weight,
                }
            },
        )
    }

    proptest! {
        #[test]
        fn a_file_reads_as_it_was_written_up_to_any_cut(more in prop::collection::vec(samples(), 0..20), cut in 0..1000usize) {
            let records = [opening(), more].concat();
            let bytes = bytes_of(&records);
            let mut rest = &bytes[MAGIC.len()..];
            prop_assert_eq!(&std::iter::from_fn(|| Record::read(&mut rest)).collect::<Vec<_>>(), &records);

            let cut = cut.min(bytes.len());
            let whole = (1..=records.len()).filter(|&count| bytes_of(&records[..count]).len() <= cut).count();
            let file = Recorded::parse(&bytes[..cut]).expect("a cut is no error");
            let count: u64 = file.samples.iter().map(|sampled| sampled.count).sum();
            prop_assert_eq!((count as usize, file.is_damaged), (whole.saturating_sub(opening().len()), false));
        }
    }

    #[test]
    fn what_points_nowhere_is_damage_and_a_later_version_is_refused() {
        let origin = Origin { thread: 1, ..Origin::default() };
        for wrong in [
            Record::Word(Word { outer: 2, ..Word::default() }),
            Record::Samples { origin, count: 1, weight: 1 },
        ] {
            let file =
                Recorded::parse(&bytes_of(&[opening(), vec![wrong]].concat())).expect("it opens");
            assert_eq!((file.is_damaged, file.length), (true, bytes_of(&opening()).len()));
        }
        let later = bytes_of(&[Record::Start(Start { version: VERSION + 1, ..Start::default() })]);
        assert!(Recorded::parse(&later).is_err_and(|why| why.contains("too new")));
    }
}

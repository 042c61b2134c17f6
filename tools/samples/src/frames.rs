//! The distinct frames of a run, with what is worked out once for each, and their regions.

use std::collections::{HashMap, HashSet};

use tau_model::division::LIBRARY_GROUPS;
use tau_model::packages::{is_wanted, name_in, same_name};
use tau_model::runtimes::Runtime;
use tau_model::samples::file::KERNEL;
use tau_model::samples::{Frame, FrameKind};
use tau_model::{Count, Region, RegionId, Run, TIMED_CRATES_KEY, names};

use crate::function::{Signature, is_profiler};

/// A frame, and what its name says.
pub struct Known {
    pub frame: Frame,
    pub signature: Signature,
    pub is_system: bool,
    pub is_profiler: bool,
}

impl Known {
    pub fn new(frame: Frame) -> Self {
        let (is_system, is_profiler) =
            (frame.is_system() || Runtime::of_frame(&frame).is_some(), is_profiler(&frame));
        Self { signature: Signature::of(&frame.function), is_system, is_profiler, frame }
    }

    /// Whether it is a standard library function that was inlined. Such a function counts as the
    /// code that calls it, as it does for `perf`: a row for `ptr::read` would help nobody.
    pub fn is_inlined_system(&self) -> bool {
        self.is_system && self.frame.kind == FrameKind::Inlined
    }

    /// Whether only its module is known.
    pub fn is_unnamed(&self) -> bool {
        self.frame.function.starts_with('[')
    }
}

/// The frames seen so far, numbered from 0.
#[derive(Default)]
pub struct Frames {
    pub all: Vec<Known>,
    ids: HashMap<Frame, u32>,
    /// The source files of the timers.
    timer_files: HashSet<String>,
    /// For each function, its frame with the lowest line, which stands for the function's place.
    topmost: HashMap<String, u32>,
    regions: HashMap<u32, RegionId>,
}

impl Frames {
    pub fn get(&self, id: u32) -> &Known {
        &self.all[id as usize]
    }

    /// Takes note of the run's new regions, and adds their signatures to the list.
    pub fn add_timers(&mut self, run: &Run, signatures: &mut Vec<Signature>) {
        for region in &run.regions[signatures.len()..] {
            let is_timer = region.count != Count::Unknown;
            signatures.push(if is_timer {
                Signature::of(&region.function)
            } else {
                Signature::default()
            });
            if is_timer && !self.timer_files.contains(&region.file) {
                self.timer_files.insert(region.file.clone());
            }
        }
    }

    /// The number of a frame. If its source file also has timers, their spelling of the file's path
    /// replaces the compiler's.
    pub fn number(&mut self, frame: &Frame) -> u32 {
        let mut frame = frame.clone();
        let endings = frame.file.match_indices('/').map(|(at, _)| &frame.file[at + 1..]);
        let known =
            endings.filter(|_| !frame.is_system()).find_map(|end| self.timer_files.get(end));
        frame.file = known.unwrap_or(&frame.file).clone();
        *self.ids.entry(frame).or_insert_with_key(|frame| {
            let id = self.all.len() as u32;
            self.all.push(Known::new(frame.clone()));
            let top = self.topmost.entry(frame.function.clone()).or_insert(id);
            let so_far = &self.all[*top as usize].frame;
            let is_higher = frame.file == so_far.file && (1..so_far.line).contains(&frame.line);
            if (so_far.line == 0 || is_higher) && !self.regions.contains_key(top) {
                *top = id;
            }
            id
        })
    }

    /// The frame that stands for the callers of a stack that was cut short.
    pub fn missing(&mut self) -> u32 {
        let (function, module) = ("[unknown callers]".to_owned(), "[unknown]".to_owned());
        self.number(&Frame { function, module, kind: FrameKind::Missing, ..Frame::default() })
    }

    /// The region of a frame's function, for a function without a probe.
    pub fn region(&mut self, id: u32, run: &mut Run) -> RegionId {
        if let Some(&region) = self.regions.get(&id) {
            return region;
        }
        let top = self.topmost[&self.get(id).frame.function];
        let Known { frame, is_system, .. } = &self.all[top as usize];
        let region = *self.regions.entry(top).or_insert_with(|| {
            let (file, group) = match short_path(&frame.file) {
                _ if frame.function == KERNEL => return run.intern_region(kernel_region()),
                _ if frame.kind == FrameKind::Kernel => (KERNEL, KERNEL_GROUP),
                Some(short) if is_in_timed_crate(&frame.file, run) => (short, OWN_GROUP),
                Some(short) => (short, LIBRARY_GROUP),
                None => (&*frame.file, if *is_system { LIBRARY_GROUP } else { OWN_GROUP }),
            };
            let groups = match Runtime::of_frame(frame) {
                Some(runtime) => vec![LIBRARY_GROUP.to_owned(), runtime.group.to_owned()],
                None => vec![group.to_owned()],
            };
            run.intern_region(Region {
                groups,
                function: names::without_arguments(&frame.function).into_owned(),
                file: file.to_owned(),
                line: frame.line,
                inlined: frame.kind == FrameKind::Inlined,
                ..sampled_region(&frame.function, group)
            })
        });
        *self.regions.entry(id).or_insert(region)
    }
}

/// The group of the program's own functions that have no probe.
pub const OWN_GROUP: &str = tau_model::groups::SAMPLES;
const LIBRARY_GROUP: &str = LIBRARY_GROUPS[0];
const KERNEL_GROUP: &str = LIBRARY_GROUPS[1];

/// A region whose calls were not counted.
pub fn sampled_region(name: &str, group: &str) -> Region {
    Region { groups: vec![group.to_owned()], count: Count::Unknown, ..Region::named(name) }
}

/// The region that all time in the kernel is in or below.
pub fn kernel_region() -> Region {
    sampled_region(KERNEL, KERNEL_GROUP)
}

/// What the paths of the standard library's files contain, and those of downloaded crates.
const STANDARD: [&str; 2] = ["/rustc/", "/rustlib/src/"];
const DOWNLOADED: [&str; 2] = ["/registry/src/", "/git/checkouts/"];

/// If a source file is of the standard library or of a downloaded crate, its path without the
/// folders that say only where it was kept.
fn short_path(file: &str) -> Option<&str> {
    let mut markers = STANDARD.into_iter().chain(DOWNLOADED);
    markers.find_map(|marker| Some(file.split_once(marker)?.1.split_once('/')?.1))
}

/// Whether a file is of a downloaded crate that `cargo tau` has timed. All of that crate's functions are the
/// program's own, also those without a probe.
fn is_in_timed_crate(file: &str, run: &Run) -> bool {
    let Some((_, below)) = DOWNLOADED.into_iter().find_map(|marker| file.split_once(marker)) else {
        return false;
    };
    let lists = run.processes.iter().filter_map(|it| it.metadata(TIMED_CRATES_KEY));
    let folders = || below.split('/').take_while(|&it| it != "src");
    let mut all = lists.flat_map(|list| list.split(','));
    all.any(|wanted| folders().any(|folder| is_folder_of(folder, wanted)))
}

/// Whether a folder is that of a package that `--also` names. Cargo calls it `NAME-VERSION`, and in a git
/// checkout `NAME-HASH` or `NAME`.
fn is_folder_of(folder: &str, wanted: &str) -> bool {
    let is_version =
        |it: &str| it.split_once('.').is_some_and(|(major, _)| major.parse::<u64>().is_ok());
    let is_hash = |it: &str| it.len() == 16 && u64::from_str_radix(it, 16).is_ok();
    let mut splits = folder.match_indices('-').map(|(at, _)| (&folder[..at], &folder[at + 1..]));
    match splits.find(|(_, rest)| is_version(rest) || is_hash(rest)) {
        Some((name, version)) if is_version(version) => is_wanted(wanted, name, version),
        split => same_name(name_in(wanted), split.map_or(folder, |(name, _)| name)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timed_crate_is_known_by_its_folder() {
        let metadata = vec![(TIMED_CRATES_KEY.to_owned(), "quick_xml,time,syn@2".to_owned())];
        let process = tau_model::Process { metadata, ..Default::default() };
        let mut run = Run::default();
        run.processes.push(process);
        for (file, is_timed) in [
            ("/c/registry/src/index-0123456789abcdef/quick-xml-0.37.5/src/lib.rs", true),
            ("/c/git/checkouts/time-0123456789abcdef/1a2b3c4/src/lib.rs", true),
            ("/c/git/checkouts/clocks-0123456789abcdef/1a2b3c4/time/src/lib.rs", true),
            ("/c/registry/src/index-0123456789abcdef/time-core-0.1.2/src/lib.rs", false),
            ("/c/registry/src/index-0123456789abcdef/tokio-1.40.0/src/time/mod.rs", false),
            ("/c/registry/src/index-0123456789abcdef/syn-2.0.0-rc.1/src/lib.rs", true),
            ("/c/registry/src/index-0123456789abcdef/syn-1.0.109/src/lib.rs", false),
            ("/rustc/59807616e/library/time/src/lib.rs", false),
        ] {
            assert_eq!(is_in_timed_crate(file, &run), is_timed, "{file}");
        }
    }
}

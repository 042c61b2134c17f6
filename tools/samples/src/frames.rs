//! The distinct frames of a run, with what is worked out once for each, and their regions.

use std::collections::{HashMap, HashSet};

use tau_model::division::LIBRARY_GROUPS;
use tau_model::runtimes::Runtime;
use tau_model::samples::file::KERNEL;
use tau_model::samples::{Frame, FrameKind};
use tau_model::{Count, Region, RegionId, Run, names};

use crate::function::{Signature, is_profiler};
use crate::source_files::{as_timers_spell, is_in_timed_crate, short_path};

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
    /// For each function and the file that defines it, the frame whose place is highest. Closures share a name,
    /// and without debug information on functions only the lines of samples are known.
    topmost: HashMap<(String, String), u32>,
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
        if !frame.is_system() {
            for file in [&mut frame.file, &mut frame.definition.file] {
                *file = as_timers_spell(file, &self.timer_files).to_owned();
            }
        }
        *self.ids.entry(frame).or_insert_with_key(|frame| {
            let id = self.all.len() as u32;
            self.all.push(Known::new(frame.clone()));
            let (file, line) = frame.place_of_function();
            let top = self.topmost.entry(function_of(frame)).or_insert(id);
            let so_far = self.all[*top as usize].frame.place_of_function();
            let is_higher = file == so_far.0 && (1..so_far.1).contains(&line);
            if (so_far.1 == 0 || is_higher) && !self.regions.contains_key(top) {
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
        let top = self.topmost[&function_of(&self.get(id).frame)];
        let Known { frame, is_system, .. } = &self.all[top as usize];
        let region = *self.regions.entry(top).or_insert_with(|| {
            let (file, line) = frame.place_of_function();
            // Reports sum functions by name, so a name ends in its crate's version if there are several.
            let version = frame.definition.version.as_ref();
            let label = version.map(|version| format!(" [{version}]")).unwrap_or_default();
            let (file, group) = match short_path(file) {
                _ if frame.function == KERNEL => return run.intern_region(kernel_region()),
                _ if frame.kind == FrameKind::Kernel => (KERNEL, KERNEL_GROUP),
                Some(short) if is_in_timed_crate(file, run) => (short, OWN_GROUP),
                Some(short) => (short, LIBRARY_GROUP),
                None => (file, if *is_system { LIBRARY_GROUP } else { OWN_GROUP }),
            };
            let groups = match Runtime::of_frame(frame) {
                Some(runtime) => vec![LIBRARY_GROUP.to_owned(), runtime.group.to_owned()],
                None => vec![group.to_owned()],
            };
            run.intern_region(Region {
                groups,
                function: names::without_arguments(&frame.function).into_owned() + &label,
                file: file.to_owned(),
                line,
                inlined: frame.kind == FrameKind::Inlined,
                ..sampled_region(&(frame.function.clone() + &label), group)
            })
        });
        *self.regions.entry(id).or_insert(region)
    }
}

/// What the frames of one function have in common.
fn function_of(frame: &Frame) -> (String, String) {
    (frame.function.clone(), frame.definition.file.clone())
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

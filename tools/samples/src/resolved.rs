//! Resolves the frames of a sample file to names, and caches them in a file beside it. The binaries
//! that the names come from may soon be rebuilt, or may be on another machine.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use tau_model::samples::{Frame, FrameKind};
use tau_system::host::boot_id;

use crate::code::Modules;
use crate::recorded::Recorded;
use crate::unwind::{CodeAddress, Process, Unwinder};

const KINDS: [FrameKind; 3] = [FrameKind::Native, FrameKind::Inlined, FrameKind::Kernel];

/// The frames of each of a file's contexts.
#[derive(Default)]
pub struct Resolved {
    pub frames: Vec<Frame>,
    /// Indexes into `frames`, outermost first, and whether they begin where the thread did.
    pub stacks: Vec<(Vec<u32>, bool)>,
    /// A sentence for each module that could not be read.
    pub losses: BTreeSet<String>,
}

/// The cache file: its version, the length of the sample file, the frames, the stacks and the
/// losses.
type CacheFile = (
    u32,
    usize,
    Vec<(String, String, u32, String, usize)>,
    Vec<(Vec<u32>, bool)>,
    BTreeSet<String>,
);

#[derive(Default)]
pub struct Resolver {
    modules: Modules,
    unwinder: Unwinder,
    /// The frames of each address seen so far. Ranks mostly run the same code, so each is resolved
    /// once.
    named: HashMap<CodeAddress, Vec<Frame>>,
}

impl Resolver {
    /// Uses the cached names if they are complete, or if the binaries have changed or gone since.
    pub fn resolve(&mut self, file: &Recorded, path: &Path) -> Resolved {
        let path = path.with_extension("frames");
        let mut cached = Resolved::load(&path, file);
        if let Some(cached) = cached.take_if(|cached| cached.has_lines()) {
            return cached;
        }
        let fresh = self.unwind(file);
        match cached {
            Some(cached)
                if !fresh.losses.is_subset(&cached.losses) || cached.frames == fresh.frames =>
            {
                cached
            }
            _ => {
                // If the cache cannot be written, the samples can still be shown.
                let _ = fresh.save(&path, file);
                fresh
            }
        }
    }

    fn unwind(&mut self, file: &Recorded) -> Resolved {
        let is_of_this_boot = file.start.boot == boot_id();
        let number = |(path, fingerprint): &(Vec<u8>, u64)| {
            self.modules.number(path, *fingerprint, is_of_this_boot)
        };
        let numbers: Vec<_> = file.modules.iter().map(number).collect();
        let process =
            Process { machine: &file.start.machine, modules: &self.modules, numbers: &numbers };
        let (mut resolved, mut frames_at, mut ids) =
            (Resolved::default(), HashMap::new(), HashMap::new());
        for context in &file.contexts {
            let words: Vec<_> = file.words(context.stack).collect();
            let (user, is_whole) = self.unwinder.unwind(&process, context, &words);
            let kernel =
                file.words(context.kernel).filter_map(|word| process.code_address(word.value));
            let kernel = kernel
                .zip(0u64..)
                .map(|((module, offset), depth)| (module, offset.saturating_sub(depth.min(1))));
            let mut stack = Vec::<u32>::new();
            for code_address in kernel.chain(user).collect::<Vec<_>>().into_iter().rev() {
                stack.extend(
                    frames_at
                        .entry(code_address)
                        .or_insert_with(|| {
                            self.unwinder.open(&self.modules, code_address.0);
                            let module = self.modules.get(code_address.0);
                            resolved.losses.extend(module.loss());
                            let frames = self
                                .named
                                .entry(code_address)
                                .or_insert_with(|| module.frames(code_address.1));
                            frames
                                .iter()
                                .map(|frame| intern(frame, &mut resolved.frames, &mut ids))
                                .collect::<Vec<_>>()
                        })
                        .iter(),
                );
            }
            // Consecutive unnamed frames of one module are merged into one.
            stack.dedup_by(|a, b| a == b && resolved.frames[*a as usize].function.starts_with('['));
            resolved.stacks.push((stack, is_whole));
        }
        resolved
    }
}

/// The index of a frame in `frames`, to which it is added if it is new.
fn intern(frame: &Frame, frames: &mut Vec<Frame>, ids: &mut HashMap<Frame, u32>) -> u32 {
    ids.get(frame).copied().unwrap_or_else(|| {
        frames.push(frame.clone());
        *ids.entry(frame.clone()).or_insert(frames.len() as u32 - 1)
    })
}

impl Resolved {
    /// Whether nothing was lost, and the innermost frame of the program's own nearly always has a
    /// line. A few never do, such as those in a PLT entry. Otherwise it is worth looking for debug
    /// information again, which may have been installed since.
    fn has_lines(&self) -> bool {
        const NEARLY_ALL: f64 = 0.95;
        let is_own: Vec<_> = self.frames.iter().map(|frame| !frame.is_system()).collect();
        let innermost =
            |(ids, _): &(Vec<u32>, bool)| ids.iter().copied().rfind(|&id| is_own[id as usize]);
        let own = || self.stacks.iter().filter_map(innermost).map(|id| &self.frames[id as usize]);
        let with_lines = own().filter(|frame| !frame.file.is_empty() || frame.function == "_start");
        self.losses.is_empty() && with_lines.count() as f64 > NEARLY_ALL * own().count() as f64
    }

    fn save(&self, path: &Path, file: &Recorded) -> std::io::Result<()> {
        let frame = |frame: &Frame| {
            let Frame { function, file, line, module, kind } = frame.clone();
            (
                function,
                file,
                line,
                module,
                KINDS.iter().position(|&known| known == kind).unwrap_or(0),
            )
        };
        let cached: CacheFile = (
            1,
            file.length,
            self.frames.iter().map(frame).collect(),
            self.stacks.clone(),
            self.losses.clone(),
        );
        let draft = path.with_extension(format!("{}.draft", std::process::id()));
        let written = std::fs::write(&draft, serde_json::to_vec(&cached)?)
            .and_then(|()| std::fs::rename(&draft, path));
        written.inspect_err(|_| _ = std::fs::remove_file(&draft))
    }

    fn load(path: &Path, file: &Recorded) -> Option<Self> {
        let (version, length, frames, stacks, losses): CacheFile =
            serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
        let is_sound =
            stacks.iter().flat_map(|stack| &stack.0).all(|&id| (id as usize) < frames.len());
        if !is_sound || (version, length, stacks.len()) != (1, file.length, file.contexts.len()) {
            return None;
        }
        let frame = |(function, file, line, module, kind): (_, _, _, _, usize)| {
            Some(Frame { function, file, line, module, kind: *KINDS.get(kind)? })
        };
        Some(Self { frames: frames.into_iter().map(frame).collect::<Option<_>>()?, stacks, losses })
    }
}

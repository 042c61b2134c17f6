//! Names the frames of a file's samples, and keeps the names beside the file: the binaries that they
//! come from are soon built anew, or are on another machine.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use tau_model::samples::{Frame, FrameKind};
use tau_system::host::boot_id;

use crate::code::Modules;
use crate::recorded::Recorded;
use crate::unwind::{Process, Spot, Unwinder};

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

/// A file of names: its version, the length of the sample file, the frames, the stacks and the losses.
type Kept = (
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
    /// Ranks mostly run the same code.
    named: HashMap<Spot, Vec<Frame>>,
}

impl Resolver {
    /// Uses the names that were kept if the binaries could tell no more, or are not as they were.
    pub fn resolve(&mut self, file: &Recorded, path: &Path) -> Resolved {
        let path = path.with_extension("frames");
        let mut kept = Resolved::load(&path, file);
        if let Some(kept) = kept.take_if(|kept| kept.has_lines()) {
            return kept;
        }
        let fresh = self.unwind(file);
        match kept {
            Some(kept) if !fresh.losses.is_subset(&kept.losses) || kept.frames == fresh.frames => {
                kept
            }
            _ => {
                // A folder that cannot be written is still worth reading.
                let _ = fresh.keep(&path, file);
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
        let (mut resolved, mut of_spot, mut ids) =
            (Resolved::default(), HashMap::new(), HashMap::new());
        for context in &file.contexts {
            let words: Vec<_> = file.words(context.stack).collect();
            let (user, is_whole) = self.unwinder.unwind(&process, context, &words);
            let kernel = file.words(context.kernel).filter_map(|word| process.spot(word.value));
            let kernel = kernel
                .zip(0u64..)
                .map(|((module, offset), depth)| (module, offset.saturating_sub(depth.min(1))));
            let mut stack = Vec::<u32>::new();
            for spot in kernel.chain(user).collect::<Vec<_>>().into_iter().rev() {
                stack.extend(
                    of_spot
                        .entry(spot)
                        .or_insert_with(|| {
                            self.unwinder.open(&self.modules, spot.0);
                            let module = self.modules.get(spot.0);
                            resolved.losses.extend(module.loss());
                            let frames =
                                self.named.entry(spot).or_insert_with(|| module.frames(spot.1));
                            frames
                                .iter()
                                .map(|frame| intern(frame, &mut resolved.frames, &mut ids))
                                .collect::<Vec<_>>()
                        })
                        .iter(),
                );
            }
            // A row of functions without names says no more than one of them.
            stack.dedup_by(|a, b| a == b && resolved.frames[*a as usize].function.starts_with('['));
            resolved.stacks.push((stack, is_whole));
        }
        resolved
    }
}

/// The index of a frame in `frames`, to which it is added if it is new.
pub fn intern(frame: &Frame, frames: &mut Vec<Frame>, ids: &mut HashMap<Frame, u32>) -> u32 {
    ids.get(frame).copied().unwrap_or_else(|| {
        frames.push(frame.clone());
        *ids.entry(frame.clone()).or_insert(frames.len() as u32 - 1)
    })
}

impl Resolved {
    /// Whether nothing was lost, and the innermost frame of the program's own always has a line.
    fn has_lines(&self) -> bool {
        let frames = |ids: &[u32]| {
            ids.iter().map(|&id| &self.frames[id as usize]).rfind(|frame| !frame.is_system())
        };
        self.losses.is_empty()
            && self.stacks.iter().any(|stack| frames(&stack.0).is_some())
            && self
                .stacks
                .iter()
                .filter_map(|stack| frames(&stack.0))
                .all(|frame| !frame.file.is_empty() || frame.function == "_start")
    }

    fn keep(&self, path: &Path, file: &Recorded) -> std::io::Result<()> {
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
        let kept: Kept = (
            1,
            file.length,
            self.frames.iter().map(frame).collect(),
            self.stacks.clone(),
            self.losses.clone(),
        );
        let draft = path.with_extension(format!("{}.draft", std::process::id()));
        let written = std::fs::write(&draft, serde_json::to_vec(&kept)?)
            .and_then(|()| std::fs::rename(&draft, path));
        written.inspect_err(|_| _ = std::fs::remove_file(&draft))
    }

    fn load(path: &Path, file: &Recorded) -> Option<Self> {
        let (version, length, frames, stacks, losses): Kept =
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

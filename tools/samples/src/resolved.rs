//! Resolves the frames of a sample file or a run file to names, and caches them in a file beside it. The binaries
//! that the names come from may soon be rebuilt, or may be on another machine.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tau_model::samples::file::{Code, Context};
use tau_model::samples::{Definition, Frame, FrameKind};
use tau_model::sites::{Purpose, Stack, Stacks};
use tau_system::host::boot_id;

use crate::code::Modules;
use crate::function::is_profiler;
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

/// The cache file: its version, the length of the sample file, the frames, the stacks, the
/// losses, and the frames' definitions, which it may lack.
#[derive(Serialize, Deserialize)]
struct CacheFile(
    u32,
    usize,
    Vec<(String, String, u32, String, usize)>,
    Vec<(Vec<u32>, bool)>,
    BTreeSet<String>,
    #[serde(default)] Vec<(String, u32, Option<String>)>,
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
    /// The frames of a sample file's contexts.
    pub fn resolve(&mut self, file: &Recorded, path: &Path) -> Resolved {
        Resolved::through_cache(path, (file.length, file.contexts.len()), || {
            let numbers = self.numbers(&file.modules, file.start.boot);
            let process =
                Process { machine: &file.start.machine, modules: &self.modules, numbers: &numbers };
            let unwind = |context: &Context| {
                let words: Vec<_> = file.words(context.stack).collect();
                let (user, is_whole) = self.unwinder.unwind(&process, context, &words);
                let kernel =
                    file.words(context.kernel).filter_map(|word| process.code_address(word.value));
                let kernel = kernel
                    .zip(0u64..)
                    .map(|((module, offset), depth)| (module, offset.saturating_sub(depth.min(1))));
                (kernel.chain(user).collect(), is_whole)
            };
            let mut stacks: Vec<(Vec<_>, _)> = file.contexts.iter().map(unwind).collect();
            for ((stack, _), is_of_clock) in stacks.iter_mut().zip(file.contexts_of_clocks()) {
                if let Some((module, offset)) = stack.first_mut().filter(|_| is_of_clock)
                    && let Some(binary) = self.modules.get(*module).binary()
                {
                    *offset = binary.instruction_before(*offset).unwrap_or(*offset);
                }
            }
            self.name(stacks)
        })
    }

    /// The frames of the native stacks of the run file at `path`.
    pub fn resolve_stacks(&mut self, recorded: &Stacks, path: &Path) -> Resolved {
        let length = recorded.all.iter().map(|stack| stack.returns.len()).sum();
        Resolved::through_cache(path, (length, recorded.all.len()), || self.name_stacks(recorded))
    }

    /// The same without the cache.
    pub fn name_stacks(&mut self, recorded: &Stacks) -> Resolved {
        let modules =
            Vec::from_iter(recorded.modules.iter().map(|it| (it.path.clone(), it.fingerprint)));
        let numbers = self.numbers(&modules, recorded.boot);
        let process = Process { machine: "", modules: &self.modules, numbers: &numbers };
        // A return address is that of the instruction after the call.
        let call = |&code: &Code| {
            process.code_address(code).map(|(module, at)| (module, at.saturating_sub(1)))
        };
        let calls = |stack: &Stack| {
            let is_code = |_: &&Code| stack.purpose != Purpose::Static;
            (stack.returns.iter().filter(is_code).filter_map(call).collect(), stack.is_whole)
        };
        let mut stacks: Vec<(Vec<_>, _)> = recorded.all.iter().map(calls).collect();
        for (stack, (addresses, _)) in recorded.all.iter().zip(&mut stacks) {
            if matches!(stack.purpose, Purpose::Wait | Purpose::Release) {
                self.add_tail_caller(addresses);
            }
        }
        let mut resolved = self.name(stacks);
        for (stack, (frames, _)) in recorded.all.iter().zip(&mut resolved.stacks) {
            let code = stack.returns.first().filter(|_| stack.purpose == Purpose::Static);
            let number = code.and_then(|code| numbers.get((code.module as usize).checked_sub(1)?));
            if let Some((code, &number)) = code.zip(number) {
                self.unwinder.open(&self.modules, number);
                resolved.losses.extend(self.modules.get(number).loss());
                frames.push(resolved.frames.len() as u32);
                resolved.frames.push(self.modules.get(number).static_at(code.offset));
            }
        }
        resolved
    }

    fn frames_at(&mut self, address @ (number, offset): CodeAddress) -> &[Frame] {
        self.unwinder.open(&self.modules, number);
        self.named.entry(address).or_insert_with(|| self.modules.get(number).frames(offset))
    }

    /// A C function whose last act is to unlock jumps to the library, and so is not on the stack. This adds it,
    /// from the call instruction in its caller. The addresses come innermost first.
    fn add_tail_caller(&mut self, addresses: &mut Vec<CodeAddress>) {
        let mut is_ours = |&address: &CodeAddress| self.frames_at(address).iter().any(is_profiler);
        let Some(first) = addresses.iter().position(|address| !is_ours(address)) else { return };
        let (number, offset) = addresses[first];
        let module = self.modules.get(number);
        let callee = module.binary().and_then(|binary| binary.function_called_at(offset));
        if let Some(callee) =
            callee.filter(|&callee| !module.frames(callee).iter().any(is_profiler))
        {
            addresses.insert(first, (number, callee));
        }
    }

    /// The run's number for each of a file's modules.
    fn numbers(&mut self, modules: &[(Vec<u8>, u64)], boot: u64) -> Vec<usize> {
        let number = |(path, fingerprint): &(Vec<u8>, u64)| {
            self.modules.number(path, *fingerprint, boot == boot_id())
        };
        modules.iter().map(number).collect()
    }

    /// Each stack has its addresses innermost first, and whether it is whole.
    fn name(&mut self, stacks: Vec<(Vec<CodeAddress>, bool)>) -> Resolved {
        let (mut resolved, mut frames_at, mut ids) =
            (Resolved::default(), HashMap::new(), HashMap::new());
        for (addresses, is_whole) in stacks {
            let mut stack = Vec::<u32>::new();
            for address @ (number, offset) in addresses.into_iter().rev() {
                let numbered = frames_at.entry(address).or_insert_with(|| {
                    self.unwinder.open(&self.modules, number);
                    let module = self.modules.get(number);
                    resolved.losses.extend(module.loss());
                    let frames = self.named.entry(address).or_insert_with(|| module.frames(offset));
                    Vec::from_iter(
                        frames.iter().map(|frame| intern(frame, &mut resolved.frames, &mut ids)),
                    )
                });
                stack.extend(numbered.iter());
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
    /// Uses the names that are cached beside `path` if they are complete, or if the binaries have changed or
    /// gone since. `sizes` are the length of what was read and its number of stacks.
    fn through_cache(path: &Path, sizes: (usize, usize), resolve: impl FnOnce() -> Self) -> Self {
        let path = path.with_extension("frames");
        let mut cached = Self::load(&path, sizes);
        if let Some(cached) = cached.take_if(|cached| cached.has_lines()) {
            return cached;
        }
        let fresh = resolve();
        match cached {
            Some(cached)
                if !fresh.losses.is_subset(&cached.losses) || cached.frames == fresh.frames =>
            {
                cached
            }
            _ => {
                // If the cache cannot be written, the frames can still be shown.
                let _ = fresh.save(&path, sizes.0);
                fresh
            }
        }
    }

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

    fn save(&self, path: &Path, length: usize) -> std::io::Result<()> {
        let frame = |frame: &Frame| {
            let Frame { function, file, line, module, kind, .. } = frame.clone();
            (
                function,
                file,
                line,
                module,
                KINDS.iter().position(|&known| known == kind).unwrap_or(0),
            )
        };
        let definition = |frame: &Frame| {
            let Definition { file, line, version } = frame.definition.clone();
            (file, line, version)
        };
        let cached = CacheFile(
            1,
            length,
            self.frames.iter().map(frame).collect(),
            self.stacks.clone(),
            self.losses.clone(),
            self.frames.iter().map(definition).collect(),
        );
        let draft = path.with_extension(format!("{}.draft", std::process::id()));
        let written = std::fs::write(&draft, serde_json::to_vec(&cached)?)
            .and_then(|()| std::fs::rename(&draft, path));
        written.inspect_err(|_| _ = std::fs::remove_file(&draft))
    }

    fn load(path: &Path, sizes: (usize, usize)) -> Option<Self> {
        let CacheFile(version, length, frames, stacks, losses, definitions) =
            serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
        let is_sound =
            stacks.iter().flat_map(|stack| &stack.0).all(|&id| (id as usize) < frames.len());
        if !is_sound || (version, length, stacks.len()) != (1, sizes.0, sizes.1) {
            return None;
        }
        let mut definitions =
            definitions.into_iter().map(|(file, line, version)| Definition { file, line, version });
        let frame = |(function, file, line, module, kind): (_, _, _, _, usize)| {
            let definition = definitions.next().unwrap_or_default();
            Some(Frame { function, file, line, definition, module, kind: *KINDS.get(kind)? })
        };
        Some(Self { frames: frames.into_iter().map(frame).collect::<Option<_>>()?, stacks, losses })
    }
}

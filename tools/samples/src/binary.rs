//! An executable or a library: its layout, its symbols and its debug information.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use framehop::ExplicitModuleSectionInfo;
use gimli::ReaderOffset as _;
use object::{
    Architecture, Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache, ReadRef,
    SymbolKind,
};
use tau_model::openmp;
use tau_model::samples::{Definition, Frame, FrameKind};

use crate::definitions::{CALL_OPERATOR, Definitions, Owner};
use crate::demangle::{demangled, source_name};
use crate::function::PROBE_STUB;
use crate::outlined;
use crate::skid::Predecessors;

/// How much of a function's start is read to find the size of its stack frame.
const PROLOGUE_BYTES: u64 = 128;

/// The most code that the probes of one function, and of those inlined into it, put after its end.
const MAX_STUB_BYTES: u64 = 64 << 10;

/// No more of a binary's code is searched than this.
const MAX_SEARCHED_CODE: u64 = 1 << 30;

/// A function of more bytes than this is not decoded.
const MAX_DECODED_BYTES: u64 = 16 << 20;

/// The symbols of functions, and those of statics.
const KINDS: [SymbolKind; 2] = [SymbolKind::Text, SymbolKind::Data];

pub type Sections = ExplicitModuleSectionInfo<Vec<u8>>;

/// Where distributions install debug information.
const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// Functions, each with its addresses, in order.
#[derive(Default)]
pub struct Symbols(Vec<(Range<u64>, String)>);

impl Symbols {
    /// Sorts the symbols. Of several at one address, the one with the fewest leading underscores
    /// and then the shortest name is kept. A symbol without a size extends to the next one.
    pub fn new(mut all: Vec<(Range<u64>, String)>) -> Self {
        let preference = |name: &str| (name.len() - name.trim_start_matches('_').len(), name.len());
        all.sort_by_key(|(range, name)| (range.start, preference(name)));
        all.dedup_by_key(|(range, _)| range.start);
        for next in 1..all.len() {
            if all[next - 1].0.is_empty() {
                all[next - 1].0.end = all[next].0.start;
            }
        }
        Self(all)
    }

    /// The start and the name of the function at an address.
    pub fn at(&self, address: u64) -> Option<(u64, &str)> {
        self.around(address).map(|(range, name)| (range.start, &**name))
    }

    fn around(&self, address: u64) -> Option<&(Range<u64>, String)> {
        let after = self.0.partition_point(|symbol| symbol.0.start <= address);
        self.0.get(after.checked_sub(1)?).filter(|symbol| symbol.0.contains(&address))
    }

    /// Whether an address is just past the end of a Rust function, where a probe keeps the code that
    /// it rarely runs. No symbol and no unwinding table covers that code.
    fn is_in_probe_stub(&self, address: u64) -> bool {
        let after = self.0.partition_point(|symbol| symbol.0.start <= address);
        after.checked_sub(1).map(|last| &self.0[last]).is_some_and(|(range, name)| {
            is_of_rust(name)
                && address.checked_sub(range.end).is_some_and(|past| past < MAX_STUB_BYTES)
        })
    }
}

/// Rust's older symbols are C++'s with a hash for their last part.
fn is_of_rust(symbol: &str) -> bool {
    let hash = symbol.rsplit_once("17h").and_then(|it| it.1.get(..17)?.strip_suffix('E'));
    symbol.starts_with("_R")
        || symbol.starts_with("_ZN") && hash.is_some_and(|it| u64::from_str_radix(it, 16).is_ok())
}

#[derive(Default)]
pub struct Binary {
    path: PathBuf,
    /// Each segment's range in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    /// The addresses of its `.text` section.
    text: Range<u64>,
    symbols: Symbols,
    /// Whether it has only the symbols that it exports, with other functions between them.
    is_stripped: bool,
    statics: Symbols,
    architecture: Option<Architecture>,
    /// The file that has its debug information.
    debug_path: PathBuf,
    debug: OnceCell<Option<Loader>>,
    definitions: OnceCell<Option<Definitions>>,
    /// For each outlined function whose symbol names no other, an address in the function that it was written in.
    launches: OnceCell<HashMap<u64, u64>>,
    /// Those of the functions that have had samples, by their addresses.
    predecessors: RefCell<HashMap<u64, Predecessors>>,
}

impl Binary {
    pub fn open(path: &Path) -> Option<(Self, Sections)> {
        Self::parse(&ReadCache::new(File::open(path).ok()?), path)
    }

    /// The code that the running kernel maps into every process.
    pub fn vdso() -> Option<(Self, Sections)> {
        let mut maps =
            BufReader::new(File::open("/proc/self/maps").ok()?).lines().map_while(Result::ok);
        let line = maps.find(|line| line.ends_with("[vdso]"))?;
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let [start, end] = [start, end].map(|number| u64::from_str_radix(number, 16).ok());
        Self::parse(&*bytes_at("/proc/self/mem".as_ref(), start?, end? - start?)?, "".as_ref())
    }

    fn parse<'a>(data: impl ReadRef<'a>, path: &Path) -> Option<(Self, Sections)> {
        let file = object::File::parse(data).ok()?;
        let segments = file.segments().map(|segment| {
            let (offset, size) = segment.file_range();
            (offset..offset.saturating_add(size), segment.address())
        });
        let [mut symbols, mut statics] = KINDS.map(|kind| symbols_of(&file, kind));
        let separate = separate_debug_file(&file, path);
        if let Some(data) = separate.as_ref().and_then(|path| File::open(path).ok())
            && let Ok(other) = object::File::parse(&ReadCache::new(data))
        {
            let [more_symbols, more_statics] = KINDS.map(|kind| symbols_of(&other, kind));
            symbols.extend(more_symbols);
            statics.extend(more_statics);
        }
        let range = |name| {
            let section = file.section_by_name(name)?;
            Some(section.address()..section.address().saturating_add(section.size()))
        };
        let bytes = |name| Some(file.section_by_name(name)?.uncompressed_data().ok()?.into_owned());
        let sections = Sections {
            text_svma: range(".text"),
            got_svma: range(".got"),
            eh_frame_svma: range(".eh_frame"),
            eh_frame: bytes(".eh_frame"),
            eh_frame_hdr_svma: range(".eh_frame_hdr"),
            eh_frame_hdr: bytes(".eh_frame_hdr"),
            debug_frame: range(".eh_frame").is_none().then(|| bytes(".debug_frame")).flatten(),
            ..Sections::default()
        };
        let binary = Self {
            path: path.to_owned(),
            segments: segments.collect(),
            text: range(".text").unwrap_or_default(),
            symbols: Symbols::new(symbols),
            is_stripped: separate.is_none() && file.symbols().next().is_none(),
            statics: Symbols::new(statics.into_iter().filter(|it| !it.0.is_empty()).collect()),
            architecture: Some(file.architecture()),
            debug_path: separate.unwrap_or_else(|| path.to_owned()),
            // Its line tables take longer to decompress than everything else, and do not help the program's author.
            debug: if is_c_library(path) { None.into() } else { OnceCell::new() },
            ..Self::default()
        };
        Some((binary, sections))
    }

    /// The address that the linker gave to an offset in the file.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let (range, address) = self.segments.iter().find(|segment| segment.0.contains(&offset))?;
        address.checked_add(offset - range.start)
    }

    /// Whether an offset in the file is in the code that a probe keeps after its function.
    pub fn is_in_probe_stub(&self, offset: u64) -> bool {
        let in_text = self.address_of(offset).filter(|address| self.text.contains(address));
        !self.is_stripped && in_text.is_some_and(|address| self.symbols.is_in_probe_stub(address))
    }

    /// The name of the static at this distance from the binary's first address.
    pub fn static_at(&self, distance: u64) -> Option<String> {
        let (_, symbol) = self.statics.at(self.address_of(0)?.checked_add(distance)?)?;
        let name = demangled(symbol.split('@').next()?);
        // GCC numbers the statics that are inside functions, as in `lock.0`.
        Some(name.split('.').next().filter(|name| !name.is_empty())?.to_owned())
    }

    /// The offset of the function that is called directly by the instruction whose last byte is at `offset`.
    pub fn function_called_at(&self, offset: u64) -> Option<u64> {
        let [opcode, word @ ..]: [u8; 5] =
            bytes_at(&self.path, offset.checked_sub(4)?, 5)?.try_into().ok()?;
        let word = i32::from_le_bytes(word);
        let distance = match self.architecture? {
            Architecture::X86_64 if opcode == 0xe8 => i64::from(word),
            Architecture::Aarch64 if word as u32 >> 26 == 0x25 => i64::from(word << 6 >> 4) - 4,
            _ => return None,
        };
        let target = (offset + 1).checked_add_signed(distance)?;
        let address = self.address_of(target)?;
        (self.symbols.at(address)?.0 == address).then_some(target)
    }

    /// The offset of the instruction that ran before the one at `offset`, if only one can have.
    pub fn instruction_before(&self, offset: u64) -> Option<u64> {
        let address = self.address_of(offset)?;
        let Range { start, end } = self.symbols.around(address)?.0;
        if self.architecture != Some(Architecture::X86_64) || end - start > MAX_DECODED_BYTES {
            return None;
        }
        let (first, mut all) =
            (offset.checked_sub(address - start)?, self.predecessors.borrow_mut());
        let decode =
            || Predecessors::of(&bytes_at(&self.path, first, end - start).unwrap_or_default());
        let before = all.entry(start).or_insert_with(decode).get((address - start) as u32)?;
        Some(first + u64::from(before))
    }

    /// The first bytes of the function at an offset in the file.
    pub fn prologue(&self, offset: u64) -> Option<Vec<u8>> {
        let address = self.address_of(offset)?;
        let into = address - self.symbols.at(address)?.0;
        bytes_at(&self.path, offset.checked_sub(into)?, into.min(PROLOGUE_BYTES))
    }

    /// The function at an offset in the file, then those that were inlined there, each into the one
    /// before. It is empty if nothing is known.
    pub fn frames(&self, offset: u64) -> Vec<Frame> {
        let Some(address) = self.address_of(offset) else { return Vec::new() };
        if self.is_in_probe_stub(offset) {
            return vec![Frame { function: PROBE_STUB.to_owned(), ..Frame::default() }];
        }
        let mut frames = self.frames_as_compiled(address);
        // Clang divides an outlined function into several, which it inlines.
        while frames.get(1).is_some_and(|it| openmp::parent_in(&it.function).is_some()) {
            let Frame { file, line, .. } = frames.remove(1);
            (frames[0].file, frames[0].line) = (file, line);
        }
        for frame in &mut frames {
            frame.function = match (openmp::parent_in(&frame.function), frame.kind) {
                (Some(_), FrameKind::Native) => self.name_of_outlined(address).unwrap_or_default(),
                _ => source_name(&frame.function, &frame.file),
            };
        }
        frames
    }

    /// The name of the outlined function at an address, such as `solve [omp:12]`.
    fn name_of_outlined(&self, address: u64) -> Option<String> {
        let (start, _) = self.symbols.at(address)?;
        let first = self.frames_as_compiled(start).into_iter().next()?;
        let function = self.parent_of_outlined(start, &first, 0).unwrap_or("?".to_owned());
        Some(match first.line {
            0 => openmp::name(
                &outlined::short_name(&function),
                openmp::OUTLINED,
                format_args!("{start:#x}"),
            ),
            line => openmp::name(&outlined::short_name(&function), openmp::OUTLINED, line),
        })
    }

    /// The name of the function in which the outlined one that begins at `start` was written.
    fn parent_of_outlined(&self, start: u64, frame: &Frame, depth: usize) -> Option<String> {
        const MAX_NESTING: usize = 8;
        match openmp::parent_in(&frame.function) {
            None => Some(source_name(&frame.function, &frame.file)),
            Some("") if depth < MAX_NESTING => {
                let at = *self.launches().get(&start)?;
                let launcher = self.frames_as_compiled(at).pop()?;
                self.parent_of_outlined(self.symbols.at(at)?.0, &launcher, depth + 1)
            }
            Some(parent) => Some(source_name(parent, &frame.file)).filter(|it| !it.is_empty()),
        }
    }

    fn launches(&self) -> &HashMap<u64, u64> {
        self.launches.get_or_init(|| {
            let nameless = self.symbols.0.iter().filter(|it| openmp::parent_in(&it.1) == Some(""));
            let wanted = Vec::from_iter(nameless.map(|symbol| symbol.0.clone()));
            let Range { start, end } = self.text;
            let code = self.segments.iter().find_map(|(range, address)| {
                let offset = range.start.checked_add(start.checked_sub(*address)?)?;
                let length = range.end.checked_sub(offset)?.min(end - start);
                bytes_at(&self.path, offset, length.min(MAX_SEARCHED_CODE))
            });
            let is_arm = self.architecture == Some(Architecture::Aarch64);
            outlined::references(&code.unwrap_or_default(), start, is_arm, &wanted)
        })
    }

    /// The name and the definition of a function at an address, given its entry in the debug information.
    fn function_at(&self, address: u64, entry: Option<u64>, name: &str) -> (String, Definition) {
        let open = || self.definitions.get_or_init(|| Definitions::open(&self.debug_path)).as_ref();
        let Some((all, entry)) = entry.and_then(|entry| Some((open()?, entry))) else {
            return (name.to_owned(), Definition::default());
        };
        match name.starts_with(CALL_OPERATOR).then(|| all.of_operator(address, entry)).flatten() {
            Some((Owner::Class(class), at)) => (format!("{class}::{name}"), at),
            Some((Owner::Lambda(symbol), at)) => {
                let function = symbol.map(|it| demangled(&it) + "::").unwrap_or_default();
                (format!("{function}{{lambda@{}}}", at.line), at)
            }
            None => (name.to_owned(), all.of(address, entry).unwrap_or_default()),
        }
    }

    /// The frames at an address, with the names that the compiler has given them.
    fn frames_as_compiled(&self, address: u64) -> Vec<Frame> {
        let (mut frames, debug) =
            (Vec::new(), self.debug.get_or_init(|| Loader::new(&self.debug_path).ok()));
        if let Some(Ok(mut found)) = debug.as_ref().map(|debug| debug.find_frames(address)) {
            while let Ok(Some(frame)) = found.next() {
                let name = frame.function.as_ref().and_then(|name| name.raw_name().ok());
                let place = frame.location.as_ref();
                let entry = frame.dw_die_offset.map(|entry| entry.0.into_u64());
                let (function, definition) =
                    self.function_at(address, entry, &name.unwrap_or_default());
                frames.push(Frame {
                    function,
                    file: place.and_then(|place| place.file).unwrap_or_default().to_owned(),
                    line: place.and_then(|place| place.line).unwrap_or(0),
                    definition,
                    kind: FrameKind::Inlined,
                    ..Frame::default()
                });
            }
        }
        frames.reverse();
        // Line tables alone name a function without its path, which its symbol has.
        if let Some((_, symbol)) = self.symbols.at(address) {
            frames.resize_with(frames.len().max(1), Frame::default);
            let plain = symbol.split('@').next().unwrap_or(symbol);
            frames[0].function = plain.to_owned();
        }
        frames.iter_mut().take(1).for_each(|frame| frame.kind = FrameKind::Native);
        frames
    }
}

/// Whether it is part of the C library.
pub fn is_c_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let starts = ["libc.so", "libc-2.", "libm.so", "libm-2.", "libpthread.so", "ld-"];
    starts.iter().any(|start| name.starts_with(start))
}

fn symbols_of<'a, R: ReadRef<'a>>(
    file: &object::File<'a, R>,
    kind: SymbolKind,
) -> Vec<(Range<u64>, String)> {
    let all = file.symbols().chain(file.dynamic_symbols());
    all.filter(|symbol| symbol.kind() == kind && symbol.is_definition())
        // It has no size, and would be taken to cover the PLT.
        .filter(|symbol| symbol.name() != Ok("_init"))
        .filter_map(|symbol| {
            let range = symbol.address()..symbol.address().checked_add(symbol.size())?;
            Some((range, symbol.name().ok()?.to_owned()))
        })
        .collect()
}

/// The file that a binary's debug information was moved to, looked for where gdb looks.
fn separate_debug_file<'a, R: ReadRef<'a>>(
    file: &object::File<'a, R>,
    path: &Path,
) -> Option<PathBuf> {
    if file.has_debug_symbols() {
        return None;
    }
    let id = file.build_id().ok().flatten();
    let mut candidates = Vec::new();
    if let Some((first, rest)) = id.and_then(<[u8]>::split_first) {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        candidates.push(format!("{DEBUG_FOLDER}/.build-id/{first:02x}/{rest}.debug").into());
    }
    if let Some(((name, _), folder)) = file.gnu_debuglink().ok().flatten().zip(path.parent()) {
        let mirror = Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
        let name = &*String::from_utf8_lossy(name);
        candidates.extend([folder.join(name), folder.join(".debug").join(name), mirror.join(name)]);
    }
    let is_its_own = |candidate: &PathBuf| {
        let data =
            candidate.is_file().then(|| File::open(candidate).ok()).flatten().map(ReadCache::new);
        let other = data.as_ref().and_then(|data| object::File::parse(data).ok());
        candidate != path && other.is_some_and(|other| other.build_id().ok().flatten() == id)
    };
    candidates.into_iter().find(is_its_own)
}

fn bytes_at(path: &Path, offset: u64, length: u64) -> Option<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path).ok()?, vec![0; length as usize]);
    file.seek(SeekFrom::Start(offset)).ok()?;
    file.read_exact(&mut bytes).ok().map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_follows_a_rust_function_is_a_probe() {
        let is_stub =
            |name: &str| Symbols::new(vec![(0..16, name.to_owned())]).is_in_probe_stub(20);
        let names = ["_ZN1a1f17h0123456789abcdefE.llvm.12", "_RNvC1a1f", "_ZN2ns1gEi", "main"];
        assert_eq!(names.map(is_stub), [true, true, false, false]);
    }
}

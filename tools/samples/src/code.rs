//! All the code that a run's samples were in. Each module is opened once, when it is first needed.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tau_model::samples::file::{self, Code, KERNEL, KERNEL_FUNCTION};
use tau_model::samples::{Frame, FrameKind};

use crate::binary::{Binary, Sections, Symbols};

pub struct Module {
    pub name: String,
    path: PathBuf,
    fingerprint: u64,
    /// Whether it was recorded on this machine since its last boot.
    is_of_this_boot: bool,
    opened: OnceCell<Opened>,
}

enum Opened {
    Binary(Box<Binary>),
    Kernel(Symbols),
    /// It has no symbols to read, like generated code.
    Nameless,
    /// Why it cannot be read.
    Lost(&'static str),
}

/// The modules of all of a run's files, numbered from 0.
#[derive(Default)]
pub struct Modules {
    all: Vec<Module>,
    numbers: HashMap<(Vec<u8>, u64, bool), usize>,
}

impl Modules {
    pub fn number(&mut self, path: &[u8], fingerprint: u64, is_of_this_boot: bool) -> usize {
        let key = (path.to_vec(), fingerprint, is_of_this_boot || path.starts_with(b"/"));
        *self.numbers.entry(key).or_insert_with(|| {
            let name = String::from_utf8_lossy(path).into_owned();
            #[cfg(unix)]
            let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path).into();
            #[cfg(not(unix))]
            let path = name.clone().into();
            self.all.push(Module {
                name,
                path,
                fingerprint,
                is_of_this_boot,
                opened: OnceCell::new(),
            });
            self.all.len() - 1
        })
    }

    pub fn get(&self, number: usize) -> &Module {
        &self.all[number]
    }
}

impl Module {
    /// Opens it unless that has been done, and then gives its unwinding tables to `add_tables`.
    pub fn open(&self, add_tables: impl FnOnce(Sections)) {
        let binary = |found: Option<(Binary, Sections)>| {
            let (binary, sections) = found?;
            add_tables(sections);
            Some(Opened::Binary(Box::new(binary)))
        };
        self.opened.get_or_init(|| match self.name.as_str() {
            KERNEL | "[vdso]" if !self.is_of_this_boot => {
                Opened::Lost("is that of another machine or an earlier boot")
            }
            KERNEL => kernel_symbols().map_or(Opened::Lost(HIDDEN), Opened::Kernel),
            "[vdso]" => binary(Binary::vdso()).unwrap_or(Opened::Nameless),
            _ if self.fingerprint == 0 => Opened::Nameless,
            _ => match fingerprint_at(&self.path) {
                None => Opened::Lost("is gone"),
                Some(now) if now != self.fingerprint => Opened::Lost("has changed since the run"),
                Some(_) => binary(Binary::open(&self.path)).unwrap_or(Opened::Nameless),
            },
        });
    }

    pub fn binary(&self) -> Option<&Binary> {
        match self.opened.get()? {
            Opened::Binary(binary) => Some(binary),
            _ => None,
        }
    }

    /// If it was needed and cannot be read any more, a sentence that says so.
    pub fn loss(&self) -> Option<String> {
        let Opened::Lost(why) = self.opened.get()? else { return None };
        Some(format!("{} {why}, so its frames have no names", self.name))
    }

    /// A frame that has the name of the static at this distance from the module's first address.
    pub fn static_at(&self, distance: u64) -> Frame {
        let symbol = self.binary().and_then(|binary| binary.static_at(distance));
        let function = symbol.unwrap_or_else(|| format!("{}+{distance:#x}", unnamed(&self.name)));
        Frame { function, module: "[static]".to_owned(), ..Frame::default() }
    }

    /// The frames at an offset, outermost first. There is at least one.
    pub fn frames(&self, offset: u64) -> Vec<Frame> {
        let in_kernel = |name: &str| {
            let (function, module) = (name.to_owned(), KERNEL.to_owned());
            vec![Frame { function, module, kind: FrameKind::Kernel, ..Frame::default() }]
        };
        match (self.opened.get(), self.name.strip_prefix(KERNEL_FUNCTION)) {
            (_, Some(function)) => return in_kernel(function),
            (Some(Opened::Kernel(symbols)), _) => {
                return in_kernel(symbols.at(offset).map_or(KERNEL, |at| at.1));
            }
            _ if self.name == KERNEL => return in_kernel(KERNEL),
            _ => {}
        }
        let mut frames = self.binary().map(|binary| binary.frames(offset)).unwrap_or_default();
        frames.resize_with(frames.len().max(1), Frame::default);
        for frame in &mut frames {
            frame.module.clone_from(&self.name);
            if frame.function.is_empty() {
                frame.function = unnamed(&self.name);
            }
        }
        frames
    }
}

/// What a function of this module is called if its name is not known.
pub fn unnamed(module: &str) -> String {
    let name = Path::new(module).file_name().unwrap_or_default().to_string_lossy();
    format!("[{}]", name.trim_matches(['[', ']']))
}

const HIDDEN: &str = "hides its addresses from this user (kernel.kptr_restrict)";

fn kernel_symbols() -> Option<Symbols> {
    let symbol = |line: &str| {
        let mut words = line.split_whitespace();
        let address =
            u64::from_str_radix(words.next()?, 16).ok().filter(|&address| address != 0)?;
        words.next().filter(|kind| matches!(*kind, "t" | "T" | "w" | "W"))?;
        let offset = Code::new(0, address).offset;
        Some((offset..offset, words.next()?.to_owned()))
    };
    let all: Vec<_> =
        std::fs::read_to_string("/proc/kallsyms").ok()?.lines().filter_map(symbol).collect();
    (!all.is_empty()).then(|| Symbols::new(all))
}

fn fingerprint_at(path: &std::path::Path) -> Option<u64> {
    file::fingerprint(&path.is_file().then(|| std::fs::File::open(path).ok())??)
}

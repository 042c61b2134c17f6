//! Finds the file that some code was loaded from. It takes no lock of the loader's, and does not allocate.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// A longer path could not be opened without allocating.
const MAX_PATH: usize = 380;

/// A part of the address space.
pub struct Mapping<'a> {
    pub addresses: Range<usize>,
    /// Where in its file it begins.
    pub offset: usize,
    /// Its file, or a name in brackets.
    pub path: &'a str,
}

impl Mapping<'_> {
    /// What tells this build of its file from others, or 0.
    pub fn fingerprint(&self) -> u64 {
        let is_file = self.path.starts_with('/') && self.path.len() <= MAX_PATH;
        let file = is_file.then(|| File::open(self.path).ok()).flatten();
        file.and_then(|file| tau_model::samples::file::fingerprint(&file)).unwrap_or(0)
    }
}

/// Calls `take` with the mapping that holds `address`. The caller holds the process's lock.
pub fn with_mapping_at<T>(address: usize, take: impl FnOnce(Mapping) -> T) -> Option<T> {
    static BUFFER: Mutex<[u8; 8192]> = Mutex::new([0; 8192]);
    let buffer = &mut *BUFFER.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut file, mut kept) = (File::open("/proc/thread-self/maps").ok()?, 0);
    loop {
        let filled = kept + file.read(&mut buffer[kept..]).ok().filter(|&count| count > 0)?;
        let whole = buffer[..filled].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let mut mappings = buffer[..whole].split(|&byte| byte == b'\n').filter_map(parse);
        if let Some(mapping) = mappings.find(|mapping| mapping.addresses.contains(&address)) {
            return Some(take(mapping));
        }
        buffer.copy_within(whole..filled, 0);
        kept = filled - whole;
    }
}

fn parse(line: &[u8]) -> Option<Mapping<'_>> {
    let mut fields = line.splitn(6, |&byte| byte == b' ').map(|field| str::from_utf8(field).ok());
    let ((start, end), offset) = (fields.next()??.split_once('-')?, fields.nth(1)??);
    let [start, end, offset] = [start, end, offset].map(|it| usize::from_str_radix(it, 16).ok());
    let path = match fields.nth(2).map(|path| path.map(str::trim_start)) {
        None | Some(Some("")) => "[generated code]",
        Some(path) => path.unwrap_or("[unknown]"),
    };
    Some(Mapping { addresses: start?..end?, offset: offset?, path })
}

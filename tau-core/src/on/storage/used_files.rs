//! The files, and the kinds of socket and pipe, that the program has used. Their number is bounded.

use tau_model::io::FileKind;
use tau_model::runfile::layout::kind;
use tau_model::{display_with, secrets};

use super::process::Process;
use crate::on::system::cell::Word;
use crate::on::system::table::{Key, Table};

/// So many files are listed by name, and at most so many of one folder. Further ones count for their folder.
const MAX_FILES: u64 = 1024;
const MAX_IN_FOLDER: u64 = 128;
/// So many folders get such an entry. Further ones count for the folder above them at this depth, and a quarter
/// as many of those get an entry.
const MAX_FOLDERS: u64 = 512;
const SHALLOW: usize = 3;

/// The name of the entry for all files that have no other.
pub const OTHER_FILES: &str = "[other files]";

/// An entry in the run file's list of files.
pub struct UsedFile {
    pub number: u32,
    pub kind: FileKind,
}

/// Only the holder of the process's lock writes to these. The tables are keyed by a hash of the name.
static ENTRIES: Table<UsedFile> = Table::new();
static FILES_IN_FOLDER: Table<Word> = Table::new();
static FILES: Word = Word::new(0);
static FOLDERS: Word = Word::new(0);

/// The name of an entry, as some text and an ending.
#[derive(Clone, Copy)]
struct Name<'a>(&'a str, &'static str);

impl Name<'_> {
    fn key(self) -> Key {
        // Every `open` needs several keys, so they are made a word at a time.
        let mix = |hash: u64, word: u64| {
            let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
            product as u64 ^ (product >> 64) as u64
        };
        let (words, rest) = self.0.as_bytes().as_chunks();
        let last = rest.iter().fold(1, |word, &byte| word << 8 | u64::from(byte));
        let words = words.iter().map(|&word| u64::from_le_bytes(word));
        Key::new(words.chain([last, self.1.len() as u64]).fold(0xcbf2_9ce4_8422_2325, mix))
    }
}

/// Where a file belongs, and the count that a new entry there adds to.
enum Place<'a> {
    Known(&'static UsedFile),
    New(Name<'a>, Option<&'static Word>),
}

fn folder_of(path: &str) -> Option<Name<'_>> {
    path.rsplit_once('/').map(|(folder, _)| Name(folder, "/*"))
}

/// `name` is a path, or else one of a fixed set of names.
fn place_of(name: &str) -> Place<'_> {
    let place =
        |name: Name<'static>| ENTRIES.get(name.key()).map_or(Place::New(name, None), Place::Known);
    let own = Name(name, "");
    if let Some(known) = ENTRIES.get(own.key()) {
        return Place::Known(known);
    }
    let Some(folder) = folder_of(name) else { return Place::New(own, None) };
    let has_room = || FILES_IN_FOLDER.get(folder.key()).is_none_or(|it| it.get() < MAX_IN_FOLDER);
    if FILES.get() < MAX_FILES && has_room() {
        return Place::New(own, Some(&FILES));
    }
    let top =
        name.match_indices('/').nth(SHALLOW).map_or(folder, |(at, _)| Name(&name[..at], "/*"));
    for (folder, most) in [(folder, MAX_FOLDERS), (top, MAX_FOLDERS + MAX_FOLDERS / 4)] {
        match ENTRIES.get(folder.key()) {
            Some(known) => return Place::Known(known),
            None if FOLDERS.get() < most => return Place::New(folder, Some(&FOLDERS)),
            None => {}
        }
    }
    place(Name(OTHER_FILES, ""))
}

/// The entry that a file counts for, if that has been made. This takes no lock.
pub fn find(name: &str) -> Option<&'static UsedFile> {
    match place_of(name) {
        Place::Known(known) => Some(known),
        Place::New(..) => None,
    }
}

/// The entry that a file counts for, which is made if it is new.
pub fn define(name: &str, kind: FileKind, process: &mut Process) -> Option<&'static UsedFile> {
    let (entry, count) = match place_of(name) {
        Place::Known(known) => return Some(known),
        Place::New(entry, count) => (entry, count),
    };
    // An entry for several files must not take the kind of one odd file among them.
    let kind = if entry.0 != name && kind.is_stream() { FileKind::File } else { kind };
    let file = process.arena.keep(UsedFile { number: ENTRIES.length(), kind })?;
    let hidden = display_with(|f| write!(f, "{}{}", secrets::hide("", entry.0), entry.1));
    process.define(kind::FILE, [kind.code().into(), 0], &[&hidden])?;
    ENTRIES.insert(entry.key(), file, &mut process.arena)?;
    count.inspect(|count| count.add(1));
    if let Some(folder) = folder_of(name).filter(|_| entry.0 == name) {
        match FILES_IN_FOLDER.get(folder.key()) {
            Some(count) => count.add(1),
            None => FILES_IN_FOLDER.insert(
                folder.key(),
                process.arena.keep(Word::new(1))?,
                &mut process.arena,
            )?,
        }
    }
    Some(file)
}

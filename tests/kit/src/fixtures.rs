//! The profiles and traces in `tests/kit/fixtures`, which are in TAU's formats.

use std::fs;
use std::path::PathBuf;

use crate::{TempDir, scratch, workspace};

/// The time that the listed records count from, in microseconds since 1970.
const START: i64 = 1_700_000_000_000_000;

/// A path in `tests/kit/fixtures`.
pub fn path(relative: &str) -> PathBuf {
    workspace().join("tests/kit/fixtures").join(relative)
}

/// Every folder of `tests/kit/fixtures` that holds a profile.
pub fn profiles() -> [PathBuf; 4] {
    ["profiles/cxx", "profiles/old", "profiles/openmp", "traces/exchange"].map(path)
}

/// A copy of `traces/exchange` in which each list of records has become a binary trace file.
pub fn exchange() -> TempDir {
    let copy = scratch();
    for entry in fs::read_dir(path("traces/exchange")).expect("the fixture is there") {
        let from = entry.expect("the fixture can be listed").path();
        let to = copy.path().join(from.file_name().expect("a file's name"));
        let text = fs::read_to_string(&from).expect("the fixture is text");
        let written = match from.extension().is_some_and(|extension| extension == "records") {
            true => fs::write(to.with_extension("trc"), encode(&text)),
            false => fs::write(to, text),
        };
        written.expect("the copy is written");
    }
    copy
}

/// Encodes each line as TAU's record of 24 bytes. This shares no code with our own writer.
fn encode(listing: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for line in listing.lines().filter(|line| !line.starts_with('#')) {
        let mut numbers = line.split_whitespace().map_while(|word| word.parse::<i64>().ok());
        let [node, thread, time, event, parameter] =
            [(); 5].map(|()| numbers.next().expect("five numbers on each line"));
        bytes.extend((event as i32).to_ne_bytes());
        bytes.extend((node as u16).to_ne_bytes());
        bytes.extend((thread as u16).to_ne_bytes());
        bytes.extend(parameter.to_ne_bytes());
        bytes.extend((START + time).to_ne_bytes());
    }
    bytes
}

//! What the path of a source file says: whose code it is, and of which version of a crate.

use std::collections::HashSet;

use tau_model::packages::{is_wanted, name_in, same_name};
use tau_model::{Run, TIMED_CRATES_KEY};

/// What the paths of the standard library's files contain, and those of downloaded crates.
const STANDARD: [&str; 2] = ["/rustc/", "/rustlib/src/"];
const DOWNLOADED: [&str; 2] = ["/registry/src/", "/git/checkouts/"];

/// If a source file is of the standard library or of a downloaded crate, its path without the
/// folders that say only where it was kept.
pub fn short_path(file: &str) -> Option<&str> {
    let mut markers = STANDARD.into_iter().chain(DOWNLOADED);
    markers.find_map(|marker| Some(file.split_once(marker)?.1.split_once('/')?.1))
}

/// A file's path as the timers in it spell it, if it has any. A library's `src/lib.rs` is not the program's.
pub fn as_timers_spell<'a>(file: &'a str, timer_files: &HashSet<String>) -> &'a str {
    let mut endings = file.match_indices('/').map(|(at, _)| &file[at + 1..]);
    endings.find(|&end| timer_files.contains(end) && short_path(file).is_none()).unwrap_or(file)
}

/// The crate that a file is of.
pub struct CrateFile<'a> {
    pub name: &'a str,
    /// It is empty unless the crate's folder has it, as in a registry.
    pub version: &'a str,
    /// The file's path in the crate's folder.
    pub path: &'a str,
}

impl<'a> CrateFile<'a> {
    /// Reads a path such as `.../tokio-1.55.0/src/sync/mutex.rs`.
    pub fn of(file: &'a str) -> Option<Self> {
        let at = file.rfind("/src/").filter(|_| file.ends_with(".rs"))?;
        let folder = file[..at].rsplit('/').next()?;
        let (name, version) = splits(folder).find(|it| is_version(it.1)).unwrap_or((folder, ""));
        Some(Self { name, version, path: &file[at + 1..] })
    }
}

pub fn is_version(text: &str) -> bool {
    text.split_once('.').is_some_and(|(major, _)| major.parse::<u64>().is_ok())
}

fn splits(folder: &str) -> impl Iterator<Item = (&str, &str)> {
    folder.match_indices('-').map(|(at, _)| (&folder[..at], &folder[at + 1..]))
}

/// Whether a file is of a downloaded crate that `cargo tau` has timed. All of that crate's functions are the
/// program's own, also those without a probe.
pub fn is_in_timed_crate(file: &str, run: &Run) -> bool {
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
    let is_hash = |it: &str| it.len() == 16 && u64::from_str_radix(it, 16).is_ok();
    match splits(folder).find(|(_, rest)| is_version(rest) || is_hash(rest)) {
        Some((name, version)) if is_version(version) => is_wanted(wanted, name, version),
        split => same_name(name_in(wanted), split.map_or(folder, |(name, _)| name)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_does_not_take_the_name_of_the_programs_file() {
        let timer_files = HashSet::from(["src/lib.rs".to_owned()]);
        let library = "/c/registry/src/index-0123456789abcdef/time-0.3.1/src/lib.rs";
        assert_eq!(as_timers_spell("/home/app/src/lib.rs", &timer_files), "src/lib.rs");
        assert_eq!(as_timers_spell(library, &timer_files), library);
    }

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

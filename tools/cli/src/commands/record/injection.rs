//! Has CUDA, NVTX and Kokkos load our library for them, in the programs that use them.

use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;
use std::process::Command;

use object::{Object, ObjectSection, ReadCache};
use tau_native::Prefix;

use super::program::executable;
use crate::environment::cache_folder;

const KOKKOS: &str = "KOKKOS_TOOLS_LIBS";
/// Kokkos 3.6 and older read only this. Later versions warn of it, and abort if it differs from the other.
const OLD_KOKKOS: &str = "KOKKOS_PROFILE_LIBRARY";

/// No more of a program's constants are searched than this.
const MAX_SEARCHED: u64 = 64 << 20;

/// Sets each library's variable, unless the user has. One that the user has left empty is removed.
/// `words` are those of the command line, of which any may be the program.
pub fn inject<'a>(command: &mut Command, words: impl IntoIterator<Item = &'a OsStr>) {
    let prefix = cfg!(target_os = "linux").then(|| Prefix::find(cache_folder()).ok()).flatten();
    let Some(prefix) = prefix else { return };
    let first_words = words.into_iter().take(32);
    let is_old =
        first_words.filter_map(executable).any(|path| has_old_kokkos(&path).unwrap_or(false));
    let kokkos = if is_old { [OLD_KOKKOS, KOKKOS] } else { [KOKKOS, OLD_KOKKOS] };
    for names in [&["CUDA_INJECTION64_PATH"][..], &["NVTX_INJECTION64_PATH"], &kokkos] {
        let given = || names.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        if given().next().is_none() {
            command.env(names[0], prefix.injected_library());
        }
        for (name, _) in given().filter(|(_, value)| value.is_empty()) {
            command.env_remove(name);
        }
    }
}

/// Whether a program holds an old Kokkos, or is linked with one.
fn has_old_kokkos(program: &Path) -> Option<bool> {
    let data = &ReadCache::new(File::open(program).ok()?);
    let file = object::File::parse(data).ok()?;
    let has = |section: &str, text: &str| {
        let section = file.section_by_name(section).filter(|it| it.size() <= MAX_SEARCHED);
        let bytes = section.and_then(|section| section.data().ok()).unwrap_or_default();
        memchr::memmem::find(bytes, text.as_bytes()).is_some()
    };
    // Trilinos gives the library its own version.
    let is_linked =
        ["2", "3", "12", "13"].iter().any(|it| has(".dynstr", &format!("kokkoscore.so.{it}")));
    Some(is_linked || has(".rodata", OLD_KOKKOS) && !has(".rodata", KOKKOS))
}

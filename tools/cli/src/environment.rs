//! What the commands read from their own environment.

use std::env;
use std::path::PathBuf;

/// A variable that is set to more than blanks, as the runtime reads it: one of ours may be named in
/// any letter case.
pub fn variable(name: &str) -> Option<String> {
    let spellings = env::vars_os()
        .filter(|(other, _)| name.starts_with("TAU_") && other.eq_ignore_ascii_case(name));
    let values = env::var_os(name).into_iter().chain(spellings.map(|(_, value)| value));
    values.map(|value| value.to_string_lossy().trim().to_owned()).find(|value| !value.is_empty())
}

/// The folder that `PROFILEDIR` names.
pub fn profile_folder() -> Option<PathBuf> {
    env::var_os("PROFILEDIR").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Our folder among the user's caches.
pub fn cache_folder() -> Option<PathBuf> {
    let given = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let usual = env::home_dir().map(|home| home.join(".cache"));
    Some(given.into_iter().chain(usual).find(|folder| folder.is_absolute())?.join("tau"))
}

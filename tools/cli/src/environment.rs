//! What the commands read from their own environment.

use std::env;
use std::path::PathBuf;

pub use tau_system::environment::text as variable;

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

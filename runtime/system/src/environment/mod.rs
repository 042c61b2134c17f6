//! Reads settings from the environment. A name that starts with `TAU_` may be in any letter case.

#[cfg(target_os = "linux")]
mod in_place;

use std::env;
use std::ffi::OsString;

use crate::Once;

/// How the names of our settings start.
pub const PREFIX: &str = "TAU_";

/// The variables whose names start with [`PREFIX`] in any letter case.
pub fn prefixed() -> impl Iterator<Item = (String, OsString)> {
    let is_ours = |name: &[u8]| {
        name.get(..PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(PREFIX.as_bytes()))
    };
    #[cfg(target_os = "linux")]
    let ours = in_place::variables(is_ours).into_iter();
    #[cfg(not(target_os = "linux"))]
    let ours = env::vars_os().filter(move |(name, _)| is_ours(name.as_encoded_bytes()));
    ours.filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
}

/// The value of a variable, unless it is blank. The exact name is preferred to another spelling.
pub fn variable(name: &str) -> Option<OsString> {
    // The whole environment is searched once, and not for each setting.
    static SPELLINGS: Once<Vec<String>> = Once::new();
    let spellings = SPELLINGS.get_or_init(|| prefixed().map(|(name, _)| name).collect());
    let others = spellings.iter().map(String::as_str).filter(|it| it.eq_ignore_ascii_case(name));
    let mut values = [name].into_iter().chain(others).filter_map(env::var_os);
    values.find(|value| !value.to_string_lossy().trim().is_empty())
}

/// The same as text, without the blanks around it.
pub fn text(name: &str) -> Option<String> {
    Some(variable(name)?.to_string_lossy().trim().to_owned())
}

//! Reads settings from the environment. A name that starts with `TAU_` may be in any letter case.

use std::env;
use std::ffi::OsString;

use crate::Once;

/// How the names of our settings start.
pub const PREFIX: &str = "TAU_";

/// The variables whose names start with [`PREFIX`] in any letter case.
pub fn prefixed() -> impl Iterator<Item = (String, OsString)> {
    env::vars_os().filter_map(|(name, value)| {
        let name = name.into_string().ok()?;
        name.get(..PREFIX.len())?.eq_ignore_ascii_case(PREFIX).then_some((name, value))
    })
}

/// The value of a variable, unless it is blank. The exact name is preferred to another spelling.
pub fn variable(name: &str) -> Option<OsString> {
    // Listing the environment copies all of it, so that is done once and not for each setting.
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

//! Keeps passwords and tokens out of every file, and a program's arguments out of what is passed on.
//!
//! Any text that comes from the program's data must go through [`hide`] before it is stored. A
//! secret is replaced by `***`, so neither its length nor a digest of it is kept. Readers apply the
//! same rules, because older runs and other tools' files may hold secrets.

mod arguments;
mod find;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display};

pub use arguments::{are_withheld, arguments_of, withhold_arguments};

use crate::{Process, display_with};

/// The metadata key of a process's command line.
pub const COMMAND_LINE: &str = "Command Line";

/// What stands in for a secret.
const HIDDEN: &str = "***";

/// Whether a field, variable or metadata key of this name holds a secret.
pub fn is_secret(name: &str) -> bool {
    find::is_secret_name(name, false)
}

/// `value` without its secrets. `name` is that of its field or key, and may be empty, as for a path.
///
/// If the name is a secret's, all of the value is hidden. Otherwise the passwords in its URLs are,
/// and the values in parts such as `token=...` or `--password ...`. It does not allocate.
pub fn hide<'a>(name: &str, value: &'a str) -> impl Display + use<'a> {
    let value = if is_secret(name) && !value.is_empty() { HIDDEN } else { value };
    display_with(move |f| write_hiding(value, f))
}

/// A timer's name without the secrets in its URLs. Names with no URL are left alone, as `token: u8`
/// may be part of a function's. It does not allocate.
pub fn hide_in_name(name: &str) -> impl Display {
    let has_url = name.contains("://");
    display_with(move |f| if has_url { write_hiding(name, f) } else { f.write_str(name) })
}

fn write_hiding(mut text: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    while let Some(secret) = find::first_secret(text) {
        write!(f, "{}{HIDDEN}", &text[..secret.start])?;
        text = &text[secret.end..];
    }
    f.write_str(text)
}

/// A program and its arguments as one line, without secrets. This is more exact than [`hide`] on the
/// joined words, because it knows where each argument ends.
pub fn command_line(words: &[String]) -> String {
    let is_secret = |name: &str| find::is_name(name) && find::is_secret_name(name, true);
    let is_secret_option = |word: &str| word.starts_with('-') && is_secret(word);
    let hidden = |(index, word): (usize, &String)| {
        let before = index.checked_sub(1).map_or("", |before| &words[before]);
        match (word.split_once('='), word.split_once(':')) {
            _ if is_secret_option(before) && !word.starts_with("--") => HIDDEN.to_owned(),
            (Some((name, _)), _) if is_secret(name) => format!("{name}={HIDDEN}"),
            (_, Some((user, _))) if find::is_user_option(before) => format!("{user}:{HIDDEN}"),
            _ => hide("", word).to_string(),
        }
    };
    words.iter().enumerate().map(hidden).collect::<Vec<_>>().join(" ")
}

/// The value of a metadata key as a reader gives it out. `executable` is the program's path, if known.
pub fn as_read(key: &str, value: &str, executable: Option<&str>) -> String {
    let value = hide(key, value).to_string();
    if key == COMMAND_LINE { arguments::unless_withheld(value, executable) } else { value }
}

impl Process {
    /// Hides the secrets in its metadata. Every reader calls this before it gives a process out.
    pub fn hide_secrets(&mut self) {
        let executable = self.metadata("Executable").map(str::to_owned);
        for (key, value) in &mut self.metadata {
            *value = as_read(key, value, executable.as_deref());
        }
    }
}

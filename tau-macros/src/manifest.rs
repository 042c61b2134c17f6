//! Finds the name under which the crate being compiled knows the runtime.
//!
//! An attribute has no `$crate`, and the compiler does not tell it the path by which it was named,
//! so only the manifest says whether the dependency is renamed. We read the manifest by hand,
//! because every user would have to build a TOML library even with profiling off, and we need only
//! to know which keys have which string values.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const PACKAGE: &str = "tau-profiler";
const LIBRARY: &str = "tau";
const MANIFEST: &str = "Cargo.toml";

pub fn runtime_name() -> String {
    /// The key of the cache: a package's folder, and the time its manifest was modified. An editor
    /// keeps one macro server running for many packages, and while manifests are edited.
    type Version = (PathBuf, Option<SystemTime>);
    thread_local!(static LAST: RefCell<Option<(Version, String)>> = const { RefCell::new(None) });

    // `cargo tau` adds the runtime to crates whose manifests do not have it.
    if let Ok(name) = std::env::var("CARGO_TAU_CRATE") {
        return name;
    }
    let Some(folder) = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from) else {
        return LIBRARY.to_owned();
    };
    let modified = fs::metadata(folder.join(MANIFEST)).and_then(|file| file.modified()).ok();
    let version = (folder, modified);
    LAST.with_borrow_mut(|last| {
        last.take_if(|(known, _)| *known != version);
        let look_up = || {
            let name = renamed(&version.0).map_or(LIBRARY.to_owned(), |key| key.replace('-', "_"));
            (version, name)
        };
        last.get_or_insert_with(look_up).1.clone()
    })
}

/// The key of the dependency on the runtime, if the package in `folder` renames it.
fn renamed(folder: &Path) -> Option<String> {
    let package = read(folder);
    if let Some(key) = renaming(&package, false) {
        return Some(key);
    }
    let named_root = package.iter().find(|entry| entry.path == ["package", "workspace"]);
    let roots = named_root.map(|entry| folder.join(&entry.value));
    let mut manifests = roots.as_deref().into_iter().chain(folder.ancestors()).map(read);
    let workspace = manifests.find(|entries| entries.iter().any(Entry::is_of_workspace))?;
    let key = renaming(&workspace, true)?;
    package.iter().any(|entry| entry.dependency() == Some((&key, "workspace"))).then_some(key)
}

fn renaming(entries: &[Entry], of_workspace: bool) -> Option<String> {
    entries.iter().filter(|entry| entry.is_of_workspace() == of_workspace).find_map(|entry| {
        let (key, field) = entry.dependency()?;
        (field == "package" && entry.value == PACKAGE).then(|| key.to_owned())
    })
}

/// A value other than a table, with the keys that lead to it.
struct Entry {
    path: Vec<String>,
    value: String,
}

impl Entry {
    fn is_of_workspace(&self) -> bool {
        self.path.first().is_some_and(|table| table == "workspace")
    }

    /// If this entry sets a field of a dependency, returns the names of the dependency and the
    /// field.
    fn dependency(&self) -> Option<(&str, &str)> {
        let [.., table, key, field] = self.path.as_slice() else { return None };
        table.ends_with("dependencies").then_some((key, field))
    }
}

fn read(folder: &Path) -> Vec<Entry> {
    entries(&fs::read_to_string(folder.join(MANIFEST)).unwrap_or_default())
}

/// The entries of a valid TOML document. Those inside arrays are left out.
fn entries(mut text: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    // The keys of the current `[table]`, then those of each open inline table.
    let mut tables = vec![Vec::new()];
    let (mut key, mut in_value, mut open_arrays) = (Vec::new(), false, 0_usize);
    while let Some(token) = next_token(&mut text) {
        match token {
            Token::Mark('[') if in_value => open_arrays += 1,
            Token::Mark(']') if in_value => {
                open_arrays = open_arrays.saturating_sub(1);
                in_value = open_arrays > 0;
                key.clear();
            }
            _ if open_arrays > 0 => {}
            Token::Mark(']') if !key.is_empty() => tables = vec![std::mem::take(&mut key)],
            Token::Mark('=') => in_value = true,
            Token::Mark('{') => {
                tables.push(std::mem::take(&mut key));
                in_value = false;
            }
            Token::Mark('}') => drop(tables.pop()),
            Token::Mark('\n' | ',') => key.clear(),
            Token::Mark(_) => {}
            Token::Text(value) if in_value => {
                let path = tables.iter().flatten().cloned().chain(key.drain(..)).collect();
                entries.push(Entry { path, value: value.to_owned() });
                in_value = false;
            }
            Token::Text(part) => key.push(part.to_owned()),
        }
    }
    entries
}

enum Token<'a> {
    /// A bare word, or what stands between quotes.
    Text(&'a str),
    Mark(char),
}

fn next_token<'a>(text: &mut &'a str) -> Option<Token<'a>> {
    if text.starts_with('#') {
        *text = &text[text.find('\n')?..];
    }
    if let Some(quote) = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|q| text.starts_with(q)) {
        let inside = &text[quote.len()..];
        let length = string_length(inside, quote)?;
        *text = inside[length..].trim_start_matches(&quote[..1]);
        return Some(Token::Text(&inside[..length]));
    }
    let is_bare = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let first = text.chars().next()?;
    let word = text.find(|c| !is_bare(c)).unwrap_or(text.len());
    let (token, rest) = text.split_at(word.max(first.len_utf8()));
    *text = rest;
    Some(if word > 0 { Token::Text(token) } else { Token::Mark(first) })
}

fn string_length(inside: &str, quote: &str) -> Option<usize> {
    let mut characters = inside.char_indices();
    loop {
        let (index, character) = characters.next()?;
        if inside[index..].starts_with(quote) {
            return Some(index);
        }
        if character == '\\' && quote.starts_with('"') {
            characters.next();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RENAMINGS: [&str; 6] = [
        "[dependencies]\nmy-tau = { version = \"1\", package = \"tau-profiler\" }",
        "\u{feff}[dependencies]\r\na = \"1\"\r\nmy-tau.package = 'tau-profiler' # why\r\n",
        "[[bin]]\nname = \"a\"\n[dev-dependencies.\"my-tau\"]\npackage = \"tau-profiler\"",
        "[target.'cfg(unix)'.dependencies]\nmy-tau = { features = [\n\"a]\",\n], package = \"tau-profiler\" }",
        "[package]\nx = 1.5\ndescription = \"\"\"\n[a] \\\" \"\"\"\n[dependencies]\nmy-tau = {\npackage = \"tau-profiler\",\n}",
        "[dependencies]\n# old = { package = \"tau-profiler\" }\nb = { path = \"\" }\nmy-tau.package = \"tau-profiler\"",
    ];

    #[test]
    fn a_renamed_dependency_is_found_however_it_is_written() {
        for manifest in RENAMINGS {
            assert_eq!(
                renaming(&entries(manifest), false).as_deref(),
                Some("my-tau"),
                "{manifest}"
            );
        }
        assert_eq!(renaming(&entries("[dependencies]\ntau-profiler = \"1\""), false), None);
    }

    #[test]
    fn a_cut_manifest_names_nothing_else() {
        for manifest in RENAMINGS {
            for (end, _) in manifest.char_indices() {
                let found = renaming(&entries(&manifest[..end]), false);
                assert!(found.is_none_or(|key| key == "my-tau"), "{}", &manifest[..end]);
            }
        }
    }
}

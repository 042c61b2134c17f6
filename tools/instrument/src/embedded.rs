//! The source of the runtime and its adapters, which every installed copy of the tools carries.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use toml::{Table, Value};

use crate::paths::write_if_changed;
use crate::workspace::MANIFEST;

/// The runtime's package, which is the only one whose folder has another name.
pub(crate) const RUNTIME: &str = "tau-profiler";
const RUNTIME_FOLDER: &str = "tau-core";

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/runtime.rs"));

fn folders() -> impl Iterator<Item = &'static str> {
    FILES.iter().filter_map(|(path, _)| path.strip_suffix(MANIFEST)?.strip_suffix('/'))
}

fn folder_name(package: &str) -> &str {
    match package {
        RUNTIME => RUNTIME_FOLDER,
        "tau-model" => "runtime/model",
        "tau-perf" => "runtime/perf",
        "tau-system" => "runtime/system",
        _ => package,
    }
}

/// Whether this package is one of those that are carried.
pub(crate) fn has(package: &str) -> bool {
    package != RUNTIME_FOLDER && folders().any(|folder| folder == folder_name(package))
}

/// Where a package is after [`extract`] into `top`.
pub fn folder(top: &Path, package: &str) -> PathBuf {
    top.join(folder_name(package))
}

/// Writes the packages into `top` as a workspace of their own. Files that are already right are
/// left alone, so nothing is rebuilt for nothing.
pub fn extract(top: &Path) -> Result<()> {
    let carried: HashSet<_> = FILES.iter().map(|(path, _)| top.join(path)).collect();
    for folder in folders().map(|folder| top.join(folder)) {
        remove_others(&folder, &carried)
            .with_context(|| format!("cannot update {}", folder.display()))?;
    }
    for &(path, contents) in FILES {
        if path.ends_with(MANIFEST) {
            let manifest = without_development(toml::from_slice(contents)?, top);
            write_if_changed(&top.join(path), manifest.to_string())?;
        } else {
            write_if_changed(&top.join(path), contents)?;
        }
    }
    Ok(())
}

/// Removes what another version of the tools has left, which may be a rival for a module's name.
fn remove_others(folder: &Path, carried: &HashSet<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_others(&entry.path(), carried)?;
        } else if !carried.contains(&entry.path()) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// A number that changes whenever the carried files do, to tell apart what is built from them.
pub fn fingerprint() -> u64 {
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    hasher.finish()
}

/// A manifest without what refers to files that are not carried.
fn without_development(mut manifest: Table, top: &Path) -> Table {
    for key in ["dev-dependencies", "test", "bench", "example"] {
        manifest.remove(key);
    }
    if let Some(Value::Table(package)) = manifest.get_mut("package") {
        // Left to search, Cargo would prefer any workspace further up that it has already read.
        package.insert("workspace".into(), top.to_string_lossy().as_ref().into());
    }
    if let Some(Value::Table(workspace)) = manifest.get_mut("workspace") {
        workspace.insert("members".into(), folders().collect::<Vec<_>>().into());
        workspace.remove("default-members");
        // Cargo would show the user our warnings, as it does for anything that comes by a path.
        let lints = workspace.get_mut("lints").and_then(|lints| lints.get_mut("rust"));
        if let Some(Value::Table(lints)) = lints {
            lints.insert("warnings".into(), "allow".into());
        }
    }
    manifest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_another_version_left_is_removed() {
        let top = tau_testkit::scratch();
        let stale = folder(top.path(), RUNTIME).join("src/on.rs");
        write_if_changed(&stale, "").unwrap();
        extract(top.path()).unwrap();
        assert!(!stale.exists() && stale.with_file_name("lib.rs").exists());
    }

    #[test]
    fn every_build_script_is_carried() {
        for folder in folders() {
            let script = format!("{folder}/build.rs");
            let is_carried = FILES.iter().any(|(path, _)| *path == script);
            assert_eq!(is_carried, tau_testkit::workspace().join(&script).exists(), "{script}");
        }
    }
}

//! Edits to the copies of manifests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::paths::normalize;
use crate::workspace::MANIFEST;

const DEPENDENCY_TABLES: [&str; 5] = [
    "dependencies",
    "dev-dependencies",
    "build-dependencies",
    "dev_dependencies",
    "build_dependencies",
];

/// The keys of a dependency that say where it comes from and in which version.
const SOURCE_KEYS: [&str; 7] =
    ["version", "registry", "registry-index", "git", "branch", "tag", "rev"];

/// The table at the end of these keys, which is made if it is missing.
pub fn table_at<'a>(manifest: &'a mut Table, keys: &[&str]) -> &'a mut Table {
    keys.iter().fold(manifest, |table, key| {
        let value = table.entry(*key).or_insert_with(|| Table::new().into());
        if !value.is_table() {
            *value = Table::new().into();
        }
        value.as_table_mut().expect("it was just made a table")
    })
}

pub fn path_dependency(folder: &Path) -> Table {
    Table::from_iter([("path".to_owned(), folder.to_string_lossy().as_ref().into())])
}

/// Where the dependencies of a copy should lead.
pub trait Destinations {
    /// The folder that takes the place of a package of this name, wherever it was to come from.
    fn of_package(&self, name: &str) -> Option<PathBuf>;
    /// The folder that takes the place of this one.
    fn of_folder(&self, folder: &Path) -> PathBuf;
}

/// Redirects every dependency and patch of the manifest that was in `folder`.
pub fn redirect(manifest: &mut Table, folder: &Path, destinations: &impl Destinations) {
    for (key, value) in manifest.iter_mut() {
        let Some(table) = value.as_table_mut() else { continue };
        match key.as_str() {
            "workspace" => redirect(table, folder, destinations),
            "target" => tables_in(table).for_each(|target| redirect(target, folder, destinations)),
            "patch" => {
                tables_in(table).for_each(|patches| redirect_all(patches, folder, destinations))
            }
            key if DEPENDENCY_TABLES.contains(&key) => redirect_all(table, folder, destinations),
            _ => {}
        }
    }
}

fn tables_in(table: &mut Table) -> impl Iterator<Item = &mut Table> {
    table.iter_mut().filter_map(|(_, value)| value.as_table_mut())
}

fn redirect_all(dependencies: &mut Table, folder: &Path, destinations: &impl Destinations) {
    for (key, dependency) in dependencies.iter_mut().filter(|(_, d)| d.get("workspace").is_none()) {
        let name = dependency.get("package").and_then(Value::as_str).unwrap_or(key);
        let mut fields = dependency.as_table().cloned().unwrap_or_default();
        if let Some(destination) = destinations.of_package(name) {
            fields.retain(|key, _| !SOURCE_KEYS.contains(&key));
            fields.extend(path_dependency(&destination));
        } else if let Some(path) = fields.get("path").and_then(Value::as_str) {
            fields.extend(path_dependency(&destinations.of_folder(&normalize(&folder.join(path)))));
        } else {
            continue;
        }
        *dependency = fields.into();
    }
}

/// Points the package in `folder` at the workspace that it inherits from. The mirror lies inside
/// the user's workspace, which Cargo would otherwise take in its place.
pub fn name_own_workspace(manifests: &mut BTreeMap<PathBuf, Table>, folder: &Path) {
    let is_root = |folder: &Path| {
        manifests.get(&folder.join(MANIFEST)).is_some_and(|m| m.contains_key("workspace"))
    };
    let steps = folder.ancestors().position(is_root).filter(|&steps| steps > 0);
    if let (Some(steps), Some(manifest)) = (steps, manifests.get_mut(&folder.join(MANIFEST)))
        && manifest.to_string().contains("workspace = true")
    {
        table_at(manifest, &["package"]).entry("workspace").or_insert("../".repeat(steps).into());
    }
}

/// Makes a package that comes from `source`, as a lock file writes it, come from `folder` instead.
pub fn patch(root: &mut Table, source: &str, name: &str, version: &str, folder: &Path) {
    const CRATES_IO: &str = "registry+https://github.com/rust-lang/crates.io-index";
    let address =
        source.strip_prefix("registry+").or(source.strip_prefix("git+")).unwrap_or(source);
    let address = address.split(['?', '#']).next().unwrap_or(address);
    let mut replacement = path_dependency(folder);
    replacement.insert("package".into(), name.into());
    let patches =
        table_at(root, &["patch", if source == CRATES_IO { "crates-io" } else { address }]);
    patches.insert(format!("{name}-{}", version.replace(['.', '+'], "-")), replacement.into());
}

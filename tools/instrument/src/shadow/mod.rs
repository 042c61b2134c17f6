//! The shadow copy: the workspace as Cargo sees it when it builds for `cargo tau`.

mod link_crates;
mod manifest;
mod mirror;
mod wrapper;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use toml::Table;

use self::link_crates::LinkCrate;
use self::manifest::{Destinations, table_at};
use self::mirror::{Contents, Mirror};
use crate::embedded;
use crate::paths::{folder_of, read_text, write_if_changed};
use crate::rewrite::{RAYON_CRATE, RUNTIME_CRATE};
use crate::workspace::{self, MANIFEST, Metadata, Package, Workspace, read_manifest};

const LOCK_FILE: &str = "Cargo.lock";
const RAYON_ADAPTER: &str = "tau-rayon";
const MPI_ADAPTER: &str = "tau-mpi";

pub(crate) struct Shadow<'a> {
    workspace: &'a Workspace,
    mirror: Mirror,
}

impl<'a> Shadow<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, mirror: Mirror { top: workspace.output.join("shadow") } }
    }

    /// Every package that the workspace depends on. Cargo may update the lock file to find them,
    /// so it is asked about a copy.
    pub fn resolve(workspace: &'a Workspace, arguments: &[OsString]) -> Result<Vec<Package>> {
        let copy = Self { workspace, mirror: Mirror { top: workspace.output.join("resolve") } };
        copy.update_mirror(copy.manifests()?, Contents::default())?;
        let manifest = copy.mirror.path_of(&workspace.root.join(MANIFEST));
        let arguments = [arguments, &["--all-features".into()]].concat();
        Ok(Metadata::read(&workspace.current_folder, &manifest, &arguments)?.packages)
    }

    /// Brings the copy up to date, with `sources` in place of the files of the same paths.
    pub fn update(
        &self,
        sources: BTreeMap<PathBuf, String>,
        included: Vec<PathBuf>,
        mpi: bool,
    ) -> Result<()> {
        let mut manifests = self.manifests()?;
        self.add_runtime(&mut manifests, mpi)?;
        let contents = Contents {
            replaced: sources,
            linked: included.into_iter().collect(),
            ..Contents::default()
        };
        self.update_mirror(manifests, contents)?;
        let foreign = self.workspace.packages.iter().filter(|package| package.source.is_some());
        let foreign: Vec<_> =
            foreign.map(|package| self.mirror.path_of(package.folder())).collect();
        wrapper::write(&self.wrapper(), &self.mirror.top, &foreign)
    }

    /// A Cargo command on the copy. It runs where the user stands, so that their configuration,
    /// toolchain and relative paths hold.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let Workspace { current_folder, current_manifest, output, root, packages, .. } =
            self.workspace;
        let mut command = workspace::cargo(current_folder);
        command.arg(subcommand).arg("--manifest-path").arg(self.mirror.path_of(current_manifest));
        command.arg("--target-dir").arg(output);
        if self.workspace.has_build_folder {
            command.env("CARGO_BUILD_BUILD_DIR", output);
        }
        if packages.iter().any(|package| !package.folder().starts_with(root)) {
            command.env("RUSTC_WRAPPER", self.wrapper());
        }
        command
    }

    /// The real file that the compiler means by `path`.
    pub fn original_of(&self, path: &Path) -> PathBuf {
        crate::paths::normalize(&self.workspace.root.join(self.mirror.original_of(path)))
    }

    fn wrapper(&self) -> PathBuf {
        self.workspace.output.join("rustc-wrapper")
    }

    fn runtime_top(&self) -> PathBuf {
        self.workspace.output.join("runtime")
    }

    /// The copies of the packages' manifests and of those that they may inherit from.
    fn manifests(&self) -> Result<BTreeMap<PathBuf, Table>> {
        self.workspace.prepare_output()?;
        embedded::extract(&self.runtime_top())?;
        let root = self.workspace.root.join(MANIFEST);
        let folders =
            self.workspace.packages.iter().flat_map(|package| package.folder().ancestors());
        let mut manifests = BTreeMap::new();
        for path in folders.map(|folder| folder.join(MANIFEST)).chain([root.clone()]) {
            if path.is_file() && !manifests.contains_key(&path) {
                let mut copy = read_manifest(&path)?;
                manifest::redirect(&mut copy, folder_of(&path), self);
                manifests.insert(path, copy);
            }
        }
        let outsiders = self.workspace.packages.iter().filter(|package| !package.is_member);
        outsiders
            .for_each(|package| manifest::name_own_workspace(&mut manifests, package.folder()));
        let root = manifests.entry(root).or_default();
        self.add_patches(root);
        Ok(manifests)
    }

    /// Takes in the packages that `--also` names, and gives the one runtime to any package from
    /// a registry or a repository that has asked for a runtime too.
    fn add_patches(&self, root: &mut Table) {
        for package in &self.workspace.packages {
            if let Some(source) = &package.source {
                let folder = self.mirror.path_of(package.folder());
                manifest::patch(root, source, &package.name, &package.version, &folder);
            }
        }
        let lock = read_manifest(&self.workspace.root.join(LOCK_FILE)).unwrap_or_default();
        let locked =
            lock.get("package").and_then(toml::Value::as_array).map_or(&[][..], Vec::as_slice);
        let text = |entry: &'_ toml::Value, key| {
            entry.get(key).and_then(toml::Value::as_str).map(str::to_owned)
        };
        let is_needed_from_afar = |name: &str| {
            let mut foreign = locked.iter().filter(|entry| entry.get("source").is_some());
            foreign.any(|entry| {
                let needs = entry.get("dependencies").and_then(toml::Value::as_array);
                !text(entry, "name").is_some_and(|own| embedded::has(&own))
                    && needs
                        .is_some_and(|needs| needs.iter().any(|need| need.as_str() == Some(name)))
            })
        };
        for entry in locked {
            if let (Some(name), Some(source)) = (text(entry, "name"), text(entry, "source"))
                && let Some(folder) = self.of_package(&name).filter(|_| is_needed_from_afar(&name))
            {
                manifest::patch(root, &source, &name, "", &folder);
            }
        }
    }

    fn add_runtime(&self, manifests: &mut BTreeMap<PathBuf, Table>, mpi: bool) -> Result<()> {
        let link = |name, packages: &[&'static str]| {
            let packages =
                packages.iter().filter_map(|&p| Some((p, self.of_package(p)?))).collect();
            LinkCrate { name, packages }.write(&self.workspace.output.join("link"))
        };
        ensure!(
            !mpi || embedded::has(MPI_ADAPTER),
            "this build of cargo tau does not carry {MPI_ADAPTER}"
        );
        let runtime =
            link(RUNTIME_CRATE, &[embedded::RUNTIME, MPI_ADAPTER][..1 + usize::from(mpi)])?;
        for package in self.workspace.packages.iter().filter(|package| package.is_timed()) {
            let Some(copy) = manifests.get_mut(&package.manifest_path) else { continue };
            table_at(copy, &["dependencies"]).insert(RUNTIME_CRATE.into(), runtime.clone().into());
            table_at(copy, &["package", "metadata", "tau"])
                .insert("crate".into(), RUNTIME_CRATE.into());
            if uses_rayon(package) {
                let adapter = link(RAYON_CRATE, &[RAYON_ADAPTER])?;
                table_at(copy, &["dependencies"]).insert(RAYON_CRATE.into(), adapter.into());
            }
        }
        Ok(())
    }

    fn update_mirror(
        &self,
        manifests: BTreeMap<PathBuf, Table>,
        mut contents: Contents,
    ) -> Result<()> {
        let root = &self.workspace.root;
        for (path, mut copy) in manifests {
            if path == root.join(MANIFEST) {
                // Or Cargo would look further up, and find the real manifest.
                table_at(&mut copy, &["workspace"]);
            }
            contents.replaced.insert(path, copy.to_string());
        }
        for package in &self.workspace.packages {
            let folder = if package.folder().starts_with(root) { root } else { package.folder() };
            let repository = mirror::repository_of(folder).filter(|_| package.source.is_none());
            contents.linked.extend(repository.into_iter().flat_map(mirror::watched_git_files));
            contents.whole.insert(repository.unwrap_or(folder).to_owned());
        }
        contents.unmanaged.insert(root.join(LOCK_FILE));
        self.mirror.update(&contents)?;
        self.update_lock_file()
    }

    /// Cargo adds the runtime to the copy, which is replaced only when the original changes.
    fn update_lock_file(&self) -> Result<()> {
        let original = self.workspace.root.join(LOCK_FILE);
        let (copy, last_seen) =
            (self.mirror.path_of(&original), self.mirror.top.with_extension("lock"));
        let Ok(text) = read_text(&original) else { return Ok(()) };
        if !copy.is_file()
            || copy.is_symlink()
            || read_text(&last_seen).ok().as_ref() != Some(&text)
        {
            write_if_changed(&copy, &text)?;
            write_if_changed(&last_seen, &text)?;
        }
        Ok(())
    }
}

impl Destinations for Shadow<'_> {
    /// There must be one runtime: the workspace's own if it is developed here, or else ours.
    fn of_package(&self, name: &str) -> Option<PathBuf> {
        let member = self.workspace.packages.iter().find(|p| p.is_member && p.name == name);
        embedded::has(name).then(|| match member {
            Some(member) => self.mirror.path_of(member.folder()),
            None => embedded::folder(&self.runtime_top(), name),
        })
    }

    fn of_folder(&self, folder: &Path) -> PathBuf {
        self.workspace.package_at(folder).map_or(folder.to_owned(), |_| self.mirror.path_of(folder))
    }
}

/// Whether a package gets the adapter for rayon.
pub(crate) fn uses_rayon(package: &Package) -> bool {
    embedded::has(RAYON_ADAPTER) && package.uses("rayon")
}

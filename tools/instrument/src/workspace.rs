//! What Cargo knows of a workspace, asked in ways that write nothing to it.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::embedded;
use crate::paths::{folder_of, normalize, read_text, write_if_changed};

pub(crate) const MANIFEST: &str = "Cargo.toml";

/// A workspace, with every package that it reaches through paths.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// The folder of its root manifest.
    pub root: PathBuf,
    /// The folder that Cargo is run in, which decides the configuration and the toolchain.
    pub current_folder: PathBuf,
    /// The manifest that decides which packages a command means.
    pub(crate) current_manifest: PathBuf,
    /// The folder that holds all that `cargo tau` writes.
    pub output: PathBuf,
    /// Whether Cargo's intermediate files are set to go elsewhere than to the target folder.
    pub(crate) has_build_folder: bool,
    pub(crate) packages: Vec<Package>,
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Package {
    pub name: String,
    pub version: String,
    /// The registry or repository that it comes from; `None` for a path.
    pub source: Option<String>,
    pub manifest_path: PathBuf,
    pub targets: Vec<Target>,
    pub dependencies: Vec<Dependency>,
    default_run: Option<String>,
    #[serde(skip)]
    pub is_member: bool,
    /// Whether it is the user's own code, or was asked for.
    #[serde(skip)]
    pub is_wanted: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Target {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: PathBuf,
    pub edition: String,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Dependency {
    pub name: String,
    pub path: Option<PathBuf>,
    /// `dev`, `build`, or none for a normal one.
    pub kind: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Metadata {
    pub packages: Vec<Package>,
    workspace_root: PathBuf,
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
}

impl Workspace {
    /// The workspace that Cargo would use in `folder`, given `--manifest-path` or not.
    pub fn find(folder: &Path, manifest: Option<&Path>) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let nearest = || folder.ancestors().map(|f| f.join(MANIFEST)).find(|file| file.is_file());
        let manifest = manifest.map(|path| normalize(&folder.join(path))).or_else(nearest);
        let manifest = manifest.with_context(|| {
            format!("no {MANIFEST} in {} or a folder above it", folder.display())
        })?;
        let metadata = Metadata::read(&folder, &manifest, &["--no-deps".into()])?;
        let mut workspace = Self {
            root: metadata.workspace_root,
            current_folder: folder,
            current_manifest: manifest,
            output: metadata.target_directory.join("tau"),
            has_build_folder: metadata
                .build_directory
                .is_some_and(|b| b != metadata.target_directory),
            packages: metadata.packages,
            notes: Vec::new(),
        };
        for package in &mut workspace.packages {
            (package.is_member, package.is_wanted) = (true, true);
        }
        workspace.follow_path_dependencies(true);
        for folder in workspace.patched_folders()? {
            workspace.add_package_at(&folder, false);
        }
        workspace.follow_path_dependencies(false);
        Ok(workspace)
    }

    /// The program that `cargo run` starts in the package that is named, or else the current one.
    pub fn default_run(&self, package: Option<&str>) -> Option<&str> {
        let is_meant = |p: &&Package| match package {
            Some(name) => p.name == name,
            None => p.manifest_path == self.current_manifest,
        };
        self.packages.iter().find(is_meant)?.default_run.as_deref()
    }

    /// Makes the output folder, hidden from git, and returns it.
    pub fn prepare_output(&self) -> Result<&Path> {
        write_if_changed(&self.output.join(".gitignore"), "*\n").map(|()| self.output.as_path())
    }

    /// Fails, as `cargo --locked` does, if the lock file is missing or out of date.
    pub fn check_lock_file(&self, arguments: &[OsString]) -> Result<()> {
        let arguments = [arguments, &["--locked".into()]].concat();
        Metadata::read(&self.current_folder, &self.current_manifest, &arguments).map(drop)
    }

    /// Takes in the dependencies of these names, out of all that were `resolved`.
    pub(crate) fn take_in(&mut self, names: &[String], resolved: &[Package]) -> Result<()> {
        for name in names {
            let is_named =
                |package: &Package| package.name.replace('-', "_") == name.replace('-', "_");
            ensure!(
                resolved.iter().any(is_named),
                "--also {name}: the workspace has no such dependency"
            );
            ensure!(
                name != "libc" && !embedded::has(name),
                "--also {name}: the profiler itself runs on that"
            );
            // The packages of one repository depend on each other by path, so they move together.
            let repositories =
                resolved.iter().filter(|p| is_named(p)).filter_map(|p| p.source.as_ref());
            let repositories: Vec<_> =
                repositories.filter(|source| source.starts_with("git+")).collect();
            for package in resolved {
                let moves = |source| is_named(package) || repositories.contains(&source);
                if package.source.as_ref().is_some_and(moves)
                    && self.package_at(package.folder()).is_none()
                {
                    self.packages.push(package.clone());
                }
            }
            self.packages
                .iter_mut()
                .filter(|package| is_named(package))
                .for_each(|p| p.is_wanted = true);
        }
        Ok(())
    }

    pub(crate) fn package_at(&self, folder: &Path) -> Option<&Package> {
        self.packages.iter().find(|package| package.folder() == folder)
    }

    /// The indices of a package and of those that it depends on, directly or not.
    pub(crate) fn visible_from(&self, package: usize) -> HashSet<usize> {
        let (mut found, mut open) = (HashSet::from([package]), vec![package]);
        while let Some(index) = open.pop() {
            let dependencies = self.packages[index].dependencies.iter();
            for dependency in dependencies.filter(|d| index == package || d.kind.is_none()) {
                let named = self.packages.iter().position(|other| other.name == dependency.name);
                open.extend(named.filter(|&named| found.insert(named)));
            }
        }
        found
    }

    /// A path as the compiler shows it: from the root if it is inside the workspace.
    pub(crate) fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    fn follow_path_dependencies(&mut self, is_wanted: bool) {
        let mut tried = HashSet::new();
        let mut next = 0;
        while let Some(package) = self.packages.get(next) {
            let is_built = |d: &&Dependency| package.is_member || d.kind.as_deref() != Some("dev");
            let dependencies =
                package.dependencies.iter().filter(is_built).filter(|d| !embedded::has(&d.name));
            let folders: Vec<_> = dependencies.filter_map(|d| d.path.clone()).collect();
            for folder in folders.into_iter().filter(|folder| tried.insert(folder.clone())) {
                self.add_package_at(&folder, is_wanted);
            }
            next += 1;
        }
    }

    fn add_package_at(&mut self, folder: &Path, is_wanted: bool) {
        if self.package_at(folder).is_some() {
            return;
        }
        match Metadata::read(&self.current_folder, &folder.join(MANIFEST), &["--no-deps".into()]) {
            Ok(metadata) => {
                let found = metadata.packages.into_iter().find(|p| p.folder() == folder);
                self.packages.extend(found.map(|package| Package { is_wanted, ..package }));
            }
            Err(error) if is_wanted => {
                let cause = error.to_string();
                let cause = cause.lines().next().unwrap_or_default();
                self.notes.push(format!("{} is built as it is: {cause}", folder.display()));
            }
            Err(_) => {}
        }
    }

    fn patched_folders(&self) -> Result<Vec<PathBuf>> {
        let manifest = read_manifest(&self.root.join(MANIFEST))?;
        let sources = manifest.get("patch").and_then(toml::Value::as_table).into_iter().flatten();
        let patches = sources.filter_map(|(_, patches)| patches.as_table()).flatten();
        let paths = patches.filter_map(|(_, patch)| patch.get("path")?.as_str());
        Ok(paths.map(|path| normalize(&self.root.join(path))).collect())
    }
}

impl Package {
    pub fn folder(&self) -> &Path {
        folder_of(&self.manifest_path)
    }

    /// Whether it depends on the package of this name.
    pub fn uses(&self, name: &str) -> bool {
        self.dependencies.iter().any(|dependency| dependency.name == name)
    }

    /// Whether it is instrumented, which the runtime's own packages never are.
    pub fn is_timed(&self) -> bool {
        self.is_wanted && !embedded::has(&self.name) && self.programs().next().is_some()
    }

    /// The targets that run as part of the user's programs, the library first.
    pub fn programs(&self) -> impl Iterator<Item = &Target> {
        let runs_in_compiler = self.targets.iter().any(|target| target.is("proc-macro"));
        let is_built = |target: &&Target| self.is_member || target.is_library();
        let targets = self.targets.iter().filter(is_built);
        targets.filter(move |target| !runs_in_compiler && !target.is("custom-build"))
    }
}

impl Target {
    fn is(&self, kind: &str) -> bool {
        self.kind.iter().any(|own| own == kind)
    }

    pub fn is_library(&self) -> bool {
        self.kind.iter().any(|kind| kind.ends_with("lib"))
    }

    pub fn is_test(&self) -> bool {
        self.is("test") || self.is("bench")
    }
}

impl Metadata {
    pub fn read(folder: &Path, manifest: &Path, arguments: &[OsString]) -> Result<Self> {
        let mut command = cargo(folder);
        command.args(["metadata", "--format-version=1", "--manifest-path"]).arg(manifest);
        let output = command.args(arguments).output().context("cannot start cargo")?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            bail!("{}", message.trim().trim_start_matches("error: "));
        }
        serde_json::from_slice(&output.stdout).context("cannot read what `cargo metadata` printed")
    }
}

/// The Cargo that started us, or else the one on the path.
pub(crate) fn cargo(folder: &Path) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(folder);
    command
}

pub(crate) fn read_manifest(path: &Path) -> Result<toml::Table> {
    toml::from_str(&read_text(path)?).with_context(|| path.display().to_string())
}

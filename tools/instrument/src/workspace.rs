//! What Cargo knows of a workspace.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use cargo_metadata::{DependencyKind, Edition, Metadata, MetadataCommand, TargetKind};
use serde::{Deserialize, Serialize};
use tau_model::packages::{is_wanted, name_in};

use crate::paths::{folder_of, normalize, write_if_changed};

const MANIFEST: &str = "Cargo.toml";

/// A workspace, with the packages that are to be instrumented.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// The members, what they reach through paths, and the dependencies that were asked for.
    pub(crate) packages: Vec<Package>,
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Package {
    pub name: String,
    pub version: String,
    pub folder: PathBuf,
    /// The crates that run as part of the user's programs, the library first.
    pub targets: Vec<Target>,
    pub dependencies: Vec<Dependency>,
    pub is_member: bool,
    /// Whether its library is a `dylib`. That is never timed, because a program cannot have the
    /// runtime both in itself and in a Rust library that it loads.
    pub has_dylib: bool,
    /// Whether it is a member with a library for other languages, which may be loaded at run time.
    pub has_foreign_library: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Target {
    pub name: String,
    pub root: PathBuf,
    pub is_2015: bool,
    /// Whether it is a test or a benchmark.
    pub is_test: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Dependency {
    pub name: String,
    pub path: Option<PathBuf>,
    pub kind: DependencyKind,
}

impl Workspace {
    /// The workspace that Cargo would use in `folder`, given `--manifest-path` or not. `options`
    /// are those of Cargo's that bear on its answer, such as `--config`.
    pub fn find(folder: &Path, manifest: Option<&Path>, options: &[OsString]) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let nearest = || folder.ancestors().map(|f| f.join(MANIFEST)).find(|file| file.is_file());
        let manifest = manifest.map(|path| normalize(&folder.join(path))).or_else(nearest);
        let manifest = manifest.with_context(|| {
            format!("no {MANIFEST} in {} or a folder above it", folder.display())
        })?;
        let metadata = read_metadata(&folder, &manifest, options, "--no-deps")?;
        let target = metadata.target_directory;
        let mut workspace = Self {
            root: metadata.workspace_root.into(),
            current_folder: folder,
            current_manifest: manifest,
            output: target.join("tau").into(),
            has_build_folder: metadata.build_directory.is_some_and(|build| build != target),
            packages: metadata.packages.iter().map(|found| Package::new(found, true)).collect(),
            notes: Vec::new(),
        };
        workspace.follow_path_dependencies();
        workspace.keep_the_runtime_out_of_dylibs();
        Ok(workspace)
    }

    /// Whether timed code may run in a shared library. A library for other languages counts only if the build is
    /// not just for programs: its probes are several times as slow, and theirs still work in it.
    pub(crate) fn makes_libraries(&self, only_programs: bool) -> bool {
        self.packages.iter().any(|it| it.has_dylib || it.has_foreign_library && !only_programs)
    }

    /// Makes the output folder, hidden from git, and returns it.
    pub fn prepare_output(&self) -> Result<&Path> {
        write_if_changed(&self.output.join(".gitignore"), "*\n").map(|()| self.output.as_path())
    }

    /// Every package that the workspace may depend on. Cargo may download them to answer.
    pub(crate) fn resolve(&self, options: &[OsString]) -> Result<Vec<Package>> {
        let (folder, manifest) = (&self.current_folder, &self.current_manifest);
        let metadata = read_metadata(folder, manifest, options, "--all-features")?;
        Ok(metadata.packages.iter().map(|found| Package::new(found, false)).collect())
    }

    /// Adds the dependencies of these names, out of all that were `resolved`.
    pub(crate) fn add_dependencies(
        &mut self,
        names: &[String],
        resolved: &[Package],
    ) -> Result<()> {
        for name in names {
            let named: Vec<_> = resolved.iter().filter(|package| package.is(name)).collect();
            ensure!(!named.is_empty(), "--also {name}: {}", why_none_is(name, resolved));
            ensure!(!tau_bundle::has(&named[0].name), "--also {name}: that is the profiler itself");
            for package in named {
                if self.package_at(&package.folder).is_none() {
                    self.packages.push(package.clone());
                }
            }
        }
        Ok(())
    }

    /// The index of the package in `folder`.
    pub(crate) fn package_at(&self, folder: &Path) -> Option<usize> {
        self.packages.iter().position(|package| package.folder == folder)
    }

    /// The indices of all versions of a package.
    pub(crate) fn packages_named(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.packages.len()).filter(move |&index| self.packages[index].name == name)
    }

    /// The indices of a package and of those that it depends on, directly or not.
    pub(crate) fn visible_from(&self, package: usize) -> HashSet<usize> {
        let (mut found, mut open) = (HashSet::from([package]), vec![package]);
        while let Some(index) = open.pop() {
            let is_linked = |d: &&Dependency| index == package || d.kind == DependencyKind::Normal;
            for dependency in self.packages[index].dependencies.iter().filter(is_linked) {
                open.extend(self.packages_named(&dependency.name).filter(|&it| found.insert(it)));
            }
        }
        found
    }

    /// A path as the compiler shows it: from the root if it is inside the workspace.
    pub(crate) fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// Builds a package with no timers, and so with no runtime.
    pub(crate) fn leave_untimed(&mut self, package: usize, reason: &str) {
        let package = &mut self.packages[package];
        if !std::mem::take(&mut package.targets).is_empty() {
            self.notes.push(format!("{} is built as it is, since {reason}", package.name));
        }
    }

    /// The compiler refuses a program in which two `dylib` crates each hold a copy of the runtime.
    fn keep_the_runtime_out_of_dylibs(&mut self) {
        let dylibs: Vec<_> =
            (0..self.packages.len()).filter(|&it| self.packages[it].has_dylib).collect();
        for &dylib in &dylibs {
            self.notes.push(format!(
                "{} is built as it is, since it is a dylib",
                self.packages[dylib].name
            ));
            let mut linked = Vec::from_iter(self.visible_from(dylib));
            linked.sort();
            for package in linked.into_iter().filter(|it| dylibs.len() > 1 && !dylibs.contains(it))
            {
                self.leave_untimed(package, "it is part of one of several dylibs");
            }
        }
    }

    fn follow_path_dependencies(&mut self) {
        // One answer of Cargo's describes all the members of another workspace.
        let mut described = HashMap::new();
        let mut tried = HashSet::new();
        let mut next = 0;
        while let Some(package) = self.packages.get(next) {
            let is_built = |d: &&Dependency| {
                (package.is_member || d.kind != DependencyKind::Development)
                    && !tau_bundle::has(&d.name)
            };
            let folders =
                package.dependencies.iter().filter(is_built).filter_map(|d| d.path.clone());
            let is_new = |f: &PathBuf| self.package_at(f).is_none() && tried.insert(f.clone());
            for folder in folders.filter(is_new).collect::<Vec<_>>() {
                if !described.contains_key(&folder) {
                    described.extend(self.describe(&folder).map(|p| (p.folder.clone(), p)));
                }
                self.packages.extend(described.remove(&folder));
            }
            next += 1;
        }
    }

    /// The package in `folder`, and the other members of its workspace.
    fn describe(&mut self, folder: &Path) -> impl Iterator<Item = Package> + use<> {
        let metadata =
            read_metadata(&self.current_folder, &folder.join(MANIFEST), &[], "--no-deps");
        let packages = metadata.map(|metadata| metadata.packages).unwrap_or_else(|error| {
            let cause = error.to_string();
            let cause = cause.lines().next().unwrap_or_default();
            self.notes.push(format!("{} is built as it is: {cause}", folder.display()));
            Vec::new()
        });
        packages.into_iter().map(|found| Package::new(&found, false))
    }
}

impl Package {
    fn new(package: &cargo_metadata::Package, is_member: bool) -> Self {
        use TargetKind::{
            Bench, Bin, CDyLib, CustomBuild, DyLib, Example, ProcMacro, StaticLib, Test,
        };
        let is_any = |target: &cargo_metadata::Target, kinds: &[TargetKind]| {
            kinds.iter().any(|kind| target.kind.contains(kind))
        };
        let is_program = |target: &&cargo_metadata::Target| {
            // Of a dependency, Cargo builds only the library.
            let is_built = is_member || !is_any(target, &[Bin, Example, Test, Bench]);
            is_built
                && !is_any(target, &[CustomBuild, DyLib, ProcMacro])
                && !tau_bundle::has(&package.name)
        };
        let targets = package.targets.iter().filter(is_program);
        let target = |target: &cargo_metadata::Target| Target {
            name: target.name.replace('-', "_"),
            root: normalize(target.src_path.as_ref()),
            is_2015: target.edition == Edition::E2015,
            is_test: is_any(target, &[Test, Bench]),
        };
        let dependency = |dependency: &cargo_metadata::Dependency| Dependency {
            name: dependency.name.clone(),
            path: dependency.path.clone().map(Into::into),
            kind: dependency.kind,
        };
        Self {
            name: package.name.to_string(),
            version: package.version.to_string(),
            folder: folder_of(package.manifest_path.as_ref()).to_owned(),
            targets: targets.map(target).collect(),
            dependencies: package.dependencies.iter().map(dependency).collect(),
            is_member,
            has_dylib: package.targets.iter().any(|target| is_any(target, &[DyLib])),
            has_foreign_library: is_member
                && package.targets.iter().any(|it| is_any(it, &[CDyLib, StaticLib])),
        }
    }

    /// Whether `--also` with this value means it.
    pub fn is(&self, wanted: &str) -> bool {
        is_wanted(wanted, &self.name, &self.version)
    }

    /// Whether it depends on the package of this name.
    pub fn uses(&self, name: &str) -> bool {
        self.dependencies.iter().any(|dependency| dependency.name == name)
    }
}

/// Why no package is what a value of `--also` names.
fn why_none_is(wanted: &str, packages: &[Package]) -> String {
    let namesakes = packages.iter().filter(|package| package.is(name_in(wanted)));
    match Vec::from_iter(namesakes.map(|package| &*package.version)).join(" and ") {
        none if none.is_empty() => {
            "the workspace has no such dependency. Use its name in Cargo.lock".to_owned()
        }
        versions => format!("the workspace has only version {versions}"),
    }
}

fn read_metadata(
    folder: &Path,
    manifest: &Path,
    options: &[OsString],
    extent: &str,
) -> Result<Metadata> {
    let options = options.iter().map(|option| option.to_string_lossy().into_owned());
    let mut command = MetadataCommand::new();
    command.current_dir(folder).manifest_path(manifest);
    command.other_options(options.chain([extent.to_owned()]).collect::<Vec<_>>());
    command.exec().map_err(|error| match error {
        cargo_metadata::Error::CargoMetadata { stderr } => {
            anyhow!("{}", stderr.trim().trim_start_matches("error: "))
        }
        other => anyhow!(other).context("cannot ask Cargo about the workspace"),
    })
}

/// The Cargo that started us, or else the one on the path.
pub(crate) fn cargo(folder: &Path) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(folder);
    command
}

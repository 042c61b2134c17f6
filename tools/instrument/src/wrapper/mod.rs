//! The program that Cargo calls in place of the compiler.
//!
//! Cargo builds the real workspace, with its own lock file, features and profiles. For a crate that
//! is to be timed, the wrapper shows the compiler rewritten copies of the crate's files, and adds a
//! runtime that was built beforehand. Nothing else sees the copies.

mod diagnostics;
mod invocation;
mod link;
mod overlay;
mod own_packages;
mod runtime;
mod timed;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cargo_metadata::DependencyKind;
use tau_model::packages::is_wanted;

use self::invocation::Invocation;
use crate::build::{
    Functions, PLAN_VARIABLE, REQUEST_VARIABLE, Record, Request, SAMPLED_VARIABLE, also_variable,
};
use crate::paths::{digest, normalize};
use crate::workspace::{Dependency, Package, Target, Workspace};

/// The name under which `cargo-tau` acts as the wrapper.
pub const NAME: &str = "tau-rustc-wrapper";

/// One crate that Cargo wants compiled.
struct Unit<'a> {
    request: &'a Request,
    /// The call as Cargo made it, but for the debug information that samples need.
    plain: Invocation,
    package: String,
    version: String,
    /// The package's folder.
    folder: PathBuf,
    /// The crate's root file, absolute and normalised.
    root: PathBuf,
}

/// Runs the compiler. `words` are the compiler's path and its arguments.
pub fn run(words: Vec<OsString>) -> Result<ExitStatus> {
    ensure!(!words.is_empty(), "{NAME} is for Cargo to call");
    let request = env::var_os(REQUEST_VARIABLE).and_then(|folder| Request::read(folder.as_ref()));
    let users_wrapper = request.as_ref().and_then(|request| request.users_wrapper.clone());
    let words: Vec<_> = users_wrapper.map(OsString::from).into_iter().chain(words).collect();
    let Some(unit) = request.as_ref().and_then(|request| Unit::new(request, &words)) else {
        let status = invocation::command(&words).env("TAU_PROFILE", "0").status();
        return status.with_context(|| format!("cannot start {}", words[0].display()));
    };
    if unit.plain.crate_name() == "rayon" {
        link::note_rayons_core(&unit.plain);
    }
    let variable = |name: &str| (name.to_owned(), env::var(name).ok());
    let mut variables = vec![variable(&also_variable(&unit.package))];
    let (status, files) = match unit.compile() {
        None => (unit.compile_plainly()?, Functions::new()),
        Some(Ok(compiled)) => {
            variables.push(variable(PLAN_VARIABLE));
            variables.extend(unit.plain.is_optimised().then(|| variable(SAMPLED_VARIABLE)));
            compiled
        }
        Some(Err(error)) => {
            say(&format!("{} is built as it is, since {error:#}", unit.plain.crate_name()));
            // Record an empty plan. A real plan is never empty, so the next build compiles this
            // crate again.
            variables.push((PLAN_VARIABLE.to_owned(), Some(String::new())));
            (unit.compile_plainly()?, Functions::new())
        }
    };
    if status.success() {
        depend_on(&unit.plain.dependency_file(), &variables)?;
        unit.record(files)?;
    }
    Ok(status)
}

impl<'a> Unit<'a> {
    /// `None` for anything but a crate of our build. A test or a build script may run a Cargo of its
    /// own, which inherits the wrapper.
    fn new(request: &'a Request, words: &[OsString]) -> Option<Self> {
        let mut plain = Invocation::parse(words)?;
        plain.keep_debug_information();
        let inside = plain.out_folder().strip_prefix(&request.workspace.output).ok()?;
        // Before a crate's own folder, the path may hold a target, a profile, `build` and a package.
        let is_nested =
            inside.starts_with("tmp") || inside.iter().rev().skip(1).any(|it| it == "out");
        let (package, folder) =
            (env::var("CARGO_PKG_NAME").ok()?, env::var_os("CARGO_MANIFEST_DIR")?);
        let root = normalize(&std::path::absolute(plain.root()).ok()?);
        let version = env::var("CARGO_PKG_VERSION").ok()?;
        (!is_nested).then(|| Self { request, plain, package, version, folder: folder.into(), root })
    }

    /// Whether it is a library that is only linked statically into Rust programs.
    fn is_library(&self) -> bool {
        let has_type = |name| self.plain.has_type(name);
        (has_type("lib") || has_type("rlib")) && !has_type("dylib") && !self.plain.is_test()
    }

    /// Saves what the crate holds and links. A procedural macro is no part of any program.
    fn record(&self, files: Functions) -> Result<()> {
        if self.plain.has_type("proc-macro") {
            return Ok(());
        }
        let package = (self.package.clone(), self.version.clone());
        let links = self.plain.dependencies().map(Path::to_owned).collect();
        Record { package, root: self.root.clone(), links, files }
            .save(&self.plain.dependency_file())
    }

    fn compile_plainly(&self) -> Result<ExitStatus> {
        let scratch = tempfile::tempdir_in(&self.request.folder)?;
        let status = self.plain.command(scratch.path())?.status();
        status.with_context(|| format!("cannot start {}", self.plain.compiler().display()))
    }

    /// Compiles it with timers or with our runtime, unless it needs neither.
    fn compile(&self) -> Option<Result<(ExitStatus, Functions)>> {
        if own_packages::includes(self) {
            let status = self.with_scratch(|scratch| own_packages::compile(self, scratch));
            return Some(status.map(|status| (status, Functions::new())));
        }
        let (workspace, target) = self.find_target()?;
        Some(self.with_scratch(|scratch| timed::compile(self, workspace, target, scratch)))
    }

    /// The workspace with this crate in it, and the indices of its package and target there.
    fn find_target(&self) -> Option<(Workspace, (usize, usize))> {
        let Request { workspace, options, .. } = self.request;
        if let Some(package) = workspace.package_at(&self.folder) {
            let is_this = |it: &Target| it.root == self.root && it.name == self.plain.crate_name();
            let target = workspace.packages[package].targets.iter().position(is_this)?;
            return Some((workspace.clone(), (package, target)));
        }
        let is_named = options.also.iter().any(|it| is_wanted(it, &self.package, &self.version));
        (is_named && self.is_library() && !tau_bundle::has(&self.package)).then(|| {
            let mut workspace = workspace.clone();
            workspace.packages.push(self.as_package());
            let package = workspace.packages.len() - 1;
            (workspace, (package, 0))
        })
    }

    /// Describes the package from the compiler's arguments, for when Cargo could not describe it.
    fn as_package(&self) -> Package {
        let (name, root) = (self.plain.crate_name().to_owned(), self.root.clone());
        let is_2015 = self.plain.value("--edition").is_none_or(|edition| edition == "2015");
        let runtime = Dependency {
            name: tau_bundle::RUNTIME.into(),
            path: None,
            kind: DependencyKind::Normal,
        };
        Package {
            name: self.package.clone(),
            version: self.version.clone(),
            folder: self.folder.clone(),
            targets: vec![Target { name, root, is_2015, is_test: false }],
            dependencies: self.plain.dependency("tau").map(|_| runtime).into_iter().collect(),
            is_member: false,
            has_dylib: false,
            has_foreign_library: false,
        }
    }

    /// Runs `work` with an empty folder, whose path is the same in every build of this crate.
    fn with_scratch<T>(&self, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let folder = self
            .request
            .workspace
            .output
            .join("scratch")
            .join(digest(self.plain.dependency_file()));
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let result = work(&folder);
        let _ = fs::remove_dir_all(&folder);
        // Only a dependency can bring a procedural macro.
        if self.plain.dependencies().next().is_some() {
            let _ = overlay::leave_links(&folder.join(overlay::OVERLAY), &self.folder);
        }
        result
    }
}

/// Tells Cargo to compile the crate again once any of these variables has another value.
fn depend_on(dependency_file: &Path, variables: &[(String, Option<String>)]) -> Result<()> {
    let line = |(name, value): &(String, Option<String>)| match value {
        Some(value) => format!("\n# env-dep:{name}={value}\n"),
        None => format!("\n# env-dep:{name}\n"),
    };
    let lines: String = variables.iter().map(line).collect();
    let file = fs::File::options().append(true).open(dependency_file);
    file.and_then(|mut file| file.write_all(lines.as_bytes()))
        .with_context(|| format!("cannot write {}", dependency_file.display()))
}

/// Cargo shows this as it shows a warning: now, and again whenever it finds the crate up to date.
fn say(note: &str) {
    diagnostics::write_line(format!("tau: {}", tau_text::safe(note)).as_bytes());
}

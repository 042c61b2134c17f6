//! Sets Cargo up to build the real workspace with our [wrapper](crate::wrapper) around the compiler.

mod counts;
mod request;
mod toolchain;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use tau_model::TIMED_CRATES_KEY;
use tau_model::packages::{is_wanted, name_in, same_name};
use tempfile::TempDir;

pub use counts::FunctionCounts;
pub(crate) use counts::{Functions, Record};
pub(crate) use request::*;
pub use toolchain::Toolchain;

use crate::paths::{digest, load, load_all, put_in_place, save, symlink};
use crate::plan::Refinement;
use crate::project::{Options, Project};
use crate::workspace::{self, Package, Workspace};
use crate::wrapper;

/// What a build puts into the programs, besides the timers.
pub struct Settings {
    /// The settings, such as `("TAU_GROUPS", "io")`, that hold unless the environment says otherwise.
    pub built_in: Vec<(&'static str, String)>,
    /// Whether the MPI wrappers are linked in.
    pub mpi: bool,
    /// Whether the timers that [`Project::refine`] has chosen are left out.
    pub refine: bool,
    /// Whether the command asks only for programs.
    pub only_programs: bool,
    /// Whether the programs are known to run with samples.
    pub is_sampled: bool,
    /// The folder in which all workspaces share the built runtime, if there is one.
    pub cache: Option<PathBuf>,
}

/// An instrumented build, ready for Cargo to carry out.
pub struct Build {
    request: Request,
    _folder: TempDir,
}

impl Build {
    /// Writes what the wrapper needs to know. It reads no source.
    pub fn new(
        mut workspace: Workspace,
        toolchain: &Toolchain,
        options: Options,
        settings: Settings,
    ) -> Result<Self> {
        let output = workspace.prepare_output()?.to_owned();
        let config = options.config(&workspace)?;
        add_dependencies(&mut workspace, &options)?;
        let untimed = output.join(UNTIMED_FOLDER);
        let reason = format!(
            "a crate with its own panic handler uses it (delete {} to try again)",
            untimed.display()
        );
        for name in load_all::<String>(&untimed) {
            for package in Vec::from_iter(workspace.packages_named(&name)) {
                workspace.leave_untimed(package, &reason);
            }
        }
        let refinement = Refinement { is_refined: settings.refine, ..Refinement::read(&output) };
        refinement.write(&output)?;
        let refinement = if settings.refine { refinement } else { Refinement::default() };
        link_wrapper(&output)?;

        let also = BTreeSet::from_iter(options.also.iter().map(String::as_str));
        let also = (TIMED_CRATES_KEY, Vec::from_iter(also).join(","));
        let built_in = settings.built_in.iter().chain([&also]);
        let built_in: String = built_in.map(|(name, value)| format!("{name}={value}\n")).collect();
        let instrumenter = fs::metadata(env::current_exe()?)?.modified()?;
        let is_for_library = workspace.makes_libraries(settings.only_programs);
        let plan = digest((
            instrumenter,
            &config.digest,
            (&options.loops, options.exact_counts, is_for_library),
            &refinement,
            &built_in,
            settings.mpi,
        ));
        let folder = tempfile::Builder::new().prefix("request-").tempdir_in(&output);
        let folder = folder.with_context(|| format!("cannot write to {}", output.display()))?;
        let name = format!(
            "rust-{}-{}",
            toolchain.version(),
            digest((&toolchain.description, tau_bundle::FINGERPRINT))
        );
        let request = Request {
            folder: folder.path().to_owned(),
            cache: settings.cache.unwrap_or_else(|| output.join("cache")).join(name),
            users_wrapper: toolchain.wrapper.clone(),
            host: toolchain.host().to_owned(),
            mpi: settings.mpi,
            is_for_library,
            is_sampled: settings.is_sampled,
            workspace,
            options,
            refinement,
            built_in,
            plan,
        };
        request.write()?;
        Ok(Self { request, _folder: folder })
    }

    /// Makes the build skip as tiny exactly what `project` does. Otherwise a crate that
    /// needs no compiling keeps its timers, even if an edit to another has made a function tiny.
    pub fn follow(&mut self, project: &Project) -> Result<()> {
        let paths = project.decisions.iter().map(|decision| &decision.path);
        let tiny: Vec<_> = paths.zip(&project.tiny).filter(|(_, is_tiny)| **is_tiny).collect();
        self.request.plan = digest((&self.request.plan, tiny));
        self.request.set_analysis(project)?;
        self.request.write()
    }

    /// Whether Cargo has failed in a way that a new `Build` will avoid.
    pub fn needs_retry(&self) -> bool {
        self.request.folder.join(RETRY_FILE).exists()
    }

    /// Whether the runtime has yet to be built for this toolchain.
    pub fn needs_runtime(&self) -> bool {
        !self.request.cache.exists()
    }

    /// A Cargo command, such as `["nextest", "run"]`, that builds with timers.
    pub fn cargo(&self, subcommand: &[&str]) -> Command {
        let Request { folder, workspace, options, plan, is_sampled, .. } = &self.request;
        let mut command = workspace.cargo(subcommand);
        command.env("RUSTC_WRAPPER", workspace.output.join(wrapper::NAME));
        command.env(REQUEST_VARIABLE, folder).env(PLAN_VARIABLE, plan);
        command.env(SAMPLED_VARIABLE, is_sampled.to_string());
        let timed = workspace.packages.iter().filter(|package| !package.targets.is_empty());
        let also = options.also.iter().map(|wanted| name_in(wanted));
        for name in timed.map(|package| &*package.name).chain(also) {
            // The value changes whenever other versions of the package are timed.
            let versions = options.also.iter().filter(|wanted| same_name(name_in(wanted), name));
            let versions = Vec::from_iter(versions.filter_map(|wanted| wanted.split_once('@')));
            command.env(also_variable(name), digest((versions, self.request.has_namesake(name))));
        }
        command
    }

    /// The requests that had no effect, once Cargo has built the programs that `counts` are of.
    pub fn notes(&self, counts: Option<&FunctionCounts>) -> Vec<String> {
        let mut notes = self.request.workspace.notes.clone();
        notes.extend(load::<Vec<String>>(&self.request.notes_file()).unwrap_or_default());
        let Some(FunctionCounts { packages, .. }) = counts else { return notes };
        for wanted in &self.request.options.also {
            if !packages.iter().any(|(name, version)| is_wanted(wanted, name, version)) {
                notes.push(format!("--also {wanted} matches no library in the program"));
            }
        }
        notes
    }
}

impl Workspace {
    /// A Cargo command that builds into the output folder. It runs where the user stands, so that
    /// their configuration, toolchain and relative paths hold.
    pub fn cargo(&self, subcommand: &[&str]) -> Command {
        let mut command = workspace::cargo(&self.current_folder);
        command.args(subcommand).arg("--manifest-path").arg(&self.current_manifest);
        command.arg("--target-dir").arg(&self.output);
        if self.has_build_folder {
            command.env("CARGO_BUILD_BUILD_DIR", &self.output);
        }
        command
    }
}

/// Adds the packages that `--also` names, so that they are analysed together with the workspace.
/// Asking Cargo for them is slow, so its answer is kept until the lock file changes.
fn add_dependencies(workspace: &mut Workspace, options: &Options) -> Result<()> {
    if options.also.is_empty() {
        return Ok(());
    }
    let path = workspace.output.join("also.json");
    let key = || {
        digest((
            fs::read(workspace.root.join("Cargo.lock")).ok(),
            &options.resolving,
            &options.also,
        ))
    };
    let resolved = match load::<(String, Vec<Package>)>(&path).filter(|saved| saved.0 == key()) {
        Some((_, packages)) => packages,
        None => {
            // Cargo cannot answer offline unless it has downloaded even what this build does not
            // need. The wrapper then knows the packages by name, and analyses each alone.
            let Ok(mut packages) = workspace.resolve(&options.resolving) else { return Ok(()) };
            packages.retain(|package| options.also.iter().any(|it| package.is(name_in(it))));
            if options.also.iter().all(|wanted| packages.iter().any(|package| package.is(wanted))) {
                save(&path, &(key(), &packages))?;
            }
            packages
        }
    };
    workspace.add_dependencies(&options.also, &resolved)
}

/// Links this program into `output` under the name that makes it act as the wrapper.
fn link_wrapper(output: &Path) -> Result<()> {
    let (link, program) = (output.join(wrapper::NAME), env::current_exe()?);
    match fs::read_link(&link) {
        Ok(old) if old == program => return Ok(()),
        Ok(_) => {}
        Err(_) => forget_builds(output),
    }
    put_in_place(&link, |draft| symlink(&program, draft))
}

/// Makes Cargo compile everything again. What it built here without the wrapper has no timers, and
/// Cargo does not count a new wrapper as a change.
fn forget_builds(output: &Path) {
    let inside =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|e| e.path());
    let targets_and_profiles: Vec<_> = inside(output).collect();
    let profiles_of_targets = targets_and_profiles.iter().flat_map(|folder| inside(folder));
    for profile in profiles_of_targets.chain(targets_and_profiles.clone()) {
        let _ = fs::remove_dir_all(profile.join(".fingerprint"));
    }
}

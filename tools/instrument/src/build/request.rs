//! The data that `cargo tau` and the compiler wrappers of one build share.
//!
//! The wrappers are started by Cargo, so all of it goes through files and the environment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tau_model::packages::{name_in, same_name};

use crate::paths::{digest, load, make_once, save};
use crate::plan::{Refinement, find_tiny};
use crate::program::Program;
use crate::project::{Options, Project};
use crate::workspace::Workspace;

/// How the names of all the variables below begin.
pub const VARIABLE_PREFIX: &str = "CARGO_TAU_";
/// The variable that names the folder of the [`Request`].
pub const REQUEST_VARIABLE: &str = "CARGO_TAU_REQUEST";
/// The variable that holds [`Request::plan`]. Each instrumented crate is recorded as depending on
/// it, so Cargo compiles those again when it changes.
pub const PLAN_VARIABLE: &str = "CARGO_TAU_PLAN";
/// The same for [`Request::is_sampled`], which matters only to optimised crates.
pub const SAMPLED_VARIABLE: &str = "CARGO_TAU_SAMPLED";

/// The folder in the output folder that names the packages which cannot link the runtime.
pub const UNTIMED_FOLDER: &str = "untimed";
/// The file in the request's folder that asks for Cargo to be run again.
pub const RETRY_FILE: &str = "retry";

const REQUEST_FILE: &str = "request.json";
const ANALYSIS_FILE: &str = "analysis.json";

/// The variable that is set while a package is to be instrumented. Each of its crates depends on
/// it, so `--also` makes Cargo compile again only what it names.
pub fn also_variable(package: &str) -> String {
    format!("{VARIABLE_PREFIX}ALSO_{}", package.replace('-', "_"))
}

/// What one command wants built.
#[derive(Serialize, Deserialize)]
pub struct Request {
    /// A folder that lasts as long as the command, and holds this request.
    pub folder: PathBuf,
    pub workspace: Workspace,
    pub options: Options,
    pub refinement: Refinement,
    /// Lines of `NAME=value`: the settings that hold unless a program's environment says otherwise.
    pub built_in: String,
    pub mpi: bool,
    /// Whether to use the probe for shared libraries.
    pub is_for_library: bool,
    /// Whether the programs are known to run with samples.
    pub is_sampled: bool,
    /// The folder that keeps this toolchain's builds of the runtime.
    pub cache: PathBuf,
    /// The target that the compiler runs on.
    pub host: String,
    pub users_wrapper: Option<PathBuf>,
    /// A digest of all that decides how a crate is instrumented, apart from the source.
    pub plan: String,
}

/// What the whole workspace says about each file. One crate alone cannot tell whether the
/// functions that it calls in others are tiny.
#[derive(Serialize, Deserialize)]
pub struct Analysis {
    pub files: BTreeMap<PathBuf, FileAnalysis>,
    pub has_async: bool,
}

#[derive(Serialize, Deserialize)]
pub struct FileAnalysis {
    /// A digest of its text, which a build script may yet change.
    pub text: String,
    /// Its module's path in the first crate that uses it.
    pub module: Vec<String>,
    /// For each of its functions, whether it is tiny.
    pub tiny: Vec<bool>,
}

impl Request {
    pub fn read(folder: &Path) -> Option<Self> {
        load(&folder.join(REQUEST_FILE))
    }

    pub fn write(&self) -> Result<()> {
        save(&self.folder.join(REQUEST_FILE), self)
    }

    /// The file that keeps the notes on requests that had no effect, for later builds that compile
    /// nothing.
    pub fn notes_file(&self) -> PathBuf {
        self.workspace.output.join("notes.json")
    }

    /// Whether the program may have several versions of this package, so that their rows need telling apart.
    pub fn has_namesake(&self, package: &str) -> bool {
        // Other versions of a package that `--also` names get rows from samples.
        if self.options.also.iter().any(|wanted| same_name(name_in(wanted), package)) {
            let lock = std::fs::read_to_string(self.workspace.root.join("Cargo.lock"));
            let names = lock.iter().flat_map(|text| text.lines());
            let names = names.filter_map(|line| line.strip_prefix("name = "));
            return names.filter(|name| same_name(name.trim_matches('"'), package)).count() > 1;
        }
        let known = self.workspace.packages.iter().filter(|it| same_name(&it.name, package));
        known.filter(|it| !it.targets.is_empty()).count() > 1
    }

    /// Notes that these packages must be built without the runtime, and that Cargo must be run again
    /// for that. Each new run has fewer timed packages, so the runs come to an end.
    pub fn forbid_runtime(&self, packages: impl IntoIterator<Item = String>) -> Result<()> {
        let folder = self.workspace.output.join(UNTIMED_FOLDER);
        packages.into_iter().try_for_each(|name| save(&folder.join(&name), &name))?;
        save(&self.folder.join(RETRY_FILE), &())
    }

    /// The first wrapper that needs the analysis makes it, so a build with nothing to compile reads
    /// no source.
    pub fn analysis(&self) -> Result<Analysis> {
        let path = self.folder.join(ANALYSIS_FILE);
        make_once(&path, || {
            let (workspace, program) = (self.workspace.clone(), Program::read(&self.workspace)?);
            let (tiny, refinement) = (find_tiny(&program), self.refinement.clone());
            self.set_analysis(&Project::new(workspace, &self.options, program, refinement, tiny)?)
        })?;
        load(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn set_analysis(&self, project: &Project) -> Result<()> {
        save(&self.notes_file(), &project.notes_on_requests())?;
        save(&self.folder.join(ANALYSIS_FILE), &Analysis::of(project))
    }
}

impl Analysis {
    fn of(project: &Project) -> Self {
        let files = project.program.by_file(&project.tiny).map(|(file, tiny)| {
            let (text, module) = (digest(&file.text), file.place.module.clone());
            (file.place.path.clone(), FileAnalysis { text, module, tiny: tiny.to_vec() })
        });
        Self { files: files.collect(), has_async: project.program.has_async() }
    }
}

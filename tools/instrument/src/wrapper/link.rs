//! Gives a crate the runtime and its adapters, none of which is in Cargo's dependency graph.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::invocation::Invocation;
use super::runtime::{Runtime, extern_option, files_in};
use crate::build::Request;
use crate::paths::{digest, folder_of, write_if_changed};
use crate::rewrite::{EDIT_CRATE, RAYON_CRATE, RUNTIME_CRATE};

/// The runtime, as one call of the compiler needs it.
pub struct Link<'a> {
    request: &'a Request,
    plain: &'a Invocation,
    pub runtime: Runtime,
    /// The names and files of the crates that the instrumented code refers to.
    crates: Vec<(&'static str, PathBuf)>,
}

impl<'a> Link<'a> {
    pub fn new(request: &'a Request, plain: &'a Invocation) -> Result<Self> {
        let runtime = Runtime::get(request, plain)?;
        let mut link = Self { request, plain, runtime, crates: Vec::new() };
        files_in(&link.runtime.folder)?.iter().try_for_each(|file| link.share(file).map(drop))?;

        let settings = format!("{}Cargo Profile={}\n", request.built_in, link.profile());
        let source = [("lib.rs", include_str!("link_crate.rs").as_bytes())];
        let mpi = request.mpi.then(|| link.share(&link.runtime.adapter("tau-mpi")?)).transpose()?;
        let externs = link.runtime.externs()?;
        let library = link.runtime.workspace_crate(
            RUNTIME_CRATE,
            &digest((&settings, &mpi)),
            &source,
            |rustc| {
                rustc.env("BUILT_IN_SETTINGS", &settings).args(externs);
                rustc.args(
                    mpi.iter()
                        .flat_map(|mpi| ["--cfg=with_mpi".into(), extern_option("tau_mpi", mpi)]),
                );
            },
        )?;
        link.add(RUNTIME_CRATE, &library)?;
        Ok(link)
    }

    /// Adds the adapter for rayon, compiled against the very rayon that the crate uses. It returns
    /// false if the crate uses none, or one that is too old for the adapter.
    pub fn add_rayon(&mut self) -> bool {
        self.rayon_adapter().is_some_and(|library| self.add(RAYON_CRATE, &library).is_ok())
    }

    fn rayon_adapter(&self) -> Option<PathBuf> {
        // The library itself may not be finished yet.
        let rayon = self.plain.dependency("rayon")?.with_extension("rmeta");
        let core = PathBuf::from(fs::read_to_string(rayon.with_extension(CORE_NOTE)).ok()?);
        let (tau, panic) = (&self.crates[0].1, self.plain.codegen("panic"));
        let key = digest((&rayon, fs::metadata(&rayon).ok()?.modified().ok()?, tau, panic));
        let source: Vec<_> = tau_bundle::files("tau-rayon", "src").collect();
        let library = self.runtime.workspace_crate(RAYON_CRATE, &key, &source, |rustc| {
            let crates = [("tau", tau), ("rayon", &rayon), ("rayon_core", &core)];
            rustc.args(crates.map(|(name, file)| extern_option(name, file)));
            let search = self.plain.values("-L").filter(|path| path.starts_with("dependency="));
            rustc.args(search.map(|path| format!("-L{path}")));
            rustc.arg(format!("-Ldependency={}", folder_of(tau).display()));
            rustc.args(panic.map(|strategy| format!("-Cpanic={strategy}")));
        });
        library.ok()
    }

    /// Adds the macros that edit code without moving it, unless the crate has them already.
    pub fn add_edit_macros(&mut self) -> Result<()> {
        if self.crates.iter().any(|(name, _)| *name == EDIT_CRATE) {
            return Ok(());
        }
        let for_host = self.plain.value("--target").is_none_or(|it| it == self.request.host);
        let linker = self.plain.codegen("linker").filter(|_| for_host);
        self.add(EDIT_CRATE, &self.runtime.edit_macros(linker)?)
    }

    /// Makes a library known to the crate by `name`.
    pub fn add(&mut self, name: &'static str, library: &Path) -> Result<()> {
        self.crates.push((name, self.share(library)?));
        Ok(())
    }

    /// Adds the options that make the crates known.
    pub fn apply(&self, invocation: &mut Invocation) {
        invocation
            .arguments
            .extend(self.crates.iter().map(|(name, file)| extern_option(name, file)));
    }

    /// The name of the profile's folder, such as `debug`.
    fn profile(&self) -> String {
        let folders = self.plain.out_folder().strip_prefix(&self.request.workspace.output);
        let above = usize::from(self.plain.value("--target").is_some());
        folders
            .ok()
            .and_then(|path| path.iter().nth(above))
            .unwrap_or_default()
            .to_string_lossy()
            .into()
    }

    /// Links a library beside the crate's own, and returns that path. Cargo tells whatever uses the
    /// crate to look there, so dependants and doctests find the runtime with no option of ours.
    fn share(&self, library: &Path) -> Result<PathBuf> {
        let link = self.plain.out_folder().join(library.file_name().unwrap_or_default());
        if let Err(error) = fs::hard_link(library, &link) {
            ensure!(link.exists(), "cannot write {}: {error}", link.display());
        }
        Ok(link)
    }
}

/// The extension of the file that says which `rayon_core` a build of rayon uses.
const CORE_NOTE: &str = "core";

/// While rayon itself is being compiled, saves which `rayon_core` it uses. The adapter needs that,
/// and Cargo's later calls of the compiler do not name it.
pub fn note_rayons_core(rayon: &Invocation) {
    if let (Some(core), Some(suffix)) =
        (rayon.dependency("rayon_core"), rayon.codegen("extra-filename"))
    {
        let note = rayon.out_folder().join(format!("librayon{suffix}.{CORE_NOTE}"));
        let _ = write_if_changed(&note, core.to_string_lossy().as_ref());
    }
}

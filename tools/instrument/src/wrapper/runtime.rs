//! Builds the runtime once for each toolchain and target, and keeps it for all workspaces.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Message, TargetKind};

use super::invocation::Invocation;
use crate::build::Request;
use crate::paths::{digest, folder_of, make_once, write_if_changed};
use crate::rewrite::EDIT_CRATE;

/// The compiler options that all the crates of a program must agree on, each with the prefixes of
/// the values that matter. Other options, such as `target-cpu`, still apply to the probes, which
/// are compiled into the user's crates.
const SHARED_SETTINGS: [(&str, &[&str]); 4] = [
    ("--sysroot", &[""]),
    ("--cfg", &["tau_off"]),
    ("-C", &["relocation-model", "code-model", "force-frame-pointers", "target-feature"]),
    ("-Z", &["sanitizer", "unstable-options"]),
];

/// The built libraries of the runtime.
pub struct Runtime {
    compiler: OsString,
    /// The folder in the cache.
    cached: PathBuf,
    /// A folder in the output folder, so that emptying the cache breaks no build.
    pub folder: PathBuf,
    /// The compiler's options that choose the target and its shared settings.
    options: Vec<String>,
}

impl Runtime {
    /// The runtime that suits the crate that is being compiled.
    pub fn get(request: &Request, invocation: &Invocation) -> Result<Self> {
        let mut flags = Vec::new();
        for (option, beginnings) in SHARED_SETTINGS {
            let is_shared = |value: &&str| beginnings.iter().any(|it| value.starts_with(it));
            let values = invocation.values(option).filter(is_shared);
            flags.extend(values.flat_map(|value| [option, value]).map(str::to_owned));
        }
        let target = invocation.value("--target").unwrap_or(&request.host);
        let key = digest((request.cache.file_name(), target, &flags));
        let (folder, cached) =
            (request.workspace.output.join("runtime").join(&key), request.cache.join(&key));
        through_cache(&folder, &cached, |draft| {
            // After a failure, the other crates of this build need not try again.
            let failure = request.folder.join(&key);
            if let Ok(cause) = fs::read_to_string(&failure) {
                bail!(cause);
            }
            let built = build(draft, invocation, target, &flags, &key);
            built.inspect_err(|error| _ = write_if_changed(&failure, format!("{error:#}")))
        })?;
        flags.extend(["--target".to_owned(), target.to_owned()]);
        Ok(Self { compiler: invocation.compiler().clone(), cached, folder, options: flags })
    }

    /// The options that make each of its crates known by name.
    pub fn externs(&self) -> Result<Vec<String>> {
        let libraries = files_in(&self.folder)?.into_iter();
        let option = |file: PathBuf| {
            let name = file.file_name()?.to_str()?.strip_prefix("lib")?.split_once('-')?.0;
            Some(extern_option(name, &file))
        };
        Ok(libraries
            .filter(|file| file.extension() != Some("rmeta".as_ref()))
            .filter_map(option)
            .collect())
    }

    /// The library of `tau-mpi` or `tau-c`, which few programs need. It is cached too.
    pub fn adapter(&self, package: &str) -> Result<PathBuf> {
        let (name, source) =
            (package.replace('-', "_"), tau_bundle::files(package, "src").collect::<Vec<_>>());
        // An adapter works only with the exact build of the runtime that it was compiled against,
        // so its key is a digest of those libraries.
        let mut libraries = files_in(&self.folder)?;
        libraries.sort();
        let key = digest(
            libraries.iter().map(|file| fs::read(file).ok().map(digest)).collect::<Vec<_>>(),
        );
        let [folder, cached] =
            [&self.folder, &self.cached].map(|it| it.with_file_name(format!("{name}-{key}")));
        let externs = self.externs()?;
        through_cache(&folder, &cached, |draft| {
            self.compile(&name, &key, &source, draft, |rustc| _ = rustc.args(externs))
        })?;
        Ok(folder.join(format!("lib{name}-{key}.rlib")))
    }

    /// The procedural macros that edit code without moving it. They are cached too.
    pub fn edit_macros(&self, linker: Option<&str>) -> Result<PathBuf> {
        let source = [("lib.rs", include_str!("edit_crate.rs").as_bytes())];
        let key = digest((source, folder_of(&self.cached).file_name()));
        let [folder, cached] =
            [&self.folder, &self.cached].map(|it| it.with_file_name(format!("{EDIT_CRATE}-{key}")));
        through_cache(&folder, &cached, |draft| {
            self.compile(EDIT_CRATE, &key, &source, draft, |rustc| {
                rustc.args(["--crate-type=proc-macro", "--extern=proc_macro", "-Cstrip=debuginfo"]);
                rustc.args(linker.map(|linker| format!("-Clinker={linker}")));
            })
        })?;
        Ok(folder.join(format!("{DLL_PREFIX}{EDIT_CRATE}-{key}{DLL_SUFFIX}")))
    }

    /// The library of a small crate that is particular to this workspace. It is compiled unless that
    /// has been done with the same `key`.
    pub fn workspace_crate(
        &self,
        name: &str,
        key: &str,
        source: &Source,
        configure: impl FnOnce(&mut Command),
    ) -> Result<PathBuf> {
        let key = digest((key, source, &self.folder));
        let folder = self.folder.with_file_name(format!("{name}-{key}"));
        make_once(&folder, || {
            fill(&folder, |draft| self.compile(name, &key, source, draft, configure))
        })?;
        Ok(folder.join(format!("lib{name}-{key}.rlib")))
    }

    fn compile(
        &self,
        name: &str,
        key: &str,
        source: &Source,
        out: &Path,
        configure: impl FnOnce(&mut Command),
    ) -> Result<()> {
        let work = tempfile::tempdir_in(out)?;
        source
            .iter()
            .try_for_each(|(file, text)| write_if_changed(&work.path().join(file), text))?;
        let mut rustc = Command::new(&self.compiler);
        rustc.arg(work.path().join("lib.rs")).arg("--out-dir").arg(out);
        rustc.args(["--crate-name", name, "--edition=2024", "--cap-lints=allow", "-O"]);
        rustc.args([format!("-Cmetadata={key}"), format!("-Cextra-filename=-{key}")]);
        rustc.arg(format!("-Ldependency={}", self.folder.display()));
        rustc.arg(format!("--remap-path-prefix={}={name}", work.path().display()));
        // The macros run inside the compiler, so they are not built for the program's target.
        if name != EDIT_CRATE {
            rustc.arg("--crate-type=rlib").args(&self.options);
        }
        configure(&mut rustc);
        let output = rustc.output().context("cannot start the compiler")?;
        ensure!(
            output.status.success(),
            "{name} does not compile: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(())
    }
}

/// The files of a crate, by their paths from its root's folder.
pub type Source<'a> = [(&'a str, &'a [u8])];

pub fn extern_option(name: &str, file: &Path) -> String {
    format!("--extern={name}={}", file.display())
}

/// Makes `folder` a copy of `cached`, which `write` fills first if the cache lacks it.
fn through_cache(
    folder: &Path,
    cached: &Path,
    write: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    make_once(folder, || {
        make_once(cached, || fill(cached, write))?;
        fill(folder, |draft| {
            let copy =
                |file: PathBuf| fs::copy(&file, draft.join(file.file_name().unwrap_or_default()));
            Ok(files_in(cached)?.into_iter().try_for_each(|file| copy(file).map(drop))?)
        })
    })
}

pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let files =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    files.with_context(|| format!("cannot read {}", folder.display()))
}

/// Creates `folder` atomically: `write` fills a temporary folder, which is then renamed.
fn fill(folder: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let draft = tempfile::tempdir_in(folder_of(folder))?;
    write(draft.path())?;
    let renamed = fs::rename(draft.path(), folder);
    // On a file system without locks, another process may have created the folder first.
    if folder.exists() {
        Ok(())
    } else {
        renamed.with_context(|| format!("cannot write {}", folder.display()))
    }
}

/// Compiles the carried source, and leaves its libraries in `folder`.
fn build(
    folder: &Path,
    invocation: &Invocation,
    target: &str,
    flags: &[String],
    key: &str,
) -> Result<()> {
    let work = tempfile::tempdir_in(folder)?;
    tau_bundle::extract(work.path())?;
    // The bitcode is for programs that are linked with LTO. The metadata keeps the symbols apart
    // from those of any copy of these crates that Cargo builds for the workspace. Warnings stay on,
    // because Cargo learns from them which crate types a statically linked target lacks.
    let own = [
        "--cfg=tau_built_in",
        "--cap-lints=warn",
        "-Cembed-bitcode=yes",
        &format!("-Cmetadata={key}"),
    ];
    let flags = [flags, &own.map(str::to_owned)].concat();
    let mut cargo = tau_bundle::cargo("build", work.path(), invocation.compiler(), &flags);
    cargo.args(["--message-format=json", "--target", target]);
    cargo.args(["--package", tau_bundle::RUNTIME, "--features=enable"]);
    let output = cargo.output().context("cannot start cargo")?;
    for message in Message::parse_stream(output.stdout.as_slice()) {
        match message? {
            Message::CompilerArtifact(built)
                if !built.target.kind.contains(&TargetKind::CustomBuild) =>
            {
                for file in &built.filenames {
                    // The compiler finds a library by the crate's name, and ignores any suffix.
                    let name = built.target.name.replace('-', "_");
                    let extension = file.extension().unwrap_or_default();
                    fs::copy(file, folder.join(format!("lib{name}-{key}.{extension}")))?;
                }
            }
            Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
                bail!("the runtime does not build for {target}: {}", said.message.message)
            }
            _ => {}
        }
    }
    ensure!(
        output.status.success(),
        "the runtime does not build: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

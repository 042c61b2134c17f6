//! The libraries and the header for C, C++ and MPI programs. `cargo install` delivers only
//! programs, so they are built with `tau`, embedded in it, and unpacked when they are needed.
//!
//! This crate promises no Rust API.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Each file's path in a [`Prefix`], and its contents.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// Changes whenever one of those files does.
const FINGERPRINT: &str = env!("FINGERPRINT");

const PACKAGE_FILE: &str = "lib/pkgconfig/tau.pc";

/// A folder that holds the libraries, the header and the pkg-config file.
pub struct Prefix(PathBuf);

/// The library to preload, in the folder `prefix`. Both hold the runtime, and one the MPI wrappers too.
pub fn preloaded_library(prefix: &str, with_mpi: bool) -> String {
    let name = if with_mpi { "mpi" } else { "preload" };
    format!("{prefix}/lib/{DLL_PREFIX}tau_{name}{DLL_SUFFIX}")
}

/// The C compiler's flags for the folder `prefix`.
pub fn compiler_flags(prefix: &str) -> String {
    format!("-I{prefix}/include -DPROFILING_ON")
}

/// The linker's flags for the folder `prefix`.
pub fn linker_flags(prefix: &str, statically: bool) -> String {
    match statically {
        true => format!("{prefix}/lib/libtau_c.a -lpthread -ldl -lm"),
        false => format!("-L{prefix}/lib -Wl,-rpath,{prefix}/lib -ltau_c"),
    }
}

/// The pkg-config file, which stays right when its folder moves. Its last line tells which build of
/// the libraries is beside it.
fn package_file() -> String {
    format!(
        "prefix=${{pcfiledir}}/../..\n\n\
         Name: tau\n\
         Description: TAU's macros for C and C++, on the runtime of TAU for Rust\n\
         Version: {}\n\
         Cflags: {}\n\
         Libs: {}\n\
         Libs.private: -lpthread -ldl -lm\n\
         # build {FINGERPRINT}\n",
        env!("CARGO_PKG_VERSION"),
        compiler_flags("${prefix}"),
        linker_flags("${prefix}", false),
    )
}

impl Prefix {
    /// The folder that this `tau` is installed in, or else one in `cache`, which is filled if need be.
    pub fn find(cache: Option<PathBuf>) -> Result<Self> {
        let program = std::env::current_exe()?;
        if let Some(installed) = program.ancestors().nth(2).filter(|folder| is_complete(folder)) {
            return Ok(Self(installed.to_owned()));
        }
        let cache = cache.context("set HOME or XDG_CACHE_HOME, to keep the libraries under")?;
        let folder = cache.join(format!("{}-{FINGERPRINT}", std::env::consts::ARCH));
        if !is_complete(&folder) {
            unpack(&folder)?;
        }
        Ok(Self(folder))
    }

    /// The library that CUDA, NVTX and Kokkos are to load.
    pub fn injected_library(&self) -> PathBuf {
        self.0.join(format!("lib/{DLL_PREFIX}tau_inject{DLL_SUFFIX}"))
    }

    /// Its path.
    pub fn folder(&self) -> &Path {
        &self.0
    }
}

/// Puts this program and its libraries into `folder`.
pub fn install(folder: &Path) -> Result<()> {
    put(&folder.join("bin/tau"), &fs::read(std::env::current_exe()?)?)?;
    unpack(folder)
}

/// The pkg-config file comes last, as it says that the others are there.
fn unpack(folder: &Path) -> Result<()> {
    ensure!(
        !FILES.is_empty(),
        "this tau has no libraries for C and MPI: they need Unix, and a linker if it is cross-compiled"
    );
    FILES.iter().try_for_each(|(name, contents)| put(&folder.join(name), contents))?;
    put(&folder.join(PACKAGE_FILE), package_file().as_bytes())
}

fn is_complete(folder: &Path) -> bool {
    fs::read_to_string(folder.join(PACKAGE_FILE)).is_ok_and(|text| text == package_file())
        && FILES.iter().all(|(name, _)| folder.join(name).is_file())
}

/// Replaces a file all at once, so that ranks may unpack at the same time, and programs that have
/// the old file loaded are not harmed. A file that is right already is left alone.
fn put(path: &Path, contents: &[u8]) -> Result<()> {
    let is_right = || fs::read(path).is_ok_and(|old| old == contents);
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new();
        #[cfg(unix)]
        {
            let is_program = folder.ends_with("bin");
            let mode = if is_program { 0o777 } else { 0o666 };
            draft.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
        }
        let mut draft = draft.prefix(".draft").tempfile_in(folder)?;
        draft.write_all(contents)?;
        // On NFS, replacing a library would break a rank on another node that has just loaded it.
        if !is_right() {
            draft.persist(path)?;
        }
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

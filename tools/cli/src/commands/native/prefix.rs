//! The folder that holds the libraries, the header and the pkg-config file.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::build;
use crate::environment::cache_folder;

pub const HEADER: &str = "include/TAU.h";
pub const PACKAGE: &str = "lib/pkgconfig/tau.pc";
const STATIC_LIBRARY: &str = "libtau_c.a";

pub struct Prefix(PathBuf);

pub fn shared(library: &str) -> String {
    format!("{DLL_PREFIX}{library}{DLL_SUFFIX}")
}

pub fn libraries() -> [String; 3] {
    [shared("tau_mpi"), shared("tau_c"), STATIC_LIBRARY.to_owned()]
}

pub fn compiler_flags(prefix: &str) -> String {
    format!("-I{prefix}/include -DPROFILING_ON")
}

pub fn linker_flags(prefix: &str, statically: bool) -> String {
    match statically {
        true => format!("{prefix}/lib/{STATIC_LIBRARY} -lpthread -ldl -lm"),
        false => format!("-L{prefix}/lib -Wl,-rpath,{prefix}/lib -ltau_c"),
    }
}

/// The pkg-config file, which stays right when its folder moves. Its last line tells which sources
/// the libraries were built from.
pub fn package_file() -> String {
    format!(
        "prefix=${{pcfiledir}}/../..\n\n\
         Name: tau\n\
         Description: TAU's macros for C and C++, on the runtime of TAU for Rust\n\
         Version: {}\n\
         Cflags: {}\n\
         Libs: {}\n\
         Libs.private: -lpthread -ldl -lm\n\
         # sources {}\n",
        env!("CARGO_PKG_VERSION"),
        compiler_flags("${prefix}"),
        linker_flags("${prefix}", false),
        tau_bundle::FINGERPRINT,
    )
}

impl Prefix {
    /// The folder that this `tau` is installed in, or else the cache, which is filled if need be.
    pub fn find() -> Result<Self> {
        let program = std::env::current_exe()?;
        if let Some(installed) = program.ancestors().nth(2).filter(|folder| is_complete(folder)) {
            return Ok(Self(installed.to_owned()));
        }
        let name = format!("{}-{}", std::env::consts::ARCH, tau_bundle::FINGERPRINT);
        let cache =
            cache_folder().context("set HOME or XDG_CACHE_HOME, to keep the libraries under")?;
        let folder = cache.join(name);
        if !is_complete(&folder) {
            build::fill(&folder)?;
        }
        Ok(Self(folder))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn install(&self, target: &Path) -> Result<()> {
        put(&std::env::current_exe()?, &target.join("bin/tau"))?;
        files().try_for_each(|file| put(&self.0.join(&file), &target.join(&file)))
    }
}

/// The pkg-config file comes last, as it says that the others are there.
fn files() -> impl Iterator<Item = String> {
    let libraries = libraries().map(|library| format!("lib/{library}"));
    libraries.into_iter().chain([HEADER, PACKAGE].map(str::to_owned))
}

pub fn is_complete(folder: &Path) -> bool {
    fs::read_to_string(folder.join(PACKAGE)).is_ok_and(|text| text == package_file())
        && files().all(|file| folder.join(file).is_file())
}

/// Copies a file all at once, so that programs that have the old one loaded are not harmed.
pub fn put(from: &Path, to: &Path) -> Result<()> {
    let draft = to.with_extension(format!("draft-{}", std::process::id()));
    fs::create_dir_all(to.parent().unwrap_or(to))
        .and_then(|()| fs::copy(from, &draft))
        .and_then(|_| fs::rename(&draft, to))
        .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

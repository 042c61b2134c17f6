//! The compiler that Cargo is set up to use, and what the user has put around it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_config2::{Config, de};

/// The compiler that Cargo would use in a folder.
pub struct Toolchain {
    /// The user's own `rustc-wrapper`, such as sccache.
    pub(crate) wrapper: Option<PathBuf>,
    /// What `rustc -vV` prints.
    pub(crate) description: String,
}

impl Toolchain {
    /// `settings` are the values of Cargo's `--config` options.
    pub fn find(folder: &Path, settings: &[OsString]) -> Result<Self> {
        let build =
            Config::load_with_cwd(folder).context("cannot read Cargo's configuration")?.build;
        let (mut wrapper, mut rustc) = (build.rustc_wrapper, build.rustc);
        // A `--config` option overrides the configuration files, but not the environment variables
        // that choose the compiler.
        for given in
            settings.iter().filter_map(|setting| read_setting(&folder.join(setting), setting))
        {
            let programs = [
                (&mut wrapper, given.build.rustc_wrapper, "RUSTC_WRAPPER"),
                (&mut rustc, given.build.rustc, "RUSTC"),
            ];
            for (program, given, variable) in programs {
                if let Some(given) = given.filter(|_| std::env::var_os(variable).is_none()) {
                    let is_path = given.val.contains('/');
                    *program =
                        Some(if is_path { folder.join(given.val) } else { given.val.into() });
                }
            }
        }
        let rustc = rustc.unwrap_or_else(|| "rustc".into());
        let output = Command::new(&rustc).arg("-vV").current_dir(folder).output();
        let output = output.with_context(|| format!("cannot start {}", rustc.display()))?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        // A program that we started may have inherited our wrapper, and run `cargo tau` again.
        wrapper.take_if(|path| path.as_os_str().is_empty() || path.ends_with(crate::wrapper::NAME));
        Ok(Self { wrapper, description: String::from_utf8_lossy(&output.stdout).into_owned() })
    }

    fn field(&self, label: &str) -> &str {
        self.description.lines().find_map(|line| line.strip_prefix(label)).unwrap_or_default()
    }

    /// The compiler's version, such as `1.88.0`.
    pub fn version(&self) -> &str {
        self.field("release: ")
    }

    /// The target that it runs on.
    pub fn host(&self) -> &str {
        self.field("host: ")
    }

    /// Whether it is too old to build the runtime.
    pub fn is_too_old(&self) -> bool {
        let minor = self.version().strip_prefix("1.").and_then(|rest| rest.split('.').next());
        minor
            .and_then(|minor| minor.parse().ok())
            .is_some_and(|minor: u32| minor < tau_bundle::OLDEST_RUST)
    }
}

/// The value of `--config` is a file or a line of TOML. If it is neither, Cargo will say so.
fn read_setting(file: &Path, setting: &OsString) -> Option<de::Config> {
    match file.is_file() {
        true => de::Config::load_file(file).ok(),
        false => toml::from_str(setting.to_str()?).ok(),
    }
}

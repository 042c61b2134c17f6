//! The small crates through which instrumented packages depend on the runtime.
//!
//! Cargo refuses one dependency under two names. Going through a crate of our own, every package
//! can use one name, whether or not it has the runtime already, and under whatever name.

use std::path::{Path, PathBuf};

use anyhow::Result;
use toml::Table;

use super::manifest::{path_dependency, table_at};
use crate::paths::write_if_changed;
use crate::workspace::MANIFEST;

pub struct LinkCrate {
    pub name: &'static str,
    /// The package that it exports all of, then any that it only links.
    pub packages: Vec<(&'static str, PathBuf)>,
}

impl LinkCrate {
    /// Writes it into `top`, and returns a dependency on it.
    pub fn write(&self, top: &Path) -> Result<Table> {
        let mut manifest = toml::toml! {
            [package]
            version = "0.0.0"
            edition = "2021"
            [workspace]
        };
        table_at(&mut manifest, &["package"]).insert("name".into(), self.name.into());
        let mut code = "pub use linked0::*;\n".to_owned();
        for (index, (package, folder)) in self.packages.iter().enumerate() {
            let mut dependency = path_dependency(folder);
            dependency.insert("package".into(), (*package).into());
            if *package == crate::embedded::RUNTIME {
                dependency.insert("features".into(), vec!["enable"].into());
            }
            table_at(&mut manifest, &["dependencies"])
                .insert(format!("linked{index}"), dependency.into());
            code += &format!("extern crate linked{index} as _;\n");
        }
        let folder = top.join(self.name);
        write_if_changed(&folder.join(MANIFEST), manifest.to_string())?;
        write_if_changed(&folder.join("src/lib.rs"), code)?;
        Ok(path_dependency(&folder))
    }
}

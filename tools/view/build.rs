//! Lists the files under `page/` for `src/page.rs` to embed.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=page");
    let mut files = Vec::new();
    let mut folders = vec![PathBuf::from("page")];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_none_or(|end| end == "js" || end == "css" || end == "svg")
                && !path.to_string_lossy().contains("/.")
            {
                files.push(path);
            }
        }
    }
    files.sort();
    let entry = |path: &PathBuf| {
        let name = path.strip_prefix("page").unwrap_or(path);
        format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), '/', {path:?}))),")
    };
    let list = format!("&[{}]", files.iter().map(entry).collect::<String>());
    let out = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("OUT_DIR is not set"))?;
    fs::write(Path::new(&out).join("page_files.rs"), list)
}

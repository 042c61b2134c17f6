//! Copies of commits, made without touching the repository's work tree, index or references.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The git repository that the current folder is in.
pub struct Repository {
    top: PathBuf,
    /// The current folder's path from the top.
    pub prefix: PathBuf,
}

impl Repository {
    pub fn here() -> Result<Self> {
        let ask = |what| output(Command::new("git").args(["rev-parse", what])).map(PathBuf::from);
        Ok(Self { top: ask("--show-toplevel")?, prefix: ask("--show-prefix")? })
    }

    /// The full hash of the commit that `revision` names.
    pub fn commit(&self, revision: &str) -> Result<String> {
        let mut git = Command::new("git");
        git.args(["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]);
        output(&mut git).with_context(|| format!("`{revision}` is not a commit"))
    }

    /// Makes `folder` hold a commit and its submodules. Git changes only the files that differ
    /// from the commit that was there before, so the next build is incremental.
    pub fn copy(&self, commit: &str, folder: &Path) -> Result<()> {
        copy(&self.top, commit, folder, &folder.with_extension("index"))
    }
}

fn copy(repository: &Path, commit: &str, folder: &Path, index: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    let git = || {
        let mut git = Command::new("git");
        git.current_dir(repository).env("GIT_INDEX_FILE", index).arg("--work-tree").arg(folder);
        git
    };
    output(git().args([
        "read-tree",
        "-u",
        "--reset",
        "--no-sparse-checkout",
        "--no-recurse-submodules",
        commit,
    ]))?;
    let entries = output(git().args(["ls-tree", "-rz", "--full-tree", commit]))?;
    let submodules = entries
        .split('\0')
        .filter_map(|entry| entry.strip_prefix("160000 commit ")?.split_once('\t'));
    // Skip submodules that are not checked out: the user's own build does without them.
    for (commit, path) in submodules.filter(|(_, path)| repository.join(path).join(".git").exists())
    {
        let index = index.with_added_extension(path.replace('/', "-"));
        copy(&repository.join(path), commit, &folder.join(path), &index)?;
    }
    Ok(())
}

fn output(git: &mut Command) -> Result<String> {
    let output = git.output().context("cannot start git")?;
    ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}

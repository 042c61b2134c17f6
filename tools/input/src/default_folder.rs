//! Where a command looks when it is not told which run to read.

use std::env;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tau_model::runfile::layout::RUNS_FOLDER;
use tau_model::text;

/// The folder whose newest run is meant when none is named.
///
/// That is `$PROFILEDIR`, or else the current folder. `cargo tau` keeps its runs in `target/tau`,
/// so anywhere in a Cargo workspace that is taken instead, unless the current folder has a newer
/// run or another tool's files.
pub fn default_folder() -> PathBuf {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let of_cargo = || configured_cargo_folder(&env::current_dir().ok()?);
    setting("PROFILEDIR").or_else(of_cargo).unwrap_or_else(|| PathBuf::from("."))
}

/// `path`, or else the [default folder](default_folder). A Cargo package that has no runs of its own stands for
/// the folder of `cargo tau`.
pub fn or_default(path: Option<&Path>) -> PathBuf {
    let Some(path) = path else { return default_folder() };
    let is_package = path.join("Cargo.toml").is_file() && newest_run(path).is_none();
    let package = is_package.then(|| std::path::absolute(path).ok()).flatten();
    package.and_then(|it| configured_cargo_folder(&it)).unwrap_or_else(|| path.to_owned())
}

/// This reads `CARGO_TARGET_DIR` as well as Cargo's configuration files.
fn configured_cargo_folder(here: &Path) -> Option<PathBuf> {
    let config = cargo_config2::Config::load_with_cwd(here).ok();
    cargo_folder(here, config.and_then(|config| config.build.target_dir))
}

/// Where to look for a trace: `path`, or else `$TRACEDIR` if that holds one, or else the
/// [default folder](default_folder).
pub fn trace_or_default(path: Option<&Path>) -> PathBuf {
    // Our own runs are in the profile folder even when their trace files are not.
    let holds_a_trace = |folder: &PathBuf| tau_trace::find(folder).is_some();
    let of_traces = || env::var_os("TRACEDIR").map(PathBuf::from).filter(holds_a_trace);
    path.map(|path| or_default(Some(path))).or_else(of_traces).unwrap_or_else(default_folder)
}

/// The folder of `cargo tau`, if it should be read instead of `here`.
fn cargo_folder(here: &Path, target: Option<PathBuf>) -> Option<PathBuf> {
    let packages = here.ancestors().filter(|folder| folder.join("Cargo.toml").is_file());
    let targets = packages.map(|package| target.clone().unwrap_or_else(|| package.join("target")));
    let mut folders = targets.map(|target| target.join("tau"));
    let (started, folder) = folders.find_map(|folder| Some((newest_run(&folder)?, folder)))?;
    let is_a_run = here.parent().is_some_and(|parent| parent.ends_with(RUNS_FOLDER));
    let here_wins =
        newest_run(here).map_or_else(|| is_a_run || has_imports(here), |own| own >= started);
    (!here_wins).then_some(folder)
}

/// When a process last joined one of the runs in `folder`.
fn newest_run(folder: &Path) -> Option<SystemTime> {
    let runs = folder.join(RUNS_FOLDER).read_dir().ok()?;
    runs.filter_map(|run| run.ok()?.metadata().ok()?.modified().ok()).max()
}

/// Whether `folder` holds TAU's or Score-P's files.
fn has_imports(folder: &Path) -> bool {
    folder.read_dir().into_iter().flatten().flatten().any(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        text::location_of(&name, "profile").is_some()
            || name.starts_with(text::METRIC_FOLDER_PREFIX)
            || name.ends_with(".trc")
            || name.ends_with(".otf2") && !entry.path().is_dir()
            || crate::foreign::is_usual_name(&name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;
    use std::time::Duration;

    fn add_run(folder: &Path, second: u64) {
        let run = folder.join(RUNS_FOLDER).join(second.to_string());
        fs::create_dir_all(&run).unwrap();
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
        fs::File::open(run).unwrap().set_modified(time).unwrap();
    }

    #[test]
    fn cargos_runs_are_found_from_anywhere_in_the_workspace() {
        let workspace = tau_testkit::scratch();
        let (top, here) = (workspace.path(), workspace.path().join("member/src"));
        fs::create_dir_all(&here).unwrap();
        fs::write(top.join("Cargo.toml"), "").unwrap();
        fs::write(top.join("member/Cargo.toml"), "").unwrap();
        assert_eq!(cargo_folder(&here, None), None);

        let of_cargo = top.join("target/tau");
        add_run(&of_cargo, 20);
        assert_eq!(cargo_folder(&here, None).as_ref(), Some(&of_cargo));
        fs::create_dir(here.join("export.otf2")).unwrap();
        assert_eq!(cargo_folder(&here, None).as_ref(), Some(&of_cargo));
        assert_eq!(cargo_folder(&here, Some(top.join("elsewhere"))), None);
        assert_eq!(cargo_folder(&of_cargo.join("tau-runs/20"), None), None);

        fs::write(here.join("profile.0.0.0"), "").unwrap();
        assert_eq!(cargo_folder(&here, None), None);
        add_run(&here, 10);
        assert_eq!(cargo_folder(&here, None), Some(of_cargo));
        add_run(&here, 30);
        assert_eq!(cargo_folder(&here, None), None);
    }
}

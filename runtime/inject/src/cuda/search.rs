//! Where the user's CUPTI may be.

use std::env;
use std::path::{Path, PathBuf};

const NAMES: [&str; 3] = ["libcupti.so.13", "libcupti.so.12", "libcupti.so"];

/// Its folder from that of another CUDA library: in a toolkit or a conda environment, in an older
/// toolkit, and among Python's packages for CUDA 12.
const FROM_LIBRARIES: [&str; 4] =
    ["", "../extras/CUPTI/lib64", "../../../extras/CUPTI/lib64", "../../cuda_cupti/lib"];

/// Its folder from the top of an installation.
const FROM_TOP: [&str; 3] = ["extras/CUPTI/lib64", "lib64", "lib"];

fn chosen() -> Option<PathBuf> {
    env::var_os("TAU_CUPTI").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The libraries to try, best first. Those without a folder are left to the loader.
pub fn candidates() -> Vec<PathBuf> {
    if let Some(path) = chosen() {
        return vec![path];
    }
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    let loaded = |prefix: &'static str| {
        let files = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
        files.filter(move |file| {
            file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
        })
    };
    // Two copies of CUPTI in one process disturb each other, so one that is loaded is the only choice.
    if let Some(path) = loaded("libcupti.so").next() {
        return vec![path.into()];
    }
    let beside = ["libcudart.so", "libnvrtc.so"]
        .into_iter()
        .filter_map(|name| loaded(name).next()?.parent());
    let beside = beside.flat_map(|folder| FROM_LIBRARIES.map(|path| folder.join(path)));
    let tops =
        ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    let tops = tops.chain(["/usr/local/cuda".into(), "/opt/cuda".into()]);
    let installed = tops.flat_map(|top| FROM_TOP.map(|path| Path::new(&top).join(path)));
    let folders = beside.chain([PathBuf::new()]).chain(installed);
    folders.flat_map(|folder| NAMES.map(|name| folder.join(name))).collect()
}

/// What to do if none of the candidates could be loaded.
pub fn advice() -> String {
    match chosen() {
        Some(path) => format!("{}, which TAU_CUPTI names, cannot be loaded", path.display()),
        None => {
            "CUPTI was not found. Set TAU_CUPTI to the path of libcupti.so, which comes with the \
                 CUDA toolkit and with pip's nvidia-cuda-cupti"
                .to_owned()
        }
    }
}

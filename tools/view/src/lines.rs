//! The `lines` parts: the lines on which samples fell, in any language, and the text of their files.
//!
//! A run may have come from anybody, so a path in it is opened only if it leads to a source file
//! inside the folder that the user chose.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Serialize;
use tau_analysis::keep_top;
use tau_analysis::samples::{Amount, Options, answer};
use tau_model::names::without_arguments;
use tau_model::samples::Samples;

use crate::names::Names;
use crate::parts::{Parts, Unit};
use crate::source::text_of;

/// The most lines that are listed.
const MAX_LINES: usize = 20_000;

const EXTENSIONS: &str =
    "c cc cpp cxx c++ h hh hpp hxx h++ inl ipp tcc cu cuh hip f for f77 f90 f95 f03 f08 rs";

/// The `lines` part.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "SampledLines"))]
pub struct Lines {
    /// The name of what was sampled.
    source: String,
    unit: Unit,
    /// What all samples stand for, with those whose line is unknown.
    total: f64,
    files: Vec<SampledFile>,
    names: Names,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SampledFile {
    /// Within the chosen folder, if it was found there.
    path: String,
    found: bool,
    #[serde(skip)]
    on_disk: Option<PathBuf>,
    /// By falling estimate.
    lines: Vec<SampledLine>,
}

/// The samples on one line of one function, with those in the system's libraries that it called.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SampledLine {
    line: u32,
    function: String,
    samples: u64,
    estimate: f64,
}

impl Lines {
    /// The lines of the samples of CPU time, or else of the first source. Their files are looked for
    /// in `folder`, or else in the current one.
    pub fn of(samples: &Samples, folder: Option<&Path>) -> Option<Self> {
        let cpu_time = samples.sources.iter().find(|source| source.name == "CPU_TIME");
        let source = Some(cpu_time.or(samples.sources.first())?.name.clone());
        let source =
            answer(samples, &Options { source, ..Options::default() }).ok()?.sources.pop()?;
        let mut sums = BTreeMap::<_, Amount>::new();
        let rows = source.timers.iter().flatten().flat_map(|timer| &timer.rows);
        for row in rows.filter(|row| row.line > 0 && !row.file.is_empty()) {
            let sum = sums.entry((&row.file, row.line, without_arguments(&row.name))).or_default();
            sum.samples = sum.samples.saturating_add(row.amount.samples);
            sum.estimate += row.amount.estimate;
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by(|a, b| b.1.estimate.total_cmp(&a.1.estimate));
        keep_top(&mut sums, Some(MAX_LINES));
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for ((file, line, function), Amount { samples, estimate }) in sums {
            let line = SampledLine { line, function: function.into_owned(), samples, estimate };
            by_file.entry(file).or_default().push(line);
        }
        let names = Names::of(by_file.values().flatten().map(|line| line.function.as_str()));
        let root = folder.unwrap_or(Path::new(".")).canonicalize().ok();
        let file = |(path, lines): (&String, _)| {
            let found = root.as_ref().and_then(|root| find(root, path.as_ref(), folder.is_some()));
            let on_disk = root.as_ref().zip(found.as_ref()).map(|(root, own)| root.join(own));
            let path = found.map_or_else(|| path.clone(), |own| own.display().to_string());
            SampledFile { path, found: on_disk.is_some(), on_disk, lines }
        };
        let files = Vec::from_iter(by_file.into_iter().map(file));
        let (unit, total) = (source.unit.into(), source.amount.estimate);
        (!files.is_empty()).then(|| Self { source: source.name.clone(), unit, total, files, names })
    }

    /// Whether the text of any file is here.
    pub fn has_text(&self) -> bool {
        self.files.iter().any(|file| file.found)
    }

    /// The part `lines/FILE`.
    pub fn text(&self, file: usize) -> Option<String> {
        text_of(self.files.get(file)?.on_disk.as_ref()?)
    }

    /// Adds each `lines/FILE`.
    pub fn embed_text(&self, parts: &mut Parts) {
        for file in 0..self.files.len() {
            self.text(file).inspect(|text| parts.json(format!("lines/{file}"), text));
        }
    }
}

/// The path within `root` of the source file that a run calls `named`. If the source `may_have_moved`,
/// it is the longest end of that path that is there.
fn find(root: &Path, named: &Path, may_have_moved: bool) -> Option<PathBuf> {
    let within = |path: PathBuf| {
        let real = root.join(path).canonicalize().ok()?;
        let own = real.strip_prefix(root).ok()?;
        let extension = own.extension()?.to_str()?.to_ascii_lowercase();
        let is_source = EXTENSIONS.split(' ').any(|known| known == extension);
        let is_hidden = own.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        (is_source && !is_hidden && real.is_file()).then(|| own.to_owned())
    };
    let names = Vec::from_iter(named.components().filter(|it| matches!(it, Component::Normal(_))));
    let ends = (0..names.len()).filter(|_| may_have_moved).map(|at| names[at..].iter().collect());
    [named.to_owned()].into_iter().chain(ends).find_map(within)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_source_files_inside_the_folder_are_found() {
        let top = tau_testkit::scratch();
        let top = top.path().canonicalize().unwrap();
        let root = top.join("project");
        for file in ["outside.c", "project/src/a.F90", "project/notes.txt", "project/.git/b.c"] {
            std::fs::create_dir_all(top.join(file).parent().unwrap()).unwrap();
            std::fs::write(top.join(file), "").unwrap();
        }
        #[cfg(unix)]
        std::os::unix::fs::symlink(top.join("outside.c"), root.join("link.c")).unwrap();
        let own = Some(PathBuf::from("src/a.F90"));
        assert_eq!(find(&root, &root.join("src/a.F90"), false), own);
        assert_eq!(find(&root, "./src/a.F90".as_ref(), false), own);
        assert_eq!(find(&root, "/elsewhere/src/a.F90".as_ref(), false), None);
        assert_eq!(find(&root, "/elsewhere/src/a.F90".as_ref(), true), own);
        for refused in ["../outside.c", "link.c", "notes.txt", ".git/b.c", "src"] {
            assert_eq!(find(&root, refused.as_ref(), true), None, "{refused}");
            assert_eq!(find(&root, &root.join(refused), true), None, "{refused}");
        }
    }
}

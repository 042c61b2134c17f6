//! The source files of a workspace, found by following each crate's modules.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use tau_model::selection::matches;

use crate::outline::{Function, Include, Module, Outline};
use crate::paths::{folder_of, normalize};
use crate::workspace::{Target, Workspace};

/// The stack size of the parsing threads. The parser recurses on long chains of operators and
/// calls, and stack that is never touched uses no memory.
const PARSER_STACK: usize = 1 << 30;

pub(crate) struct Program {
    /// In the order of their paths.
    pub files: Vec<SourceFile>,
    /// For each package, itself and those that it depends on, directly or not.
    pub visible: Vec<HashSet<usize>>,
}

pub(crate) struct SourceFile {
    pub place: Place,
    pub text: String,
    /// Empty if the file could not be parsed.
    pub outline: Outline,
    /// Why the file could not be parsed.
    pub error: Option<String>,
    /// The root files of the crates that it is part of.
    pub roots: Vec<PathBuf>,
}

/// A file's position among the modules of a crate. If several crates use the file, this is for the
/// first that was found.
#[derive(Clone)]
pub(crate) struct Place {
    pub path: PathBuf,
    /// An index into the workspace's packages.
    pub package: usize,
    /// The crate's name, then the modules down to this file.
    pub module: Vec<String>,
    pub is_2015: bool,
    pub is_test: bool,
    root: PathBuf,
    /// The folder that its `mod name;` declarations look in.
    children: PathBuf,
}

impl Program {
    /// Reads every crate of the workspace.
    pub fn read(workspace: &Workspace) -> Result<Self> {
        let packages = workspace.packages.iter().enumerate();
        let roots =
            packages.flat_map(|(index, p)| p.targets.iter().map(move |t| Place::of_root(index, t)));
        Self::read_from(workspace, roots.collect())
    }

    /// Reads one crate, given the indices of its package and its target.
    pub fn read_crate(workspace: &Workspace, package: usize, target: usize) -> Result<Self> {
        let target = &workspace.packages[package].targets[target];
        Self::read_from(workspace, vec![Place::of_root(package, target)])
    }

    /// Follows the modules of these roots, one level at a time.
    fn read_from(workspace: &Workspace, mut wave: Vec<Place>) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().stack_size(PARSER_STACK).build()?;
        let mut files = HashMap::<PathBuf, SourceFile>::new();
        let mut visited = HashSet::new();
        while !wave.is_empty() {
            wave.retain(|place| visited.insert((place.root.clone(), place.path.clone())));
            let mut claimed = HashSet::new();
            let is_new = |place: &&Place| {
                !files.contains_key(&place.path) && claimed.insert(place.path.clone())
            };
            let new: Vec<_> = wave.iter().filter(is_new).cloned().collect();
            let read: Vec<_> =
                pool.install(|| new.into_par_iter().filter_map(SourceFile::read).collect());
            files.extend(read.into_iter().map(|file| (file.place.path.clone(), file)));

            for place in std::mem::take(&mut wave) {
                if let Some(file) = files.get_mut(&place.path) {
                    file.roots.push(place.root.clone());
                    wave.extend(
                        file.outline.modules.iter().flat_map(|module| place.candidates(module)),
                    );
                }
            }
        }
        let mut files: Vec<_> = files.into_values().collect();
        files.sort_by(|a, b| a.place.path.cmp(&b.place.path));
        let visible = (0..workspace.packages.len()).map(|index| workspace.visible_from(index));
        Ok(Self { files, visible: visible.collect() })
    }

    /// Every function with its file. A function's position in this order is its id.
    pub fn functions(&self) -> impl Iterator<Item = (&SourceFile, &Function)> {
        self.files.iter().flat_map(|file| file.outline.functions.iter().map(move |f| (file, f)))
    }

    /// Every file with its part of `items`, which has one item for each function.
    pub fn by_file<'a, T>(
        &'a self,
        mut items: &'a [T],
    ) -> impl Iterator<Item = (&'a SourceFile, &'a [T])> {
        self.files.iter().map(move |file| {
            let own;
            (own, items) = items.split_at(file.outline.functions.len());
            (file, own)
        })
    }

    pub fn has_async(&self) -> bool {
        self.functions().any(|(_, function)| function.is_async)
    }

    pub fn has_file(&self, path: &Path) -> bool {
        self.files.binary_search_by(|file| file.place.path.as_path().cmp(path)).is_ok()
    }

    /// The files that a macro may include as text, by a path that we cannot rewrite to refer to the
    /// original file.
    pub fn files_read_as_data(&self) -> impl Iterator<Item = &SourceFile> {
        let includes = self
            .files
            .iter()
            .flat_map(|file| file.outline.includes.iter().map(move |it| (file, it)));
        let patterns: Vec<_> = includes
            .filter(|(_, include)| include.literal.is_none())
            .map(|(file, include)| file.included_path(include).to_string_lossy().into_owned())
            .collect();
        self.files.iter().filter(move |file| {
            let path = file.place.path.to_string_lossy();
            patterns.iter().any(|pattern| matches(pattern, '*', &path))
        })
    }
}

impl SourceFile {
    /// Returns `None` if the file is missing or is not text. The compiler reports that, if it
    /// matters.
    fn read(place: Place) -> Option<Self> {
        let text = place.path.is_file().then(|| std::fs::read_to_string(&place.path).ok())??;
        Some(Self::new(place, text))
    }

    fn new(place: Place, text: String) -> Self {
        let (outline, error) = match Outline::parse(&text) {
            Ok(outline) => (outline, None),
            Err(error) => (Outline::default(), Some(error)),
        };
        Self { place, text, outline, error, roots: Vec::new() }
    }

    /// The full path of something whose path within the file is `inner`.
    pub fn path_to(&self, inner: &[String]) -> String {
        [&self.place.module, inner].concat().join("::")
    }

    pub fn path_of(&self, function: &Function) -> String {
        format!("{}::{}", self.path_to(&function.scope), function.name)
    }

    /// Whether it is the root of a crate, and no module of another.
    pub fn is_only_a_root(&self) -> bool {
        self.roots.iter().all(|root| *root == self.place.path)
    }

    /// The absolute path that one of its includes means.
    pub fn included_path(&self, include: &Include) -> PathBuf {
        match &include.path {
            Some(path) => normalize(&folder_of(&self.place.path).join(path)),
            None => self.place.path.clone(),
        }
    }
}

impl Place {
    fn of_root(package: usize, target: &Target) -> Self {
        let path = target.root.clone();
        Self {
            package,
            module: vec![target.name.clone()],
            is_2015: target.is_2015,
            is_test: target.is_test,
            root: path.clone(),
            children: folder_of(&path).to_owned(),
            path,
        }
    }

    /// The files that a declaration in this file may mean, under any configuration.
    fn candidates(&self, module: &Module) -> Vec<Self> {
        let folder =
            module.folders.iter().fold(self.children.clone(), |path, name| path.join(name));
        let named_from = if module.folders.is_empty() { folder_of(&self.path) } else { &folder };
        let own_folder = folder.join(&module.name);
        let place = |path: &Path, children: &Path| Self {
            path: normalize(path),
            children: normalize(children),
            module: [&self.module, &module.modules, std::slice::from_ref(&module.name)].concat(),
            is_test: self.is_test || module.is_test,
            ..self.clone()
        };
        let named = module.paths.iter().map(|path| named_from.join(path));
        let mut places: Vec<_> = named.map(|path| place(&path, folder_of(&path))).collect();
        places.push(place(&own_folder.with_extension("rs"), &own_folder));
        places.push(place(&own_folder.join("mod.rs"), &own_folder));
        places
    }
}

#[cfg(test)]
impl Program {
    /// A program of one file, which is a module of the crate `krate`.
    pub fn of_text(text: &str) -> Self {
        let target =
            Target { name: "krate".into(), root: "/lib.rs".into(), is_2015: false, is_test: false };
        Self {
            files: vec![SourceFile::new(Place::of_root(0, &target), text.to_owned())],
            visible: vec![[0].into()],
        }
    }
}

//! The source files of a workspace, found by following each crate's modules.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use crate::outline::{Function, Module, Outline};
use crate::paths::{folder_of, normalize};
use crate::workspace::{Target, Workspace};

/// The parser recurses on long chains of operators and calls. Untouched stack costs nothing.
const PARSER_STACK: usize = 1 << 30;

pub(crate) struct Program {
    pub files: Vec<SourceFile>,
    /// For each package, itself and those that it depends on, directly or not.
    pub visible: Vec<HashSet<usize>>,
}

pub(crate) struct SourceFile {
    pub place: Place,
    pub text: String,
    /// Empty if the file could not be parsed.
    pub outline: Outline,
    /// Why it could not be.
    pub error: Option<String>,
    /// The root files of the crates that it is part of.
    pub roots: Vec<PathBuf>,
}

/// Where a file stands in the first crate that was found to use it.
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
    pub fn read(workspace: &Workspace) -> Result<Self> {
        let packages =
            workspace.packages.iter().enumerate().filter(|(_, package)| package.is_timed());
        let roots =
            packages.flat_map(|(index, p)| p.programs().map(move |t| Place::of_root(index, t)));
        let mut wave: Vec<_> = roots.collect();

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
}

impl SourceFile {
    /// `None` if there is no such text: whether that matters is for the compiler to say.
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

    /// The files that it includes, and whether as data.
    pub fn includes(&self) -> impl Iterator<Item = (PathBuf, bool)> {
        let folder = folder_of(&self.place.path);
        self.outline.includes.iter().map(|i| (normalize(&folder.join(&i.path)), i.as_data))
    }
}

impl Place {
    fn of_root(package: usize, target: &Target) -> Self {
        let path = normalize(&target.src_path);
        Self {
            package,
            module: vec![target.name.replace('-', "_")],
            is_2015: target.edition == "2015",
            is_test: target.is_test(),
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
        let target = Target {
            name: "krate".into(),
            kind: Vec::new(),
            src_path: "/lib.rs".into(),
            edition: "2024".into(),
        };
        Self {
            files: vec![SourceFile::new(Place::of_root(0, &target), text.to_owned())],
            visible: vec![[0].into()],
        }
    }
}

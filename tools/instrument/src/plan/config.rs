//! What the user asks of the instrumenter, in `tau.toml` or in one of TAU's selection files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tau_model::selection::{self, Selection};

use super::Pattern;
use crate::paths::digest;

const FILE: &str = "tau.toml";

/// A list of patterns, or one alone.
#[derive(Default, Deserialize)]
#[serde(from = "Written")]
pub(crate) struct Patterns(pub Vec<Pattern>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a pattern in quotes, or a list of them")]
enum Written {
    One(Pattern),
    Many(Vec<Pattern>),
}

impl From<Written> for Patterns {
    fn from(written: Written) -> Self {
        Self(match written {
            Written::One(pattern) => vec![pattern],
            Written::Many(patterns) => patterns,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Config {
    include: Patterns,
    exclude: Patterns,
    always: Patterns,
    pub loops: Patterns,
    groups: BTreeMap<String, Patterns>,
    #[serde(alias = "select_file")]
    select_file: Option<PathBuf>,
    #[serde(skip)]
    selection: Selection,
    /// Whether tiny functions get probes too.
    #[serde(skip)]
    pub counts_exactly: bool,
    /// A digest of the files that it was read from.
    #[serde(skip)]
    pub digest: String,
}

impl Config {
    /// `select_file` takes the place of the one that `tau.toml` names.
    pub fn read(root: &Path, select_file: Option<&Path>) -> Result<Self> {
        let path = root.join(FILE);
        let mut config = Self::default();
        if path.exists() {
            let bytes =
                std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            config = Self::parse(&tau_model::input::text(&bytes))
                .with_context(|| path.display().to_string())?;
        }
        let named = config.select_file.as_ref().map(|file| root.join(file));
        if let Some(file) = select_file.or(named.as_deref()) {
            config.selection = Selection::read(file)?;
        }
        let files = [Some(path.as_path()), select_file.or(named.as_deref())];
        config.digest = digest(files.map(|file| std::fs::read(file?).ok()));
        Ok(config)
    }

    fn parse(text: &str) -> Result<Self> {
        let config: Self = toml::from_str(text)?;
        for name in config.groups.keys() {
            let is_one_name = tau_model::groups::split(name).eq([name.as_str()]);
            ensure!(is_one_name, "the group {name:?} cannot be empty or hold `+`, `,` or `|`");
        }
        Ok(config)
    }

    pub fn excludes(&self, path: &str, file: &str) -> bool {
        any(&self.exclude, path, file)
            || !(self.include.0.is_empty() || any(&self.include, path, file))
            || !(self.selection.allows_routine(&[path]) && self.selection.allows_file(file))
    }

    /// Whether a function is to be timed however small or frequent it is.
    pub fn insists_on(&self, path: &str, file: &str) -> bool {
        any(&self.always, path, file)
    }

    pub fn times_loops_of(&self, path: &str, file: &str) -> bool {
        let base = file.rsplit('/').next().unwrap_or(file);
        let asks = |command: &String| {
            let routine = argument(command, "routine").unwrap_or("#");
            let pattern = argument(command, "file").unwrap_or("*");
            selection::matches(routine, '#', path)
                && selection::matches(pattern, '*', if pattern.contains('/') { file } else { base })
        };
        any(&self.loops, path, file)
            || self.selection.commands.iter().filter(|c| is_loops(c)).any(asks)
    }

    pub fn groups_of(&self, path: &str, file: &str) -> impl Iterator<Item = &str> {
        let groups = self.groups.iter().filter(move |(_, patterns)| any(patterns, path, file));
        groups.map(|(name, _)| name.as_str())
    }

    /// Every pattern, so that one that matches nothing can be reported.
    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let lists = [&self.include, &self.exclude, &self.always, &self.loops];
        lists.into_iter().chain(self.groups.values()).flat_map(|list| &list.0)
    }

    /// The selection file's commands that have no meaning here.
    pub fn ignored_commands(&self) -> impl Iterator<Item = &String> {
        self.selection.commands.iter().filter(|command| !is_loops(command))
    }
}

fn any(patterns: &Patterns, path: &str, file: &str) -> bool {
    patterns.0.iter().any(|pattern| pattern.matches(path, file))
}

fn is_loops(command: &str) -> bool {
    command.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case("loops"))
}

/// The value of `key="value"` in a command.
fn argument<'a>(command: &'a str, key: &str) -> Option<&'a str> {
    let pieces: Vec<_> = command.split('"').collect();
    let is_key = |before: &str| before.trim_end_matches([' ', '\t', '=']).ends_with(key);
    pieces.chunks_exact(2).find(|pair| is_key(pair[0])).map(|pair| pair[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exclusion_wins_and_an_include_list_excludes_the_rest() {
        let config =
            Config::parse("\u{feff}include = ['solver']\r\nexclude = ['*_slow']\r\n").unwrap();
        assert!(!config.excludes("sim::solver::step", "src/solver.rs"));
        assert!(config.excludes("sim::solver::step_slow", "src/solver.rs"));
        assert!(config.excludes("sim::main", "src/main.rs"));
    }

    #[test]
    fn the_file_reads_alike_however_it_is_saved() {
        let text = "# caf\u{e9}\nexclude = '*_slow'\n";
        let folder = tau_testkit::scratch();
        for bytes in [
            text.replace('\n', "\r\n").into_bytes(),
            text.chars().map(|latin| latin as u8).collect(),
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ] {
            std::fs::write(folder.path().join(FILE), bytes).unwrap();
            let config = Config::read(folder.path(), None).unwrap();
            assert!(config.excludes("a_slow", "a.rs") && !config.excludes("a", "a.rs"));
        }
    }

    #[test]
    fn a_selection_file_asks_for_loops() {
        let text = "BEGIN_INSTRUMENT_SECTION\nloops file = \"cg*.rs\" routine=\"#iterate#\"\nio routine=\"#\"\nEND_INSTRUMENT_SECTION";
        let config = Config { selection: Selection::parse(text).unwrap(), ..Config::default() };
        assert!(config.times_loops_of("sim::iterate_once", "src/cg.rs"));
        assert!(!config.times_loops_of("sim::iterate_once", "src/main.rs"));
        assert!(!config.times_loops_of("sim::dot", "src/cg.rs"));
        assert_eq!(config.ignored_commands().collect::<Vec<_>>(), ["io routine=\"#\""]);
    }

    #[test]
    fn mistakes_are_named() {
        let error = |text| Config::parse(text).err().unwrap().to_string();
        assert!(error("\nexlude = []").contains("line 2"));
        assert!(error("[groups]\n'a+b' = []").contains("\"a+b\""));
    }
}

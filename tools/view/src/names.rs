//! Splits names for display, so that the page can cut them short without parsing them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::Serialize;
use tau_model::names::{self, Kind, tokens};

/// What stands for the folders of a path inside a name.
const FOLDERS: &str = "…/";

/// A name as its path, head and tail. The page cuts the path first and the tail last, since the
/// tail is what tells the name from similar ones.
#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ShortName(String, String, String);

/// The short forms of a part's names. A name that is all head is left out.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Names(Vec<(String, ShortName)>);

/// A name while it is being split.
struct Draft<'a> {
    full: &'a str,
    /// The name as it is shown.
    text: Cow<'a, str>,
    /// The offsets at which the head could start. The last is the current choice.
    starts: Vec<usize>,
    is_instantiation: bool,
}

impl Names {
    /// Splits each name so that it stays distinct from the others.
    pub fn of<'a>(all: impl IntoIterator<Item = &'a str>) -> Self {
        let all: BTreeSet<_> = all.into_iter().collect();
        let short: Vec<_> = all.iter().map(|name| without_long_paths(name)).collect();
        let uses = count(short.iter().map(String::as_str));
        let texts = all.iter().zip(&short).map(|(&full, short)| match uses[short.as_str()] {
            1 => Draft::new(full, short.as_str().into()),
            _ => Draft::new(full, full.into()),
        });
        let mut drafts: Vec<_> = texts.collect();
        while lengthen_ambiguous_heads(&mut drafts) {}

        // Instantiations and overloads of one function begin alike. Their tails start where they differ.
        let mut families = FxHashMap::<_, Vec<&Draft>>::default();
        for draft in &drafts {
            families
                .entry((names::path(draft.full), draft.is_instantiation))
                .or_default()
                .push(draft);
        }
        let split = families.values().flat_map(|family| {
            let shared = shared_start(family);
            family.iter().map(move |draft| (draft.full.to_owned(), draft.split(shared)))
        });
        let mut split: Vec<_> = split.filter(|(full, short)| short.1 != *full).collect();
        split.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Self(split)
    }
}

impl<'a> Draft<'a> {
    fn new(full: &'a str, text: Cow<'a, str>) -> Self {
        let separators =
            tokens(&text).filter(|t| t.kind == Kind::Separator && t.depth.total() == 0);
        let after = separators.map(|token| token.start + token.text.len());
        // A closure's name and a list of arguments mean nothing without the segment before them.
        let segments = after.filter(|&start| !text[start..].starts_with(['{', '<']));
        let starts = [0].into_iter().chain(segments).collect();
        Self { full, is_instantiation: names::without_arguments(full) != full, starts, text }
    }

    fn start(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// The head and the tail together.
    fn own(&self) -> &str {
        &self.text[self.start()..]
    }

    /// `shared` is the length of the text that all its family's heads begin with.
    fn split(&self, shared: Option<usize>) -> ShortName {
        let own = self.own();
        let (head, tail) = own.split_at(shared.or_else(|| place_in(own)).unwrap_or(own.len()));
        ShortName(self.text[..self.start()].to_owned(), head.to_owned(), tail.to_owned())
    }
}

fn count<K: std::hash::Hash + Eq>(keys: impl Iterator<Item = K>) -> FxHashMap<K, usize> {
    let mut counts = FxHashMap::default();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

/// Moves one more segment into each head that another name has too, so that `Mesh::new` and
/// `Grid::new` do not both become `new`. Returns whether anything changed.
fn lengthen_ambiguous_heads(drafts: &mut [Draft]) -> bool {
    let uses = count(drafts.iter().map(|draft| (draft.own(), draft.is_instantiation)));
    let lengthens = |d: &Draft| d.starts.len() > 1 && uses[&(d.own(), d.is_instantiation)] > 1;
    let chosen: Vec<_> = (0..drafts.len()).filter(|&index| lengthens(&drafts[index])).collect();
    for &index in &chosen {
        drafts[index].starts.pop();
    }
    !chosen.is_empty()
}

/// The length of the whole tokens that all of a family begin with, if it has several members.
fn shared_start(family: &[&Draft]) -> Option<usize> {
    let (first, others) = family.split_first()?;
    let shared = |other: &&Draft| {
        let pairs = tokens(first.own()).zip(tokens(other.own()));
        pairs.take_while(|(a, b)| a.text == b.text).map(|(a, _)| a.text.len()).sum()
    };
    others.iter().map(shared).min().filter(|&length| length > 0)
}

/// Where a file's name or a final number begins, as in OpenMP's regions and in sampled lines.
fn place_in(name: &str) -> Option<usize> {
    let file = name.rfind(FOLDERS).map(|at| at + FOLDERS.len());
    let number = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    file.or((0 < number && number < name.len()).then_some(number))
}

/// Drops the modules of whatever is in brackets, and the folders of files.
fn without_long_paths(name: &str) -> String {
    let without_folders = |word: &str| match (word.find('/'), word.rfind('/')) {
        (Some(first), Some(last)) if first < last => {
            format!("{}{FOLDERS}{}", &word[..first], &word[last + 1..])
        }
        _ => word.to_owned(),
    };
    tau_text::without_argument_paths(name).split_inclusive(' ').map(without_folders).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks each name against its path, head and tail, which are separated by bars.
    fn check(cases: &[(&str, &str)]) {
        let Names(split) = Names::of(cases.iter().map(|case| case.0));
        for &(name, expected) in cases {
            let found = split.iter().find(|(full, _)| full == name);
            let shown =
                found.map(|(_, ShortName(path, head, tail))| format!("{path}|{head}|{tail}"));
            assert_eq!(shown.unwrap_or(format!("|{name}|")), expected);
        }
    }

    #[test]
    fn instantiations_keep_the_types_in_which_they_differ() {
        check(&[
            ("a::Field::fill", "a::Field::|fill|"),
            ("a::Field<f32, 2>::fill", "a::|Field<|f32, 2>::fill"),
            ("a::Field<f64, 3>::fill", "a::|Field<|f64, 3>::fill"),
            ("a::sort<std::Vec<b::Cell<u8>>>", "a::|sort<Vec<Cell<|u8>>>"),
            ("a::sort<std::Vec<b::Cell<u16>>>", "a::|sort<Vec<Cell<|u16>>>"),
            ("parse<json::Value>", "|parse<|json::Value>"),
            ("parse<toml::Value>", "|parse<|toml::Value>"),
        ]);
    }

    #[test]
    fn a_head_has_as_many_segments_as_make_it_distinct() {
        check(&[
            ("a::Mesh::new", "a::|Mesh::new|"),
            ("a::Grid::new", "a::|Grid::new|"),
            ("a::io::read::{{closure}}", "a::io::|read::{{closure}}|"),
            ("<a::Mesh as core::ops::Drop>::drop", "<Mesh as Drop>::|drop|"),
            ("MPI_Send()", "|MPI_Send()|"),
        ]);
    }

    #[test]
    fn files_and_lines_are_cut_last() {
        check(&[
            (
                "for (loop body) [OpenMP location: file:/home/a/sim.c <26, 37>]",
                "|for (loop body) [OpenMP location: file:…/|sim.c <26, 37>]",
            ),
            ("a::step:120", "a::|step:|120"),
        ]);
    }
}

//! What TAU packs into a timer's name and groups.

use std::collections::HashMap;
use std::ops::Range;

use super::unescape;
use crate::text::write::{SAMPLE_GROUP, SAMPLE_PREFIX};
use crate::{Count, Paradigm, Region, Role, groups, names};

/// Remembers what was made of each name.
///
/// The files of a run mostly list the same names in the same order. So the name that came next in
/// the previous file is tried first, which replaces nearly all hashing by one comparison.
#[derive(Debug)]
pub struct NameCache<T> {
    entries: Vec<Entry<T>>,
    /// All the names in one buffer, in the order in which they will be compared.
    names: Vec<u8>,
    by_name: HashMap<Box<[u8]>, usize>,
    last: usize,
}

#[derive(Debug)]
struct Entry<T> {
    name: Range<usize>,
    successor: usize,
    value: T,
}

impl<T> Default for NameCache<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), names: Vec::new(), by_name: HashMap::new(), last: 0 }
    }
}

impl<T> NameCache<T> {
    /// What `make` gave when `name` was first seen.
    #[inline]
    pub fn get(&mut self, name: &[u8], make: impl FnOnce() -> T) -> &T {
        self.last = match self.entries.get(self.last).map(|last| last.successor) {
            Some(guess) if self.names[self.entries[guess].name.clone()] == *name => guess,
            _ => self.look_up(name, make),
        };
        &self.entries[self.last].value
    }

    #[cold]
    fn look_up(&mut self, name: &[u8], make: impl FnOnce() -> T) -> usize {
        let found = self.by_name.get(name).copied().unwrap_or_else(|| {
            let start = self.names.len();
            self.names.extend_from_slice(name);
            self.by_name.insert(name.into(), self.entries.len());
            self.entries.push(Entry { name: start..self.names.len(), successor: 0, value: make() });
            self.entries.len() - 1
        });
        self.entries[self.last].successor = found;
        found
    }
}

/// The region that TAU calls `name`, such as `solve() [{cg.cpp} {4,1}-{9,1}]`, in `groups`, such
/// as `TAU_FIELD | Solver`.
pub fn region_of(name: &str, groups: &str) -> Region {
    let name = name.trim();
    let unmarked = name.strip_suffix("[THROTTLED]");
    let (name, file, line) = split_place(unmarked.unwrap_or(name));
    let mut region = Region { file, line, throttled: unmarked.is_some(), ..Region::named(name) };
    region.function = names::without_arguments(&region.name).into_owned();
    for group in split_groups(groups) {
        match group {
            "TAU_PHASE" => region.phase = true,
            "TAU_CALLPATH" | "TAU_DISABLE" => {}
            _ if group.starts_with("TAU_") => region.groups.push(groups::canonical(group).into()),
            _ => region.groups.push(group.into()),
        }
    }
    region.with_inferred_meaning()
}

/// Like [`region_of`], for a file that we wrote.
pub fn own_region_of(name: &str, groups: &str) -> Region {
    let sampled = name.trim().strip_prefix(SAMPLE_PREFIX);
    let mut region = region_of(sampled.unwrap_or(name), groups);
    if sampled.is_some() {
        region.count = Count::Unknown;
    }
    region.groups.retain(|group| {
        match group.as_str() {
            "TAU_WORK" => (region.paradigm, region.role) = (Paradigm::User, Role::Work),
            "TAU_IDLE" => region.role = Role::Idle,
            "TAU_WAIT" => region.role = Role::Wait,
            _ => return group != SAMPLE_GROUP,
        }
        false
    });
    let texts = [&mut region.name, &mut region.function, &mut region.file];
    for text in texts.into_iter().chain(&mut region.groups) {
        *text = unescape(text);
    }
    region
}

fn split_groups(groups: &str) -> impl Iterator<Item = &str> {
    groups.split('|').map(str::trim).filter(|group| !group.is_empty())
}

/// Why the time of one of TAU's rows is in other rows too. In our own files no row repeats time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeat {
    /// It holds samples, or ParaProf has worked it out from other rows.
    Derived,
    /// It holds the calls of a timer from one call site, or with one argument.
    Split,
}

impl Repeat {
    /// What a row with this name and these groups repeats, if anything.
    pub(super) fn of(name: &str, groups: &str) -> Option<Self> {
        let is_in = |known: &[&str]| {
            split_groups(groups).any(|group| known.iter().any(|it| group.starts_with(it)))
        };
        let derived = ["TAU_SAMPLE", "TAU_UNWIND", "TAU_DERIVED", "TAU_CALLPATH_DERIVED"];
        // Old releases give the rows of samples no group of their own.
        if is_in(&derived) || ["[SAMPLE] ", "[INTERMEDIATE] "].iter().any(|it| name.contains(it)) {
            return Some(Self::Derived);
        }
        is_in(&["TAU_CALLSITE", "TAU_PARAM"]).then_some(Self::Split)
    }
}

/// A name without its source place, and the place's file and first line.
fn split_place(name: &str) -> (String, String, u32) {
    let parts =
        name.split_once("[{").and_then(|(before, rest)| Some((before, rest.split_once("}]")?)));
    let Some((before, (place, after))) = parts else {
        return (name.trim().to_owned(), String::new(), 0);
    };
    let (file, position) = place.split_once("} {").unwrap_or((place, ""));
    let line = position.split(|c: char| !c.is_ascii_digit()).next().and_then(|n| n.parse().ok());
    let name = format!("{} {}", before.trim(), after.trim());
    (name.trim().to_owned(), file.to_owned(), line.unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_taken_apart() {
        let region =
            region_of("F<G<int>, 2>::f() C [{a b.c} {12,1}-{20,1}]  ", "TAU_IO | MPI|TAU_PHASE");
        assert_eq!((&*region.name, &*region.function), ("F<G<int>, 2>::f() C", "F::f() C"));
        assert_eq!((&*region.file, region.line, region.phase), ("a b.c", 12, true));
        assert_eq!(region.groups, ["IO", "MPI"]);

        let region = region_of("tiny [{t.c}] [THROTTLED]", "TAU_DISABLE");
        assert_eq!((&*region.name, &*region.file, region.throttled), ("tiny", "t.c", true));
    }
}

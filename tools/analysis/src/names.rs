//! The patterns that users pick functions by, and suggestions for names that they mistype.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use tau_model::names::path;
use tau_model::{Region, Run};

/// A name as a user types it: letter case does not matter, and `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(String);

impl Pattern {
    /// Whether it is the whole of `text`.
    fn is(&self, text: &str) -> bool {
        tau_model::selection::matches(&self.0.to_lowercase(), '*', &text.trim().to_lowercase())
    }

    /// Whether it occurs anywhere in `text`.
    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        Self(format!("*{}*", self.0)).is(text)
    }

    /// Whether it is all of `name`, or the end of its path: `Halo::pack` names `mesh::Halo<T>::pack`.
    pub(crate) fn names(&self, name: &str) -> bool {
        let ending = Self(format!("*::{}", self.0));
        [name, &path(name)].iter().any(|text| self.is(text) || ending.is(text))
    }

    /// Whether it names this instantiation or its function.
    pub fn names_region(&self, region: &Region) -> bool {
        self.names(&region.name) || self.names(&region.function)
    }

    /// Suggests similar names from the run's functions, unless the pattern already matches one.
    pub fn hint_in(&self, run: &Run) -> String {
        match run.regions.iter().any(|region| self.names_region(region)) {
            true => String::new(),
            false => did_you_mean(self, run.regions.iter().map(|region| region.function.as_str())),
        }
    }
}

/// ` (did you mean NAME?)` if `typed` looks like a misspelling of some of `names`, or of the ends
/// of their paths. Otherwise an empty string.
pub fn did_you_mean<'a>(
    typed: impl fmt::Display,
    names: impl IntoIterator<Item = &'a str>,
) -> String {
    const SHOWN: usize = 3;
    let typed = typed.to_string().trim_matches('*').to_lowercase();
    let (segments, allowed) = (typed.split("::").count(), (typed.chars().count() / 3).min(3));
    let edits = |text: &str| {
        let is_similar_length = text.len().abs_diff(typed.len()) <= 2 * allowed;
        let edits = is_similar_length.then(|| strsim::osa_distance(&typed, &text.to_lowercase()));
        edits.filter(|&edits| edits <= allowed)
    };
    let scored = names.into_iter().map(str::trim).filter_map(|name| {
        let path = path(name);
        let start = path.rmatch_indices("::").nth(segments - 1).map_or(0, |(at, _)| at + 2);
        Some(([name, &path[start..]].into_iter().filter_map(edits).min()?, name))
    });
    let near: BTreeSet<_> = scored.collect();
    let Some(&(fewest, _)) = near.first() else { return String::new() };
    let nearest = near.iter().take(SHOWN).filter(|(edits, _)| *edits == fewest);
    let nearest: Vec<_> = nearest.map(|(_, name)| tau_text::safe(name)).collect();
    format!(" (did you mean {}?)", nearest.join(" or "))
}

impl From<&str> for Pattern {
    fn from(text: &str) -> Self {
        Self(text.trim().to_owned())
    }
}

impl FromStr for Pattern {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.into())
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misspellings_lead_to_the_nearest_names() {
        let names = ["mesh::Halo<T>::pack", "io::pack", "io::packs", "MPI_Send()  ", "IO Phase"];
        for (typed, meant) in [
            ("pakc", "io::pack or mesh::Halo<T>::pack"),
            ("Hallo::pack", "mesh::Halo<T>::pack"),
            ("*mpi_sned*", "MPI_Send()"),
            ("io phaze", "IO Phase"),
        ] {
            assert_eq!(did_you_mean(typed, names), format!(" (did you mean {meant}?)"));
        }
        assert_eq!(["solve", "p", "", "*"].map(|typed| did_you_mean(typed, names)).concat(), "");
    }

    #[test]
    fn patterns_name_whole_segments() {
        let names = |pattern: &str, name| Pattern::from(pattern).names(name);
        assert!(names("halo::pack", "mesh::Halo<f32>::pack"));
        assert!(names("timestep", "void timestep(const t_param, int *) C"));
        assert!(names("MPI_*", "MPI_Send()  "));
        assert!(names("a*b*a", "a-b-a") && !names("ab*ba", "aba"));
        assert!(!names("pack", "mesh::unpack") && !names("Iteration 1", "Iteration 10"));
        assert!(Pattern::from("pack").occurs_in("mesh::unpack_all"));
    }
}

//! Patterns that pick functions, by their path or by their file.

use serde::Deserialize;
use tau_model::selection::matches;

/// A path such as `Stencil::apply` or `solver::*_step`, or a file such as `src/io/*.rs`.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub(crate) struct Pattern(pub String);

impl Pattern {
    /// A pattern may stand for any run of whole names in the path, or of folders in the file's.
    pub fn matches(&self, path: &str, file: &str) -> bool {
        let is_file = self.0.contains('/') || self.0.ends_with(".rs");
        let (between, text) = if is_file { ("/", file) } else { ("::", path) };
        let pattern = self.0.trim_start_matches("./").trim_matches('/');
        matches(
            &format!("*{between}{pattern}{between}*"),
            '*',
            &format!("{between}{text}{between}"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_whole_names() {
        let matches =
            |p: &str| Pattern(p.into()).matches("sim::io::Case::read_all", "sim/src/io/case.rs");
        for pattern in
            ["sim", "io", "Case::read_all", "read_*", "*", "case.rs", "./sim/src/", "io/*.rs"]
        {
            assert!(matches(pattern), "{pattern}");
        }
        for pattern in ["read", "si", "sim::Case", "ase.rs", "src/solver/", ""] {
            assert!(!matches(pattern), "{pattern}");
        }
    }
}

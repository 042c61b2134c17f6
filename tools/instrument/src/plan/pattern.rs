//! Patterns that pick functions, by their path or by their file.

use serde::Deserialize;
use tau_model::selection::matches;

/// A path such as `Stencil::apply` or `solver::*_step`, or a file such as `src/io/*.rs`.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern(String);

/// Also accepts a function's name as reports print it, and a path with Windows backslashes.
impl From<String> for Pattern {
    fn from(text: String) -> Self {
        let text = text.trim().trim_end_matches("()").replace('\\', "/");
        Self(tau_model::names::without_traits(&text).trim_start_matches("crate::").to_owned())
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl Pattern {
    /// Whether the pattern matches consecutive whole segments of the function's path. A pattern for
    /// files is matched against `file` in the same way.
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
        let matches = |p: &str| {
            Pattern::from(p.to_owned()).matches("sim::io::Case::read_all", "sim/src/io/case.rs")
        };
        for pattern in
            ["sim", "io", "Case::read_all", "read_*", "*", "case.rs", "./sim/src/", "io/*.rs"]
        {
            assert!(matches(pattern), "{pattern}");
        }
        for printed in [
            " crate::io::Case::read_all() ",
            "sim::io::Case<f64, fn() -> u8>::read_all<T>",
            "<&mut sim::io::Case<Vec<u8>> as std::io::Read>::read_all",
            "sim::io::<impl Read for other::Case<u8>>::read_all",
            "src\\io\\case.rs",
        ] {
            assert!(matches(printed), "{printed}");
        }
        for pattern in ["read", "si", "sim::Case", "ase.rs", "src/solver/", ""] {
            assert!(!matches(pattern), "{pattern}");
        }
    }
}

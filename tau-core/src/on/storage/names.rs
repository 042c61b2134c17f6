//! Makes a timer's name from the type name of a closure at its site, without allocating.

use std::fmt::{self, Display, Write};

use tau_model::names::{Bracket, Kind, Token, tokens};

/// Paths that readers know by their last part.
const PRELUDE: [&str; 5] =
    ["alloc::vec::", "alloc::string::", "alloc::boxed::", "core::option::", "core::result::"];

/// The name of one instantiation: `field::Field<f64, 3>::fill`, or `save<f64, 3>` where `given` is
/// `save`. A given name that begins with a space is added to the function's own.
pub struct Name<'a> {
    pub given: &'a str,
    pub closure: &'a str,
}

/// The name that all instantiations share: `field::Field::fill`, or `save`.
pub struct Function<'a> {
    pub given: &'a str,
    pub closure: &'a str,
}

fn is_suffix(given: &str) -> bool {
    given.is_empty() || given.starts_with(' ')
}

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_suffix(self.given) {
            path_tokens(self.closure).try_for_each(|token| f.write_str(token.text))?;
            return f.write_str(self.given);
        }
        f.write_str(self.given)?;
        let mut separator = "<";
        for token in path_tokens(self.closure) {
            if token.depth.of(Bracket::Arguments) > 0 {
                f.write_str(token.text)?;
            } else if token.kind == Kind::Open(Bracket::Arguments) {
                f.write_str(std::mem::replace(&mut separator, ", "))?;
            }
        }
        if separator == "<" { Ok(()) } else { f.write_char('>') }
    }
}

impl Display for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_suffix(self.given) {
            let mut path = path_tokens(self.closure).filter(|token| !token.is_in_arguments());
            path.try_for_each(|token| f.write_str(token.text))?;
        }
        f.write_str(self.given)
    }
}

/// The tokens of the enclosing function's path, without erased lifetimes or prelude paths.
fn path_tokens(closure: &str) -> impl Iterator<Item = Token<'_>> {
    let path = closure.trim_end_matches("::{{closure}}");
    let mut skipped_until = 0;
    tokens(path).filter(move |token| {
        if token.start >= skipped_until {
            let (before, rest) = path.split_at(token.start);
            let prelude = PRELUDE.iter().filter(|_| !before.ends_with(':'));
            let shorter = ["'_, "].iter().chain(prelude).find_map(|it| rest.strip_prefix(it));
            skipped_until = path.len() - shorter.unwrap_or(without_lifetime_list(rest)).len();
        }
        token.start >= skipped_until
    })
}

/// Drops a leading list of only lifetimes, such as `<'_, '_>`.
fn without_lifetime_list(text: &str) -> &str {
    let inside = text.strip_prefix('<').map(|inside| inside.trim_start_matches("'_, "));
    inside.and_then(|inside| inside.strip_prefix("'_>")).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_readable_and_instantiations_share_a_function() {
        for (given, path, name, function) in [
            ("", "field::Field<f64, 3>::fill", "field::Field<f64, 3>::fill", "field::Field::fill"),
            ("save", "a::Field<f64, 3>::write<u8>", "save<f64, 3, u8>", "save"),
            ("setup", "a::main", "setup", "setup"),
            (" [loop 3]", "a::dot<f32>", "a::dot<f32> [loop 3]", "a::dot [loop 3]"),
            ("", "<a::F<f32> as a::Add<a::F<f32>>>::add", "", "<a::F as a::Add>::add"),
            ("", "a::<impl b::T<u8> for a::X>::f", "", "a::<impl b::T for a::X>::f"),
            ("", "a::call<extern \"C\" fn([u8; 4]) -> u8>::f", "", "a::call::f"),
            ("", "a::sum<alloc::vec::Vec<alloc::string::String>>", "a::sum<Vec<String>>", "a::sum"),
            ("", "a::f<my_alloc::vec::Vec>", "", "a::f"),
            ("", "a::P<'_, '_>::f<a::Q<'_, u8>, a::R<'_>>", "a::P::f<a::Q<u8>, a::R>", "a::P::f"),
            ("", "a::map<a::main::{{closure}}>", "", "a::map"),
        ] {
            let closure = &format!("{path}::{{{{closure}}}}::{{{{closure}}}}");
            let name = if name.is_empty() { path } else { name };
            assert_eq!(Name { given, closure }.to_string(), name);
            assert_eq!(Function { given, closure }.to_string(), function);
        }
    }
}

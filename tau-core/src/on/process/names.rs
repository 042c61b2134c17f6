//! Makes a timer's name from the type name of a closure at its site, without allocating.

use std::fmt::{self, Display, Write};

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

/// Where a character of a path is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Path,
    /// It opens or closes an outermost list of generic arguments.
    Opening,
    Closing,
    Arguments,
}

fn is_suffix(given: &str) -> bool {
    given.is_empty() || given.starts_with(' ')
}

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_suffix(self.given) {
            characters(self.closure).try_for_each(|(c, _)| f.write_char(c))?;
            return f.write_str(self.given);
        }
        f.write_str(self.given)?;
        let mut separator = "<";
        for (c, place) in characters(self.closure) {
            match place {
                Place::Opening => f.write_str(std::mem::replace(&mut separator, ", "))?,
                Place::Arguments => f.write_char(c)?,
                Place::Path | Place::Closing => {}
            }
        }
        if separator == "<" { Ok(()) } else { f.write_char('>') }
    }
}

impl Display for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_suffix(self.given) {
            let mut path = characters(self.closure).filter(|&(_, place)| place == Place::Path);
            path.try_for_each(|(c, _)| f.write_char(c))?;
        }
        f.write_str(self.given)
    }
}

/// The characters of the enclosing function's path, without erased lifetimes or prelude paths.
fn characters(closure: &str) -> impl Iterator<Item = (char, Place)> {
    let mut rest = closure.trim_end_matches("::{{closure}}");
    let (mut previous, mut depth) = (' ', 0);
    std::iter::from_fn(move || {
        let after_name = previous.is_alphanumeric() || previous == '_';
        let prelude = PRELUDE.iter().filter(|_| !after_name && previous != ':');
        let noise = ["'_, "].iter().chain(prelude);
        while let Some(shorter) = noise.clone().find_map(|noise| rest.strip_prefix(noise)) {
            rest = shorter;
        }
        rest = without_lifetime_list(rest);
        let c = rest.chars().next()?;
        rest = &rest[c.len_utf8()..];
        // A `<` that follows no name begins a qualified path, such as `<Field as Add>::add`.
        let place = match c {
            '<' if depth == 0 && after_name => Place::Opening,
            '>' if depth == 1 && previous != '-' => Place::Closing,
            _ if depth > 0 => Place::Arguments,
            _ => Place::Path,
        };
        match c {
            '<' if place != Place::Path => depth += 1,
            '>' if place != Place::Path && previous != '-' => depth -= 1,
            _ => {}
        }
        previous = c;
        Some((c, place))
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

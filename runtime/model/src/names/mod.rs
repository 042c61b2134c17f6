//! Takes the names of Rust, C and C++ functions apart.
//!
//! [`tokens`] is the only code that matches the brackets in a name. The runtime and all tools build
//! on it, so that they agree on which instantiations belong to one function.

mod fortran;
#[cfg(test)]
mod tests;
mod tokens;

use std::borrow::Cow;

pub use fortran::of_fortran;
pub use tokens::{Bracket, Depth, Kind, Token, Tokens, tokens};

/// Whether a terminal would act on `c`: it is a control character, or it reorders or breaks the
/// text around it.
pub fn disturbs_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The name that all instantiations share: `Field<f64, 3>::fill` gives `Field::fill`.
pub fn without_arguments(name: &str) -> Cow<'_, str> {
    if !name.contains('<') {
        return name.into();
    }
    tokens(name).filter(|token| !token.is_in_arguments()).map(|token| token.text).collect()
}

/// Only the lists of generic arguments: `Field<f64, 3>::fill<u8>` gives `<f64, 3><u8>`.
pub fn arguments(name: &str) -> String {
    tokens(name).filter(Token::is_in_arguments).map(|token| token.text).collect()
}

/// A name without generic arguments and without traits. Both `<&a::Grid<f64> as Step>::step` and
/// `a::<impl Step for b::Grid<f64>>::step` give `a::Grid::step`.
pub fn without_traits(name: &str) -> Cow<'_, str> {
    let name = without_arguments(name);
    if !name.contains('<') {
        return name;
    }
    // `start` is where the type in the open qualifier begins in `plain`.
    let (mut plain, mut start) = (String::new(), 0);
    for token in tokens(&name) {
        match token.kind {
            Kind::Open(Bracket::Qualifier) if token.depth.of(Bracket::Qualifier) == 0 => {
                start = plain.len();
            }
            Kind::Close(Bracket::Qualifier) if token.depth.of(Bracket::Qualifier) == 0 => {
                let inside = plain.split_off(start);
                let own_type = implementing_type(&inside);
                if plain.is_empty() {
                    plain += own_type;
                } else if plain.ends_with("::") {
                    plain += own_type.rsplit("::").next().unwrap_or_default();
                }
            }
            Kind::Open(Bracket::Qualifier) | Kind::Close(Bracket::Qualifier) => {}
            _ => plain += token.text,
        }
    }
    plain.into()
}

/// `Grid` in `&mut Grid as Step`, `impl Step for Grid` and `impl Grid`.
fn implementing_type(qualifier: &str) -> &str {
    let own_type = match qualifier.strip_prefix("impl ") {
        Some(rest) => rest.split_once(" for ").map_or(rest, |(_, own_type)| own_type),
        None => qualifier.split_once(" as ").map_or(qualifier, |(own_type, _)| own_type),
    };
    let prefixes = ["&", "mut ", "*const ", "*mut ", "dyn "];
    prefixes.iter().fold(own_type, |rest, prefix| rest.trim_start_matches(prefix))
}

/// The function's path alone: `void ns::Field<T>::fill(int) const` gives `ns::Field::fill`.
pub fn path(name: &str) -> Cow<'_, str> {
    match without_traits(name) {
        Cow::Borrowed(plain) => without_signature(plain).into(),
        Cow::Owned(plain) => without_signature(&plain).to_owned().into(),
    }
}

/// Drops the return type and the parameters. Round brackets after a space or at the start of a
/// segment, as in `loop (body)` and `(anonymous namespace)::f`, hold no parameters.
fn without_signature(name: &str) -> &str {
    if name.contains('(') {
        let (mut start, mut in_operator) = (0, false);
        for token in tokens(name).filter(|token| token.depth.total() == 0) {
            let before = &name[start..token.start];
            match token.text {
                "(" if !before.is_empty() && !before.ends_with([' ', ':']) => return before,
                "operator" => in_operator = true,
                " " | "*" | "&" if !in_operator => start = token.start + 1,
                _ => {}
            }
        }
    }
    name.trim()
}

/// The segments of a [`path`], up to the function's own name. A closure counts as its function.
pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split("::").take_while(|segment| !segment.starts_with('{'))
}

/// The segments before the function's own name.
fn owners(path: &str) -> Vec<&str> {
    let mut owners: Vec<_> = segments(path).collect();
    owners.pop();
    owners
}

fn is_type(segment: &str) -> bool {
    segment.starts_with(char::is_uppercase)
}

/// The type of a method, or the module of any other function.
pub fn type_of(name: &str) -> String {
    let path = path(name);
    let owners = owners(&path);
    let end = owners.iter().rposition(|s| is_type(s)).map_or(owners.len(), |last| last + 1);
    owners[..end].join("::")
}

/// The module or namespace. A segment that begins with a capital letter is taken for a type, unless
/// it is the first of several, as `CLHEP` is in `CLHEP::Vector::norm`.
pub fn module_of(name: &str) -> String {
    let path = path(name);
    let owners = owners(&path);
    let first_type = owners.iter().position(|s| is_type(s)).unwrap_or(owners.len());
    owners[..first_type.max(usize::from(owners.len() > 1))].join("::")
}

/// The crate or outermost namespace.
pub fn crate_of(name: &str) -> String {
    module_of(name).split("::").next().unwrap_or_default().to_owned()
}

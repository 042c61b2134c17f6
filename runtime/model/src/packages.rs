//! Values of `cargo tau --also`, which name packages as `name` or `name@version`.

/// The name in a value.
pub fn name_in(wanted: &str) -> &str {
    wanted.split('@').next().unwrap_or_default()
}

/// Whether a value means this package. As in Cargo, `name@1` and `name@1.2` both mean version 1.2.3.
pub fn is_wanted(wanted: &str, name: &str, version: &str) -> bool {
    let fits = |(_, start): (&str, &str)| {
        version
            .strip_prefix(start)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '+']))
    };
    same_name(name_in(wanted), name) && wanted.split_once('@').is_none_or(fits)
}

/// Whether two names mean one package. People write `-` and `_` for each other.
pub fn same_name(a: &str, b: &str) -> bool {
    a.replace('-', "_") == b.replace('-', "_")
}

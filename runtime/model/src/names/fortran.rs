//! The source names of Fortran's procedures.

use std::borrow::Cow;

/// The source name of a symbol, if that is a Fortran procedure's: `grid::refine` for one in a module. Any other
/// gets a trailing `_`, which is known to be no part of its name only if its source `file` is Fortran.
pub fn of_fortran<'a>(symbol: &'a str, file: &str) -> Cow<'a, str> {
    const EXTENSIONS: [&str; 8] = ["f", "for", "ftn", "f77", "f90", "f95", "f03", "f08"];
    let is_name = |name: &str| !name.is_empty() && !name.contains(char::is_uppercase);
    // These are the forms of gfortran, Flang and Intel's compilers.
    let in_module = (symbol.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_")))
        .or_else(|| symbol.strip_prefix("_QM")?.split_once('P'))
        .or_else(|| symbol.strip_suffix('_')?.split_once("_mp_"));
    let extension = file.rsplit_once('.').map_or("", |it| it.1);
    match in_module {
        Some((module, name)) if is_name(module) && !name.is_empty() => {
            format!("{module}::{name}").into()
        }
        _ if EXTENSIONS.iter().any(|it| it.eq_ignore_ascii_case(extension)) => {
            symbol.strip_suffix('_').filter(|name| is_name(name)).unwrap_or(symbol).into()
        }
        _ => symbol.into(),
    }
}

#[test]
fn procedures_have_their_source_names() {
    for (symbol, file, name) in [
        ("__grid_MOD_refine", "", "grid::refine"),
        ("_QMgridPrefine", "", "grid::refine"),
        ("grid_mp_refine_", "", "grid::refine"),
        ("solve_", "src/a.F90", "solve"),
        ("solve_", "a.c", "solve_"),
        ("MAIN__", "a.f90", "MAIN__"),
        ("__A_MOD_b", "", "__A_MOD_b"),
    ] {
        assert_eq!(of_fortran(symbol, file), name);
    }
}

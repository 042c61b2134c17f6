//! Decides which functions are the program's own, and names them.

use std::collections::BTreeSet;

/// The beginnings of the symbols of thunks, of initialisers of statics, and of the C++ library's templates.
const NOT_THE_PROGRAMS: &str = "_ZTh _ZTv _ZTc _ZTH _ZTW _GLOBAL__ _Z41__static_initialization __tls_init __tcf_ \
    __cxx_global __clang_ __x86_ __llvm_ _sub_ _ZSt _ZNSt _ZNKSt _ZNSa _ZN9__gnu_cxx _ZNK9__gnu_cxx";
/// What follows a dot in the symbol of a part of a function: a parallel region, or a coroutine's continuation.
const PARTS: [&str; 8] =
    ["_omp_", "omp_", "_loopfn", "part", "actor", "resume", "destroy", "cleanup"];
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/include/", "/usr/lib/"];

/// The symbol of the function in the source, of which this may be a specialised copy such as `f.isra.0`.
fn original(symbol: &str) -> Option<&str> {
    let mut pieces = symbol.split('.');
    let first = pieces.next().filter(|first| !first.is_empty())?;
    let is_part = pieces.any(|piece| PARTS.iter().any(|part| piece.starts_with(part)));
    // The deleting destructor calls the one that is in the source.
    let is_deleting = first.starts_with("_Z") && first.ends_with("D0Ev");
    let is_foreign = NOT_THE_PROGRAMS.split_whitespace().any(|start| first.starts_with(start));
    (!is_part && !is_deleting && !is_foreign).then_some(first)
}

/// A function's name in reports, unless it is the compiler's or the system's.
pub fn name_of(symbol: &str, file: &str) -> Option<String> {
    let is_system =
        SYSTEM_FOLDERS.iter().any(|it| file.starts_with(it)) || file.contains("/include/c++/");
    original(symbol).filter(|_| !is_system).map(|symbol| tau_samples::source_name(symbol, file))
}

/// What stands for a function in the symbol that says that it was inlined. It is the same for all of a
/// constructor's symbols.
pub fn key_of(symbol: &str) -> Option<u64> {
    name_of(symbol, "").map(tau_system::Fnv::of)
}

/// The [keys](key_of) of the functions that were inlined somewhere in one source.
#[derive(Debug, Default, PartialEq)]
pub struct Inlined(pub BTreeSet<u64>);

impl Inlined {
    /// Reads GCC's `-fdump-ipa-clones`, or Clang's record of optimisations.
    pub fn parse(text: &str) -> Self {
        let (mut symbols, mut has_passed) = (BTreeSet::new(), false);
        for line in text.lines() {
            if let Some(kind) = line.strip_prefix("--- ") {
                has_passed = kind == "!Passed";
            }
            let of_gcc =
                line.strip_prefix("Callgraph clone;").filter(|it| it.ends_with(";inlining to"));
            symbols.extend(of_gcc.and_then(|fields| fields.split(';').next()));
            let of_clang = line.strip_prefix("  - Callee:").filter(|_| has_passed);
            symbols.extend(of_clang.map(|name| name.trim().trim_matches(['\'', '"'])));
        }
        Self(symbols.into_iter().filter_map(key_of).collect())
    }
}

#[test]
fn copies_have_the_name_of_their_function_and_parts_have_none() {
    for (symbol, file, name) in [
        ("_ZL5solvei.constprop.0.isra.0", "/a.cc", Some("solve(int)")),
        ("__grid_MOD_step", "/a.f90", Some("grid::step")),
        ("main._omp_fn.0", "/a.c", None),
        (".omp_outlined.", "/a.c", None),
        ("_ZN4MeshD0Ev", "/a.cc", None),
        ("_ZThn8_N4Mesh4sizeEv", "/a.cc", None),
        ("atoi", "/usr/include/stdlib.h", None),
    ] {
        assert_eq!(name_of(symbol, file).as_deref(), name, "{symbol}");
    }
}

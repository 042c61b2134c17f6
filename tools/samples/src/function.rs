//! Decides whether a native frame is of a timer's function. Symbols and timers spell the same
//! function in different ways, so both are reduced to the parts that they agree on.

use std::path::Path;

use tau_model::samples::{Frame, FrameKind};
use tau_model::{Region, names};

use crate::source_files::{CrateFile, is_version, short_path};

/// The parts of a function's name.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// Its path, without generic arguments, traits and closures.
    pub path: String,
    /// The last segment of that path.
    pub name: String,
    /// The segment before that, which is a type or a module, or empty.
    owner: String,
    /// The last segment of the trait that it implements, or empty.
    of_trait: String,
    /// Whether its name spells out an `impl`, whose type may be named by another path elsewhere.
    is_in_impl: bool,
    /// How many closures deep inside the named function it is.
    pub closures: usize,
}

impl Signature {
    pub fn of(function: &str) -> Self {
        // A name ends in its crate's version if the program has several.
        let labelled = function.strip_suffix(']').and_then(|it| it.rsplit_once(" ["));
        let function = labelled.filter(|it| is_version(it.1)).map_or(function, |it| it.0);
        let path = names::path(function);
        let mut segments: Vec<_> = path.split("::").collect();
        let mut closures =
            usize::from(function.contains("::{lambda") && !path.contains("::{lambda"));
        while segments.pop_if(|last| last.starts_with('{')).is_some() {
            closures += 1;
        }
        // GCC names the copies that it makes of a C function `f.part.0` or `f.cold`.
        if let [only] = &mut segments[..] {
            *only = only.split('.').next().filter(|name| !name.is_empty()).unwrap_or(only);
        }
        let plain = names::without_arguments(function);
        let after_as = || plain.split_once(" as ")?.1.split('>').next();
        let after_impl = || Some(plain.split_once("<impl ")?.1.split_once(" for ")?.0);
        let of_trait = after_as().or_else(after_impl).and_then(|path| path.rsplit("::").next());
        let from_end =
            |back| segments.iter().rev().nth(back).copied().unwrap_or_default().to_owned();
        Self {
            path: segments.join("::"),
            name: from_end(0),
            owner: from_end(1),
            of_trait: of_trait.unwrap_or_default().to_owned(),
            is_in_impl: plain.contains('<'),
            closures,
        }
    }

    /// Whether it is a method of `impl<T> Trait for T`, whose symbol has `T` in place of the type.
    fn is_for_any_type(&self) -> bool {
        self.owner.starts_with(char::is_uppercase) && self.path.split("::").count() == 2
    }
}

/// Whether a frame is in a timer's function, or in a closure that is written there.
pub fn is_in_function(frame: &Frame, own: &Signature, timer: &Region, its: &Signature) -> bool {
    let has_other_trait =
        !own.of_trait.is_empty() && !its.of_trait.is_empty() && own.of_trait != its.of_trait;
    if frame.kind == FrameKind::Kernel || own.name != its.name || has_other_trait {
        return false;
    }
    if is_of_other_version(frame, timer) {
        return false;
    }
    if own.path == its.path {
        return true;
    }
    let may_be_in_file = frame.file.is_empty() || timer.file.is_empty() || is_in_file(frame, timer);
    let is_same_type = own.owner == its.owner && (own.is_in_impl || its.is_in_impl);
    // A trait's default method has the trait in its symbol, and the type in its timer's name.
    let is_generic_method = !its.of_trait.is_empty()
        && (own.owner == its.of_trait || (own.of_trait == its.of_trait && own.is_for_any_type()));
    // Line tables alone give an inlined function no path, and a timer may be named without one.
    let lacks_a_path = its.owner.is_empty() || (own.owner.is_empty() && is_in_file(frame, timer));
    !frame.is_system() && may_be_in_file && (is_same_type || is_generic_method || lacks_a_path)
}

/// Whether a frame and a timer are in different versions of one crate.
fn is_of_other_version(frame: &Frame, timer: &Region) -> bool {
    let crates = CrateFile::of(&frame.definition.file).zip(CrateFile::of(&timer.file));
    crates.is_some_and(|(own, its)| own.name == its.name && own.version != its.version)
}

pub fn is_in_file(frame: &Frame, timer: &Region) -> bool {
    let file = timer.file.trim_start_matches("./");
    let is_of_library = |file| short_path(file).is_some();
    !file.is_empty()
        && Path::new(&frame.file).ends_with(file)
        && is_of_library(&frame.file) == is_of_library(file)
}

/// What a frame is called if it is in the code that a probe keeps apart from its function.
pub const PROBE_STUB: &str = "tau::on::probe";

/// How the functions of the library for C begin, which may be linked into the program.
const C_LIBRARY: [&str; 3] = ["tau_c::", "tau_c_", "__cyg_profile_func_"];

/// Whether a frame is of the runtime or one of its adapters. Some of those call the program's code.
pub fn is_profiler(frame: &Frame) -> bool {
    const CRATES: [&str; 7] = [
        "tau::",
        "__tau::",
        "tau_rayon::",
        "__tau_rayon::",
        "tau_wgpu::",
        "tau_layer::",
        "tau_mpi::",
    ];
    let name = frame.function.trim_start_matches(['<', '&']);
    CRATES.iter().chain(&C_LIBRARY).any(|start| name.starts_with(start))
        || is_profiler_library(&frame.module)
        // A probe has a closure, which is named after the function that it is in.
        || frame.definition.file.ends_with("tau-core/src/macros/site.rs")
}

/// Whether a path is that of one of the profiler's own libraries.
pub fn is_profiler_library(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with("libtau"))
}

/// Whether a frame is of the runtime's own machinery, which calls the system only for itself.
pub fn is_inside_runtime(frame: &Frame) -> bool {
    frame.function.trim_start_matches(['<', '&']).starts_with("tau::on::")
        || ["libtau_inject.so", "libtau_c.so"].iter().any(|name| frame.module.ends_with(name))
        || C_LIBRARY.iter().any(|start| frame.function.starts_with(start))
}

/// Whether a frame is of the runtime's stand-in for a library's function, which it calls for the program.
pub fn is_stand_in(frame: &Frame) -> bool {
    let name = frame.function.trim_start_matches(['<', '&']);
    name.starts_with("tau::on::interpose::")
        || name.starts_with("tau::on::recording::heap::wrapped::")
}

#[test]
fn an_adapter_is_the_profilers_under_the_name_that_cargo_tau_gives_it() {
    let is = |name: &str| is_profiler(&Frame { function: name.to_owned(), ..Frame::default() });
    assert!(is(
        "<__tau_rayon::iter::Carried<I> as rayon::iter::ParallelIterator>::drive_unindexed"
    ));
    assert!(!is("app::tau_rayon::run"));
}

#[test]
fn a_symbol_is_matched_with_the_timer_of_its_function_and_no_other() {
    for (symbol, timer, expected) in [
        ("a::Field<T,_>::fill", "a::Field::fill", true),
        ("<a::Field<f64>>::fill::<u8>", "a::m::<impl a::Field>::fill", true),
        ("<a::X as a::Go<fn() -> u8>>::go", "a::X::go", true),
        ("<T as a::Go>::go", "<a::X as a::Go>::go", true),
        ("a::Go::go", "<a::X as a::Go>::go", true),
        ("ns::g(int)", "void ns::g(int)", true),
        ("solve.part.0", "solve", true),
        ("<a::Y as core::clone::Clone>::clone", "<a::X as core::clone::Clone>::clone", false),
        ("<a::X as core::fmt::Debug>::fmt", "<a::X as core::fmt::Display>::fmt", false),
        ("write", "a::io::write", false),
        ("b::de::parse", "a::de::parse", false),
        ("a::main::{{closure}}::helper", "a::main", false),
    ] {
        let frame = Frame { function: symbol.to_owned(), ..Frame::default() };
        let (own, its) = (Signature::of(symbol), Signature::of(timer));
        assert_eq!(is_in_function(&frame, &own, &Region::named(timer), &its), expected, "{symbol}");
    }
}
